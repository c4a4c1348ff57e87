import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import svelte from 'eslint-plugin-svelte';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** The folders of services/, top to bottom. A layer imports only itself and the layers below it. */
const LAYERS = ['cli', 'nasd', 'gateways', 'api', 'core', 'storage', 'keeper'];

/** A gateway that reached bytes directly would go around the view, and so around trust. */
const OUT_OF_REACH = { gateways: ['storage', 'keeper'] };

const TESTS = ['**/*.test.ts', 'test/**'];

/** Plain JavaScript with JSDoc types, because it runs before Node 24 and the compiler are at hand. */
const LAUNCHER = ['bin/*.js', 'scripts/lib/*.js'];

function importDirection(layer, depth) {
  const patterns = [...LAYERS.slice(0, depth), ...(OUT_OF_REACH[layer] ?? [])].map((target) => ({
    regex: `^(\\./)?(\\.\\./)+(services/)?${target}(/|$)`,
    message: `${layer} may not import ${target}: see the layers in eslint.config.js.`,
  }));
  return {
    files: [`services/${layer}/**`],
    ignores: TESTS,
    rules: { 'no-restricted-imports': ['error', { patterns }] },
  };
}

export default defineConfig(
  globalIgnores(['dist/', '.cache/', 'coverage/', 'out/', 'ui/.svelte-kit/']),
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ['**/*.ts', ...LAUNCHER],
    ignores: TESTS,
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  },
  {
    files: ['**/*.ts'],
    ignores: TESTS,
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  {
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    // tsc checks the names in these files, and knows Node's globals.
    files: LAUNCHER,
    rules: { 'no-undef': 'off' },
  },
  LAYERS.map(importDirection),
  svelte.configs.recommended,
  {
    files: ['ui/**/*.svelte', 'ui/**/*.svelte.ts'],
    languageOptions: { globals: globals.browser, parserOptions: { parser: tseslint.parser } },
  },
  {
    files: ['ui/**'],
    // Its addresses are fragments, which have no base path to resolve against.
    rules: { 'svelte/no-navigation-without-resolve': 'off' },
  },
);
