/** A box is backed up over the network, destroyed, and restored. Each test goes on from the one before. */
import { randomBytes } from 'node:crypto';
import { cpSync, globSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CHECKOUT, cli, fingerprint } from '../../test/support/cli.ts';
import { backup_passphrase, FAR_PLACES, guestBackups, NEW_FAR_POOL } from '../../test/support/guest-backups.ts';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';
import { freePorts, HOST_ADDRESS } from '../machine.ts';

const box = guestBox();
const { owner, sh } = box;
const nas = (...words) => cli(box.machine.url, owner.token).json(...words);
const [port] = await freePorts(1);
const PLACES = {
  ...FAR_PLACES,
  s3: {
    endpoint: `http://${HOST_ADDRESS}:${port}/bucket`,
    access_key_id: 'the-key-id',
    secret_access_key: 'the-s3-secret',
    backup_passphrase,
  },
};
const backups = guestBackups(box, PLACES);
const { ids, add, addAndWait, run, startFarHost } = backups;
const kept = {};
let farDisk;
let store;

async function newBox(poolCommand) {
  await box.machine?.cutPower();
  await box.boot([await box.flash(), await box.blank('POOL'), farDisk], { reaches: port });
  await box.claim();
  await box.makePool(['POOL']);
  await startFarHost(poolCommand);
}

async function exported() {
  const folder = box.at(crypto.randomUUID());
  await nas('export', '/', folder);
  return fingerprint(folder);
}

beforeAll(async () => {
  mkdirSync(box.at('s3/bucket'), { recursive: true });
  store = execa(
    'rclone',
    ['serve', 's3', box.at('s3'), `--addr=127.0.0.1:${port}`, '--auth-key=the-key-id,the-s3-secret'],
    {
      reject: false,
    },
  );
  farDisk = await box.blank('FAR');
  await newBox(NEW_FAR_POOL);
  cpSync(join(CHECKOUT, 'node_modules/fastify/lib'), box.at('source/café lib'), { recursive: true });
  await nas('import', box.at('source'), '/');
  await nas('snapshot', 'create', 'imported');
  await box.change(() => owner.write({ '/old': 'old', '/plan': 'first' }));
});

afterAll(() => void store?.kill());

test('a place that does not work is refused, with the cause, and no lease reaches the backups', async () => {
  const refused = await owner.fails(
    'operator/backups/add_zfs',
    { ...PLACES.zfs, dataset: 'far/none', password },
    'invalid_request',
  );
  expect(refused.message).toContain('does not exist');
  await owner.fails('operator/backups/add_zfs', { ...PLACES.zfs, password: 'a guess' }, 'forbidden');
  kept.agent = await box.hire();
  await kept.agent.fails('operator/backups/list', {}, 'forbidden');
});

test('zfs send is incremental, outlives the snapshot that it started from, and resumes', async () => {
  expect(await addAndWait('zfs')).toMatchObject({ proof_files: 32, proof_as: 'blocks' });
  const { commit } = (await owner.call('operator/commits/list')).commits[0];
  await box.change(() => owner.write({ '/plan': 'second' }));
  await box.change(() => owner.put('/film', randomBytes(24 * 2 ** 20)));
  await box.change(() => owner.delete('/old'));
  await kept.agent.call('branches/update');
  await eventually(() => owner.call('operator/snapshots/purge', { commit, now: true, password }));

  await sh('zfs set quota=$(($(zfs get -Hpo value used far/box) + 10 * 2 ** 20)) far/box');
  expect(await box.job('operator/backups/run', { backup_id: ids.zfs })).toMatchObject({ state: 'failed' });
  expect(await box.alerts()).toEqual(['backup_failed']);
  expect(await sh('zfs get -rHo value -t filesystem receive_resume_token far/box')).toMatch(/^1-/m);
  await sh('zfs set quota=none far/box');
  await kept.agent.write({ '/unmerged': 'work' });
  await kept.agent.delete('/plan');
  await kept.agent.gated();
  await run('zfs');
  expect(await box.alerts()).toEqual([]);
  const snapshots = (top) => sh(`zfs list -rHt snapshot -o name,guid ${top} | grep -E '/t[0-9a-f]{16}@' | cut -d@ -f2`);
  expect(await snapshots('far/box')).toBe(await snapshots('nas/agent-nas/trees'));
});

test("restic takes main's files to SFTP and S3, encrypted, and its secrets stay with the keeper", async () => {
  for (const kind of ['sftp', 's3'])
    expect(await addAndWait(kind)).toMatchObject({ proof_files: 32, proof_as: 'files' });
  [kept.records, kept.files] = [await box.records(), await exported()];
  const stored = globSync(box.at('s3/**')).filter((file) => statSync(file).isFile());
  expect(stored.length).toBeGreaterThan(3);
  for (const file of stored) expect(readFileSync(file).includes('fastify')).toBe(false);
  const said = JSON.stringify([await owner.call('operator/backups/list'), await owner.call('operator/audit/list')]);
  expect(said + (await owner.call('operator/system/support_bundle')).content).not.toMatch(
    /the-s3-secret|another house/,
  );
  const anywhere = '/var/lib /var/log /var/cache /srv/agent-nas/ledger /run/agent-nas-work';
  expect(await sh(`grep -rlE "the-s3-secret|another house" ${anywhere}`)).toBe(
    '/run/agent-nas-work/backup-keys/places.json',
  );
  expect(await sh('zfs list -rHo name -t all nas far | grep -E "backup-(keys|cache)"')).toBe(
    'nas/agent-nas/backup-cache\nnas/agent-nas/backup-keys',
  );
  await sh('zpool sync');
});

test('a plain disk is proved by its files', async () => {
  await box.machine.plug(await box.blank('BACKUP', '2G', 'usb'));
  const { disks, confirm } = await box.erasing(['BACKUP']);
  expect(await addAndWait('usb', { disk: disks[0], confirm })).toMatchObject({ proof_files: 32, proof_as: 'files' });
  await sh('zpool sync');
});

test('the box is destroyed, and a fresh one gets identical files from S3, and from SFTP', async () => {
  await newBox();
  await owner.fails(
    'operator/backups/add_s3',
    { ...PLACES.s3, backup_passphrase: 'a guess, and a long one', password },
    'invalid_request',
  );
  for (const kind of ['s3', 'sftp']) {
    expect((await add(kind)).found).toBeDefined();
    await box.done('operator/backups/restore', { backup_id: ids[kind], password });
    expect(await exported()).toEqual(kept.files);
    await box.change(async () => {
      for (const name of await owner.names('/')) await owner.delete(`/${name}`);
    });
    await owner.call('operator/backups/remove', { backup_id: ids[kind], password });
  }
});

test('it takes one folder from S3, and one file from the other host', async () => {
  await add('s3');
  expect(await backups.bringBack('s3', { path: '/café lib', into: '/picked' })).toContain('It is at /picked/café lib.');
  await owner.call('operator/backups/remove', { backup_id: ids.s3, password });
  await add('zfs');
  await backups.fetch();
  await backups.bringBack('zfs', { path: '/plan' });
  expect(await owner.read('/plan')).toBe('second');
});

test('from zfs send it gets history and trash too, and goes on backing up with the same SSH key', async () => {
  const { public_key } = await backups.list();
  expect(
    await box.restarted(() => box.done('operator/backups/restore', { backup_id: ids.zfs, password })),
  ).toMatchObject({ state: 'ready' });
  expect([await box.records(), await exported()]).toEqual([kept.records, kept.files]);
  expect(await sh('zfs list -H -o name -t snapshot -r nas/agent-nas/trees | xargs zfs holds -H')).toMatch(
    /\towner\t[^]*\ttrash\t/,
  );
  await nas('trash', 'restore', '/old');
  expect((await owner.call('operator/snapshots/browse', { name: 'imported' })).entries).toMatchObject([
    { name: 'café lib' },
  ]);
  // Branches are not in a backup, so the agent starts a new run.
  expect((await owner.call('operator/gates/list')).gates).toEqual([]);
  await (await kept.agent.write({ '/after': 'after' })).propose();
  expect(await Promise.all(['/old', '/plan', '/after'].map((path) => owner.read(path)))).toEqual([
    'old',
    'second',
    'after',
  ]);
  expect(await sh('zfs list -rHo name nas | grep backup-keys')).toBe('nas/agent-nas/backup-keys');
  await startFarHost(undefined, public_key);
  await run('zfs');
});
