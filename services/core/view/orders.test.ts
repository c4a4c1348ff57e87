import { expect, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';

const named = (names, folder = '/f') => Object.fromEntries(names.map((name) => [`${folder}/${name}`, 'x']));

async function boxWith(files) {
  const box = await startBox();
  await box.import(files);
  const window = (request, user = box.owner) => user.call('operator/folders/window', { path: '/f', ...request });
  const names = async (request, user) => (await window(request, user)).entries.map(({ name }) => name);
  return { box, window, names };
}

test('folders come first, and names in natural order for the language', async () => {
  const decomposed = 'Éclair'.normalize('NFD');
  const { names } = await boxWith(named(['IMG_10', 'IMG_2', 'img_1', 'Zulu', decomposed, 'ñandú', 'nube', 'zoo/a']));
  expect(await names({})).toEqual(['zoo', decomposed, 'img_1', 'IMG_2', 'IMG_10', 'ñandú', 'nube', 'Zulu']);
  expect((await names({ locale: 'es' })).slice(5)).toEqual(['nube', 'ñandú', 'Zulu']);
  expect((await names({ order: 'desc' })).slice(0, 3)).toEqual(['zoo', 'Zulu', 'nube']);
});

test('a folder is sorted by date, size and kind, both ways, with equals by name', async () => {
  const { box, names } = await boxWith({ '/f/sub/x': 'x' });
  const agent = await box.agent();
  await agent.put('/f/a.txt', '123', { mtime: '2020-01-01T00:00:00Z' });
  await agent.put('/f/b.JPG', '1', { mtime: '2022-01-01T00:00:00Z' });
  await agent.put('/f/c.jpg', '1', { mtime: '2021-01-01T00:00:00Z' });
  await agent.propose();
  const firsts = async (sort, order) => (await names({ sort, order })).map((name) => name[0]).join('');
  for (const [sort, asc, desc] of [
    ['mtime', 'sacb', 'sbca'],
    ['size', 'sbca', 'sabc'],
    ['kind', 'sbca', 'sabc'],
  ])
    expect([await firsts(sort, 'asc'), await firsts(sort, 'desc')], sort).toEqual([asc, desc]);
});

test('the windows of a large folder join to one order, in main, a branch and a snapshot', async () => {
  const files = Array.from({ length: 2100 }, (_, at) => `IMG_${at}.jpg`);
  const { box, window, names } = await boxWith(named([...files, 'zz/a']));
  const first = await window({});
  expect(first).toMatchObject({ count: 2101, folders: 1 });
  expect(first.entries.map(({ name }) => name)).toEqual(['zz', ...files.slice(0, 99)]);
  expect(await names({ order: 'desc' })).toEqual(['zz', ...files.slice(-99).reverse()]);
  expect(await names({ offset: 2095 })).toEqual(files.slice(2094));
  expect((await box.owner.call('operator/folders/names', { path: '/f', offset: 1 })).names).toEqual(files);

  const { commit } = await box.owner.call('operator/snapshots/create', { name: 'before' });
  await box.save({ '/elsewhere': 'x' });
  expect((await window({})).version).toBe(first.version);
  await box.save({ '/f/A': 'x' });
  expect(await names({ limit: 2 })).toEqual(['zz', 'A']);
  expect(await names({ limit: 2, commit })).toEqual(['zz', 'IMG_0.jpg']);

  const agent = await box.agent();
  await agent.delete('/f/A');
  const { branch } = await agent.call('leases/show');
  expect(await names({ limit: 2, branch })).toEqual(['zz', 'IMG_0.jpg']);
  await agent.write({ '/f/B': 'x' });
  expect(await names({ limit: 2, branch })).toEqual(['zz', 'B']);
});

test('a member gets no name or count from outside her folders, whatever the owner has just listed', async () => {
  const { box, window } = await boxWith(named(['ana/a', 'secret/s', 'secret.txt']));
  const password = 'a password of her own';
  await box.owner.call('operator/people/add', { name: 'ana', folders: ['/f/ana'], new_password: password });
  const ana = await box.signIn({ name: 'ana', password });
  expect(await window({})).toMatchObject({ count: 3 });
  expect(await window({}, ana)).toMatchObject({ count: 1, folders: 1, entries: [{ name: 'ana' }] });
  expect(await ana.call('operator/folders/names', { path: '/f' })).toMatchObject({ names: ['ana'], count: 1 });
  expect(await ana.call('operator/folders/measure', { paths: ['/'] })).toEqual({ files: 1, folders: 2, bytes: 1 });
  for (const route of ['window', 'names'])
    await ana.fails(`operator/folders/${route}`, { path: '/f/secret' }, 'not_found');
  const { commit } = await box.owner.call('operator/snapshots/create', { name: 'before' });
  await box.save({ '/f/ana/a': 'changed', '/f/secret/s': 'changed', '/f/secret/new': 'x' });
  expect(await ana.call('operator/folders/compare', { path: '/', commit })).toMatchObject({
    changed: 1,
    gone: 0,
    added: 0,
  });
  expect(await window({ commit }, ana)).toMatchObject({ count: 1 });
  await ana.fails('operator/folders/measure', { paths: ['/f/secret.txt'] }, 'not_found');
});
