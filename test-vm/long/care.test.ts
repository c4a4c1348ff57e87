/** An encrypted mirror, over the years. Each test goes on from the one before. */
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { launchChromium, openPage } from '../../test/support/browser.ts';
import { cli } from '../../test/support/cli.ts';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';

const box = guestBox();
const { owner, sh } = box;
const passphrase = 'a quiet shelf of years';
const photo = randomBytes(6 * 2 ** 20);
const disks = {};
const kept = {};
let browser;
const pool = () => owner.call('operator/system/pool');

async function signIn(route) {
  const page = await openPage(browser, `${box.machine.url}/#/${route}`, { timeout: 240_000 });
  await page.enter('Password', password);
  await page.use('Sign in');
  return page;
}

beforeAll(async () => {
  Object.assign(disks, { system: await box.flash(), a: await box.blank('DISK-A'), b: await box.blank('DISK-B') });
  Object.assign(disks, { c: await box.blank('DISK-C'), usb: await box.blank('BACKUP', '2G', 'usb') });
  await box.boot([disks.system, disks.a, disks.usb]);
  await box.claim();
  kept.key = (await box.makePool(['DISK-A'], { new_passphrase: passphrase })).recovery_key;
  await box.change(() => owner.write({ '/photo.jpg': photo, '/diary': 'a plain secret', '/old': 'old' }));
  await box.change(() => owner.delete('/old'));
  browser = await launchChromium();
});

afterAll(() => browser?.close());

test('a second disk makes it a mirror', async () => {
  await box.machine.plug(disks.b);
  const request = { as: 'copy', ...(await box.erasing(['DISK-B'])) };
  await owner.fails('operator/system/add_disks', { ...request, confirm: [] }, 'invalid_request');
  await owner.fails('operator/system/add_disks', { ...request, password: 'a guess' }, 'forbidden');
  await owner.call('operator/system/add_disks', request);
  await eventually(async () => expect((await pool()).scan).toMatchObject({ kind: 'resilver', running: false }));
  expect(await pool()).toMatchObject({
    health: 'ONLINE',
    encrypted: true,
    members: [{ group: 'mirror-0' }, { group: 'mirror-0' }],
  });
  expect(Number(await sh('cat /sys/module/zfs/parameters/zfs_arc_max'))).toBeLessThan(2 ** 29);
});

test('a disk is pulled: the box alerts and keeps serving, and a replacement resilvers', async () => {
  await sh(
    `systemd-run -q -u hook node -e "require('http').createServer((q, r) => q.pipe(require('fs').createWriteStream('/run/told', { flags: 'a' })).on('close', () => r.end())).listen(8099, '127.0.0.1')"`,
  );
  await eventually(() =>
    owner.call('operator/notifications/set', { endpoint: 'http://127.0.0.1:8099', link: box.machine.url, password }),
  );
  await box.machine.pull(disks.a);
  await box.change(() => owner.write({ '/meanwhile': 'written on one disk' }));
  await eventually(async () => expect(await box.alerts()).toEqual(['disk_unplugged']));
  await eventually(async () => expect(await sh('cat /run/told')).toMatch(/DISK-A.* is unplugged/));
  expect((await owner.bytes('/photo.jpg')).equals(photo)).toBe(true);

  await box.machine.plug(disks.c);
  await box.disk('DISK-C');
  const page = await signIn('storage');
  await page.see(/DISK-A.* is unplugged/);
  await page.inspect('failed-disk');
  await page.getByRole('listitem').filter({ hasText: 'DISK-A' }).getByRole('button', { name: 'Replace' }).click();
  await page.getByRole('radio', { name: 'DISK-C' }).click();
  await page.use('Continue');
  await page.enter('Password', password);
  await page.use('Erase and continue');
  await page.see('All disks are working');
  await page.see('A disk was rebuilt');
  await page.close();
  await eventually(async () => expect(await box.alerts()).toEqual([]));
  expect((await pool()).members.map(({ label }) => label.slice(-6)).sort()).toEqual(['DISK-B', 'DISK-C']);
});

test('damaged blocks are healed by a scrub', async () => {
  const { name } = await box.disk('DISK-B');
  // Everything past the labels, in the first metaslabs.
  await sh(`zpool sync nas; dd if=/dev/zero of=/dev/${name} bs=4M seek=2 count=150 oflag=direct`);
  await owner.call('operator/system/scrub');
  await eventually(async () => expect((await pool()).scan).toMatchObject({ kind: 'scrub', running: false }));
  const { scan, data_errors } = await pool();
  expect(Math.abs(Date.parse(scan.ended_at) - Date.now())).toBeLessThan(600_000);
  expect([scan.repaired_bytes > photo.length / 2, data_errors]).toEqual([true, 0]);
  await eventually(async () => expect(await box.alerts()).toContain('data_healed'));
  expect(await box.alerts()).toContain('disk_errors');
  await cli(box.machine.url, owner.token).json('system', 'clear-errors');
  expect(await box.alerts()).not.toContain('disk_errors');
  await sh('zpool wait -t scrub,resilver nas; zpool scrub -w nas');
  expect(await pool()).toMatchObject({ health: 'ONLINE', data_errors: 0, scan: { repaired_bytes: 0 } });
});

test("the owner's upkeep: time zone, address, SSH, metrics and a support bundle", async () => {
  await owner.call('operator/system/time_zone', { zone: 'america/new york' });
  await owner.call('operator/system/address', { address: '10.0.2.15/24', gateway: '10.0.2.2', password });
  await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', box.at('key')]);
  kept.ssh = (command) =>
    execa('ssh', [
      '-F',
      'none',
      '-i',
      box.at('key'),
      '-p',
      String(box.machine.ports.ownerSsh),
      '-o',
      'BatchMode=yes',
      '-o',
      'StrictHostKeyChecking=no',
      '-o',
      'UserKnownHostsFile=/dev/null',
      'root@127.0.0.1',
      command,
    ]);
  await expect(kept.ssh('true')).rejects.toThrow();
  await eventually(() =>
    owner.call('operator/system/ssh', { public_key: readFileSync(box.at('key.pub'), 'utf8'), password }),
  );
  await eventually(async () =>
    expect((await kept.ssh('date +%Z; ip -4 -o address')).stdout).toMatch(
      /^E[SD]T[^]*10\.0\.2\.15\/24 .*valid_lft forever/,
    ),
  );

  const { token } = await owner.call('operator/system/metrics', { turn: 'on' });
  expect(await (await box.as(token).client.send('/metrics')).text()).toMatch(/^nas_pool_healthy 1$/m);
  const { content } = await owner.call('operator/system/support_bundle');
  expect(content).toMatch(/mirror-0[^]*nas-keeper/);
  const wrapped = await sh('zfs get -Ho value agent-nas:key nas/agent-nas');
  for (const secret of [password, passphrase, kept.key, token, owner.token, wrapped])
    expect(content).not.toContain(secret);
});

test('it is backed up to a USB disk, which holds nothing in the clear', async () => {
  const page = await signIn('backups');
  await page.use('Add a backup');
  await page.getByRole('radio', { name: 'BACKUP' }).click();
  await page.inspect('add-backup');
  await page.use('Add a backup');
  await page.enter('Password', password);
  await page.use('Erase and continue');
  await page.see('Last made and verified');
  await page.inspect('backups');
  await page.visit('/system');
  await page.see('The box has a fixed address');
  await page.inspect('system');
  expect(page.troubles).toEqual([]);
  await page.close();

  await box.change(() => owner.write({ '/diary': 'a plain secret, and another' }));
  const [{ backup_id }] = (await owner.call('operator/backups/list')).backups;
  expect((await cli(box.machine.url, owner.token).json('backup', 'run', backup_id)).job.state).toBe('done');
  kept.records = await box.records();
  expect(await sh('zpool list -Ho name')).toBe('nas');
  for (const { file } of [disks.usb, disks.c]) expect(readFileSync(file).includes('a plain secret')).toBe(false);
});

test('it reboots to locked, and unlocks, with its settings kept', async () => {
  const agent = await box.hire();
  await owner.call('operator/system/passphrase', { passphrase, new_passphrase: `${passphrase}, later` });
  expect(await box.restarted()).toMatchObject({ state: 'locked' });
  expect((await agent.fails('files/list', {}, 'storage_unavailable')).message).toContain('locked');
  await owner.fails('operator/system/unlock', { passphrase }, 'forbidden');
  const page = await signIn('');
  await page.enter('Passphrase or recovery key', `${passphrase}, later`);
  await page.inspect('locked');
  await page.use('Unlock');
  await page.see('Nothing needs you');
  await page.close();
  expect(await agent.read('/meanwhile')).toBe('written on one disk');
  expect((await kept.ssh('date +%Z; ip -4 -o address')).stdout).toMatch(
    /^E[SD]T[^]*10\.0\.2\.15\/24 .*valid_lft forever/,
  );
  const [remove] = (await owner.call('operator/system/settings')).ssh_keys;
  await owner.call('operator/system/ssh', { remove, password });
  await expect(kept.ssh('true')).rejects.toThrow();
});

test('its password is reset from the console', async () => {
  await box.machine.type('Reset password');
  const [, recovery_code] = await eventually(() => [.../Recovery code: (\S+)/.exec(box.machine.console)]);
  await box.as().call('system/recover', { recovery_code, new_password: 'another one entirely' });
  await owner.fails('operator/system/pool', {}, 'unauthenticated');
});

test('it is destroyed, and a fresh box restores the USB disk with the recovery key', async () => {
  await box.machine.cutPower();
  await box.boot([await box.flash(), await box.blank('NEW'), disks.usb]);
  await box.claim();
  await box.makePool(['NEW']);
  const { backup_id, found } = await owner.call('operator/backups/add_usb', {
    disk: (await box.disk('BACKUP')).name,
    password,
  });
  expect(found).toBeDefined();
  expect((await box.job('operator/backups/run', { backup_id })).message).toContain('a backup of other storage');
  await owner.fails('operator/backups/restore', { backup_id, password }, 'forbidden');
  const typed = kept.key.toLowerCase().replaceAll('-', ' ');
  expect(
    await box.restarted(() => box.done('operator/backups/restore', { backup_id, password, passphrase: typed })),
  ).toMatchObject({ state: 'locked' });
  await owner.call('operator/system/unlock', { passphrase });
  expect(await box.records()).toEqual(kept.records);
  expect((await owner.bytes('/photo.jpg')).equals(photo)).toBe(true);
  await owner.call('operator/trash/restore', { path: '/old' });
  await box.change(() => owner.write({ '/new': 'new' }));
  expect(await owner.read('/old')).toBe('old');
  expect(await sh('zfs list -rHo encryptionroot nas/agent-nas | sort -u')).toBe('nas/agent-nas');
  await box.done('operator/backups/run', { backup_id });
});
