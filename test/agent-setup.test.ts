import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { dirname, join } from 'node:path';
import { Client as ClientV2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as StdioV2 } from '@modelcontextprotocol/client/stdio';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as StdioV1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { execa } from 'execa';
import sharp from 'sharp';
import * as toml from 'smol-toml';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Bridge } from '../services/cli/bridge.ts';
import { checkName } from '../services/cli/doctor-network.ts';
import { issueCertificates } from '../services/nasd/certificates.ts';
import { DAY, EVERYTHING, HOUR, scratch, startBox } from './support/box.ts';
import { MAIN } from './support/cli.ts';
import { connectMcp } from './support/mcp.ts';

const INFO = { name: 'test', version: '1' };
const SOON = { timeout: 20_000, interval: 100 };

/** Another computer: a home folder of its own, and none of this one's variables. */
function laptop(variables = {}) {
  const home = join(fs.realpathSync(scratch()), "Zoë's home");
  const cwd = join(home, 'project');
  fs.mkdirSync(cwd, { recursive: true });
  const env = { HOME: home, ...variables };
  const nas = (words, options = {}) => {
    const child = execa(process.execPath, [MAIN, ...words], { cwd, env, extendEnv: false, reject: false, ...options });
    onTestFinished(() => void child.kill());
    return child;
  };
  const put = (path, content) => {
    fs.mkdirSync(dirname(join(home, path)), { recursive: true });
    fs.writeFileSync(join(home, path), content);
    return join(home, path);
  };
  return { home, env, nas, put, read: (path) => fs.readFileSync(join(home, path), 'utf8') };
}

async function serve(server, port = 0) {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `${server instanceof https.Server ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;
}

/** Passes a request on to the box, whose port changes when it restarts. */
function forward(box, { sent = {}, answered = {} } = {}) {
  return (request, response) => {
    const options = { method: request.method, headers: { ...request.headers, ...sent }, agent: false };
    const onward = http.request(box.url() + request.url, options, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, { ...reply.headers, ...answered })),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  };
}

async function openStdio(server, handshake = 'initialize') {
  const [client, Transport] =
    handshake === 'initialize'
      ? [new ClientV1(INFO), StdioV1]
      : [new ClientV2(INFO, { versionNegotiation: { mode: { pin: '2026-07-28' } } }), StdioV2];
  await client.connect(new Transport({ ...server, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  const use = async (name, input = {}) => {
    const { content, isError = false } = await client.callTool({ name, arguments: input });
    return { isError, ...JSON.parse(content[0].text) };
  };
  return { client, use };
}

function openBridge(url, token, handshake) {
  const { env } = laptop({ NAS_URL: url, NAS_TOKEN: token });
  return openStdio({ command: process.execPath, args: [MAIN, 'mcp'], env }, handshake);
}

async function runsOf(box, agent) {
  const { leases } = await box.owner.call('operator/leases/list');
  return leases.filter(({ parent_id }) => parent_id === agent.lease.lease_id);
}

describe('nas mcp', () => {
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
        ...{ exitCode: 1, stdout: '' },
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
});

describe('nas connect', () => {
  const gates = async (box) => (await box.owner.call('operator/gates/list')).gates;
  const waitingGate = (box) => vi.waitUntil(async () => (await gates(box))[0], SOON);

  test('pairs, and writes settings that start a working bridge with no PATH and no token', async () => {
    const box = await startBox({ files: { '/docs/a.md': 'one\n', '/tax/b.md': 'two\n' } });
    const { nas, home, put } = laptop({ NAS_TOKEN: box.owner.token, XDG_CONFIG_HOME: scratch() });
    const real = put('dotfiles/mcp.json', '{"mcpServers": {"git": {"command": "g"}}}');
    fs.chmodSync(real, 0o640);
    fs.mkdirSync(join(home, '.cursor'));
    fs.symlinkSync(real, join(home, '.cursor/mcp.json'));
    const connecting = nas(['connect', 'cursor', '--write', '--url', box.url()]);
    const gate = await waitingGate(box);
    expect(gate).toMatchObject({ kind: 'pairing', role: 'cursor', intent: expect.stringMatching(/^Cursor on /) });
    const approval = ['gate', 'approve', gate.gate_id, '--grant', '/docs:write,propose', '--ttl', '90d'];
    expect(await nas([...approval, '--url', box.url()])).toMatchObject({ exitCode: 0 });
    const { exitCode, stdout, stderr } = await connecting;
    expect(exitCode, stderr).toBe(0);
    for (const shown of [gate.code, `nas ${approval.join(' ')}`, '/docs:']) expect(stderr).toContain(shown);

    const text = fs.readFileSync(real, 'utf8');
    const { git, nas: server } = JSON.parse(text).mcpServers;
    const modes = [real, server.args.at(-1)].map((file) => fs.statSync(file).mode & 0o777);
    expect([git, modes, fs.readdirSync(dirname(real))]).toEqual([{ command: 'g' }, [0o640, 0o600], ['mcp.json']]);
    expect(text + stdout + stderr).not.toMatch(/nas_(lease|operator)_/);
    expect(fs.readFileSync(server.args.at(-1), 'utf8')).not.toContain(box.owner.token);
    const { use } = await openStdio({ ...server, env: { PATH: '', HOME: scratch(), NAS_TOKEN: box.owner.token } });
    expect(await use('nas_read', { path: '/docs/a.md' })).toMatchObject({ content: 'one\n' });
    expect((await use('nas_read', { path: '/tax/b.md' })).error.code).toBe('not_found');
  });

  test("writes each client's own file, and pairs again only when the saved lease is dead", async () => {
    const box = await startBox();
    const agent = await box.agent({ ttl: '1h' });
    const { nas, put, read, home } = laptop({ NAS_URL: box.url() });
    const profile = put('.config/agent-nas/profiles/work.json', JSON.stringify({ url: box.url(), token: agent.token }));
    const applications = process.platform === 'darwin' ? 'Library/Application Support' : '.config';
    const files = {
      'claude-code': ['project/.mcp.json', 'mcpServers'],
      'claude-desktop': [`${applications}/Claude/claude_desktop_config.json`, 'mcpServers'],
      vscode: ['project/.vscode/mcp.json', 'servers'],
      codex: ['.codex/config.toml', 'mcp_servers'],
      gemini: ['.gemini/settings.json', 'mcpServers'],
    };
    const connect = (...words) => nas(['connect', ...words, '--profile', 'work']);
    await Promise.all(Object.keys(files).map((client) => connect(client, '--write')));
    for (const [client, [file, section]] of Object.entries(files)) {
      const { command, args } = (client === 'codex' ? toml : JSON).parse(read(file))[section].nas;
      expect([command, ...args]).toEqual([process.execPath, fs.realpathSync(MAIN), 'mcp', '--profile', profile]);
    }
    await connect('gemini', '--write', '--direct');
    expect(fs.statSync(join(home, files.gemini[0])).mode & 0o777).toBe(0o600);
    expect(JSON.parse(read(files.gemini[0])).mcpServers.nas).toEqual({
      ...{ type: 'http', url: `${box.url()}/mcp` },
      headers: { Authorization: `Bearer ${agent.token}` },
    });

    await box.wait(2 * HOUR);
    const connecting = connect('--direct');
    await box.owner.call('operator/gates/approve', { gate_id: (await waitingGate(box)).gate_id, grants: EVERYTHING });
    const { Authorization } = JSON.parse((await connecting).stdout).mcpServers.nas.headers;
    expect(await box.as(Authorization.split(' ')[1]).call('leases/show')).toMatchObject({ role: 'agent' });
  });

  test('refuses what cannot work before it troubles the owner', async () => {
    const box = await startBox();
    const { nas, put, read } = laptop({ NAS_URL: box.url() });
    put('.cursor/mcp.json', '{"a": 1\n"b"');
    put('.gemini/settings.json', Buffer.from('\ufeff{}', 'utf16le'));
    const page = await serve(http.createServer((_request, response) => response.end('<html>')));
    const refusals = [
      [['cursor', '--write'], /mcp\.json was not changed: it is not valid JSON.* line 2/],
      [['gemini', '--write'], /not UTF-8/],
      [['claude-desktop', '--direct'], /Use the bridge/],
      [['--url', page], /No box answers.*not an Agent NAS box/],
    ];
    expect(await Promise.all(refusals.map(([words]) => nas(['connect', ...words])))).toMatchObject(
      refusals.map(([, message]) => ({ exitCode: 1, stderr: expect.stringMatching(message) })),
    );
    expect([await gates(box), read('.cursor/mcp.json')]).toEqual([[], '{"a": 1\n"b"']);
  });

  test.each([
    [
      'denied',
      (box, { gate_id }) => box.owner.call('operator/gates/deny', { gate_id, reason: 'No\u001b[2J' }),
      /denied the request: No\\u001b\[2J$/,
    ],
    ['expired', (box) => box.wait(HOUR), /expired before the owner answered\. Run nas connect again\.$/],
  ])('a request that is %s saves nothing', async (_outcome, answer, message) => {
    const box = await startBox();
    const { nas, home } = laptop({ NAS_URL: box.url() });
    const connecting = nas(['connect', 'codex', '--write']);
    await answer(box, await waitingGate(box));
    expect(await connecting).toMatchObject({ exitCode: 1, stdout: '', stderr: expect.stringMatching(message) });
    expect(fs.readdirSync(home)).toEqual(['project']);
  });
});

describe('nas doctor', () => {
  /** Each check that is not ok, as a line. */
  async function problems(url, token, variables = {}) {
    const { stdout, exitCode } = await laptop({ NAS_TOKEN: token, ...variables }).nas([
      'doctor',
      '--json',
      '--url',
      url,
    ]);
    const { ok, checks } = JSON.parse(stdout);
    expect(exitCode).toBe(ok ? 0 : 1);
    expect(ok).toBe(checks.every(({ status }) => status !== 'failed'));
    const found = checks.filter(({ status }) => status !== 'ok');
    return found.map(({ status, check, detail, fix }) => `${status} ${check}: ${detail} -> ${fix}`).join('\n');
  }

  async function expectProblems(...cases) {
    const found = await Promise.all(cases.map(([, ...given]) => problems(...given)));
    expect(found).toEqual(cases.map(([pattern]) => expect.stringMatching(pattern)));
  }

  test('passes a good connection step by step, and tells tokens apart', async () => {
    const box = await startBox();
    const [good, expired, revoked] = [await box.agent(), await box.agent({ ttl: '1h' }), await box.agent()];
    await box.owner.call('operator/leases/revoke', { lease_id: revoked.lease.lease_id });
    await box.wait(2 * HOUR);
    const { stdout, exitCode } = await laptop({ NAS_URL: box.url(), NAS_TOKEN: good.token }).nas(['doctor']);
    expect([exitCode, ...stdout.split('\n').map((line) => /^ok +(\w+)/.exec(line)?.[1])]).toEqual([
      0,
      'settings',
      'name',
      'port',
      'box',
      'clock',
      'state',
      'token',
      'mcp',
    ]);
    await expectProblems(
      [/^failed token: No token.* -> Run nas connect/, box.url()],
      [/^failed token: This box does not know/, box.url(), 'nas_lease_x'],
      [/^failed token: The lease has expired.* -> Run nas connect/, box.url(), expired.token],
      [/^failed token: The owner revoked/, box.url(), revoked.token],
      [/^warning token: .*operator's.*$/, box.url(), box.owner.token],
    );
  });

  test('finds what is wrong on the way to the box', async () => {
    const box = await startBox();
    const { token } = await box.agent();
    const front = (handler) => serve(http.createServer(handler));
    const except = (route, status, body) =>
      front((request, response) =>
        request.url === route ? response.writeHead(status).end(body) : forward(box)(request, response),
      );
    const unclaimed = JSON.stringify({ name: 'home-box', version: '1', state: 'unclaimed' });
    const date = new Date(Date.now() - DAY).toUTCString();
    const closed = http.createServer();
    const nowhere = await serve(closed);
    const cases = [
      [/^failed settings: .*not a box's address/, 'two words'],
      [/^failed port: Nothing listens/, nowhere],
      [/^failed box: .*not an Agent NAS box/, await front((_request, response) => response.end('<html>'))],
      [/^failed box: .*Host.* -> .*--allow-host/, await front(forward(box, { sent: { host: 'other.example' } }))],
      [/^failed clock: .*1440 minutes behind.*$/, await front(forward(box, { answered: { date } })), token],
      [/^failed state: .* -> .*nas setup/, await except('/v1/box/status', 200, unclaimed)],
      [/^failed mcp: /, await except('/mcp', 404), token],
    ];
    closed.close();
    await expectProblems(...cases);
  });

  test('a .local name that does not resolve', async () => {
    // The system's resolver would ask the network.
    const resolver = () => Promise.reject(Object.assign(new Error(), { code: 'ENOTFOUND' }));
    expect(await checkName(new URL('http://home-box.local'), resolver)).toEqual({
      status: 'failed',
      detail: 'The name home-box.local does not resolve (ENOTFOUND).',
      fix: expect.stringMatching(/containers, WSL and VPNs.*IP address/),
    });
  });

  test('tells certificates apart', async () => {
    const box = await startBox();
    const { token } = await box.agent();
    const cwd = scratch();
    const { key, byName, byAddress } = await issueCertificates(cwd, {
      names: ['home-box.local'],
      addresses: ['127.0.0.1'],
    });
    // Of openssl's commands, only `ca` takes dates in every version.
    fs.writeFileSync(join(cwd, 'index'), '');
    fs.writeFileSync(
      join(cwd, 'ca.conf'),
      '[ca]\ndefault_ca=c\n[c]\ndatabase=index\nserial=serial\npolicy=p\n[p]\nO=supplied\n',
    );
    await execa({ cwd })`openssl req -new -key server.key -subj /O=old -out old.csr`;
    await execa({
      cwd,
    })`openssl ca -batch -config ca.conf -cert authority.pem -keyfile authority.key -in old.csr -md sha256
      -outdir . -create_serial -notext -startdate 20200101000000Z -enddate 20210101000000Z -out old.pem`;
    const front = (cert) => serve(https.createServer({ key, cert }, forward(box)));
    const trusting = { NODE_EXTRA_CA_CERTS: join(cwd, 'authority.pem') };
    await expectProblems(
      [/^$/, await front(byAddress), token, trusting],
      [/^failed certificate: .*does not trust.* -> .*NODE_EXTRA_CA_CERTS/, await front(byAddress), token],
      [/^failed certificate: .*is for DNS:home-box\.local, not for 127/, await front(byName), token, trusting],
      [
        /^failed certificate: .*has expired.*2021.*clock/,
        await front(fs.readFileSync(join(cwd, 'old.pem'))),
        token,
        trusting,
      ],
      [/^failed certificate: .*does not speak TLS/, box.url().replace('http', 'https')],
    );
  });
});
