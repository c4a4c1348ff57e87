import { execa } from 'execa';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { copyOfCheckout, expectToServe, ROOT, scratch, SLOW, USER_ENV } from './fixtures.ts';

test('a fresh clone installs and builds once, serves, and rebuilds when its sources change', SLOW, async () => {
  const copy = await copyOfCheckout();
  const cwd = scratch();
  const help = () => execa(path.join(copy, 'scripts/nas'), ['--help'], { cwd, env: USER_ENV });

  // What an interrupted build leaves behind.
  const { pid } = execa('true');
  fs.mkdirSync(path.join(copy, '.cache/checkout.lock'), { recursive: true });
  fs.writeFileSync(path.join(copy, '.cache/checkout.lock', String(pid)), '');

  const first = await Promise.all([help(), help()]);
  const chatter = first.map(({ stderr }) => stderr).join('\n');
  expect(chatter.match(/nas: (installing|building)/g)?.sort()).toEqual(['nas: building', 'nas: installing']);

  const warm = await help();
  expect(warm.stderr).toBe('');
  expect(first.map(({ stdout }) => stdout)).toEqual([warm.stdout, warm.stdout]);

  await expectToServe(path.join(copy, 'scripts/start'), []);

  const source = path.join(copy, 'services/cli/added.ts');
  const built = path.join(copy, 'dist/cli/added.js');
  fs.writeFileSync(source, 'export const added: number = 1;\n');
  expect((await help()).stderr).toBe('nas: building.');
  expect(fs.existsSync(built)).toBe(true);

  fs.rmSync(source);
  await help();
  expect(fs.existsSync(built)).toBe(false);
});

test('scripts/test refuses an unknown flag', async () => {
  const result = await execa(path.join(ROOT, 'scripts/test'), ['--nonsense'], { reject: false });
  expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('--nonsense') });
});
