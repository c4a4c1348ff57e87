import { defineConfig } from 'vitest/config';

// A story's tests depend on one another, so the first failure ends it.
export default defineConfig({
  test: {
    include: ['test-vm/{,long/}*.test.ts'],
    testTimeout: 1_200_000,
    hookTimeout: 900_000,
    maxWorkers: 2,
    bail: 1,
    reporters: ['verbose'],
  },
});
