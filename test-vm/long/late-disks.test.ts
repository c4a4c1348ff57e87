/** A mirror of two USB disks that are not both there when the box starts. Each test goes on from the one before. */
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { launchChromium, openPage } from '../../test/support/browser.ts';
import { cli } from '../../test/support/cli.ts';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';

const box = guestBox();
const { owner, sh } = box;
const disks = {};
let browser;
const pool = () => owner.call('operator/system/pool');
const holdup = () => owner.call('operator/system/holdup');
const nas = (...args) => cli(box.machine.url, owner.token).json(...args);
const contentsOf = ({ file }) => hash('sha256', readFileSync(file));
const named = (serial) => expect.stringContaining(serial);
const heldUp = (reason) => eventually(async () => expect((await holdup()).reason).toBe(reason));
const ready = () => eventually(async () => expect((await owner.call('box/status')).state).toBe('ready'));

async function whole() {
  await ready();
  await eventually(async () => {
    expect(await pool()).toMatchObject({ health: 'ONLINE', members: [{ behind: false }, { behind: false }] });
    expect(await box.alerts()).toEqual([]);
  });
}

/** As after a power cut, without the minutes that a boot takes: -F leaves the labels saying that the pool is in use. */
async function startAgain(meanwhile) {
  await sh(`systemctl stop nasd nas-keeper; umount -R /srv/agent-nas; umount -a -t zfs; zpool export -F nas
    rm /dev/disk/by-id/zfs-*`);
  await meanwhile();
  await sh('systemctl start nas-keeper nasd');
  await box.machine.answering();
  await box.logIn();
}

const useAs = (hostId) =>
  sh(`echo ${hostId} >/sys/module/spl/parameters/spl_hostid; zpool import -fN -d /dev nas
    zpool status -P nas | grep /dev/sd; zpool export -F nas`);

beforeAll(async () => {
  disks.system = await box.flash();
  Object.assign(disks, { a: await box.blank('DISK-A', '2G', 'usb'), b: await box.blank('DISK-B', '2G', 'usb') });
  await box.boot([disks.system, disks.a, disks.b]);
  await box.claim();
  await box.makePool(['DISK-A', 'DISK-B']);
  await box.change(() => owner.write({ '/first': 'on both' }));
});

afterAll(() => browser?.close());

test('after a power cut one disk is 60 seconds late, and the pool starts whole', async () => {
  const [earlier, { scan }] = [box.machine, await pool()];
  const answering = box.boot([disks.system, disks.a]);
  await eventually(() => expect(box.machine === earlier).toBe(false));
  await eventually(() => expect(box.machine.console).toContain('Waiting up to 2 minutes'), 900_000);
  await setTimeout(60_000);
  await box.machine.plug(disks.b);
  await answering;
  await box.logIn();

  await whole();
  // Had it started without the disk, that would have been resilvered.
  expect((await pool()).scan).toEqual(scan);
  expect(await owner.read('/first')).toBe('on both');
});

test('a stale half alone is not imported unasked, and the pool starts when the other is back', async () => {
  await box.machine.pull(disks.b);
  await box.change(() => owner.write({ '/second': 'on one' }));
  const before = contentsOf(disks.b);
  await box.boot([disks.system, disks.b]);
  await box.logIn();
  expect(await holdup()).toMatchObject({ reason: 'waiting', absent: [named('DISK-A')] });
  await heldUp('stale');
  expect(await nas('system', 'holdup')).toMatchObject({
    absent: [named('DISK-A')],
    present: [{ label: named('DISK-B') }],
  });
  await eventually(async () => expect(await box.alerts()).toContain('pool_held'));
  await eventually(() => expect(box.machine.console).toContain('may lack the latest changes'));
  await owner.fails('operator/system/start_pool', { despite: 'stale', password: 'a guess' }, 'forbidden');
  await owner.fails('operator/system/start_pool', { despite: 'waiting', password }, 'invalid_request');
  expect([await sh('zpool list -H'), contentsOf(disks.b)]).toEqual(['', before]);

  await box.machine.plug(disks.a);
  await whole();
  expect(await owner.read('/second')).toBe('on one');
});

test('the owner starts from a stale half, and the newer one is left untouched until it is erased', async () => {
  await box.machine.pull(disks.b);
  await box.change(() => owner.write({ '/third': 'given up' }));
  await startAgain(async () => {
    await box.machine.pull(disks.a);
    await box.machine.plug(disks.b);
  });
  const before = contentsOf(disks.a);
  browser = await launchChromium();
  const page = await openPage(browser, box.machine.url, { timeout: 240_000 });
  await page.enter('Password', password);
  await page.use('Sign in');
  await page.see('The newest disk may be missing');
  await page.inspect('stale-half');
  await page.use('Start anyway');
  await page.see('Your files go back');
  await page.enter('Password', password);
  await page.getByRole('dialog').getByRole('button', { name: 'Start anyway' }).click();
  await ready();
  await page.close();
  await box.change(() => owner.write({ '/fourth': 'of the other history' }));

  await box.machine.plug(disks.a);
  await eventually(async () => expect(await box.alerts()).toEqual(['disk_diverged']));
  // Each of these has ZFS open every disk that it can.
  await nas('system', 'clear-errors');
  await sh('zpool scrub -w nas');
  await startAgain(() => undefined);
  await ready();
  const names = await owner.names('/');
  expect([names.includes('third'), names.includes('fourth')]).toEqual([false, true]);
  expect(contentsOf(disks.a)).toBe(before);

  const { guid } = (await pool()).members.find(({ condition }) => condition === 'diverged');
  await owner.call('operator/system/replace_disk', { member: guid, ...(await box.erasing(['DISK-A'])) });
  await whole();
});

test("a pool that another system has used is the owner's to start", async () => {
  await startAgain(() => useAs(1234));
  await heldUp('foreign');
  expect(await sh('zpool list -H')).toBe('');
  await owner.call('operator/system/start_pool', { despite: 'foreign', password });
  await whole();
});

test('a pool on /dev/sdX, as release 5c19a73 leaves it, starts by itself and gets lasting names', async () => {
  await startAgain(() => useAs(0).then(() => sh('rm /var/lib/agent-nas-keeper/members.json')));
  await whole();
  expect((await sh('zpool status -P nas')).match(/\/dev\/\S+/g)).toEqual(Array(2).fill(named('/dev/disk/by-id/')));
});

test('with a disk gone for good, the box starts after the wait, and does not wait again', async () => {
  await startAgain(() => box.machine.pull(disks.b));
  await ready();
  await eventually(async () => expect(await box.alerts()).toEqual(['disk_unplugged']));
  const waits = () => box.machine.console.split('Waiting up to').length;
  const before = waits();
  await startAgain(() => undefined);
  await ready();
  expect([waits(), await owner.read('/fourth')]).toEqual([before, 'of the other history']);
});
