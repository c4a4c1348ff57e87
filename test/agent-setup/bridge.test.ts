/** nas mcp */
import { once } from 'node:events';
import http from 'node:http';
import { join } from 'node:path';
import sharp from 'sharp';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Bridge } from '../../services/cli/bridge.ts';
import { HOUR, startBox } from '../support/box.ts';
import { MAIN } from '../support/cli.ts';
import { forward, INFO, laptop, openStdio, serve, SOON } from '../support/laptop.ts';
import { connectMcp } from '../support/mcp.ts';

function openBridge(url, token, handshake) {
  const { env } = laptop({ NAS_URL: url, NAS_TOKEN: token });
  return openStdio({ command: process.execPath, args: [MAIN, 'mcp'], env }, handshake);
}

async function runsOf(box, agent) {
  const { leases } = await box.owner.call('operator/leases/list');
  return leases.filter(({ parent_id }) => parent_id === agent.lease.lease_id);
}

const messages = (...calls) =>
  [
    { id: 0, method: 'initialize', params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: INFO } },
    { method: 'notifications/initialized' },
    ...calls.map(([name, input], index) => ({
      id: index + 1,
      method: 'tools/call',
      params: { name, arguments: input },
    })),
  ]
    .map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
    .join('');

test.each(['initialize', 'server/discover'])('serves a client that uses %s as the box does', async (handshake) => {
  const picture = await sharp({ create: { width: 8, height: 8, channels: 3, background: 'red' } })
    .png()
    .toBuffer();
  const box = await startBox({ files: { '/a.md': 'one\n', '/a.png': picture } });
  const agent = await box.agent();
  const { client: direct } = await connectMcp(box.url(), agent.token, handshake);
  onTestFinished(() => direct.close());
  const { client, use } = await openBridge(box.url(), agent.token, handshake);
  expect(await client.listTools()).toEqual(await direct.listTools());
  expect(client.getInstructions()).toBe(direct.getInstructions());
  expect(await runsOf(box, agent)).toEqual([]);

  const [first, second] = await Promise.all([use('nas_lease'), use('nas_lease'), use('nas_list')]);
  expect(await runsOf(box, agent)).toMatchObject([{ lease_id: first.lease_id }]);
  expect(second.lease_id).toBe(first.lease_id);
  for (const [path, type] of [
    ['/a.md', 'text'],
    ['/a.png', 'image'],
  ]) {
    const call = { name: 'nas_read', arguments: { path, branch: 'main' } };
    const result = await client.callTool(call);
    expect(result).toEqual(await direct.callTool(call));
    expect(result.content.map((part) => part.type)).toContain(type);
  }
  await expect(use('nas_admin')).rejects.toMatchObject({ code: -32602 });
  await use('nas_write', { path: '/b.md', content: 'two' });
  expect(await agent.names('/')).not.toContain('b.md');
  expect(await use('nas_propose')).toMatchObject({ status: 'merged' });
  await client.close();
  expect(await runsOf(box, agent)).toEqual([]);
});

test('answers what was piped in, prints only protocol, and leaves unmerged work for the owner', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const { nas, put } = laptop();
  const input = messages(['nas_write', { path: '/b.md', content: 'kept' }], ['nas_lease', {}]);
  const words = ['mcp', '--url', box.url(), '--token-file', put('token', `${agent.token}\r\n`)];
  const { stdout, stderr, exitCode } = await nas(words, { input: `not JSON\n${input}` });
  const replies = stdout
    .split('\n')
    .map((line) => JSON.parse(line))
    .sort((a, b) => a.id - b.id);
  expect([exitCode, replies.map(({ id }) => id), await runsOf(box, agent)]).toEqual([0, [0, 1, 2], []]);
  expect(stdout + stderr).not.toContain('nas_lease_');
  expect(await box.owner.read('/b.md', { branch: replies[2].result.structuredContent.branch })).toBe('kept');
});

test('gives each process a run, which a signal ends', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const { nas } = laptop({ NAS_URL: box.url(), NAS_TOKEN: agent.token });
  const bridges = [nas(['mcp']), nas(['mcp'])];
  for (const bridge of bridges) bridge.stdin.write(messages(['nas_list', {}]));
  await vi.waitFor(async () => expect(await runsOf(box, agent)).toHaveLength(2), SOON);
  bridges[0].kill('SIGINT');
  bridges[1].kill('SIGTERM');
  expect(await Promise.all(bridges)).toMatchObject([{ exitCode: 0 }, { exitCode: 0 }]);
  expect(await runsOf(box, agent)).toEqual([]);
});

test("refuses the operator's token, and does not use a saved login", async () => {
  const box = await startBox();
  const { nas, put } = laptop({ NAS_URL: box.url() });
  put('.local/state/agent-nas/login.json', JSON.stringify({ url: box.url(), token: box.owner.token }));
  const damaged = put('damaged.json', '{"token": nas_lease_secret');
  const results = await Promise.all(
    [['--token-file', join(box.data, 'operator.token')], [], ['--profile', damaged]].map((flags) =>
      nas(['mcp', ...flags], { input: messages(['nas_list', {}]) }),
    ),
  );
  expect(results).toMatchObject(
    [/never hold the operator's/, /needs a lease token/, /damaged\. Run nas connect\.$/].map((message) => ({
      exitCode: 1,
      stdout: '',
      stderr: expect.stringMatching(message),
    })),
  );
});

test('starts while the box is off, and keeps its run over a restart', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const front = http.createServer(forward(box));
  const url = await serve(front);
  const off = () => (front.close().closeAllConnections(), once(front, 'close'));
  const on = () => serve(front, Number(new URL(url).port));
  const unreachable = {
    isError: true,
    error: { code: 'unreachable', message: expect.stringContaining('nas doctor') },
  };
  await off();
  const { client, use } = await openBridge(url, agent.token);
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain('nas_read');
  expect(await use('nas_list')).toMatchObject(unreachable);
  await on();
  await use('nas_write', { path: '/b.md', content: 'kept' });
  await off();
  expect(await use('nas_list')).toMatchObject(unreachable);
  await box.restart();
  await on();
  expect(await use('nas_read', { path: '/b.md' })).toMatchObject({ content: 'kept' });
  expect(await runsOf(box, agent)).toHaveLength(1);
});

test('a lost reply starts no second run, and a box that falls silent does not hang a call', async () => {
  const box = await startBox();
  const agent = await box.agent();
  let answer = (request) => forward(box)(request, new http.ServerResponse(request));
  const url = await serve(http.createServer((request, response) => answer(request, response)));
  const bridge = new Bridge(url, agent.token, 500);
  const list = () => bridge.call({ name: 'nas_list' }, new AbortController().signal);
  expect((await list()).isError).toBe(true);
  answer = forward(box);
  await vi.waitFor(async () => expect((await list()).isError).toBeUndefined(), SOON);
  expect(await runsOf(box, agent)).toHaveLength(1);
  answer = () => undefined;
  expect((await list()).structuredContent.error.message).toMatch(/no answer in time.*may have taken effect/);
});

test('never replaces a run that ended, and says what to do about a lease that did', async () => {
  const box = await startBox();
  const agent = await box.agent({ ttl: '1h' });
  const [used, unused] = await Promise.all([openBridge(box.url(), agent.token), openBridge(box.url(), agent.token)]);
  await box.owner.call('operator/leases/revoke', { lease_id: (await used.use('nas_lease')).lease_id });
  for (const tool of ['nas_list', 'nas_lease']) {
    expect((await used.use(tool)).error).toMatchObject({
      code: 'lease_revoked',
      message: expect.stringContaining('restart this MCP server'),
    });
  }
  expect(await runsOf(box, agent)).toEqual([]);
  await box.wait(2 * HOUR);
  expect((await unused.use('nas_list')).error).toMatchObject({
    code: 'lease_expired',
    message: expect.stringContaining('nas connect'),
  });
});
