import { describe, expect, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';

const FOLDER = { '/f/a.txt': 'a', '/f/b.txt': 'bb', '/f/sub/Été 10.txt': 'ten', '/f/sub/Été 2.txt': 'two' };

async function withDeleted(files, ...paths) {
  const box = await startBox({ files });
  for (const path of paths) await box.change((other) => other.delete(path));
  return Object.assign(box, {
    restore: (request) => box.owner.call('operator/trash/restore', request),
    listed: async (request, user = box.owner) => (await user.call('operator/trash/list', request)).entries,
  });
}

const pathsOf = (entries) => entries.map(({ path }) => path);

describe('restoring elsewhere', () => {
  test('goes into a folder that is written with a slash, or that exists', async () => {
    const box = await withDeleted({ ...FOLDER, '/x': 'x', '/y': 'y' }, '/f', '/x', '/y');
    expect(await box.restore({ path: '/x', to: '/Recovered/' })).toMatchObject({ path: '/Recovered/x' });
    await box.restore({ path: '/y', to: '/Recovered' });
    await box.restore({ path: '/f/sub', to: '/Recovered/' });
    expect(Object.keys(await box.main())).toEqual([
      '/Recovered/sub/Été 10.txt',
      '/Recovered/sub/Été 2.txt',
      '/Recovered/x',
      '/Recovered/y',
    ]);
  });

  test('takes one file of a deleted folder alone, and the folder leaves the trash with its last file', async () => {
    const box = await withDeleted({ '/f/a': 'a', '/f/sub/b': 'b' }, '/f');
    const [{ entry_id }] = await box.trash();
    await box.restore({ entry_id, path: '/f/a', to: '/mine' });
    expect(await box.main()).toEqual({ '/mine': 'a' });
    expect(await box.listed({ entry_id })).toMatchObject([{ path: '/f/sub' }, { path: '/f/a', restored_to: '/mine' }]);
    await box.owner.fails('operator/trash/restore', { entry_id, path: '/f/c' }, 'not_found');
    await box.restore({ entry_id, path: '/f/sub/b', to: '/' });
    expect([await box.main(), await box.trash()]).toEqual([{ '/b': 'b', '/mine': 'a' }, []]);
  });

  test('from a snapshot never takes the place of the folder that it was sent to', async () => {
    const box = await startBox({ files: { '/d/a': 'a', '/keep/k': 'k' } });
    await box.owner.call('operator/snapshots/create', { name: 'then' });
    const restore = (path, to) => box.owner.call('operator/snapshots/restore', { name: 'then', path, to });
    await restore('/d/a', '/Recovered/');
    await restore('/d/a', '/keep');
    await restore('/d', '/keep');
    expect(await restore('/d/', '/d/')).toMatchObject({ changed: false });
    expect(await restore('/d', '/')).toMatchObject({ path: '/d', changed: false });
    await box.owner.fails('operator/snapshots/restore', { name: 'then', path: '/', to: '/keep/' }, 'invalid_request');
    expect(Object.keys(await box.main())).toEqual(['/d/a', '/keep/a', '/keep/d/a', '/keep/k', '/Recovered/a']);
    expect(await box.trash()).toEqual([]);
  });
});

test('a dry run counts what restoring a snapshot does, and changes nothing', async () => {
  const box = await startBox({ files: { '/d/gone': 'gone', '/d/edited': 'old', '/d/moved': 'moved', '/out': 'o' } });
  const { commit } = await box.owner.call('operator/snapshots/create', { name: 'then' });
  await box.change(async (other) => {
    await other.write({ '/d/edited': 'new', '/d/new/1': '1', '/d/new/2': '2', '/out': 'later' });
    await other.delete('/d/gone');
    await other.move('/d/moved', '/d/there');
  });
  const [before, counts] = [await box.main(), { returned: 1, replaced: 1, moved: 1, trashed: 2, changed: true }];
  expect(await box.owner.call('operator/commits/restore', { commit, path: '/d', dry_run: true })).toMatchObject(counts);
  expect(await box.main()).toEqual(before);
  expect(await box.owner.call('operator/commits/restore', { commit, path: '/d' })).toMatchObject(counts);
});

describe('a deleted folder', () => {
  test('is searched inside, in any case and with or without accents, a page at a time', async () => {
    const box = await withDeleted({ ...FOLDER, '/ete.md': 'e' }, '/ete.md', '/f');
    const hits = ['/f/sub/Été 10.txt', '/f/sub/Été 2.txt', '/ete.md'];
    expect(pathsOf(await box.listed({ query: ' ETE ' }))).toEqual(hits);
    const pages = await Array.fromAsync(box.owner.client.pages('operator/trash/list', { query: 'été', limit: 1 }));
    expect(pages.map(({ entries }) => pathsOf(entries))).toEqual(hits.map((path) => [path]));
    expect(await box.listed({ query: 'sub' })).toMatchObject([{ path: '/f/sub', files: 2, bytes: 6, inside: true }]);
    expect(pathsOf(await box.listed({ query: 'sub/e\u0301té 2' }))).toEqual(['/f/sub/Été 2.txt']);
  });

  test('lists what it lost, in natural order, and not what was moved out of it', async () => {
    const box = await withDeleted(FOLDER);
    await box.change((other) => other.move('/f/a.txt', '/a.txt').then(() => other.delete('/f')));
    const [{ entry_id }] = await box.trash();
    expect(pathsOf(await box.listed({ entry_id }))).toEqual(['/f/sub', '/f/b.txt']);
    expect(pathsOf(await box.listed({ entry_id, path: '/f/sub' }))).toEqual(['/f/sub/Été 2.txt', '/f/sub/Été 10.txt']);
    expect(await box.listed({ query: 'a.txt' })).toEqual([]);
    await box.owner.fails('operator/trash/list', { entry_id, path: '/' }, 'not_found');
  });

  test('goes back around a file that was restored before it', async () => {
    const box = await withDeleted(FOLDER, '/f');
    await box.restore({ path: '/f/a.txt' });
    expect(await box.main()).toEqual({ '/f/a.txt': 'a' });
    expect(await box.restore({ path: '/f' })).toMatchObject({ path: '/f', files: 3, identical: 1, kept_apart: [] });
    expect([await box.main(), await box.trash()]).toEqual([FOLDER, []]);
    await box.owner.expectClean();
  });

  test('joins a new one, overwrites nothing, and says what it kept apart', async () => {
    const box = await withDeleted({ ...FOLDER, '/f/r/.git/HEAD': 'old' }, '/f');
    const now = { '/f/A.txt': 'new', '/f/a (restored).txt': 'mine', '/f/sub': 'a file', '/f/r/.git/config': 'c' };
    await box.seed(now);
    expect((await box.restore({ path: '/f' })).kept_apart).toEqual([
      { path: '/f/a (restored 2).txt', beside: '/f/A.txt' },
      { path: '/f/sub (restored)', beside: '/f/sub' },
      { path: '/f/r/.git (restored)', beside: '/f/r/.git' },
    ]);
    expect(await box.main()).toEqual({
      ...now,
      '/f/a (restored 2).txt': 'a',
      '/f/b.txt': 'bb',
      '/f/r/.git (restored)/HEAD': 'old',
      '/f/sub (restored)/Été 10.txt': 'ten',
      '/f/sub (restored)/Été 2.txt': 'two',
    });
    await box.owner.expectClean();
  });

  test('keeps a hidden file hidden under its other name', async () => {
    const box = await withDeleted(FOLDER);
    const agent = await box.agent({ exclude: ['/f/a.txt'] });
    await box.change((other) => other.delete('/f'));
    await box.seed({ '/f/a.txt': 'new' });
    await box.restore({ path: '/f' });
    expect(await box.owner.names('/f')).toContain('a (restored).txt');
    expect(await agent.names('/f', { branch: 'main' })).toEqual(['b.txt', 'sub']);
  });

  test('gives a file back to where the folder above it has moved', async () => {
    const box = await withDeleted(FOLDER, '/f/sub');
    await box.change((other) => other.move('/f', '/g'));
    expect(await box.restore({ path: '/f/sub/Été 2.txt' })).toMatchObject({ path: '/g/sub/Été 2.txt' });
  });
});

test('several come back in one merge, or none does', async () => {
  const box = await withDeleted({ ...FOLDER, '/x': 'x' }, '/f/a.txt', '/f', '/x');
  await box.seed({ '/x': 'newcomer' });
  const items = (await box.trash()).map(({ entry_id }) => entry_id);
  await box.owner.fails('operator/trash/restore', { items }, 'already_exists');
  expect([await box.main(), (await box.trash()).length]).toEqual([{ '/x': 'newcomer' }, 3]);
  const { commit } = await box.restore({ items, keep_both: true, mark: 'restaurado' });
  expect([await box.main(), await box.trash()]).toEqual([{ ...FOLDER, '/x': 'newcomer', '/x (restaurado)': 'x' }, []]);
  await box.owner.call('operator/commits/revert', { commit });
  expect(await box.main()).toEqual({ '/x': 'newcomer' });
});

test('a member finds her part of a larger deleted folder, and no name or count of the rest', async () => {
  const box = await withDeleted({ '/home/ana/tax.txt': 'hers', '/home/bob/tax.txt': 'his', '/home/tax.txt': 'all' });
  const password = 'a long enough password';
  await box.owner.call('operator/people/add', { name: 'ana', folders: ['/home/ana'], new_password: password });
  const ana = await box.signIn({ name: 'ana', password });
  await box.change((other) => other.delete('/home'));
  const [{ entry_id }] = await box.trash();
  expect(await box.listed({}, ana)).toMatchObject([{ path: '/home/ana', files: 1, bytes: 4 }]);
  expect(pathsOf(await box.listed({ query: 'tax' }, ana))).toEqual(['/home/ana/tax.txt']);
  for (const path of [undefined, '/home', '/home/bob', '/home/nobody']) {
    expect((await ana.fails('operator/trash/list', { entry_id, path }, 'not_found')).message).toContain(
      path ?? entry_id,
    );
    await ana.fails('operator/trash/restore', { entry_id, path }, 'forbidden');
  }
  await ana.call('operator/trash/restore', { entry_id, path: '/home/ana' });
  expect(await box.main()).toEqual({ '/home/ana/tax.txt': 'hers' });
  expect([await box.listed({}, ana), pathsOf(await box.trash())]).toEqual([[], ['/home']]);
});
