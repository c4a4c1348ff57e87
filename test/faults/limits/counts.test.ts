/** How many of each thing a lease, a household and a box may have, and for how long. */
import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as S3 from '@aws-sdk/client-s3';
import { expect, test, vi } from 'vitest';
import { receiveBundle } from '../../../services/api/bundle.ts';
import { DEFAULTS, LIMITS } from '../../../services/core/base/limits.ts';
import { OWNER } from '../../../services/core/trust/trust.ts';
import { Backups } from '../../../services/keeper/backup/backups.ts';
import { Register } from '../../../services/keeper/backup/register.ts';
import { Network } from '../../../services/keeper/network/network.ts';
import { VERBS } from '../../../services/protocol/verbs.ts';
import { DAY, EVERYTHING, HOUR, lines, scratch, startBox } from '../../support/box.ts';
import { s3For, startWithGateways } from '../../support/clients.ts';
import { costly, lowered, MiB, times } from './trying.ts';

function newKey() {
  const raw = generateKeyPairSync('ed25519').publicKey.export({ type: 'spki', format: 'der' }).subarray(-32);
  return `ssh-ed25519 ${Buffer.concat([Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20'), raw]).toString('base64')}`;
}

test.each([
  ['Branches of a lease', LIMITS.branchesPerLease - 1, 'branches/create', (index) => ({ name: `cleo/${index}` })],
  ['Checkpoints of a branch', LIMITS.checkpointsPerBranch, 'checkpoints/create', (index) => ({ name: `at-${index}` })],
  ['Child leases', LIMITS.childLeases, 'leases/attenuate', () => ({ grants: EVERYTHING })],
  [
    "A lease's SSH keys; its open multipart uploads",
    LIMITS.keysPerLease,
    'leases/add_key',
    () => ({ public_key: newKey() }),
  ],
])('%s: %i more can be made, and no other', async (_, count, name, requestOf) => {
  const agent = await (await startWithGateways()).agent();
  for (let index = 0; index < count; index++) await agent.call(name, requestOf(index));
  await agent.fails(name, requestOf('more'), 'quota_exceeded');
});

test('Child leases: their depth', async () => {
  const box = await startBox();
  let agent = await box.agent();
  for (let depth = 1; depth < LIMITS.leaseDepth; depth++)
    agent = box.as((await agent.call('leases/attenuate', { grants: EVERYTHING })).token);
  await agent.fails('leases/attenuate', { grants: EVERYTHING }, 'quota_exceeded');
});

test("Pending gates of a lease's family", async () => {
  const box = await startBox();
  const agent = await box.agent();
  const child = box.as((await agent.call('leases/attenuate', { grants: EVERYTHING })).token);
  const asking = (at) => ({ reason: 'To fetch', egress: [`${at}.example.com`] });
  for (let at = 0; at < LIMITS.pendingGatesPerLease; at++)
    await agent.fails('leases/request', asking(at), 'gate_required');
  await child.fails('leases/request', asking('more'), 'quota_exceeded');
});

test('Files for which one approval writes rules', async () => {
  const filled = (count, content) => Object.fromEntries(times(count, (at) => [`/${at}.md`, content]));
  const box = await startBox({ files: filled(LIMITS.rememberedPaths + 1, lines(100)) });
  const approving = async (count) => {
    const { gate_id } = await (await (await box.agent()).write(filled(count, 'cut'))).gated();
    return { gate_id, commit: (await box.owner.call('operator/gates/show', { gate_id })).commit, remember: true };
  };
  await box.owner.fails('operator/gates/approve', await approving(LIMITS.rememberedPaths + 1), 'invalid_request');
  expect(await box.owner.read('/0.md')).toBe(lines(100));
  await box.owner.call('operator/gates/approve', await approving(LIMITS.rememberedPaths));
  expect((await box.owner.call('operator/policy/show')).policy.rules).toHaveLength(LIMITS.rememberedPaths);
});

test("A branch's snapshots kept only for pointers", async () => {
  const box = await startBox();
  const agent = await box.agent();
  const pointers = [];
  for (let at = 0; at <= LIMITS.citedCommitsPerBranch; at++)
    pointers.push(
      (await (await agent.write({ '/a': `${at}\n` })).call('files/read', { path: '/a' })).evidence[0].pointer,
    );
  await box.wait(60_000);
  await agent.fails('evidence/resolve', { pointer: pointers[0] }, 'evidence_expired');
  expect((await agent.call('evidence/resolve', { pointer: pointers[1] })).content).toBe('1\n');
});

test('Mounts of a lease', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const mounts = [];
  for (let at = 0; at <= LIMITS.mountsPerLease; at++, box.advance(10))
    mounts.push((await agent.call('mounts/open')).mount_id);
  await expect(agent.call('mounts/report', { mount_id: mounts[0] })).rejects.toMatchObject({ status: 404 });
  await agent.call('mounts/report', { mount_id: mounts[1] });
});

test("A lease's SSH keys; its open multipart uploads: the uploads", async () => {
  const s3 = await s3For(await (await startWithGateways()).agent());
  const begin = () => s3(S3.CreateMultipartUploadCommand, { Key: 'a' });
  for (let at = 0; at < LIMITS.uploadsPerLease; at++) await begin();
  await expect(begin()).rejects.toThrow('at most 100 open uploads');
});

test("A lease's S3 credentials", async () => {
  const agent = await (await startWithGateways()).agent();
  const [oldest, next] = [await s3For(agent), await s3For(agent)];
  for (let at = 1; at < LIMITS.credentialsPerLease; at++) await agent.call('leases/s3_credentials');
  await expect(oldest(S3.ListBucketsCommand)).rejects.toMatchObject({ $metadata: { httpStatusCode: 403 } });
  await next(S3.ListBucketsCommand);
});

test('SMB shares and NFS exports', async () => {
  const box = await startBox();
  const share = async () => box.core().shares.open(box.core().leases.get((await box.agent()).lease.lease_id), 'smb');
  for (let at = 0; at < LIMITS.shares; at++) await share();
  await expect(share()).rejects.toMatchObject({ code: 'quota_exceeded' });
});

async function tryMembers() {
  const { owner } = await startBox();
  const person = (at) => ({ name: `ana-${at}`, folders: [], new_password: 'a password of her own' });
  for (let at = 0; at < LIMITS.people; at++) await owner.call('operator/people/add', person(at));
  await owner.fails('operator/people/add', person('more'), 'quota_exceeded');
}

test('Members of the household: with the limit lowered', () => {
  lowered('people', 2);
  return tryMembers();
});

costly('Members of the household', tryMembers);

test('The cache of thumbnails: its bound', async () => {
  const { engine, photos } = (await startBox()).core();
  const boundWith = async (availableBytes) => {
    vi.spyOn(engine, 'usage').mockResolvedValue({ availableBytes });
    return (await photos.cache.usage()).bound;
  };
  expect([await boundWith(10_000 * MiB), await boundWith(2 ** 40)]).toEqual([1000 * MiB, LIMITS.thumbnailCacheBytes]);
});

test('An idempotency key', async () => {
  const box = await startBox();
  const agent = await box.agent({ ttl: '30d' });
  const { branch } = await agent.call('branches/create', { name: 'long', ttl: '30d' });
  const appended = async (wait) => {
    await box.wait(wait);
    await agent.call('files/append', { path: '/a', content: 'a', branch, idempotency_key: 'k' });
    return agent.read('/a', { branch });
  };
  expect([await appended(0), await appended(DEFAULTS.idempotencyWindow - HOUR), await appended(2 * HOUR)]).toEqual([
    'a',
    'a',
    'aa',
  ]);
});

test.each([
  ["A lease's TTL", LIMITS.leaseTtl, 'operator/leases/create', (ttl) => ({ role: 'a', grants: EVERYTHING, ttl })],
  ["A branch's TTL", LIMITS.branchTtl, 'branches/create', (ttl) => ({ name: 'a', ttl })],
  ['The trash window', 3650 * DAY, 'operator/trash/window', (window) => ({ window })],
])('%s: at most %i ms', async (_, most, name, requestOf) => {
  const { owner } = await startBox();
  await owner.fails(name, requestOf(`${most + 1}ms`), 'invalid_request');
  await owner.call(name, requestOf(`${most}ms`));
});

test("Backups; the owner's SSH keys", async () => {
  const sshKeys = (count) => VERBS.setSshKeys.safeParse({ keys: times(count, newKey), password: '' }).success;
  expect([sshKeys(16), sshKeys(17)]).toEqual([true, false]);

  vi.spyOn(Register.prototype, 'open').mockResolvedValue();
  const oneAfter = (count) => {
    const state = scratch();
    writeFileSync(join(state, 'backups.json'), JSON.stringify({ backups: times(count, (id) => ({ id })) }));
    const pool = { arrivals: [], disks: () => Promise.reject(new Error('It looked for the disk.')) };
    return new Backups({ state, pool, jobs: { requireIdle() {} } }).add({ place: { kind: 'usb' } });
  };
  await expect(oneAfter(15)).rejects.toThrow('It looked for the disk.');
  await expect(oneAfter(16)).rejects.toThrow('at most 16 backups');
});

test('Names that are added to the box', () => {
  const network = new Network({ state: scratch(), identity: { value: { name: 'home-box' } } });
  times(16, (at) => network.add(`nas${at}.example.com`));
  expect(() => network.add('more.example.com')).toThrow('at most 16');
  expect(network.hostNames.added).toHaveLength(16);
});

test('An update bundle: a byte more is refused before any is taken', async () => {
  const call = { caller: { id: OWNER }, system: { status: () => ({ appliance: true }) } };
  await expect(receiveBundle(call, 1280 * MiB + 1, [])).rejects.toMatchObject({
    code: 'too_large',
    details: { limit_bytes: 1280 * MiB },
  });
});
