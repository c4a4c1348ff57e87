import { request as httpRequest } from 'node:http';
import { text } from 'node:stream/consumers';
import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
import { describe, expect, test } from 'vitest';
import { HOUR, lines, startBox } from '../../test/support/box.ts';
import { Sessions } from '../core/access/sessions.ts';
import { Call } from './call.ts';
import { duration, size } from './fields.ts';
import { invoke } from './invoke.ts';
import { OPERATION_NAMES, OPERATIONS } from './table.ts';

/** A new operation is the operator's, or is added here on purpose. */
const FOR_LEASES = `
  files/list files/stat files/read files/write files/edit files/append files/mkdir files/delete files/move
  files/prepend files/replace files/copy files/batch files/history files/zip
  branches/create branches/list branches/switch branches/update branches/discard branches/diff
  checkpoints/create checkpoints/restore checkpoints/delete checkpoints/list
  proposals/create proposals/show proposals/withdraw leases/show leases/attenuate leases/request
  leases/start_run leases/end_run files/search evidence/resolve memory/remember memory/recall
  mounts/open mounts/poll mounts/report mounts/close leases/share leases/unshare
  leases/s3_credentials leases/add_key leases/remove_key tasks/submit tasks/deliver tasks/handoff roles/card`
  .trim()
  .split(/\s+/);
const FOR_ANYONE = [
  'box/status',
  'leases/end_expired_run',
  'pairing/request',
  'pairing/status',
  'session/open',
  'session/show',
  'system/certificate',
  'system/claim',
  'system/login',
  'system/recover',
  'system/setup',
];

function post(box, route, body, headers = {}) {
  return new Promise((resolve, reject) => {
    const answered = async (response) => resolve({ status: response.statusCode, ...JSON.parse(await text(response)) });
    httpRequest(box.url() + route, { method: 'POST', headers }, answered)
      .on('error', reject)
      .end(body);
  });
}

test('no lease can call an operator action, and no stranger anything but the public ones', async () => {
  const box = await startBox();
  const agent = await box.agent();
  expect(OPERATION_NAMES.filter((name) => OPERATIONS[name].public).sort()).toEqual(FOR_ANYONE);
  for (const name of OPERATION_NAMES.filter((each) => !FOR_ANYONE.includes(each))) {
    for (const token of [undefined, 'nas_lease_unknown']) await box.as(token).fails(name, {}, 'unauthenticated');
    if (FOR_LEASES.includes(name)) continue;
    await agent.fails(name, {}, 'forbidden');
    await expect(
      invoke(new Call({ box: box.core, sessions: new Sessions() }, agent.token), name, {}),
    ).rejects.toMatchObject({
      code: 'forbidden',
    });
  }
  await agent.fails('operator/no/such/route', {}, 'forbidden');
});

test('bad requests get the uniform error, naming the cause, and change nothing', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const big = JSON.stringify({ path: '/a', content: 'x'.repeat(17 * 2 ** 20) });
  for (const [route, body, status, cause] of [
    ['/v1/files/write', '{"path": "/a", ', 400, /not valid JSON/],
    ['/v1/files/write', Buffer.from('{"path":"/a","content":"\xe9"}', 'latin1'), 400, /UTF-8/],
    ['/v1/files/write', '[]', 400, /^body/],
    ['/v1/files/write', '{"path": "/a"}', 400, /^content: it is required/],
    ['/v1/files/write', '{"path": "/a", "content": "", "brnach": "x"}', 400, /^brnach/],
    ['/v1/files/write', '{"path": "/a", "content": "a b!", "encoding": "base64"}', 400, /base64/],
    ['/v1/files/write', big, 413, /16777216 bytes/],
    ['/v1/files/list', '{"cursor": "nonsense"}', 400, /^cursor/],
    ['/v1/branches/create', '{"name": "a/../b"}', 400, /^name/],
    ['/v1/files/nothing', '{}', 404, /no such POST route/],
    ['/v1/%zz', '{}', 400, /url/],
  ]) {
    const reply = await post(box, route, body, { ...agent.client.headers, 'content-type': 'application/json' });
    expect(reply).toMatchObject({
      status,
      error: { message: expect.stringMatching(cause), retryable: false, details: {} },
    });
    expect(reply.error.request_id).toMatch(/^req_/);
  }
  expect(await agent.diff()).toEqual([]);
  expect(
    await post(box, '/v1/files/list', '\ufeff{"path": "/", "branch": null}\r\n', agent.client.headers),
  ).toMatchObject({ entries: [] });
});

test('a foreign Host or Origin is refused', async () => {
  const box = await startBox();
  const { headers } = (await box.agent()).client;
  for (const route of ['/mcp', '/v1/box/status']) {
    for (const foreign of [{ host: 'evil.example' }, { origin: 'http://evil.example' }, { origin: 'null' }]) {
      expect(await post(box, route, '{}', { ...headers, ...foreign })).toMatchObject({ status: 403 });
    }
  }
  const own = { host: 'home-box.local', origin: 'http://home-box.local' };
  expect(await post(box, '/v1/box/status', '', own)).toMatchObject({ status: 200, name: 'home-box', state: 'ready' });
});

test('durations and sizes are accepted as people type them, and refused where ambiguous', () => {
  const ttl = duration(90 * 24 * HOUR);
  for (const typed of ['48h', '2 days', ' 2D ', '1 day, 24 hours', '47h60m', '1 day and 24h'])
    expect(ttl.parse(typed)).toBe(48 * HOUR);
  for (const typed of ['48', '1,5h', '-1h', '0s', '2 dayz', '1h 2 dayz', '2 days ago', '1 year', 48])
    expect(ttl.safeParse(typed).success).toBe(false);
  expect(['10GB', '10 GiB', '10g', '1.5 kb', '12 bytes', '7', 7].map((typed) => size.parse(typed))).toEqual([
    1e10,
    10 * 2 ** 30,
    10 * 2 ** 30,
    1500,
    12,
    7,
    7,
  ]);
  for (const typed of ['1,5GB', '-1', 'ten', '10 XB', '']) expect(size.safeParse(typed).success).toBe(false);
});

test('an idempotency key repeats its outcome, across a restart', async () => {
  const box = await startBox({ files: { '/a': 'a' } });
  const [agent, again] = await Promise.all([box.agent({ idempotency_key: 'k' }), box.agent({ idempotency_key: 'k' })]);
  expect(again.lease).toEqual(agent.lease);
  const remove = { path: '/a', idempotency_key: 'k' };
  const first = await agent.call('files/delete', remove);
  await box.restart();
  expect(await agent.call('files/delete', remove)).toEqual(first);
  await agent.fails('files/delete', { ...remove, path: '/b' }, 'idempotency_conflict');
});

test('lists page by cursor, across a branch and its base', async () => {
  const box = await startBox();
  await box.import({ '/a': '', '/C': '', '/c': '', '/e': '' });
  const agent = await box.agent({ exclude: ['/e'] });
  await (await agent.write({ '/b': '', '/d': '' })).delete('/a');
  const pages = await Array.fromAsync(agent.client.pages('files/list', { path: '/', limit: 2 }));
  expect(pages.map(({ entries }) => entries.map(({ name }) => name))).toEqual([
    ['b', 'C'],
    ['c', 'd'],
  ]);
});

test('OpenAPI describes every route', async () => {
  const { paths } = await (await fetch(`${(await startBox()).url()}/openapi.json`)).json();
  expect(Object.keys(paths)).toEqual([...OPERATION_NAMES.map((name) => `/v1/${name}`), '/data/{tree}/{path}']);
  expect(paths['/v1/files/write'].post.requestBody.content['application/json'].schema.required).toEqual([
    'path',
    'content',
  ]);
});

test('/data streams ranges, and each odd name fetches its own bytes', async () => {
  const agent = await (await startBox()).agent({ quota_bytes: '1MB' });
  const names = ['/50%.txt', '/a+b.txt', '/a b.txt', '/q?#.txt', '/🧾領収書.md'];
  for (const name of names) await agent.put(name, name);
  expect(await agent.tree()).toEqual(Object.fromEntries(names.map((name) => [name, name])));
  const ranged = (range) => fetch(`${agent.url()}/data/home/a+b.txt`, { headers: { ...agent.client.headers, range } });
  const part = await ranged('bytes=1-3');
  expect([part.status, part.headers.get('content-range'), await part.text()]).toEqual([206, 'bytes 1-3/8', 'a+b']);
  expect((await ranged('bytes=9-')).status).toBe(416);
  await expect(agent.put('/big', Buffer.alloc(20e6))).rejects.toMatchObject({ body: { code: 'quota_exceeded' } });
  expect((await agent.call('files/read', { path: '/50%.txt' })).evidence[0].pointer).toMatch(
    /^nas:\/\/home-box\/50%25\.txt@\w+#L1-L1$/,
  );
});

describe('reading', () => {
  const sample = `${lines(40, { 3: '明天去银行办卡 🧾 <|endoftext|>\r', 5: 'x'.repeat(5000) })}no final newline`;
  const saved = {
    'UTF-8': Buffer.from(sample),
    'UTF-8 with a BOM': Buffer.from(`\ufeff${sample}`),
    'UTF-16LE': Buffer.from(`\ufeff${sample}`, 'utf16le'),
    'UTF-16BE': Buffer.from(`\ufeff${sample}`, 'utf16le').swap16(),
  };

  test.each(Object.entries(saved))('pages of %s join to the exact text, within budget', async (_name, bytes) => {
    const agent = await (await startBox()).agent();
    await agent.write({ '/a': bytes });
    const pages = await Array.fromAsync(agent.client.pages('files/read', { path: '/a', budget_tokens: 40 }));
    expect(pages.map(({ content }) => content).join('')).toBe(sample);
    for (const { content, tokens, truncated, next_cursor } of pages) {
      expect(Math.max(tokens, countTokens(content, { disallowedSpecial: new Set() }))).toBeLessThanOrEqual(40);
      expect(truncated).toBe(next_cursor !== undefined);
    }
    const ranged = await agent.call('files/read', { path: '/a', range: { start_line: 6, end_line: 7 } });
    expect(ranged).toMatchObject({
      content: 'line 6\nline 7\n',
      truncated: false,
      evidence: [{ pointer: expect.stringMatching(/#L6-L7$/) }],
    });
    await agent.fails('files/read', { path: '/a', range: { start_line: 99 } }, 'invalid_request');
  });

  test.each(['utf8', 'utf16le'])(
    'a CSV in %s with a BOM reads, edits and diffs as text, and keeps its form',
    async (encoding) => {
      const csv = (city) => Buffer.from(`\ufeffname,city\r\nAna,${city}\r\n`, encoding);
      const box = await startBox({ files: { '/a.csv': csv('Cádiz') } });
      const agent = await box.agent();
      await agent.fails('files/edit', { path: '/a.csv', old_text: 'a', new_text: '' }, 'invalid_request');
      await agent.call('files/edit', { path: '/a.csv', old_text: 'city\nAna,Cádiz', new_text: 'city\nAna,León' });
      expect((await agent.call('branches/diff', { patch: true })).changes[0].patch).toContain('+Ana,León');
      await agent.propose();
      expect(await box.owner.bytes('/a.csv')).toEqual(csv('León'));
    },
  );

  test('a file larger than a page is read in pages, and binary only as base64', async () => {
    const agent = await (await startBox()).agent();
    const long = lines(150_000).replaceAll('i', 'í');
    const binary = Buffer.from(Array.from({ length: 999 }, (_, index) => index % 256));
    await agent.write({ '/long': long, '/bin': binary, '/empty': '' });
    const pages = await Array.fromAsync(agent.client.pages('files/read', { path: '/long' }));
    expect([pages.length, pages.map(({ content }) => content).join('') === long]).toEqual([2, true]);
    expect(await agent.read('/long', { range: { start_line: 150_000 } })).toBe('líne 150000\n');
    expect(await agent.read('/empty')).toBe('');
    expect(await agent.call('files/read', { path: '/bin' })).toMatchObject({
      view: 'meta',
      notice: expect.stringContaining('base64'),
    });
    await agent.write({ '/latin': Buffer.from('Cádiz', 'latin1') });
    expect(await agent.read('/latin', { charset: 'latin1' })).toBe('Cádiz');
    const parts = await Array.fromAsync(
      agent.client.pages('files/read', { path: '/bin', encoding: 'base64', budget_tokens: 200 }),
    );
    expect(Buffer.from(parts.map(({ content }) => content).join(''), 'base64')).toEqual(binary);
    await agent.write({ '/long': 'changed' });
    await agent.fails('files/read', { path: '/long', cursor: pages[0].next_cursor }, 'stale_read');
  });

  test('a pointer names a commit that holds the bytes that were returned', async () => {
    const box = await startBox();
    const agent = await box.agent();
    await agent.write({ '/a': 'first' });
    const [, commit] = /@(\w+)/.exec((await agent.call('files/read', { path: '/a' })).evidence[0].pointer);
    await (await agent.write({ '/a': 'second' })).propose();
    await box.sweep();
    expect(await agent.read('/a', { commit })).toBe('first');
  });
});
