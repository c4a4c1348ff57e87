/** Judges what the keeper and the client have measured. */
import type { CheckedDisk, Hardware } from '../../protocol/health-verbs.ts';
import type { Output } from '../../protocol/verbs.ts';
import type { Check } from './checks.ts';

export const PARTS = ['box', 'disk', 'pool', 'network'] as const;

export type Values = Record<string, string | number | boolean | undefined>;
type Found = [check: Check, values?: Values];

export interface Finding {
  part: (typeof PARTS)[number];
  /** Which, counting from 1. */
  disk?: number;
  check: Check;
  values: Values;
}

export type Facts = Hardware & { version: string; ups: Output<'ups'> };

/** What only the other end can know. */
export interface FromClient {
  /** In bytes a second. */
  download?: number;
  upload?: number;
  /** How far the box's clock is ahead of the client's, in milliseconds. */
  skew?: number;
  /** It reached the box by its .local name. */
  byName: boolean;
}

/** Firmware and the kernel take some of 2 GiB. */
const LEAST_MEMORY = 1.6 * 2 ** 30;
const MOST_SKEW = 120_000;
const SLOW_BYTES = 20e6;
const USB_3 = 5000;
const GIGABIT = 1000;

function ofUps({ state, reading }: Facts['ups']): Check {
  if (state === 'none' || state === 'off') return 'ups_none';
  if (state === 'mains') return reading?.needsBattery ? 'ups_worn' : 'ups';
  return state === 'battery' ? 'ups_battery' : 'ups_silent';
}

function* ofBox(facts: Facts, { skew }: FromClient): Generator<Found> {
  const { board, processor, cores, memory, version, kernel, zfs, powerFaults, ups, clockSynchronized } = facts;
  yield ['board', { board: board || '?', processor, cores }];
  yield ['system', { version, kernel, zfs }];
  yield [memory < LEAST_MEMORY ? 'memory_low' : 'memory', { memory_bytes: memory }];
  if (powerFaults) yield ['power_weak', { count: powerFaults }];
  yield [ofUps(ups)];
  const minutes = Math.round(Math.abs(skew ?? 0) / 60_000);
  if (Math.abs(skew ?? 0) > MOST_SKEW) yield [clockSynchronized ? 'clock_client' : 'clock_wrong', { minutes }];
  else yield [clockSynchronized ? 'clock' : 'clock_unset'];
}

function* ofDisk(disk: CheckedDisk): Generator<Found> {
  const { usb, role, identity, flushed, caches, resets, errors, causes, unreadable, temperature, hours } = disk;
  // The system reads little, so its stick may be slow, nameless and without SMART.
  const holdsFiles = role !== 'system';
  if (usb) {
    const values = { usb_id: usb.id, driver: usb.driver, megabits: usb.megabits };
    yield [holdsFiles && usb.megabits < USB_3 ? 'usb_slow' : 'usb', values];
  }
  for (const cause of causes) yield [`smart_${cause}`, { count: disk.badSectors, temperature, hours }];
  if (unreadable) yield [`smart_${unreadable === 'not_read' ? 'no_answer' : unreadable}`];
  else if (!causes.length) yield ['smart', { temperature, hours }];
  if (holdsFiles && identity !== 'own') yield [`serial_${identity}`];
  if (!flushed && caches) yield ['cache_unflushed'];
  else if (holdsFiles) yield [flushed || caches === false || !usb ? 'cache' : 'cache_unknown', { flushed, caches }];
  // Many bridges are reset once as they start.
  yield [errors || resets > 1 ? 'log_faults' : 'log', { resets, errors }];
}

function* ofPool({ poolTest, troubledMembers }: Hardware): Generator<Found, void, void> {
  if (troubledMembers) yield ['pool_troubled', { count: troubledMembers }];
  if (poolTest.outcome !== 'passed') return yield [`pool_${poolTest.outcome}`];
  const { bytes, writeRate, readRate } = poolTest;
  const values = { bytes, write_bytes: writeRate, read_bytes: readRate };
  yield [Math.min(writeRate, readRate) < SLOW_BYTES ? 'pool_slow' : 'pool', values];
}

function* ofNetwork({ links, answersToName }: Hardware, { download, upload, byName }: FromClient): Generator<Found> {
  for (const { driver, megabits, duplex } of links) {
    if (!megabits) yield ['link_unknown', { driver }];
    else yield [duplex === 'half' ? 'link_half' : megabits < GIGABIT ? 'link_slow' : 'link', { driver, megabits }];
  }
  if (download === undefined || upload === undefined) yield ['speed_unknown'];
  else
    yield [
      Math.min(download, upload) < SLOW_BYTES ? 'speed_slow' : 'speed',
      { down_bytes: download, up_bytes: upload },
    ];
  yield [byName ? 'name' : answersToName ? 'name_announced' : 'name_silent'];
}

export function findingsOf(hardware: Facts, client: FromClient): Finding[] {
  const of = (part: Finding['part'], found: Iterable<Found>, disk?: number): Finding[] =>
    Array.from(found, ([check, values = {}]) => ({ part, disk, check, values }));
  return [
    ...of('box', ofBox(hardware, client)),
    ...hardware.disks.flatMap((disk, at) => of('disk', ofDisk(disk), at + 1)),
    ...of('pool', ofPool(hardware)),
    ...of('network', ofNetwork(hardware, client)),
  ];
}
