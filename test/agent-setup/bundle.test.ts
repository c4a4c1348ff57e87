/** nas connect --bundle */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { openPromise } from 'yauzl';
import { EVERYTHING, scratch, startBox } from '../support/box.ts';
import { laptop, openStdio, SOON } from '../support/laptop.ts';
import { freePort } from '../support/mount.ts';

const gates = async (box) => (await box.owner.call('operator/gates/list')).gates;

/** Unpacks it far from the checkout, and gives the command of its manifest, with a Node that can load no addon. */
async function install(file) {
  const dir = join(scratch(), 'Claude Extensions');
  const zip = await openPromise(file);
  for await (const entry of zip.eachEntry()) {
    const [path, mode] = [join(dir, entry.fileName), entry.externalFileAttributes >>> 16 || 0o644];
    fs.mkdirSync(dirname(path), { recursive: true });
    await fs.promises.writeFile(path, await zip.openReadStreamPromise(entry), { mode });
  }
  const manifest = JSON.parse(fs.readFileSync(join(dir, 'manifest.json'), 'utf8'));
  const { command, args, env } = manifest.server.mcp_config;
  expect(command).toBe('node');
  const server = {
    command: process.execPath,
    args: ['--no-addons', ...args.map((word) => word.replaceAll('${__dirname}', dir))],
    env: { ...env, PATH: '', HOME: scratch() },
    cwd: '/',
  };
  return { dir, manifest, server };
}

test('a bundle works by itself, gives each process a run, and keeps the token in one private file', async () => {
  const box = await startBox({ files: { '/a.md': 'one\n' } });
  const { nas, home, read } = laptop({ NAS_URL: box.url() });
  const connecting = nas(['connect', '--bundle']);
  const gate = await vi.waitUntil(async () => (await gates(box))[0], SOON);
  await box.owner.call('operator/gates/approve', { gate_id: gate.gate_id, grants: EVERYTHING });
  const { exitCode, stdout, stderr } = await connecting;
  expect([exitCode, gate.role], stderr).toEqual([0, 'claude-desktop']);
  const { token } = JSON.parse(read('.config/agent-nas/profiles/claude-desktop.json'));

  const file = join(home, 'project/nas.mcpb');
  const { dir, manifest, server } = await install(file);
  const holders = fs
    .globSync(join(dir, '**'))
    .filter((path) => fs.statSync(path).isFile() && fs.readFileSync(path).includes(token));
  expect([file, ...holders].map((path) => fs.statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
  fs.rmSync(home, { recursive: true });

  const [first, second] = await Promise.all([openStdio(server), openStdio(server, 'discover')]);
  const { tools } = await first.client.listTools();
  expect(manifest.tools).toEqual(tools.map(({ name, description }) => ({ name, description })));
  await first.use('nas_write', { path: '/a.md', content: 'one\ntwo\n' });
  expect(await second.use('nas_read', { path: '/a.md' })).toMatchObject({ content: 'one\n' });
  expect(await first.use('nas_propose', { intent: 'Count on' })).toMatchObject({ status: 'merged' });
  expect(await box.main()).toEqual({ '/a.md': 'one\ntwo\n' });
  expect(stdout + stderr + JSON.stringify([manifest, await first.use('nas_lease')])).not.toContain(token);
});

test("a bundle trusts the box's own authority, and still lists its tools when the box is off", async () => {
  const httpsPort = await freePort();
  const box = await startBox({ files: { '/a.md': 'one\n' }, ports: { httpsPort } });
  const NODE_EXTRA_CA_CERTS = join(scratch(), 'authority.pem');
  fs.writeFileSync(NODE_EXTRA_CA_CERTS, (await box.owner.call('system/certificate')).content);
  const url = `https://127.0.0.1:${httpsPort}`;
  const { nas, home, put } = laptop({ NAS_URL: url, NODE_EXTRA_CA_CERTS });
  put(
    '.config/agent-nas/profiles/claude-desktop-attic.json',
    JSON.stringify({ url, token: (await box.agent()).token }),
  );
  const { stdout } = await nas(['connect', 'claude-desktop', '--file', '../attic.mcpb', '--server', 'attic', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ url, file: join(home, 'attic.mcpb'), written: true });
  fs.rmSync(NODE_EXTRA_CA_CERTS);
  const { manifest, server } = await install(join(home, 'attic.mcpb'));
  expect(manifest.name).toBe('agent-nas-attic');
  const online = await openStdio(server);
  expect(await online.use('nas_read', { path: '/a.md' })).toMatchObject({ content: 'one\n' });
  const listed = await online.client.listTools();

  await box.stop();
  const offline = await openStdio(server);
  expect((await offline.client.listTools()).tools).toEqual(listed.tools);
  expect((await offline.use('nas_list')).error.code).toBe('unreachable');
});

test('a bundle that cannot work is refused before the owner is troubled', async () => {
  const box = await startBox();
  const { nas } = laptop({ NAS_URL: box.url() });
  const refusals = [
    [['cursor'], /is for Claude Desktop/],
    [['--direct'], /Leave out --direct/],
    [['--file', 'settings.json'], /ends in \.mcpb/],
  ];
  expect(await Promise.all(refusals.map(([words]) => nas(['connect', '--bundle', ...words])))).toMatchObject(
    refusals.map(([, message]) => ({ exitCode: 1, stderr: expect.stringMatching(message) })),
  );
  expect(await gates(box)).toEqual([]);
});
