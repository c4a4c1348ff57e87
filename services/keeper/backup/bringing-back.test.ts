import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch, startBox } from '../../../test/support/box.ts';
import { newRepository, quiet, writeFiles } from '../../../test/support/repository.ts';
import { importApart } from '../../transfer/import-apart.ts';
import { bringBack, browse } from './bringing-back.ts';
import { viewFiles } from './views.ts';

const NAMES = ['a [1].txt', 'a 1.txt', '*', '-rf', 'two\nlines', 'cafe\u0301', ' back\\slash?'];

async function boxFor(view) {
  const box = await startBox();
  const door = { port: Number(new URL(box.url()).port), token: box.owner.token };
  const bring = (path, folder) => bringBack(view, { path, folder, intoTree: 'home', door }, importApart, quiet);
  return { box, owner: box.owner, bring };
}

const viewOf = (top) => ({ top, version: { time: new Date(2026, 2, 9, 12).getTime() } });
const list = (view, path, page) => browse(view, { path, offset: 0, limit: 100, ...page });

test(
  'an earlier version is browsed, and files come back from it, whatever their names',
  { timeout: 240_000 },
  async () => {
    const { source, restic, send } = await newRepository();
    writeFiles(join(source, 'home/my docs [old]'), Object.fromEntries(NAMES.map((name) => [name, `first ${name}`])));
    const version = await send();
    writeFiles(source, { 'home/my docs [old]/a [1].txt': 'second' });
    await send();

    await using undo = new AsyncDisposableStack();
    const view = await viewFiles(undo, restic, { version }, scratch());
    expect([view.versions.length, view.trees]).toEqual([2, ['home']]);
    expect((await list(view, '/my docs [old]')).entries.map(({ name }) => name).sort()).toEqual(NAMES.toSorted());
    const { owner, bring } = await boxFor(view);
    for (const name of ['a [1].txt', '*', 'two\nlines', 'caf\u00e9'])
      await bring(`/my docs [old]/${name}`, '/new/place');
    const brought = ['a [1].txt', '*', 'two\nlines', 'cafe\u0301'];
    expect((await owner.names('/new/place')).sort()).toEqual(brought.toSorted());
    for (const name of brought) expect(await owner.read(`/new/place/${name}`)).toBe(`first ${name}`);
    expect(await bring('/my docs [old]', '/')).toMatchObject({ path: '/my docs [old]', files: NAMES.length });
  },
);

test('nothing is replaced: a name that is taken gets the date of the version', { timeout: 120_000 }, async () => {
  const top = scratch();
  writeFiles(top, { 'docs/plan.md': 'then' });
  const { box, owner, bring } = await boxFor(viewOf(top));
  await (await (await box.agent()).write({ '/docs/plan.md': 'now' })).propose();
  const arrived = [];
  for (const [path, folder] of [
    ['/docs/plan.md', '/docs'],
    ['/docs/plan.md', '/docs'],
    ['/docs', '/'],
    ['/', '/'],
  ])
    arrived.push((await bring(path, folder)).path);
  expect(arrived).toEqual([
    '/docs/plan (2026-03-09).md',
    '/docs/plan (2026-03-09 2).md',
    '/docs (2026-03-09)',
    '/2026-03-09',
  ]);
  const paths = ['/docs/plan.md', arrived[0], `${arrived[2]}/plan.md`, `${arrived[3]}/docs/plan.md`];
  expect(await Promise.all(paths.map((path) => owner.read(path)))).toEqual(['now', 'then', 'then', 'then']);
});

test('no link or dots lead out of a backup, and a link comes back as a link', async () => {
  const dir = scratch();
  writeFiles(dir, { 'outside/key': 'secret', 'backup/docs/plan': 'plan' });
  symlinkSync(join(dir, 'outside'), join(dir, 'backup/docs/out'));
  const view = viewOf(join(dir, 'backup'));
  const { owner, bring } = await boxFor(view);
  for (const path of ['/docs/out/key', '/../outside', '/docs/../../outside/key', '/docs/plan/x', '/none/docs'])
    for (const attempt of [() => list(view, path), () => bring(path, '/')])
      await expect(attempt()).rejects.toMatchObject({ details: { problem: 'backup_lacks' } });
  expect((await list(view, '/docs/out')).entries).toMatchObject([{ name: 'out', type: 'symlink' }]);
  await expect(bring('/docs/out', '/')).rejects.toMatchObject({ details: { problem: 'backup_link' } });
  await bring('/docs', '/');
  const { entries } = await owner.call('files/list', { path: '/', recursive: true });
  expect(entries.map(({ path, type }) => `${path} ${type}`)).toEqual([
    '/docs directory',
    '/docs/out symlink',
    '/docs/plan file',
  ]);
});

test('a folder is listed in pages, folders first, and numbers in their order', async () => {
  const top = scratch();
  writeFiles(top, { '10.jpg': 'ten', '9.jpg': '', 'z/a': '' });
  expect(await list(viewOf(top), '/', { offset: 1, limit: 2 })).toMatchObject({
    count: 3,
    entries: [{ name: '9.jpg' }, { name: '10.jpg', type: 'file', size: 3 }],
  });
});
