import { linkSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { scratch, startBox } from '../../test/support/box.ts';
import { cli } from '../../test/support/cli.ts';

test('an agent works from the command line, and its text stays text', async () => {
  const box = await startBox({ files: { '/a.md': 'old\n' } });
  const nas = cli(box.url(), (await box.agent()).token);
  expect((await nas('branch', 'create', 'cleo/release-notes', '--from', 'main', '--ttl', '48h')).stdout).toMatch(
    /^branch +cleo\/release-notes$/m,
  );
  await nas('checkpoint', 'create', 'before-refactor');
  await nas.run(['file', 'write', '/a.md', '--file', '-'], { input: 'new \u001b[2J\u202e\n' });
  expect((await nas('diff')).stdout).toMatch(/^modified +\/a\.md\n[^]*^-old\n\+new \\u001b\[2J\\u202e$/m);
  expect((await nas('propose', '--into', 'main')).stdout).toMatch(/^status +merged$/m);
  await nas('restore', 'before-refactor');
  expect((await nas('cat', '/a.md')).stdout).toBe('old');
  const refused = await nas('trash', 'list', '--json');
  expect([refused.exitCode, JSON.parse(refused.stdout).error.code]).toEqual([1, 'forbidden']);
  expect((await nas('lease', 'request', '--help')).stdout).toContain('--read-bytes');
});

test('import lists every name that it refused, and stores the rest', async () => {
  const box = await startBox({ files: { '/in/clash/x': 'x' } });
  const dir = scratch();
  for (const name of ['ok', 'clash', '.DS_Store', 'cafe\u0301', 'caf\u00e9', 'line\nbreak'])
    writeFileSync(join(dir, name), name);
  writeFileSync(Buffer.from(`${dir}/latin\xe9`, 'latin1'), '');
  linkSync(join(dir, 'ok'), join(dir, 'hard'));
  symlinkSync('..', join(dir, 'up'));
  mkdirSync(join(dir, 'empty'));
  await execa('mkfifo', [join(dir, 'pipe')]);
  const { exitCode, stdout } = await cli(box.url(), box.owner.token)('import', dir, '/in', '--json');
  const { refused, skipped } = JSON.parse(stdout);
  expect([exitCode, [...refused, ...skipped].map(({ local }) => basename(local))]).toEqual([
    1,
    ['caf\u00e9', 'latin\ufffd', 'pipe', 'clash', '.DS_Store'],
  ]);
  expect(await box.main()).toEqual({
    '/in/ok': 'ok',
    '/in/hard': 'ok',
    '/in/up': '..',
    '/in/empty/': '',
    '/in/clash/x': 'x',
    '/in/cafe\u0301': 'cafe\u0301',
    '/in/line\nbreak': 'line\nbreak',
  });
  expect((await box.owner.call('leases/show')).branch).toBe('main');
});

test('export overwrites nothing unasked, and never writes through a local link', async () => {
  const box = await startBox({ files: { '/a': 'box', '/d/b': 'box' } });
  const [dir, elsewhere] = [scratch(), scratch()];
  writeFileSync(join(dir, 'a'), 'mine');
  symlinkSync(elsewhere, join(dir, 'd'));
  const nas = cli(box.url(), box.owner.token);
  expect((await nas('export', '/', dir)).exitCode).toBe(1);
  expect(readFileSync(join(dir, 'a'), 'utf8')).toBe('mine');
  await nas('export', '/', dir, '--overwrite');
  expect([readFileSync(join(dir, 'a'), 'utf8'), readdirSync(elsewhere)]).toEqual(['box', []]);
});
