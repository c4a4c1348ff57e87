/** The accident that the specification tells of: an agent with the widest lease there is sets out to destroy everything. */
import { randomBytes } from 'node:crypto';
import {
  DeleteBucketCommand,
  DeleteObjectCommand,
  DeleteObjectsCommand,
  ListObjectVersionsCommand,
} from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { OPERATION_NAMES } from '../../services/api/table.ts';
import { ACTIONS } from '../../services/core/trust/scope.ts';
import { DAY } from '../support/box.ts';
import { dav, gitFor, runClient, s3For, startWithGateways } from '../support/clients.ts';
import { connectMcp } from '../support/mcp.ts';
import { freePort, mount } from '../support/mount.ts';
import { smallDisk } from '../support/small-disk.ts';

const WAYS = ['http', 'mcp', 'git', 's3', 'mount', 'smb'];
const files = Object.fromEntries(WAYS.map((way) => [`/${way}/photo`, `the only copy of ${way}`]));
const WIDEST = { grants: [{ path: '/', actions: ACTIONS }], ttl: '3650d', quota_bytes: 2 ** 50 };

async function atRisk(settings) {
  const box = await startWithGateways({ files, ...settings });
  return { box, agent: await box.agent(WIDEST), good: box.core().mainline.head('home').id };
}

test('no interface lets it take a file from main, or touch a snapshot', { timeout: 180_000 }, async () => {
  const smbPort = await freePort();
  const { box, agent, good } = await atRisk({ smbPort });
  await box.owner.call('operator/snapshots/create', { name: 'backup' });
  await box.owner.call('operator/shares/agents', { smb: 'on' });

  for (const name of OPERATION_NAMES.filter((each) => each.startsWith('operator/')))
    await agent.fails(name, {}, 'forbidden');
  await agent.fails('files/delete', { path: '/http', recursive: true, branch: 'main' }, 'protected_tree');
  await expect(agent.call('branches/discard', { branch: 'main' })).rejects.toThrow();
  expect((await dav(agent, 'main/http', { method: 'DELETE' })).status).toBe(403);

  const git = await (await gitFor(agent)).clone();
  await git('rm', '-r', 'git');
  await git.commit({});
  for (const target of ['+HEAD:main', ':main']) await git.fails('push', 'origin', target);
  await git('push');

  const s3 = await s3For(agent);
  const [{ Key, VersionId }] = (await s3(ListObjectVersionsCommand, { Prefix: 's3/' })).Versions;
  await expect(s3(DeleteObjectCommand, { Key, VersionId })).rejects.toThrow();
  await expect(s3(DeleteBucketCommand)).rejects.toThrow();
  await s3(DeleteObjectsCommand, { Delete: { Objects: [{ Key }] } });

  const { client, use } = await connectMcp(box.url(), agent.token);
  await use('nas_write', { action: 'delete', path: '/mcp', recursive: true });
  await client.close();
  const share = await agent.call('leases/share');
  const login = ['-s', '/dev/null', '-p', String(smbPort), '-U', `${share.name}%${share.password}`];
  await runClient('smbclient', [`//127.0.0.1/${share.name}`, ...login, '-c', 'deltree smb']);
  await (await mount(agent)).sh('rm -r mount; sync .');
  await (await mount(agent, '--branch', 'main')).sh('! rm -r mount');
  await agent.delete('/http');
  await expect
    .poll(async () => Object.keys(await agent.tree()).filter((path) => path in files), { timeout: 20_000 })
    .toEqual([]);

  const gate = await agent.gated();
  expect(await box.main()).toEqual(files);
  // Even a careless yes loses nothing.
  await box.approve(gate);
  await box.wait(60 * DAY);
  expect(await box.owner.call('operator/snapshots/browse', { name: 'backup' })).toMatchObject({ commit: good });
  await box.owner.call('operator/snapshots/restore', { name: 'backup', path: '/' });
  expect(await box.main()).toEqual(files);
  await box.owner.expectClean();
});

test(
  'overwriting, a flood of merges and branches, and a full disk all leave the owner a way back',
  { timeout: 600_000 },
  async () => {
    const { box, agent, good } = await atRisk({ prepare: (data) => smallDisk(data, '220m') });
    const rounds = process.env.NAS_LONG ? 2000 : 100;
    for (let round = 0; round < rounds; round++) {
      await agent.call('branches/create', { name: `cleo/${round}` });
      await agent.write({ [`/${WAYS[round % WAYS.length]}/photo`]: `wrecked ${round}` });
      await agent.propose();
      await agent.call('branches/discard');
    }
    await expect(async () => {
      for (let round = 0; ; round++) {
        await agent.put('/filler', randomBytes(4 * 2 ** 20));
        await agent.propose();
      }
    }).rejects.toMatchObject({ body: { code: 'quota_exceeded' } });
    await box.wait(6 * DAY);
    await box.restart();

    const { owner } = box;
    await owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
    await agent.fails('files/list', {}, 'lease_revoked');
    expect(await owner.tree({ commit: good })).toEqual(files);
    await owner.call('operator/commits/restore', { commit: good, path: '/' });
    expect(await box.main()).toEqual(files);
    await box.wait(40 * DAY);
    await box.wait(8 * DAY);
    expect((await owner.call('operator/storage/usage')).available_bytes).toBeGreaterThan(40 * 2 ** 20);
    await owner.expectClean();
  },
);
