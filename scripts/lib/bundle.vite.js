// Builds the one-file bridge that `nas connect --bundle` packs.
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vite';

/** @param {string} path */
const at = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export default defineConfig({
  root: at(''),
  publicDir: false,
  resolve: {
    alias: [{ find: /^.*\/gateways\/mcp\/tools\.ts$/, replacement: at('services/cli/bundle/saved-tools.ts') }],
  },
  ssr: { noExternal: true },
  build: {
    ssr: at('services/cli/bundle/main.ts'),
    outDir: at('dist/bundle'),
    target: 'node22',
    rolldownOptions: { output: { codeSplitting: false } },
  },
});
