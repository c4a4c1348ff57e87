import { execa } from 'execa';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { copyOfCheckout, expectToServe, ROOT, scratch, SLOW, USER_ENV } from './fixtures.ts';

/** Installs the package into an empty project, and returns its `nas`. */
async function install(spec: string): Promise<string> {
  const project = scratch();
  fs.writeFileSync(path.join(project, 'package.json'), '{}');
  await execa('npm', ['install', '--prefer-offline', '--no-audit', spec], { cwd: project, env: USER_ENV });
  return path.join(project, 'node_modules/.bin/nas');
}

test('the npm pack tarball holds only what runs, and serves', SLOW, async () => {
  const copy = await copyOfCheckout();
  fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(copy, 'node_modules'));
  const { stdout } = await execa('npm', ['pack', '--json'], { cwd: copy, env: USER_ENV });
  const [{ filename, files }] = JSON.parse(stdout) as [{ filename: string; files: { path: string }[] }];

  const needed =
    /^((bin|dist)\/.*(?<!\.test)\.(js|json)|dist\/ui\/.*|bin\/(any-node\.sh|git-hooks\/pre-receive)|package\.json|README\.md|LICENSE)$/;
  expect(files.filter((file) => !needed.test(file.path))).toEqual([]);
  await expectToServe(await install(path.join(copy, filename)), ['serve']);
});

test.runIf(process.env.NAS_LONG)('an install from a git URL serves', SLOW, async () => {
  // npm does not decode an escaped space in a git URL.
  const url = decodeURI(pathToFileURL(await copyOfCheckout()).href);
  await expectToServe(await install(`git+${url}`), ['serve']);
});

test('dependencies are pinned, and the lockfile names no registry', () => {
  const { dependencies, devDependencies } = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
  const versions = Object.entries<string>({ ...dependencies, ...devDependencies });
  expect(versions.filter(([, version]) => !/^(npm:.+@)?\d+\.\d+\.\d+(-[\w.]+)?$/.test(version))).toEqual([]);
  expect(fs.readFileSync(path.join(ROOT, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
});
