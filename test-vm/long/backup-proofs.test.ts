/** An encrypted box proves its backups, and brings files back from them. Each test goes on from the one before. */
import { randomBytes } from 'node:crypto';
import { closeSync, openSync, readFileSync, writeSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { cli } from '../../test/support/cli.ts';
import { guestBackups, NEW_FAR_POOL } from '../../test/support/guest-backups.ts';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';

const box = guestBox();
const { owner, sh } = box;
const backups = guestBackups(box);
const passphrase = 'a long passphrase for the pool';
const film = randomBytes(10 * 2 ** 20);
const ODD = '/my docs/a [1]*\ncafe\u0301';
const disks = {};

beforeAll(async () => {
  disks.far = await box.blank('FAR', '1200M');
  disks.usb = await box.blank('BACKUP', '2G', 'usb');
  await box.boot([await box.flash(), await box.blank('POOL'), disks.far, disks.usb]);
  await box.claim();
  await box.makePool(['POOL'], { new_passphrase: passphrase });
  await backups.startFarHost(NEW_FAR_POOL);
  await box.change(() => owner.write({ '/plan.md': 'first', [ODD]: 'odd' }).then(() => owner.put('/film', film)));
});

test('each kind of place is proved after its first backup, and no key goes to a full one', async () => {
  const {
    disks: [disk],
    confirm,
  } = await box.erasing(['BACKUP']);
  for (const [kind, proof_as, place] of [
    ['usb', 'blocks', { disk, confirm }],
    ['zfs', 'blocks'],
    ['sftp', 'files'],
  ]) {
    const state = await backups.addAndWait(kind, place);
    expect(state, kind).toMatchObject({ last_proof: state.last_good, proof_files: 3, proof_as });
    expect(state.proof_bytes).toSatisfy((bytes) => bytes > 8 * 2 ** 20 && bytes < 9 * 2 ** 20);
  }
  expect(await sh('zfs list -rHo name,keystatus far/box/agent-nas-backup | cut -d/ -f4 -s')).toMatch(
    /^ledger\tunavailable\nt[0-9a-f]{16}\tunavailable\ntop\tunavailable$/,
  );
  expect(await sh('zpool list -Ho name')).toBe('far\nnas');
});

test('a disk that another system has not exported is left alone, until the owner adds it again', async () => {
  const id = '/sys/module/spl/parameters/spl_hostid';
  await sh(`own=$(cat ${id}); name=$(ls /dev/disk/by-label | grep nas-backup)
    echo 1234 >${id}; zpool import -N -d /dev/disk/by-label/$name $name; zpool export -F $name; echo $own >${id}`);
  const { backup_id } = await backups.stateOf('usb');
  const { details } = await box.job('operator/backups/run', { backup_id });
  expect([details.problem, await sh('zpool list -Ho name')]).toEqual(['backup_in_use', 'far\nnas']);
  await backups.add('usb', { disk: (await box.disk('BACKUP')).name });
  await backups.run('usb');
});

test('a run with nothing to send writes nothing to the pool', async () => {
  await backups.run('zfs');
  await sh('zpool sync nas');
  await backups.runUnasked('zfs');
  const traces = () =>
    sh(`zpool sync nas; zfs list -rHo name -t bookmark nas; ls '/run/far/my backups/snapshots'
      find /run/agent-nas-work/backup-* -printf '%p %C@\\n'`);
  const before = await traces();
  for (const kind of ['zfs', 'sftp']) await backups.runUnasked(kind);
  expect(await traces()).toBe(before);
});

test('a file comes back from an earlier version in each, beside the present one', async () => {
  await box.change(() => owner.write({ '/plan.md': 'second' }));
  for (const kind of ['usb', 'zfs', 'sftp']) await backups.run(kind);
  const asked = { backup_id: backups.ids.usb, password };
  await owner.fails('operator/backups/browse', { ...asked, passphrase, password: 'a guess' }, 'forbidden');
  expect((await owner.fails('operator/backups/browse', asked, 'forbidden')).details.secret_required).toBe('passphrase');
  await (await box.hire()).fails('operator/backups/browse', { ...asked, passphrase }, 'forbidden');
  for (const kind of ['usb', 'zfs', 'sftp']) {
    const { versions, entries } = await backups.browse(kind, { versions: true, passphrase });
    expect(entries.map(({ name }) => name)).toEqual(['my docs', 'film', 'plan.md']);
    const from = { snapshot: versions[1].snapshot, passphrase };
    const [, path] = /^It is at (.+)\. Files: 1\.$/.exec(await backups.bringBack(kind, { ...from, path: '/plan.md' }));
    expect([path, await owner.read(path)]).toEqual([expect.stringMatching(/^\/plan \([\d -]+\)\.md$/), 'first']);
    await backups.bringBack(kind, { ...from, path: ODD.normalize(), into: `/${kind}` });
    expect(await owner.read(ODD.replace('my docs', kind))).toBe('odd');
    await expect(
      sh('setpriv --reuid agent-nas --regid agent-nas --clear-groups ls /run/agent-nas-work'),
    ).rejects.toThrow('Permission denied');
  }
  expect(await owner.read('/plan.md')).toBe('second');
});

test('a version that only the other host has is fetched, and unlocked on the box alone', async () => {
  const { snapshot } = (await backups.browse('zfs', { versions: true })).versions[1];
  await backups.run('sftp');
  await eventually(() => owner.call('operator/snapshots/purge', { commit: snapshot, now: true, password }));
  const far = await backups.browse('zfs', { snapshot });
  expect([far.entries, far.fetch_bytes > film.length]).toEqual([[], true]);
  await backups.fetch({ snapshot });
  const nas = cli(box.machine.url, owner.token);
  const words = ['backup', 'bring-back', backups.ids.zfs, '/film', '--snapshot', snapshot, '--into', '/fetched'];
  expect((await nas.run(words, { input: `${password}\n${passphrase}\n` })).stdout).toContain('It is at /fetched/film');
  expect((await owner.bytes('/fetched/film')).equals(film)).toBe(true);
  expect(await sh('zfs list -rHo keystatus far')).not.toMatch(/^available/m);
});

test('a disk that is pulled out in mid-run hangs nothing, and the backup goes on when it is back under another name', async () => {
  await box.change(() => owner.put('/long film', randomBytes(48 * 2 ** 20)));
  const { name } = await box.disk('BACKUP');
  const ended = box.job('operator/backups/run', { backup_id: backups.ids.usb });
  // The stream passes through the keeper, which is held still so that the disk is sure to go in the middle of it.
  await sh(`until grep -qsaP '^zfs.receive.*/t[0-9a-f]{16}' /proc/[0-9]*/cmdline; do sleep 0.1; done
    systemctl kill --kill-whom=main -s STOP nas-keeper`);
  await box.machine.pull(disks.usb);
  await sh(`while [ -e /dev/${name} ]; do sleep 1; done; systemctl kill --kill-whom=main -s CONT nas-keeper`);
  expect((await ended).details.problem).toBe('backup_pulled');
  await box.change(() => owner.write({ '/meanwhile': 'written' }));
  expect((await owner.call('operator/system/pool')).health).toBe('ONLINE');
  await backups.run('sftp');

  await box.machine.plug(await box.blank('OTHER'));
  await box.disk('OTHER');
  await box.machine.plug(disks.usb);
  expect((await box.disk('BACKUP')).name).not.toBe(name);
  await eventually(async () => expect((await backups.stateOf('usb')).failure).toBeUndefined(), 600_000);
  expect(await sh('zpool list -Ho name')).toBe('far\nnas');
  expect((await backups.browse('usb', { path: '/meanwhile', passphrase })).entries).toMatchObject([{ size: 7 }]);
});

test('damage to a backup fails its proof, which is an alert until the proof works again', async () => {
  await box.change(async () => {
    for (const name of await owner.names('/')) await owner.delete(`/${name}`);
    await owner.put('/photo', randomBytes(2 * 2 ** 20));
  });
  await backups.run('zfs');
  const sent =
    await sh(`zfs send -w $(zfs list -rHt snapshot -s createtxg -o name far/box | grep -E '/t[0-9a-f]{16}@' | tail -1) >/run/stream
    head -c -1000000 /run/stream | tail -c 32 | base64; zpool export far`);
  const block = Buffer.from(sent, 'base64');
  const at = readFileSync(disks.far.file).indexOf(block);
  expect(at).toBeGreaterThan(0);
  const put = async (bytes) => {
    const fd = openSync(disks.far.file, 'r+');
    writeSync(fd, bytes, 0, bytes.length, at);
    closeSync(fd);
    await sh('zpool import -o cachefile=none far');
  };
  await put(randomBytes(32));
  expect((await backups.prove('zfs')).details).toMatchObject({ problem: 'proof_differs', count: 1 });
  expect(await box.alerts()).toEqual(['backup_unproven']);
  await backups.run('zfs');
  expect((await backups.stateOf('zfs')).proof_failure).toContain('did not come back');

  await sh('zpool export far');
  await put(block);
  expect(await backups.prove('zfs')).toMatchObject({ state: 'done' });
  expect(await box.alerts()).toEqual([]);
});
