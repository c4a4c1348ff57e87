import { once } from 'node:events';
import { cpSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Client } from '../services/api/client.ts';
import { isLitter } from '../services/core/base/paths.ts';
import { scratch } from './support/box.ts';
import { CHECKOUT, cli, fingerprint, MAIN } from './support/cli.ts';
import { connectMcp } from './support/mcp.ts';

async function serve(data) {
  const server = execa(process.execPath, [MAIN, 'serve', '--data', data, '--port', '0'], { reject: false });
  const stop = (signal) => (server.kill(signal), server);
  onTestFinished(() => stop('SIGTERM'));
  const [url] = /http:\S+/.exec(String(await once(server.stdout, 'data')));
  const token = readFileSync(join(data, 'operator.token'), 'utf8').trim();
  return { url, stop, pid: server.pid, nas: cli(url, token), client: new Client(url, token) };
}

test('the core loop, on a real folder of thousands of files', { timeout: 600_000 }, async () => {
  const dir = scratch();
  const source = join(dir, 'source');
  cpSync(join(CHECKOUT, 'node_modules'), source, {
    recursive: true,
    verbatimSymlinks: true,
    filter: (path) => /^([f-z]|$)/.test(relative(join(CHECKOUT, 'node_modules'), path)) && !isLitter(basename(path)),
  });
  const original = fingerprint(source);

  // The first import is cut short by killing the server, and the second resumes it.
  const killed = await serve(join(dir, 'data'));
  expect(statSync(join(dir, 'data/operator.token')).mode & 0o777).toBe(0o600);
  const interrupted = killed.nas('import', source, '/lib');
  await vi.waitFor(
    async () => expect((await killed.client.call('operator/commits/list')).commits).not.toEqual([]),
    120_000,
  );
  await killed.stop('SIGKILL');
  expect((await interrupted).exitCode).toBe(1);
  const { url, nas } = await serve(join(dir, 'data'));
  const resumed = await nas.json('import', source, '/lib');
  expect(Math.min(resumed.imported, resumed.unchanged)).toBeGreaterThan(1000);
  expect(await nas.json('import', source, '/lib')).toMatchObject({ imported: 0, merges: 0, refused: [] });

  const hire = async (role, handshake) => {
    const lease = await nas.json('lease', 'create', role, '--grant', '/lib:write,propose', '--ttl', '2 hours');
    const mcp = await connectMcp(url, lease.token, handshake);
    onTestFinished(() => mcp.client.close());
    return { ...lease, ...mcp };
  };
  const cleo = await hire('cleo', 'server/discover');
  const { content } = await cleo.use('nas_read', { path: '/lib/zod/LICENSE' });
  await cleo.use('nas_write', { path: '/lib/zod/LICENSE', content: `${content}Read by an agent.\n` });
  const { proposal_id, status, commit } = await cleo.use('nas_propose', { intent: 'Add a note' });
  expect(status).toBe('merged');
  expect((await nas.json('proposal', 'show', proposal_id)).provenance).toMatchObject({
    run_id: cleo.run_id,
    reads: { paths: ['/lib/zod/LICENSE'] },
  });
  expect((await nas.json('log', '/lib/zod/LICENSE')).commits[0]).toMatchObject({
    commit,
    lease_id: cleo.lease_id,
    principal: 'owner',
    intent: 'Add a note',
  });

  const rex = await hire('rex', 'initialize');
  await rex.use('nas_write', { action: 'delete', path: '/lib/fastify', recursive: true });
  expect((await rex.use('nas_propose', { intent: 'Clean up' })).error.code).toBe('gate_required');
  expect((await nas('ls', '/lib/fastify')).stdout).toContain('package.json');
  const [gate] = (await nas.json('gate', 'list')).gates;
  expect((await nas('gate', 'approve', gate.gate_id, '--commit', gate.commit)).exitCode).toBe(0);
  expect(await nas('ls', '/lib/fastify')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('not_found') });
  expect((await nas('trash', 'list')).stdout).toContain('/lib/fastify');
  expect((await nas('trash', 'restore', '/lib/fastify')).exitCode).toBe(0);

  await nas.json('export', '/lib', join(dir, 'copy'));
  expect(fingerprint(join(dir, 'copy'))).toEqual({ ...original, 'zod/LICENSE': expect.any(String) });
  expect(readFileSync(join(dir, 'copy/zod/LICENSE'), 'utf8')).toBe(`${content}Read by an agent.\n`);
});

test('a file streams in and out of a server whose memory could not hold it', { timeout: 300_000 }, async () => {
  const dir = scratch();
  const size = 2 ** 30;
  writeFileSync(join(dir, 'film'), 'start');
  truncateSync(join(dir, 'film'), size);
  const { nas, pid } = await serve(join(dir, 'data'));
  await nas.json('import', join(dir, 'film'), '/film');
  expect(await nas.json('export', '/film', join(dir, 'out'))).toMatchObject({ bytes: size, refused: [] });
  const [, peak] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'));
  expect(peak * 1024).toBeLessThan(size / 2);
});
