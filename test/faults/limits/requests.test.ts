import { once } from 'node:events';
import { request } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LIMITS } from '../../../services/core/base/limits.ts';
import { EVERYTHING, startBox } from '../../support/box.ts';

const text = (length) => 'a'.repeat(length);
const pathOf = (length) => `/${text(99)}`.repeat(50).slice(0, length);

/** Each is a call that carries this much of something. */
test.each([
  ['nameBytes', 'name_too_long', 'files/write', (size) => ({ path: `/${text(size)}`, content: '' })],
  ['pathBytes', 'name_too_long', 'files/write', (size) => ({ path: pathOf(size), content: '' })],
  ['pageEntries', 'invalid_request', 'files/list', (limit) => ({ limit })],
  ['queryCharacters', 'invalid_request', 'files/search', (size) => ({ query: text(size) })],
  ['grants', 'invalid_request', 'leases/attenuate', (count) => ({ grants: Array(count).fill(EVERYTHING[0]) })],
])('%s is served at the limit, and is %s past it', async (limit, code, name, requestOf) => {
  const agent = await (await startBox()).agent();
  await agent.call(name, requestOf(LIMITS[limit]));
  await agent.fails(name, requestOf(LIMITS[limit] + 1), code);
});

test.each([
  ['branchesPerLease', 1, 'branches/create', (index) => ({ name: `cleo/${index}` })],
  ['checkpointsPerBranch', 0, 'checkpoints/create', (index) => ({ name: `at-${index}` })],
  ['childLeases', 0, 'leases/attenuate', () => ({ grants: EVERYTHING })],
])('%s can be reached, and not passed', async (limit, given, name, requestOf) => {
  const agent = await (await startBox()).agent();
  for (let index = given; index < LIMITS[limit]; index++) await agent.call(name, requestOf(index));
  await agent.fails(name, requestOf('more'), 'quota_exceeded');
});

test('a note, with its front matter, is too_large past its limit', async () => {
  const agent = await (await startBox()).agent();
  await agent.call('memory/remember', { content: text(LIMITS.noteBytes - 200) });
  await agent.fails('memory/remember', { content: text(LIMITS.noteBytes) }, 'too_large');
});

/** The real one follows the computer's memory. */
function limitChangedPaths(limit) {
  const spy = vi.spyOn(LIMITS, 'changedPaths', 'get').mockReturnValue(limit);
  onTestFinished(() => spy.mockRestore());
}

const filesIn = (folder, count) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`${folder}/${at}`, 'x']));

test('a branch takes changedPaths and no more, also after a restart, and goes on once it has merged', async () => {
  const box = await startBox();
  limitChangedPaths(6);
  const agent = await (await box.agent()).write(filesIn('/d', 5));
  await agent.fails('files/write', { path: '/more', content: '' }, 'too_large');
  await box.restart();
  await agent.fails('files/write', { path: '/more', content: '' }, 'too_large');
  await agent.write({ '/d/0': 'again' });
  await box.merge(agent);
  await agent.write({ '/more': 'm' });
  expect(await agent.tree()).toEqual({ ...filesIn('/d', 5), '/d/0': 'again', '/more': 'm' });
});

test('a deletion, restore or revert past changedPaths changes nothing and works in parts, and a move is never past it', async () => {
  const box = await startBox({ files: { ...filesIn('/d/a', 3), ...filesIn('/d/b', 3) } });
  const whole = await box.main();
  const { commit } = await box.owner.call('operator/snapshots/create', { name: 'whole' });
  limitChangedPaths(7);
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

test('the deepest path is written, merged, moved, deleted and restored', { timeout: 180_000 }, async () => {
  const box = await startBox();
  const rest = '/a'.repeat(LIMITS.pathBytes / 2 - 1);
  await box.seed({ [`/a${rest}`]: 'deep' });
  await box.change((agent) => agent.move('/a', '/b'));
  await (await box.agent()).fails('files/move', { from: '/b', to: '/bb' }, 'name_too_long');
  await box.change((agent) => agent.delete('/b'));
  await box.owner.call('operator/trash/restore', { path: '/b' });
  expect(await box.owner.read(`/b${rest}`)).toBe('deep');
});

test.each([
  ['a JSON body', 'POST', '/v1/files/write', LIMITS.bodyBytes + 1, 413],
  ['a file past the quota', 'PUT', '/data/home/film', 2 ** 40, 429],
])('%s is refused on its length alone, before it is sent', async (_, method, route, length, status) => {
  const agent = await (await startBox()).agent();
  const headers = { ...agent.client.headers, 'content-type': 'application/json', 'content-length': length };
  const outgoing = request(agent.url() + route, { method, headers }).on('error', () => undefined);
  outgoing.flushHeaders();
  const [response] = await once(outgoing, 'response');
  outgoing.destroy();
  expect(response.statusCode).toBe(status);
});
