/** Archives are checked by Python's zipfile and by unzip. */
import { randomBytes } from 'node:crypto';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { scratch, startBox } from '../../../test/support/box.ts';
import { LIMITS } from '../../core/base/limits.ts';

const LIST = `import json, sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as z: print(json.dumps({name: z.read(name).decode() for name in z.namelist()}))`;

async function saved(response) {
  const file = join(scratch(), 'a.zip');
  writeFileSync(file, Buffer.from(await response.arrayBuffer()));
  return file;
}

async function unpacked(user, route) {
  return JSON.parse((await execa('python3', ['-c', LIST, await saved(await user.client.send(route))])).stdout);
}

test('a folder is downloaded with its names, times and empty folders', async () => {
  const box = await startBox();
  await box.import({ '/Año 1/प्रिया 50%.txt': 'uno', '/Año 1/sub/empty.txt': '', '/Año 1/..\\up': 'up', '/A: b': 'c' });
  await box.byOwner(async (on) => {
    await box.owner.call('files/mkdir', { path: '/Año 1/none', ...on });
    await box.owner.put('/Año 1/old', 'old', { mtime: '2011-05-06T07:08:10Z', ...on });
  });
  const route = `/zip/home/${encodeURIComponent('Año 1')}?branch=main&time_zone=Asia/Tokyo`;
  expect(await unpacked(box.owner, route)).toEqual({
    'Año 1/': '',
    'Año 1/..＼up': 'up',
    'Año 1/none/': '',
    'Año 1/old': 'old',
    'Año 1/sub/': '',
    'Año 1/sub/empty.txt': '',
    'Año 1/प्रिया 50%.txt': 'uno',
  });
  expect(await unpacked(box.owner, '/zip/home/?branch=main')).toMatchObject({ 'A： b': 'c', 'Año 1/old': 'old' });

  const response = await box.owner.client.send(route);
  expect(response.headers.get('content-disposition')).toBe("attachment; filename*=UTF-8''A%C3%B1o%201.zip");
  const into = scratch();
  await execa('unzip', ['-qj', await saved(response), '*/old', '-d', into], { env: { TZ: 'Asia/Tokyo' } });
  expect(readFileSync(join(into, 'old'), 'utf8')).toBe('old');
  expect(statSync(join(into, 'old')).mtime.toISOString()).toBe('2011-05-06T07:08:10.000Z');
});

test('a selection of thousands is downloaded from main, a snapshot or a branch', async () => {
  const box = await startBox();
  const paths = Array.from({ length: 2000 }, (_, at) => `/p/a long name for photograph ${at}.jpg`);
  await box.import({ ...Object.fromEntries(paths.map((path) => [path, 'x'])), '/p/sub/a': 'then', '/p/not': 'x' });
  const many = await box.owner.call('files/zip', { paths, branch: 'main' });
  expect(many).toMatchObject({ files: 2000, bytes: 2000 });
  expect(Object.keys(await unpacked(box.owner, many.url))).toEqual(paths.map((path) => path.slice(3)));

  const { commit } = await box.owner.call('operator/snapshots/create', { name: 'before' });
  await box.save({ '/p/sub/a': 'now' });
  const agent = await (await box.agent()).write({ '/p/sub/a': 'proposed' });
  const zip = async (user, source) =>
    unpacked(user, (await user.call('files/zip', { paths: ['/p/sub/a', '/p/sub', '/p/not'], ...source })).url);
  expect(await zip(box.owner, { branch: 'main', commit })).toEqual({ 'sub/': '', 'sub/a': 'then', not: 'x' });
  expect(await zip(agent)).toMatchObject({ 'sub/a': 'proposed' });
  await expect(agent.client.send(many.url)).rejects.toMatchObject({ status: 404 });
});

test('an archive holds only what the lease may read, and counts as reading it', async () => {
  const box = await startBox({ files: { '/d/open/a': 'aaaa', '/d/open/tax/t': 't', '/d/listed/l': 'l', '/d/s': 's' } });
  const grants = [
    { path: '/d/open', actions: ['read'] },
    { path: '/d/listed', actions: ['list'] },
  ];
  const agent = await box.agent({ grants, exclude: ['/d/open/tax'], budgets: { read_bytes: 6 } });
  expect(await unpacked(agent, '/zip/home/d')).toEqual({
    'd/': '',
    'd/listed/': '',
    'd/open/': '',
    'd/open/a': 'aaaa',
  });
  await expect(agent.client.send('/zip/home/d')).rejects.toMatchObject({ body: { code: 'budget_exhausted' } });
  await agent.fails('files/zip', { paths: ['/d/listed'], time_zone: 'Mars' }, 'invalid_request');
  await agent.fails('files/zip', { paths: ['/d/s'] }, 'not_found');
  await expect(box.as().client.send('/zip/home/d')).rejects.toMatchObject({ status: 401 });
});

test('too many entries are refused before anything is sent', async () => {
  const box = await startBox({ files: { '/d/a': 'a', '/d/b': 'b' } });
  const { zipEntries } = LIMITS;
  onTestFinished(() => (LIMITS.zipEntries = zipEntries));
  LIMITS.zipEntries = 2;
  expect((await box.owner.fails('files/zip', { paths: ['/d'] }, 'too_large')).details.problem).toBe('zip_too_large');
});

test('main is sent as it was at the start, and a failure midway cuts the download off', async () => {
  const box = await startBox();
  await box.byOwner(async (on) => {
    await box.owner.put('/d/a', randomBytes(40e6), on);
    await box.owner.put('/d/b', 'before', on);
  });
  const slow = await box.owner.client.send('/zip/home/d?branch=main');
  await box.byOwner((on) => box.owner.call('files/move', { from: '/d/b', to: '/b', ...on }));
  expect((await execa('unzip', ['-p', await saved(slow), 'd/b'])).stdout).toBe('before');

  const agent = await box.agent();
  const cut = await agent.client.send('/zip/home/d');
  await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
  await expect(cut.arrayBuffer()).rejects.toThrow('terminated');
});
