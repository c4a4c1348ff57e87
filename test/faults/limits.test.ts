import { once } from 'node:events';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { LIMITS } from '../../services/core/limits.ts';
import { EVERYTHING, startBox } from '../support/box.ts';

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
