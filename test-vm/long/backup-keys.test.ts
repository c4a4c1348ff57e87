/** The backups' keys leave the system disk, and are as locked as the pool. Each test goes on from the one before. */
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { DAY } from '../../test/support/box.ts';
import { backup_passphrase, FAR_PLACES, guestBackups, NEW_FAR_POOL } from '../../test/support/guest-backups.ts';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';

const box = guestBox();
const { owner, sh } = box;
const backups = guestBackups(box);
const passphrase = 'a long passphrase for the pool';
const STATE = '/var/lib/agent-nas-keeper';
const kept = {};

/** Straight from the disk, as a thief would. */
async function isOnDisk({ file }, ...texts) {
  const words = ['-qaF', ...texts.flatMap((text) => ['-e', text]), file];
  return (await execa('grep', words, { reject: false, env: { LC_ALL: 'C' } })).exitCode !== 1;
}

/** While the keeper is stopped. */
async function changeSystemDisk(script) {
  await sh(`systemctl stop nas-keeper; cd ${STATE}; ${script}; sync; systemctl start nas-keeper nasd`);
  await eventually(() => box.logIn().then(backups.list));
}

beforeAll(async () => {
  [kept.system, kept.pool] = [await box.flash(), await box.blank('POOL')];
  await box.boot([kept.system, kept.pool, await box.blank('FAR')]);
  await box.claim();
  await box.makePool(['POOL'], { new_passphrase: passphrase });
  await box.change(() => owner.write({ '/plan': 'first' }));
});

test('keys that the release before left on the system disk move to the pool, and leave no trace', async () => {
  kept.publicKey = await sh(`ssh-keygen -q -t ed25519 -N '' -C agent-nas -f /run/old; cat /run/old.pub`);
  kept.secrets = [backup_passphrase, await sh('sed -n 5p /run/old')];
  await backups.startFarHost(NEW_FAR_POOL, kept.publicKey);
  const { login, port, folder } = FAR_PLACES.sftp;
  const place = { kind: 'sftp', login, port, folder, passphrase: backup_passphrase };
  const old = { id: '0123abcd', kind: 'sftp', where: `${login}:${folder}`, interval: DAY, addedAt: Date.now(), place };
  await sh(`RESTIC_PASSWORD='${backup_passphrase}' restic --no-cache -r '${folder}' init`);
  // Each save left a copy in a free block.
  await changeSystemDisk(`cp -p /run/old backup_ed25519; cp /run/old.pub backup_ed25519.pub
    mkdir -p /var/cache/agent-nas-keeper/restic/old
    for n in $(seq 20); do echo '${JSON.stringify({ backups: [old] })}' >saved$n; done; sync
    mv saved1 backups.json; rm saved*`);

  expect(await backups.firstRun('sftp')).toMatchObject({ backup_id: old.id, proof_files: 1 });
  expect((await backups.list()).public_key).toBe(kept.publicKey);
  await eventually(async () => expect(await sh(`cat ${STATE}/backups.json`)).not.toContain('isSoiled'), 900_000);
  expect(await sh(`ls ${STATE} /var/cache/agent-nas-keeper; sync; zpool sync`)).not.toMatch(
    /backup_ed|zeros|restic|\.old/,
  );
  expect(await sh('ls /run/agent-nas-work/backup-cache')).toBe(old.id);
  expect(await isOnDisk(kept.system, old.where)).toBe(true);
  for (const disk of [kept.system, kept.pool]) expect(await isOnDisk(disk, ...kept.secrets), disk.serial).toBe(false);
});

test('a system disk that knows no backup finds them on the pool', async () => {
  await changeSystemDisk('rm backups.json');
  expect((await backups.list()).public_key).toBe(kept.publicKey);
  await backups.firstRun('sftp');
});

test('a locked box lists its backups and says that they are overdue, and cannot reach them', async () => {
  await changeSystemDisk(`sed -i -E 's/"goodAt":[0-9]+/"goodAt":1/' backups.json`);
  expect(await box.restarted()).toMatchObject({ state: 'locked' });
  const {
    backups: [{ backup_id }],
    public_key,
  } = await backups.list();
  expect(public_key).toBe(kept.publicKey);
  await eventually(async () => expect(await box.alerts()).toContain('backup_overdue'));
  for (const name of ['run', 'versions', 'browse', 'remove']) {
    const request = { backup_id, ...(['browse', 'remove'].includes(name) && { password }) };
    expect((await owner.fails(`operator/backups/${name}`, request, 'storage_unavailable')).details.problem).toBe(
      'box_locked',
    );
  }
});

test('a reset of the system forgets them, on a locked pool too', async () => {
  const own = () => sh('zfs list -rHo name nas/agent-nas');
  expect(await own()).toContain('backup-keys');
  await box.restarted(() => owner.call('operator/system/reset', { password }));
  await sh('zpool import -f -N -o cachefile=none nas');
  expect(await own()).toMatch(/^(?![^]*backup-)[^]*trees/);
});
