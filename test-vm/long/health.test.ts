/** Real smartctl against QEMU's disks, of which only SATA has SMART. Each test goes on from the one before. */
import { randomBytes } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { launchChromium, openPage } from '../../test/support/browser.ts';
import { cli } from '../../test/support/cli.ts';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';

const box = guestBox();
const { owner, sh } = box;
const photo = randomBytes(2 ** 20);
const MiB = 2 ** 20;
const TRACING = '/sys/kernel/tracing';
let browser;

const nas = (...words) => cli(box.machine.url, owner.token)(...words);
const blank = async (serial, bus, medium) => ({ ...(await box.blank(serial, '3G', bus)), medium });

async function disks() {
  const { disks } = await owner.call('operator/system/disk_health');
  return Object.fromEntries(disks.map((disk) => [disk.serial, disk]));
}

/** In bytes, since the guest started. */
async function moved(serial) {
  const fields = (await sh(`cat /sys/block/${(await disks())[serial].name}/stat`)).split(/\s+/);
  return { read: fields[2] * 512, discarded: fields[13] * 512 };
}

/** The commands that the kernel has sent a disk since the trace began, in hex. */
async function commandsTo(serial) {
  const [host, , id] = (await sh(`ls /sys/block/${(await disks())[serial].name}/device/scsi_disk`)).split(':');
  const lines = (await sh(`cat ${TRACING}/trace`)).split('\n');
  return lines.flatMap((line) =>
    line.includes(`host_no=${host} channel=0 id=${id} `) ? /raw=([\da-f ]+)/.exec(line)[1] : [],
  );
}

async function poolFinding() {
  await box.done('operator/system/check_hardware');
  return (await owner.call('operator/system/hardware')).checks.find(({ part }) => part === 'pool').check;
}

beforeAll(async () => {
  const pool = [await blank('SPINS-1', 'sata', 'spinning'), await blank('SOLID-1', 'scsi', 'ssd')];
  await box.boot([{ ...(await box.flash()), medium: 'ssd' }, ...pool, await blank('SPARE-1', 'sata', 'spinning')]);
  await box.claim();
  await box.makePool(['SPINS-1', 'SOLID-1']);
  await box.change(() => owner.write({ '/wedding.jpg': photo }));
  await box.machine.plug(await blank('POCKET-1', 'usb'));
  browser = await launchChromium();
});

afterAll(() => browser?.close());

test('a SATA disk gives its figures, and those without SMART are unknown', async () => {
  const figures = { temperature: expect.any(Number), hours: expect.any(Number), read_at: expect.any(String) };
  await eventually(async () =>
    expect(await disks()).toMatchObject({
      SYSTEM: { role: 'system', health: 'good', spins: false },
      'SPINS-1': { role: 'pool', connection: 'sata', health: 'good', spins: true, can_test: true, ...figures },
      'SOLID-1': { role: 'pool', connection: 'scsi', health: 'unknown', unreadable: 'no_smart', spins: false },
      'POCKET-1': { role: 'other', connection: 'usb', health: 'unknown', unreadable: 'bridge' },
    }),
  );
  expect(await box.alerts()).toEqual([]);
  const { token } = await owner.call('operator/system/metrics', { turn: 'on' });
  const metrics = await (await box.as(token).client.send('/metrics')).text();
  expect(metrics).toMatch(/^nas_disk_smart_healthy\{.*SPINS-1.*\} 1$/m);
  expect(metrics).not.toMatch(/^nas_disk_smart_healthy\{.*SOLID-1/m);
});

test('the owner starts a self-test', async () => {
  const { stdout, stderr } = await nas('system', 'self-test', 'spins-1', '--kind', 'long');
  expect(stdout, stderr).toMatch(/SPINS-1 .*kind=long result=passed/);
  expect(await sh(`smartctl -l selftest /dev/${(await disks())['SPINS-1'].name}`)).toMatch(/# 1 +Extended offline/);
  const { details } = await owner.fails('operator/system/self_test', { disk: 'SOLID-1' }, 'invalid_request');
  expect(details.problem).toBe('self_test_refused');
});

test('nas doctor tries the hardware, reads its test from the disks, and leaves nothing behind', async () => {
  const read = async () => (await moved('SPINS-1')).read + (await moved('SOLID-1')).read;
  const [before, datasets] = [await read(), await sh('zfs list -Ho name -d 1 nas')];
  const { stdout, stderr } = await nas('doctor', '--hardware', '--json');
  expect(stdout, stderr).toContain('"checks"');
  const { ok, checks, report } = JSON.parse(stdout);
  const found = (pattern) => checks.find(({ check }) => pattern.test(check))?.values;
  console.log(report);
  expect(ok).toBe(true);
  expect(found(/^usb/)).toMatchObject({ usb_id: '46f4:0001', driver: 'usb-storage', megabits: 5000 });
  expect(found(/^speed(_slow)?$/)).toEqual({ down_bytes: expect.any(Number), up_bytes: expect.any(Number) });
  expect(checks.map(({ check }) => check)).toEqual(
    expect.arrayContaining(['smart', 'smart_bridge', 'smart_no_smart', 'clock_unset', 'name_announced', 'ups_none']),
  );
  expect((await read()) - before).toBeGreaterThanOrEqual(found(/^pool(_slow)?$/).bytes);
  expect(await sh('zfs list -Ho name -d 1 nas')).toBe(datasets);

  const marks = await sh(`lsblk -nro SERIAL,WWN,UUID,PARTUUID; ls /dev/disk/by-id; cat /sys/class/net/e*/address
    hostname; hostname -I; cat /etc/machine-id; zpool list -Ho guid`);
  const leaks = [...marks.split(/\s+/), 'home-box', 'wedding', owner.token].filter((mark) => report.includes(mark));
  expect(leaks).toEqual([]);
});

test("the pool's test is refused when space is short, and spares a dataset that has its name", async () => {
  await sh('zfs create -o reservation=2G nas/agent-nas-check');
  expect(await poolFinding()).toBe('pool_no_space');
  await sh('zfs set reservation=none nas/agent-nas-check');
  expect(await poolFinding()).toBe('pool_error');
  // With the mark it is what a power cut would have left, which the page's check below removes.
  await sh('zfs set agent-nas:scratch=on nas/agent-nas-check');
});

test('the control room shows the disks, and runs the check', async () => {
  const page = await openPage(browser, `${box.machine.url}/#/storage`, { timeout: 400_000 });
  await page.enter('Password', password);
  await page.use('Sign in');
  await page.see('Long, passed');
  await page.see('Its USB enclosure does not pass on');
  await page.inspect('storage-health');
  await page.visit('/system');
  await page.use('Check the hardware');
  await page.use('Start the check');
  await page.see('read back intact');
  await page.inspect('hardware-check');
  const [download] = await Promise.all([page.waitForEvent('download'), page.use('Download the report')]);
  expect(readFileSync(await download.path(), 'utf8')).toMatch(/speed(_slow)? down_bytes=\d+ up_bytes=\d+/);
  expect(page.troubles).toEqual([]);
  await page.context().close();
  expect(await sh('zfs list -Ho name -d 1 nas')).not.toContain('check');
});

test('on a night a month later the disks test themselves, and the SSD is trimmed', async () => {
  const size = () => statSync(box.at('SOLID-1')).blocks * 512;
  const [before, full] = [await moved('SOLID-1'), size()];
  await sh('date -s "$(date -d "+31 days" +%F) 03:05"');
  await box.logIn();
  await eventually(async () => expect((await moved('SOLID-1')).discarded - before.discarded).toBeGreaterThan(16 * MiB));
  await eventually(() => expect(size()).toBeLessThan(full - 8 * MiB));
  const tested = { last_test: { kind: 'short', result: 'passed' } };
  await eventually(async () => expect(await disks()).toMatchObject({ 'SPINS-1': tested, 'SPARE-1': tested }));
  expect((await owner.call('operator/system/disk_health')).trimmed_at).toBeDefined();
  expect((await owner.bytes('/wedding.jpg')).equals(photo)).toBe(true);
});

test("the system disk's /var is trimmed", async () => {
  expect(await sh('systemctl is-active fstrim.timer')).toBe('active');
  await sh('dd if=/dev/zero of=/var/filler bs=1M count=16 conv=fsync; rm /var/filler; sync -f /var');
  const before = await moved('SYSTEM');
  await sh('systemctl start fstrim.service');
  expect((await moved('SYSTEM')).discarded - before.discarded).toBeGreaterThanOrEqual(16 * MiB);
});

test('idle spinning disks are put to sleep, and then sent nothing', async () => {
  await sh(`echo 1 >${TRACING}/events/scsi/scsi_dispatch_cmd_start/enable
    echo 'opcode != 0x28 && opcode != 0x2a && opcode != 0x35' >${TRACING}/events/scsi/scsi_dispatch_cmd_start/filter`);
  expect((await nas('system', 'standby', '5', '--json')).exitCode).toBe(1);
  expect((await nas('system', 'standby', '5 minutes')).stdout).toMatch(/^standby +5m$/m);
  const [awake, asleep] = [{ power: 'awake' }, { power: 'asleep' }];
  const expected = { 'SPARE-1': { ...asleep, health: 'good' }, 'POCKET-1': asleep, 'SOLID-1': awake, SYSTEM: awake };
  await eventually(async () => expect(await disks()).toMatchObject(expected), 600_000);
  const sent = async () => [await commandsTo('SPARE-1'), await commandsTo('POCKET-1')];
  const [sata, usb] = await sent();
  // ATA's STANDBY IMMEDIATE, and START STOP UNIT with the STANDBY condition.
  expect(sata.at(-1)).toMatch(/^85 .* e0 00$/);
  expect(usb.at(-1)).toMatch(/^1b 0. 00 00 30/);
  await new Promise((resolve) => setTimeout(resolve, 70_000));
  expect(await sent()).toEqual([sata, usb]);
});
