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
  was?: string;
  vdevs?: Record<string, Vdev>;
}

interface Printed {
  state: string;
  error_count?: string;
  scan_stats?: Record<'function' | 'state' | 'end_time' | 'to_examine' | 'skipped' | 'issued' | 'processed', string>;
  vdevs?: Record<string, Vdev>;
}

/** zpool leaves out, or prints "-" for, what it does not know. */
const figure = (printed: string | undefined): number => Number(printed) || 0;
const shareOf = (part: number, whole: number): number => (whole > 0 ? Math.min(1, part / whole) : 0);

function membersOf(vdev: Vdev, group: string | undefined): Member[] {
  if (vdev.vdevs) return Object.values(vdev.vdevs).flatMap((child) => membersOf(child, group ?? vdev.name));
  const errors = [vdev.read_errors, vdev.write_errors, vdev.checksum_errors].reduce(
    (sum, count) => sum + figure(count),
    0,
  );
  const label = vdev.devid?.replace(/^[a-z]+-|-part\d+$/g, '') ?? vdev.was ?? vdev.name;
  return [{ guid: vdev.guid, group, label, state: vdev.state, errors }];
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

export function parseStatus(name: string, json: string): PoolHealth {
  const pool = (JSON.parse(json) as { pools: Record<string, Printed> }).pools[name];
  const root = pool?.vdevs?.[name];
  return {
    name,
    health: pool?.state ?? 'UNAVAIL',
    members: Object.values(root?.vdevs ?? {}).flatMap((top) => membersOf(top, undefined)),
    damaged: figure(pool?.error_count),
    usedShare: shareOf(figure(root?.alloc_space), figure(root?.total_space)),
    scan: scanOf(pool?.scan_stats),
  };
}

export async function poolStatus(name: string): Promise<PoolHealth> {
  return parseStatus(name, await command('zpool', ['status', '-jp', name]));
}
