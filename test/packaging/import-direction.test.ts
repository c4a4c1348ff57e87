import { ESLint } from 'eslint';
import tseslint from 'typescript-eslint';
import { expect, test } from 'vitest';
import { ROOT } from './fixtures.ts';

// The snippets are not on disk, so the type checker cannot see them.
const eslint = new ESLint({ cwd: ROOT, overrideConfig: tseslint.configs.disableTypeChecked });

async function isRefused(file: string, specifier: string): Promise<boolean> {
  const [result] = await eslint.lintText(`export { x } from '${specifier}';\n`, { filePath: `services/${file}` });
  expect(result?.fatalErrorCount).toBe(0);
  return result!.messages.some(({ ruleId }) => ruleId === 'no-restricted-imports');
}

const MAY_IMPORT = {
  cli: ['cli', 'nasd', 'gateways', 'api', 'core', 'storage', 'keeper'],
  nasd: ['nasd', 'gateways', 'api', 'core', 'storage', 'keeper'],
  gateways: ['gateways', 'api', 'core'],
  api: ['api', 'core', 'storage', 'keeper'],
  core: ['core', 'storage', 'keeper'],
  storage: ['storage', 'keeper'],
  keeper: ['keeper'],
};

test.each(Object.entries(MAY_IMPORT))('%s may import only %j', async (layer, allowed) => {
  for (const target of Object.keys(MAY_IMPORT)) {
    expect(await isRefused(`${layer}/a.ts`, `../${target}/b.ts`), target).toBe(!allowed.includes(target));
    expect(await isRefused(`${layer}/deep/a.ts`, `../../${target}/b.ts`), target).toBe(!allowed.includes(target));
  }
});

test('a name that only looks like a layer is allowed', async () => {
  for (const specifier of ['cli-progress', './api/b.ts', '../api.ts']) {
    expect(await isRefused('core/deep/a.ts', specifier), specifier).toBe(false);
  }
});

test('a test may import any layer', async () => {
  expect(await isRefused('storage/a.test.ts', '../nasd/b.ts')).toBe(false);
});
