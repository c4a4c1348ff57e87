import { defineConfig } from 'vitest/config';

const FUZZ = 'test/faults/fuzz/*.test.ts';
const LIMITS = 'test/faults/limits/*.test.ts';

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // A poll waits for an outcome. The default of one second would make it a test of speed.
    expect: { poll: { timeout: 20_000 } },
    maxWorkers: 2,
    projects: [
      {
        extends: true,
        test: { name: 'host', include: ['services/**/*.test.ts', 'test/**/*.test.ts'], exclude: [FUZZ, LIMITS] },
      },
      { extends: true, test: { name: 'fuzz', include: [FUZZ], execArgv: ['--max-old-space-size=256'] } },
      { extends: true, test: { name: 'limits', include: [LIMITS], execArgv: ['--max-old-space-size=512'] } },
    ],
  },
});
