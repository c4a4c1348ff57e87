import { expect, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';
import { sha256 } from '../../core/base/ids.ts';
import { LIMITS } from '../../core/base/limits.ts';

const line = (entry) => `${JSON.stringify(entry)}\n`;
const file = (path, text) => line({ path, type: 'file', size: Buffer.byteLength(text) }) + text;
const format = { format: 'entries' };

test('a stream of entries is stored under its folder, with bytes that look like lines left as they are', async () => {
  const agent = await (await startBox()).agent();
  const odd = file('inner', 'año\n');
  const body = [
    line({ path: 'd', type: 'directory', mode: 0o700, mtime: -1500 }),
    file('d/a\nb', odd),
    file('/empty', ''),
    line({ path: 'link', type: 'symlink', target: '../d' }),
  ];
  expect((await agent.put('/in', body.join(''), format)).entries).toEqual([
    { path: '/in/d', size: 0 },
    { path: '/in/d/a\nb', size: Buffer.byteLength(odd), sha256: sha256(odd) },
    { path: '/in/empty', size: 0, sha256: sha256('') },
    { path: '/in/link', size: 4 },
  ]);
  expect((await agent.call('files/stat', { paths: ['/in/d', '/in/link'] })).entries).toMatchObject([
    { type: 'directory', mode: 0o700, mtime: '1969-12-31T23:59:58.500Z' },
    { target: '../d' },
  ]);
});

test('a stream with a bad entry is refused whole', async () => {
  const agent = await (await startBox()).agent();
  const folder = line({ path: 'd', type: 'directory' });
  for (const [bad, code] of [
    [file('a', 'cut short').slice(0, -1), 'invalid_request'],
    [folder.trim(), 'invalid_request'],
    ['no JSON\n', 'invalid_request'],
    ['null\n', 'invalid_request'],
    [Buffer.from(file('\xff', ''), 'latin1'), 'invalid_request'],
    [file('../out', ''), 'invalid_request'],
    [line({ path: 'a', type: 'file', size: -1 }), 'invalid_request'],
    [line({ path: 'a', type: 'directory', mtime: 9e15 }), 'invalid_request'],
    [line({ path: 'a', type: 'symlink', target: 'a\0' }), 'invalid_request'],
    [line({ path: 'a', type: 'move', from: '/b' }), 'invalid_request'],
    [line({ path: 'a', type: 'file', size: 2 ** 52 }), 'budget_exhausted'],
    [file('a'.repeat(70_000), ''), 'too_large'],
    [folder.repeat(LIMITS.archiveEntries), 'too_large'],
  ]) {
    const body = Buffer.concat([file('good', 'text'), bad].map((part) => Buffer.from(part)));
    await expect(agent.put('/in', body, format), String(bad).slice(0, 80)).rejects.toMatchObject({ body: { code } });
  }
  expect((await agent.call('files/stat', { paths: ['/in'] })).entries).toEqual([null]);
});
