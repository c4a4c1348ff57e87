/** What one request may carry. */
import { once } from 'node:events';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { OPERATIONS } from '../../../services/api/table.ts';
import { LIMITS } from '../../../services/core/base/limits.ts';
import { patternOf } from '../../../services/core/features/search/needles.ts';
import { termsOf } from '../../../services/core/features/search/words.ts';
import { parseXml } from '../../../services/gateways/xml.ts';
import { EVERYTHING, startBox } from '../../support/box.ts';
import { dav } from '../../support/clients.ts';
import { text, times } from './trying.ts';

const pathOf = (length) => `/${text(99)}`.repeat(50).slice(0, length);
const taskWith = (metadata) => ({ task: { id: '1', status: { state: 'TASK_STATE_COMPLETED' }, metadata } });
const nested = (depth) => (depth ? [nested(depth - 1)] : 0);
const padding = (size) => text(size - `${JSON.stringify(taskWith({ a: '' }).task, null, 2)}\n`.length);
const replacing = (size) => ({ path: '/a', old_text: text(size), new_text: '', regex: true });
const editing = (count) => ({ path: '/a', edits: times(count, () => ({ old_text: 'a', new_text: 'a' })) });
const steps = (count) => ({ steps: times(count, () => ({ action: 'append', path: '/a', content: '' })) });

/** Each is a call that carries this much of something. */
test.for([
  [
    'A name; a path',
    LIMITS.nameBytes,
    'name_too_long',
    'files/write',
    (size) => ({ path: `/${text(size)}`, content: '' }),
  ],
  ['A name; a path', LIMITS.pathBytes, 'name_too_long', 'files/write', (size) => ({ path: pathOf(size), content: '' })],
  [
    'Values in a JSON body; their depth',
    LIMITS.bodyValues,
    'too_large',
    'tasks/deliver',
    (count) => taskWith({ a: times(count - 6, () => 0) }),
  ],
  [
    'Values in a JSON body; their depth',
    LIMITS.bodyDepth,
    'too_large',
    'tasks/deliver',
    (depth) => taskWith({ a: nested(depth - 3) }),
  ],
  ['Text that one call rewrites; steps, or edits, in it', LIMITS.batchSteps, 'invalid_request', 'files/batch', steps],
  ['Text that one call rewrites; steps, or edits, in it', LIMITS.batchSteps, 'invalid_request', 'files/edit', editing],
  ['Paths in one read', 100, 'invalid_request', 'files/read', (count) => ({ paths: times(count, () => '/a') })],
  ['Entries in a page', LIMITS.pageEntries, 'invalid_request', 'files/list', (limit) => ({ limit })],
  ['A query', LIMITS.queryCharacters, 'invalid_request', 'files/search', (size) => ({ query: text(size) })],
  [
    'A glob; the numbers in its range',
    500,
    'invalid_request',
    'files/list',
    (size) => ({ glob: '*a'.repeat(size).slice(0, size) }),
  ],
  ['A glob; the numbers in its range', 1000, 'invalid_request', 'files/list', (count) => ({ glob: `{1..${count}}` })],
  ['A pattern that is replaced', LIMITS.patternCharacters, 'invalid_request', 'files/replace', replacing],
  [
    'Grants, or exclusions, in a request',
    LIMITS.grants,
    'invalid_request',
    'leases/attenuate',
    (count) => ({ grants: times(count, () => EVERYTHING[0]) }),
  ],
  ['An A2A task', LIMITS.taskBytes, 'too_large', 'tasks/deliver', (size) => taskWith({ a: padding(size) })],
])('%s: %i is served, and one more is %s', async ([, limit, code, name, requestOf]) => {
  const agent = await (await (await startBox()).agent()).write({ '/a': 'a' });
  await agent.fails(name, requestOf(limit + 1), code);
  expect(await agent.diff()).toEqual(['added /a']);
  await agent.call(name, requestOf(limit));
});

test('Any other field: each bound that /openapi.json gives is the one that holds', async () => {
  /** A field that gets as far as its own parser has passed its bounds. */
  const issuesOf = (schema, value) => Promise.try(() => schema.safeParse(value).error?.issues ?? []).catch(() => []);
  const bounded = Object.entries(OPERATIONS).flatMap(([name, { input }]) =>
    Object.entries(z.toJSONSchema(input, { io: 'input' }).properties).flatMap(
      ([field, { maxLength, maxItems, maximum, items }]) =>
        [
          [maxLength, text],
          // An item that is wrong would hide what is said of the list.
          [
            items?.type === 'string' && !items.enum && !items.pattern ? maxItems : undefined,
            (count) => times(count, () => 'a'),
          ],
          [maximum, Number],
        ].flatMap(([most, make]) =>
          most < 2 ** 50 ? { name: `${name} ${field}`, schema: input.shape[field], most, make } : [],
        ),
    ),
  );
  expect(bounded.length).toBeGreaterThan(500);
  const wrong = [];
  for (const { name, schema, most, make } of bounded) {
    const isTooBig = async (size) => (await issuesOf(schema, make(size))).some(({ code }) => code === 'too_big');
    if ((await isTooBig(most)) || (await issuesOf(schema, make(most + 1))).length === 0) wrong.push(name);
  }
  expect(wrong).toEqual([]);
});

/** The status of a request that announces this length, and sends nothing. */
async function announced(agent, method, route, length) {
  const headers = { ...agent.client.headers, 'content-type': 'application/json', 'content-length': length };
  const outgoing = request(agent.url() + route, { method, headers }).on('error', () => undefined);
  outgoing.flushHeaders();
  const [response] = await once(outgoing, 'response');
  outgoing.destroy();
  return response.statusCode;
}

test.each([
  ['A JSON body', 'files/list', LIMITS.bodyBytes],
  ["One that needs no token; WebDAV's", 'box/status', 64 * 1024],
])('%s: for %s, a byte more than %i is refused before it is sent', async (_, name, limit) => {
  const agent = await (await startBox()).agent();
  await agent.client.send(`/v1/${name}`, { method: 'POST', body: '{}'.padEnd(limit) });
  expect(await announced(agent, 'POST', `/v1/${name}`, limit + 1)).toBe(413);
});

test("One that needs no token; WebDAV's: a PROPFIND", async () => {
  const agent = await (await startBox()).agent();
  const statusOf = async (size) =>
    (await dav(agent, '', { method: 'PROPFIND', headers: { depth: '0' }, body: '<propfind/>'.padEnd(size) })).status;
  expect([await statusOf(64 * 1024), await statusOf(64 * 1024 + 1)]).toEqual([207, 413]);
});

test("A file: it may fill its branch's quota, and a longer one is refused before it is sent", async () => {
  const agent = await (await startBox()).agent({ quota_bytes: 100_000 });
  expect(await announced(agent, 'PUT', '/data/home/film', 2 ** 40)).toBe(429);
  expect(await announced(agent, 'PUT', '/data/home/film', 100_001)).toBe(429);
  await agent.put('/film', text(100_000));
});

test("One entry's line in `format=entries`", async () => {
  const agent = await (await startBox()).agent();
  const put = (size) => agent.put('/', `${'{"path":"d","type":"directory"}'.padEnd(size)}\n`, { format: 'entries' });
  await expect(put(60 * 1024 + 1)).rejects.toMatchObject({ body: { code: 'too_large' } });
  await put(60 * 1024);
  expect(await agent.names('/')).toEqual(['d']);
});

test("Elements and attributes in S3's XML; their depth", () => {
  const parses = (xml) => parseXml(Buffer.from(xml)) !== undefined;
  expect([70_000, 70_001].map((count) => parses(`<a b="">${'<c/>'.repeat(count - 2)}</a>`))).toEqual([true, false]);
  expect([32, 33].map((depth) => parses('<a>'.repeat(depth) + '</a>'.repeat(depth)))).toEqual([true, false]);
});

test('A query: its first 32 words count', () => {
  expect(termsOf(times(33, (at) => `w${at}`).join(' ')).at(-1).words).toEqual(['w31']);
});

test('A search by pattern: its steps', () => {
  const ofSteps = (count) => patternOf({ match: 'regex', text: `a{1000}b{1000}c{${count - 2002}}` });
  expect(ofSteps(2500).programSize()).toBe(2500);
  expect(() => ofSteps(2501)).toThrow('over 2500 steps');
});

test('A note; a policy: each is too_large past its limit', async () => {
  const box = await startBox();
  const agent = await box.agent();
  await agent.call('memory/remember', { content: text(LIMITS.noteBytes - 200) });
  await agent.fails('memory/remember', { content: text(LIMITS.noteBytes) }, 'too_large');
  const policy = (size) => ({ content: 'max_files: 7 #'.padEnd(size, 'a') });
  await box.owner.fails('operator/policy/edit', policy(LIMITS.policyBytes + 1), 'too_large');
  expect((await box.owner.call('operator/policy/edit', policy(LIMITS.policyBytes))).policy.max_files).toBe(7);
});

test('Rules in a policy', async () => {
  const { owner } = await startBox();
  const policy = (count) => ({ policy: { rules: times(count, (at) => ({ path: `/${at}`, review: 'always' })) } });
  await owner.call('operator/policy/edit', policy(1000));
  await owner.fails('operator/policy/edit', policy(1001), 'invalid_request');
  expect((await owner.call('operator/policy/show')).policy.rules).toHaveLength(1000);
});
