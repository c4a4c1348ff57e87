/** nas connect */
import fs from 'node:fs';
import http from 'node:http';
import { dirname, join } from 'node:path';
import * as toml from 'smol-toml';
import { expect, test, vi } from 'vitest';
import { EVERYTHING, HOUR, scratch, startBox } from '../support/box.ts';
import { CHECKOUT, MAIN } from '../support/cli.ts';
import { laptop, openStdio, serve, SOON } from '../support/laptop.ts';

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
    const launcher = ['/bin/sh', join(fs.realpathSync(CHECKOUT), 'bin/any-node.sh'), process.execPath, '--'];
    expect([command, ...args]).toEqual([...launcher, fs.realpathSync(MAIN), 'mcp', '--profile', profile]);
  }
  await connect('gemini', '--write', '--direct');
  expect(fs.statSync(join(home, files.gemini[0])).mode & 0o777).toBe(0o600);
  expect(JSON.parse(read(files.gemini[0])).mcpServers.nas).toEqual({
    type: 'http',
    url: `${box.url()}/mcp`,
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
