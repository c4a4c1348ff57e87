import { globSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { ICruiseResult } from 'dependency-cruiser';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { scratch } from '../support/box.ts';
import { ROOT } from './fixtures.ts';

type Import = [from: string, to: string];

function cruise(imports: Import[], outputType: string) {
  const cwd = scratch();
  const append = (file: string, text: string) => {
    mkdirSync(dirname(join(cwd, 'services', file)), { recursive: true });
    writeFileSync(join(cwd, 'services', file), text, { flag: 'a' });
  };
  for (const [from, to] of imports) {
    // An import of a type is the kind that is easiest to miss, since it compiles to nothing.
    append(from, `import type { X } from './${relative(dirname(from), to)}';\n`);
    append(to, 'export {};\n');
  }
  const flags = ['--config', join(ROOT, '.dependency-cruiser.js'), '--output-type', outputType];
  return execa(join(ROOT, 'node_modules/.bin/depcruise'), [...flags, 'services'], { cwd, reject: false });
}

/** Those that the project's own configuration refuses. */
async function refused(imports: Import[]): Promise<Import[]> {
  const { summary } = JSON.parse((await cruise(imports, 'json')).stdout) as ICruiseResult;
  expect(summary.totalDependenciesCruised).toBe(imports.filter(([from]) => !from.endsWith('.test.ts')).length);
  return imports.filter(([from, to]) =>
    summary.violations.some((each) => each.from === `services/${from}` && each.to === `services/${to}`),
  );
}

const MAY_IMPORT = {
  cli: ['cli', 'nasd', 'gateways', 'api', 'core', 'storage', 'keeper', 'protocol'],
  nasd: ['nasd', 'gateways', 'api', 'core', 'storage', 'keeper', 'protocol'],
  gateways: ['gateways', 'api', 'core', 'protocol'],
  api: ['api', 'core', 'storage', 'protocol'],
  core: ['core', 'storage', 'protocol'],
  storage: ['storage', 'protocol'],
  keeper: ['keeper', 'protocol'],
  protocol: ['protocol'],
};

test('a folder of services/ imports only those that it may', async () => {
  const pairs = Object.entries(MAY_IMPORT).flatMap(([layer, allowed]) =>
    Object.keys(MAY_IMPORT).map((target) => ({
      made: [`${layer}/base/a.ts`, `${target}/base/b.ts`] as Import,
      isAllowed: allowed.includes(target),
    })),
  );
  expect(await refused(pairs.map(({ made }) => made))).toEqual(
    pairs.filter(({ isAllowed }) => !isAllowed).map(({ made }) => made),
  );
});

test('a layer of core imports only itself and those below it', async () => {
  const layers = 'features/git view access review branches history merge formats trust catalog ledger base'.split(' ');
  const importsOf = (targets: (at: number) => string[]) =>
    layers.flatMap((layer, at) => targets(at).map((target): Import => [`core/${layer}/a.ts`, `core/${target}`]));
  const files = layers.map((layer) => `${layer}/b.ts`);
  const upward = importsOf((at) => ['upkeep.ts', 'box.ts', ...files.slice(0, at)]);
  const downward = importsOf((at) => files.slice(at));
  const fromTheTop: Import[] = [
    ['core/upkeep.ts', 'core/box.ts'],
    ['core/box.ts', 'core/features/git/b.ts'],
  ];
  expect(await refused([...upward, ...downward, ...fromTheTop])).toEqual(upward);
});

test('no feature imports another, and nothing stands outside the layers', async () => {
  const wrong: Import[] = [
    ['core/features/git/a.ts', 'core/features/mounts/b.ts'],
    ['core/features/git/a.ts', 'core/features/git-lfs/b.ts'],
    ['core/base/a.ts', 'core/helpers/b.ts'],
    ['core/stray.ts', 'core/base/b.ts'],
    ['helpers/a.ts', 'protocol/b.ts'],
  ];
  expect(await refused([...wrong, ['core/features/git/deep/a.ts', 'core/features/git/b.ts']])).toEqual(wrong);
});

test('neither a gateway nor a handler imports the ledger', async () => {
  const wrong: Import[] = [
    ['gateways/a.ts', 'core/ledger/b.ts'],
    ['api/a.ts', 'core/ledger/b.ts'],
  ];
  expect(await refused([...wrong, ['nasd/a.ts', 'core/ledger/b.ts']])).toEqual(wrong);
});

test('a name that only looks like a layer is allowed, and a test may import any layer', async () => {
  const imports: Import[] = [
    ['core/base/a.ts', 'core/base/api/b.ts'],
    ['core/base/a.ts', 'core/base/view.ts'],
    ['storage/a.test.ts', 'nasd/b.ts'],
  ];
  expect(await refused(imports)).toEqual([]);
});

test('a circle within one layer fails the check', async () => {
  const { exitCode, stdout } = await cruise(
    [
      ['api/a.ts', 'api/b.ts'],
      ['api/b.ts', 'api/c.ts'],
      ['api/c.ts', 'api/a.ts'],
    ],
    'err',
  );
  expect(stdout).toContain('circular');
  expect(exitCode).not.toBe(0);
});

test("only the catalog and the migrations have SQL on the catalog's tables", () => {
  const tables = 'entries|layers|commits|trees|bases|depths|anchors|forgotten';
  const sql = new RegExp(`\\b(FROM|JOIN|INTO|UPDATE) (${tables})\\b|\\.(insert|update)\\('(${tables})'`);
  const folders = globSync('services/**/*.ts', { cwd: ROOT, exclude: ['**/*.test.ts'] })
    .filter((file) => sql.test(readFileSync(join(ROOT, file), 'utf8')))
    .map((file) => file.split('/').slice(1, 3).join('/'));
  expect([...new Set(folders)].sort()).toEqual(['core/catalog', 'core/ledger']);
});
