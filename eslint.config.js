import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import svelte from 'eslint-plugin-svelte';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const TESTS = ['**/*.test.ts', 'test/**'];

/** Plain JavaScript with JSDoc types, because it runs before Node 24 and the compiler are at hand. */
const LAUNCHER = ['bin/*.js', 'scripts/lib/*.js'];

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
      'no-restricted-syntax': [
        'error',
        {
          selector: 'ObjectExpression > SpreadElement > ObjectExpression',
          message: 'Write these properties in the outer object, and let the formatter wrap it.',
        },
      ],
    },
  },
  {
    // tsc checks the names in these files, and knows Node's globals.
    files: LAUNCHER,
    rules: { 'no-undef': 'off' },
  },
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
