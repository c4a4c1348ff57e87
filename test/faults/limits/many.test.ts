/** How many files one change, stream or download may hold. */
import { buffer } from 'node:stream/consumers';
import tar from 'tar-stream';
import { fromBufferPromise } from 'yauzl';
import { expect, test, vi } from 'vitest';
import { LIMITS } from '../../../services/core/base/limits.ts';
import { startBox } from '../../support/box.ts';
import { gitFor } from '../../support/clients.ts';
import { costly, lowered, times } from './trying.ts';

const filesIn = (folder, count) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`${folder}/${at}`, 'x']));

test('Paths in one branch, restore, revert or Git view: a branch takes that many and no more, also after a restart, and goes on once it has merged', async () => {
  const box = await startBox();
  lowered('changedPaths', 6);
  const agent = await (await box.agent()).write(filesIn('/d', 5));
  await agent.fails('files/write', { path: '/more', content: '' }, 'too_large');
  await box.restart();
  await agent.fails('files/write', { path: '/more', content: '' }, 'too_large');
  await agent.write({ '/d/0': 'again' });
  await box.merge(agent);
  await agent.write({ '/more': 'm' });
  expect(await agent.tree()).toEqual({ ...filesIn('/d', 5), '/d/0': 'again', '/more': 'm' });
});

test('Paths in one branch, restore, revert or Git view: a deletion, restore or revert past it changes nothing and works in parts, and a move is never past it', async () => {
  const box = await startBox({ files: { ...filesIn('/d/a', 3), ...filesIn('/d/b', 3) } });
  const whole = await box.main();
  const { commit } = await box.owner.call('operator/snapshots/create', { name: 'whole' });
  lowered('changedPaths', 7);
  const agent = await box.agent();
  await agent.fails('files/delete', { path: '/d', recursive: true }, 'too_large');
  await agent.move('/d', '/e');
  await agent.move('/e', '/d');
  await box.owner.fails('operator/commits/revert', { commit }, 'too_large');
  expect([await agent.tree(), await box.main()]).toEqual([whole, whole]);

  const folders = ['/d/a', '/d/b'];
  for (const path of folders) await box.change((other) => other.delete(path));
  await box.owner.fails('operator/snapshots/restore', { name: 'whole' }, 'too_large');
  for (const path of folders) await box.owner.call('operator/snapshots/restore', { name: 'whole', path });
  expect(await box.main()).toEqual(whole);

  // Only what has changed counts, however large the tree.
  await box.seed({ '/d/a/0': 'changed' });
  await box.owner.call('operator/snapshots/restore', { name: 'whole', path: '/d/a' });
  await box.owner.call('operator/snapshots/create', { name: 'later' });
  await box.seed({ '/d/b/0': 'changed' });
  await box.owner.call('operator/snapshots/restore', { name: 'later' });
  expect(await box.main()).toEqual(whole);
});

test(
  'Depth of folders: the deepest path is written, merged, moved, deleted and restored',
  { timeout: 180_000 },
  async () => {
    const box = await startBox();
    const rest = '/a'.repeat(LIMITS.pathBytes / 2 - 1);
    await box.seed({ [`/a${rest}`]: 'deep' });
    await box.change((agent) => agent.move('/a', '/b'));
    await (await box.agent()).fails('files/move', { from: '/b', to: '/bb' }, 'name_too_long');
    await box.change((agent) => agent.delete('/b'));
    await box.owner.call('operator/trash/restore', { path: '/b' });
    expect(await box.owner.read(`/b${rest}`)).toBe('deep');
  },
);

async function tarOf(count) {
  const pack = tar.pack();
  for (let at = 0; at < count; at++) pack.entry({ name: String(at) }, 'x');
  pack.finalize();
  return buffer(pack);
}

async function tryTar() {
  const agent = await (await startBox()).agent();
  const put = async (count) => agent.put('/in', await tarOf(count), { format: 'tar' });
  await expect(put(LIMITS.archiveEntries + 1)).rejects.toMatchObject({ body: { code: 'too_large' } });
  expect(await agent.diff()).toEqual([]);
  expect((await put(LIMITS.archiveEntries)).entries).toHaveLength(LIMITS.archiveEntries);
}

test('Entries in one tar or `entries` stream: tar, with the limit lowered', () => {
  lowered('archiveEntries', 20);
  return tryTar();
});

costly('Entries in one tar or `entries` stream: tar', tryTar);

costly('Entries in one tar or `entries` stream: entries', async () => {
  const agent = await (await startBox()).agent();
  const put = (count) =>
    agent.put('/in', times(count, (at) => `{"path":"${at}","type":"file","size":1}\nx`).join(''), {
      format: 'entries',
    });
  await expect(put(LIMITS.archiveEntries + 1)).rejects.toMatchObject({ body: { code: 'too_large' } });
  expect(await agent.diff()).toEqual([]);
  await put(LIMITS.archiveEntries);
  expect(await agent.names('/in', { limit: LIMITS.pageEntries })).toHaveLength(LIMITS.archiveEntries);
});

costly('Entries in one upload; its silence; its pieces: the entries', async () => {
  const { owner } = await startBox();
  const upload = (count) => {
    const entries = times(count, (at) => ({ path: `/in/${at}`, size: 1 }));
    const body = `${JSON.stringify({ id: String(count), entries })}\n${'x'.repeat(count)}`;
    return owner.client.send('/uploads/home', { method: 'PUT', body });
  };
  await expect(upload(LIMITS.archiveEntries + 1)).rejects.toMatchObject({ body: { code: 'invalid_request' } });
  await upload(LIMITS.archiveEntries);
  expect(await owner.names('/in', { limit: LIMITS.pageEntries })).toHaveLength(LIMITS.archiveEntries);
});

test('Entries in one upload; its silence; its pieces: the times', async () => {
  const box = await startBox();
  const body = ReadableStream.from(
    (async function* () {
      yield Buffer.from('{"id":"1","entries":[{"path":"/a","size":5}]}\nhe');
      await new Promise(() => undefined);
    })(),
  );
  const received = async () => (await box.owner.call('operator/uploads/resume', { key: 'k' })).received;
  await box.owner.client.send('/uploads/home/pieces?key=k&offset=0&size=9', { method: 'PUT', body: 'hello' });
  await box.wait(LIMITS.uploadIdle - 60_000);
  expect(await received()).toBe(5);
  await box.wait(LIMITS.uploadIdle + 60_000);
  expect(await received()).toBe(0);

  lowered('uploadSilence', 200);
  const { headers } = box.owner.client;
  await expect(fetch(`${box.url()}/uploads/home`, { method: 'PUT', headers, body, duplex: 'half' })).rejects.toThrow();
  expect(await box.main()).toEqual({});
});

costly('Files and folders in one ZIP: all arrive, and one more is refused', async () => {
  const box = await startBox();
  const { owner } = box;
  // With its folder, each copy is a tenth of the limit.
  await box.byOwner(async (on) => owner.put('/0', await tarOf(LIMITS.zipEntries / 10 - 1), { format: 'tar', ...on }));
  for (let at = 1; at < 10; at++)
    await box.byOwner((on) => owner.call('files/copy', { from: '/0', to: `/${at}`, ...on }));
  await box.save({ '/more': '' });
  const paths = times(10, (at) => `/${at}`);
  await owner.fails('files/zip', { paths: [...paths, '/more'] }, 'too_large');
  const { url } = await owner.call('files/zip', { paths });
  const zip = await fromBufferPromise(await buffer((await owner.client.send(url)).body));
  expect(zip.entryCount).toBe(LIMITS.zipEntries);
});

test("A ZIP's address", async ({ onTestFinished }) => {
  const { owner } = await startBox({ files: { '/a': 'a' } });
  const { url } = await owner.call('files/zip', { paths: ['/a'] });
  const [now, spy] = [performance.now.bind(performance), vi.spyOn(performance, 'now')];
  onTestFinished(() => spy.mockRestore());
  const after = async (wait) => {
    spy.mockImplementation(() => now() + wait);
    await owner.names('/');
    const response = await fetch(owner.url() + url, { headers: owner.client.headers });
    await response.arrayBuffer();
    return response.status;
  };
  expect([await after(LIMITS.zipWait - 60_000), await after(LIMITS.zipWait)]).toEqual([200, 404]);
});

test('A file in Git; the files that one push changes: a push, with the limits lowered', async () => {
  const agent = await (await startBox()).agent();
  const git = await (await gitFor(agent)).clone();
  lowered('gitPushChanges', 3);
  lowered('gitFileBytes', 5000);
  await git.commit({ a: 'a'.repeat(5000), b: '', c: '' });
  await git('push');
  await git.commit({ d: '', e: '', f: '', g: '' });
  expect(await git.fails('push')).toContain('at most 3 files');
  await git('reset', '--hard', 'HEAD~');
  await git.commit({ a: 'a'.repeat(5001) });
  expect(await git.fails('push')).toContain('5000 bytes');
  expect(await agent.tree()).toEqual({ '/a': 'a'.repeat(5000), '/b': '', '/c': '' });
});

test('A .gitignore; the `**` in a line; the folders beneath it', async () => {
  const deep = (depth) => `/deep/${'a/'.repeat(depth - 1)}x.log`;
  const rules = {
    fits: '*.log\n#'.padEnd(LIMITS.ignoreFileBytes, 'a'),
    large: '*.log\n#'.padEnd(LIMITS.ignoreFileBytes + 1, 'a'),
    stars: '**/a/**/b/**/c/**/4\n**/a/**/b/**/c/**/d/**/5\n',
    deep: '*.log\n',
  };
  const files = Object.entries(rules).flatMap(([top, lines]) => [
    [`/${top}/.git/HEAD`, 'h'],
    [`/${top}/.gitignore`, lines],
  ]);
  const box = await startBox({ files: Object.fromEntries(files) });
  const paths = ['/fits/x.log', '/stars/a/b/c/d/4', deep(32), '/large/x.log', '/stars/a/b/c/d/5', deep(33)];
  const agent = await (await box.agent()).write(Object.fromEntries(paths.map((path) => [path, ''])));
  expect((await agent.call('branches/diff')).left_out.toSorted()).toEqual(paths.slice(0, 3).sort());
});
