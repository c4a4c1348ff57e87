import { existsSync } from 'node:fs';
import { command } from '../command.ts';
import type { Member, PoolHealth } from '../../protocol/verbs.ts';

/** With -p and without --json-int every number is exact, as a string. */
interface Vdev extends Partial<
  Record<'read_errors' | 'write_errors' | 'checksum_errors' | 'alloc_space' | 'total_space', string>
> {
  name: string;
  guid: string;
  state: string;
  devid?: string;
  path?: string;
  was?: string;
  vdevs?: Record<string, Vdev>;
}

interface Printed extends Partial<Record<'logs' | 'special' | 'dedup', Record<string, Vdev>>> {
  state: string;
  error_count?: string;
  scan_stats?: Record<'function' | 'state' | 'end_time' | 'to_examine' | 'skipped' | 'issued' | 'processed', string>;
  vdevs?: Record<string, Vdev>;
}

/** zpool leaves out, or prints "-" for, what it does not know. */
const figure = (printed: string | undefined): number => Number(printed) || 0;
const shareOf = (part: number, whole: number): number => (whole > 0 ? Math.min(1, part / whole) : 0);

export interface PoolStatus extends PoolHealth {
  /** `top` is the member's group or, if it has none, itself. */
  members: (Member & { path: string; top: string; needed: number })[];
}

/** Its model and serial number, from udev's name for it. Enclosures may give none. */
export function diskLabel(devid: string | undefined, guid: string): string {
  return devid?.replace(/^[a-z]+-|-part\d+$/g, '') ?? `#${guid.slice(-4)}`;
}

/** How many of a group's disks hold all its data. `kind` is such as mirror or raidz2. */
export function disksNeeded(kind: string, width: number): number {
  const parity = /^d?raidz?(\d)/.exec(kind)?.[1];
  return parity ? width - Number(parity) : 1;
}

const leavesOf = (vdev: Vdev): Vdev[] => (vdev.vdevs ? Object.values(vdev.vdevs).flatMap(leavesOf) : [vdev]);

function membersOf(top: Vdev, isThere: (path: string) => boolean): PoolStatus['members'] {
  const needed = disksNeeded(top.name, Object.keys(top.vdevs ?? {}).length);
  return leavesOf(top).flatMap(({ guid, state, devid, was, path = was, ...counts }) => {
    // What is left of a group that was removed has no disk.
    if (!path) return [];
    const errors = figure(counts.read_errors) + figure(counts.write_errors) + figure(counts.checksum_errors);
    // ZFS goes on using a disk that it calls degraded, and calls one online until it next needs it.
    const inUse = state === 'DEGRADED' || errors ? 'errors' : 'working';
    const here = ['ONLINE', 'DEGRADED'].includes(state) ? inUse : 'failed';
    const condition = isThere(path) ? here : 'unplugged';
    const group = top.vdevs && top.name;
    return { guid, group, label: diskLabel(devid, guid), state, errors, condition, path, top: top.guid, needed };
  });
}

/** Enclosures may give every bay the same serial number. */
export function toldApart<Disk extends { guid: string; label: string }>(disks: Disk[]): Disk[] {
  const isShared = ({ label }: Disk): boolean => disks.filter((other) => other.label === label).length > 1;
  return disks.map((disk) => (isShared(disk) ? { ...disk, label: `${disk.label} #${disk.guid.slice(-4)}` } : disk));
}

function scanOf(stats: Printed['scan_stats']): PoolHealth['scan'] {
  if (!stats || !['SCRUB', 'RESILVER'].includes(stats.function) || stats.state === 'CANCELED') return undefined;
  const running = stats.state === 'SCANNING';
  const total = figure(stats.to_examine) - figure(stats.skipped);
  return {
    kind: stats.function === 'SCRUB' ? 'scrub' : 'resilver',
    running,
    progress: running ? shareOf(figure(stats.issued), total) : 1,
    repaired: figure(stats.processed),
    endedAt: running ? undefined : figure(stats.end_time) * 1000,
  };
}

export function parseStatus(name: string, json: string, isThere: (path: string) => boolean = existsSync): PoolStatus {
  const pool = (JSON.parse(json) as { pools: Record<string, Printed> }).pools[name];
  const root = pool?.vdevs?.[name];
  const tops = Object.values({ ...root?.vdevs, ...pool?.logs, ...pool?.special, ...pool?.dedup });
  return {
    name,
    health: pool?.state ?? 'UNAVAIL',
    members: toldApart(tops.flatMap((top) => membersOf(top, isThere))),
    damaged: figure(pool?.error_count),
    usedShare: shareOf(figure(root?.alloc_space), figure(root?.total_space)),
    scan: scanOf(pool?.scan_stats),
  };
}

/** ZFS answers from memory, so no disk wakes. */
export async function poolStatus(name: string): Promise<PoolStatus> {
  return parseStatus(name, await command('zpool', ['status', '-jp', name]));
}
