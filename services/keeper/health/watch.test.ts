/** The watch, over days, against disks that behave as real ones are known to. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY, HOUR, scratch } from '../../../test/support/box.ts';
import { ata, attribute, BRIDGE, refusal } from '../../../test/support/smart.ts';
import { DiskWatch } from './watch.ts';

const MINUTE = 60_000;
const BAD = { attributes: [attribute(197, 'Current_Pending_Sector', '8')] };
const TEST_MS = { short: 2 * MINUTE, long: 10 * HOUR };

/** `bridge` is how its USB enclosure misbehaves. With an `ownTimer` it sleeps that long after any command. */
function disk(name, { bridge, ownTimer = Infinity, ...drive } = {}) {
  const link = bridge ? { connection: 'usb', usb: BRIDGE } : { connection: 'sata' };
  const serial = `S-${name}`;
  return {
    drive: { name, label: serial, serial, identity: 'own', rotational: true, ...link, ...drive },
    bridge,
    ownTimer,
    says: {},
    tests: [],
    asleep: false,
    touchedAt: 0,
    io: 0,
    wakes: 0,
    commands: [],
  };
}

function answer(disk, args, now) {
  const has = (start) => args.find((each) => each.startsWith(start));
  const endTest = (status) => {
    if (disk.running) disk.tests.unshift([disk.running.kind === 'long' ? 2 : 1, status]);
    disk.running = undefined;
  };
  if (disk.bridge === 'unsupported' && has('--device=auto'))
    return refusal(1, 'Unsupported USB bridge [0x05e3:0x0702]');
  if (/^unknown/.test(disk.bridge) && has('--device=auto')) return refusal(1, 'Unknown USB bridge [0x1234:0x5678]');
  disk.commands.push(args.join(' '));
  const isMute = disk.silent || (/closed/.test(disk.bridge) && !has('--device=scsi'));
  if (has('--nocheck') && (isMute || disk.bridge === 'modeless')) return refusal(3, 'Device is in SLEEP mode, exit(3)');
  if (isMute) return refusal(2, 'Read Device Identity failed');
  if (has('--nocheck') && disk.asleep && disk.bridge !== 'lying')
    return refusal(3, 'Device is in STANDBY mode, exit(3)');
  if (disk.asleep) disk.wakes++;
  Object.assign(disk, { asleep: !!has('--set=standby'), touchedAt: now });
  if (disk.running?.until <= now) endTest(0);
  if (disk.asleep || has('--abort')) endTest(0x10);
  const kind = has('--test=')?.slice('--test='.length);
  if (kind) disk.running = { kind, until: now + TEST_MS[kind] };
  return ata({ tests: disk.tests, status: disk.running ? 0xf9 : 0, ...disk.says });
}

/** It starts at noon. */
function home(...disks) {
  const box = { disks, now: 0, alerts: [], isScanning: false, file: join(scratch(), 'disks.json') };
  const of = (name) => box.disks.find(({ drive }) => drive.name === name);
  box.restartKeeper = () =>
    (box.watch = new DiskWatch({
      file: box.file,
      drives: { list: async () => box.disks.map(({ drive }) => drive), activity: ({ name }) => String(of(name).io) },
      alerts: { set: (_, troubles) => (box.alerts = troubles.map(({ kind, subject }) => `${kind} ${subject}`)) },
      isScanning: async () => box.isScanning,
      smartctl: async (args) => answer(of(args.at(-1).slice('/dev/'.length)), args, box.now),
      now: () => box.now,
      uptime: () => box.now,
    }));
  box.pass = async (span) => {
    for (const end = box.now + span; box.now < end; box.now += MINUTE) {
      for (const each of box.disks) each.asleep ||= box.now - each.touchedAt >= each.ownTimer;
      await box.watch.tend(Math.floor(12 + box.now / HOUR) % 24);
    }
  };
  /** Somebody opens a file, an hour from now. */
  box.use = async () => {
    await box.pass(HOUR);
    for (const each of box.disks) Object.assign(each, { io: each.io + 1, asleep: false, touchedAt: box.now });
    await box.pass(MINUTE);
  };
  box.shown = async () => (await box.watch.disks()).map((each) => each.describe());
  box.restartKeeper();
  return box;
}

const sent = ({ commands }, pattern) => commands.filter((line) => pattern.test(line)).length;

test.each([undefined, 'honest', 'lying', 'modeless', 'unknown'])(
  'a disk behind %s bridge sleeps by its own timer, is never woken, and is read when it is awake anyway',
  async (bridge) => {
    const one = disk('sda', { bridge, ownTimer: 5.5 * HOUR });
    const box = home(one);
    await box.pass(6 * HOUR);
    expect(one.asleep).toBe(true);
    box.restartKeeper();
    await box.pass(2 * DAY);
    expect(await box.shown()).toMatchObject([{ health: 'good', temperature: 35, readAt: 0 }]);
    one.says = BAD;
    await box.use();
    expect([one.wakes, box.alerts]).toEqual([0, ['disk_worn S-sda']]);
  },
);

test('an alert outlasts sleep, silence, a restart and a short absence, and ends when the disk is gone', async () => {
  const one = Object.assign(disk('sda', { ownTimer: HOUR }), { says: BAD });
  const box = home(one);
  const seen = [];
  for (const step of [
    () => box.pass(DAY),
    () => ((one.silent = true), box.use()),
    () => ((box.disks = []), box.restartKeeper(), box.pass(5 * MINUTE)),
    () => ((box.disks = [one]), (one.drive = { ...one.drive, name: 'sdc' }), box.use()),
  ])
    seen.push((await step(), box.alerts));
  expect(seen).toEqual(Array(4).fill(['disk_worn S-sda']));
  expect(await box.shown()).toMatchObject([{ health: 'warning', unreadable: 'no_answer', badSectors: 8 }]);
  box.disks = [];
  await box.pass(HOUR);
  expect(box.alerts).toEqual([]);
});

test('a sound disk that stops answering is unknown, and keeps its figures', async () => {
  const one = disk('sda');
  const box = home(one);
  await box.pass(MINUTE);
  one.silent = true;
  await box.use();
  expect(await box.shown()).toMatchObject([{ health: 'unknown', unreadable: 'no_answer', hours: 1200, readAt: 0 }]);
});

test('SAT is tried once on an unknown bridge, and never on an unsupported one or a stick', async () => {
  const box = home(
    disk('sda', { bridge: 'unknown' }),
    disk('sdb', { bridge: 'unknown, closed' }),
    disk('sdc', { bridge: 'unsupported' }),
    disk('sdd', { bridge: 'unknown', removable: true }),
  );
  await box.pass(DAY);
  box.restartKeeper();
  await box.use();
  expect((await box.shown()).map(({ health, unreadable }) => unreadable ?? health)).toEqual([
    'good',
    'bridge',
    'bridge',
    'no_smart',
  ]);
  await box.watch.examine();
  expect(box.disks.slice(1).map(({ commands }) => commands.length)).toEqual([1, 0, 0]);

  const moved = box.disks[1];
  Object.assign(moved, {
    bridge: 'unknown',
    drive: { ...moved.drive, name: 'sde', usb: { ...BRIDGE, id: '1234:0002' } },
  });
  await box.pass(MINUTE);
  expect((await box.shown())[1].health).toBe('good');
});

test('a disk that is too hot is reported until it has cooled well', async () => {
  const [spinning, solid] = [disk('sda'), disk('sdb', { rotational: false })];
  const box = home(spinning, solid);
  const seen = [];
  for (const degrees of [59, 60, 56, 54, 70]) {
    [spinning.says, solid.says] = [{ degrees }, { degrees, rotation_rate: 0 }];
    seen.push((await box.use(), box.alerts.join()));
  }
  expect(seen).toEqual(['', 'disk_hot S-sda', 'disk_hot S-sda', '', 'disk_hot S-sda,disk_hot S-sdb']);
});

test('a failed self-test is reported, also while the log cannot be read', async () => {
  const one = Object.assign(disk('sda'), { tests: [[1, 0x79]] });
  const box = home(one);
  await box.pass(MINUTE);
  one.says = { exit: 4, ata_smart_self_test_log: undefined };
  await box.use();
  expect(box.alerts).toEqual(['disk_test_failed S-sda']);
});

test('standby is off until it is set, and then takes spinning disks only, whenever they were plugged in', async () => {
  const solid = Object.assign(disk('sdb', { bridge: 'honest' }), { says: { rotation_rate: 0 } });
  const box = home(disk('sda'), solid, disk('sdc', { isSystem: true }));
  const asleep = () => box.disks.flatMap(({ asleep, drive }) => (asleep ? drive.name : []));
  await box.pass(DAY);
  expect(asleep()).toEqual([]);
  box.watch.setStandby(20 * MINUTE);
  box.restartKeeper();
  box.disks.push(disk('sdd', { bridge: 'closed' }));
  await box.use();
  await box.pass(18 * MINUTE);
  expect(asleep()).toEqual([]);
  await box.pass(DAY);
  expect(asleep()).toEqual(['sda', 'sdd']);
  expect((await box.shown()).map(({ power }) => power)).toEqual(['asleep', 'awake', 'awake', 'asleep']);
  expect(box.disks.map(({ wakes }) => wakes)).toEqual([0, 0, 0, 0]);
});

test('standby waits for a long test, also across a restart, and follows it', async () => {
  const one = disk('sda', { bridge: 'honest', ownTimer: 30 * MINUTE });
  const box = home(one);
  box.watch.setStandby(5 * MINUTE);
  await box.pass(HOUR);
  await box.watch.startTest('s-SDA', 'long');
  await expect(box.watch.startTest('/dev/sda', 'short')).rejects.toThrow('already');
  box.restartKeeper();
  box.isScanning = true;
  await box.pass(11 * HOUR);
  expect(await box.shown()).toMatchObject([
    { power: 'asleep', lastTest: { kind: 'long', result: 'passed', at: HOUR } },
  ]);
  expect(one.wakes).toBe(1);
});

test('tests are run at night, one disk at a time, and make way for a scrub', async () => {
  const [a, b] = [disk('sda'), disk('sdb')];
  const box = home(a, b);
  await box.pass(6 * DAY + 15 * HOUR);
  expect(sent(a, /--test/)).toBe(0);
  box.isScanning = true;
  await box.pass(DAY);
  expect(sent(a, /--test/)).toBe(0);
  box.isScanning = false;
  await box.pass(MINUTE);
  expect([a.running?.kind, b.running]).toEqual(['short', undefined]);
  await box.pass(HOUR - MINUTE);
  expect([a.tests, b.tests]).toEqual([[[1, 0]], [[1, 0]]]);

  box.now += 83 * DAY;
  await box.pass(HOUR);
  expect([a.running?.kind, b.running]).toEqual(['long', undefined]);
  box.isScanning = true;
  await box.pass(5 * HOUR);
  expect([a.running, a.tests[0]]).toEqual([undefined, [2, 0x10]]);
  box.isScanning = false;
  await box.pass(3 * DAY);
  expect([a.tests[0], b.tests[0]]).toEqual([
    [2, 0],
    [2, 0],
  ]);
});

test('readings that change nothing are not written to the system disk', async () => {
  const box = home(disk('sda'));
  await box.pass(MINUTE);
  const written = () => statSync(box.file, { bigint: true }).mtimeNs;
  const first = written();
  for (let uses = 0; uses < 5; uses++) await box.use();
  expect([written(), sent(box.disks[0], /--health/)]).toEqual([first, 6]);
});
