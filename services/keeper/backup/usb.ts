/**
 * A backup disk's pool is imported only while it is used. If the disk is pulled out meanwhile, ZFS suspends that pool,
 * whatever its failmode, and whoever writes to it hangs until the disk is back. So nothing here waits for such a program.
 */
import { existsSync, globSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { poolStatus } from '../care/pool-status.ts';
import { command } from '../command.ts';
import { BACKUP_POOL } from '../disks.ts';
import { isSuspended } from '../imported.ts';
import { POOL_OPTIONS } from '../members/zpool.ts';
import { KeeperError } from '../../protocol/verbs.ts';
import { DAY } from './schedule.ts';
import { ZfsHost, type Side } from './zfs-host.ts';

/** Reading a disk that has been pulled out then gives errors. */
export const REMOVABLE = ['-o', 'failmode=continue'];

const KSTATS = '/proc/spl/kstat/zfs';
const WATCH_MS = 1000;

/**
 * A path that finds the disk under any name, in any port or enclosure, so that no other disk is read or woken. It must
 * not be the one in by-uuid: ZED takes a name of digits for a vdev's guid, and the pool's own then crashes the kernel.
 */
function deviceOf(guid: string): string | undefined {
  const targetOf = (link: string): string | undefined => (existsSync(link) ? realpathSync(link) : undefined);
  const device = targetOf(`/dev/disk/by-uuid/${guid}`);
  return device && globSync(`/dev/disk/by-label/${BACKUP_POOL}*`).find((link) => targetOf(link) === device);
}

/** `zpool list` would open every pool, a suspended one too. */
function importedAs(guid: string): string | undefined {
  return readdirSync(KSTATS).find(
    (name) => name.startsWith(BACKUP_POOL) && readFileSync(`${KSTATS}/${name}/guid`, 'utf8').trim() === guid,
  );
}

/** It was pulled out while in use, and is plugged in again. */
export function hasReturned(guid: string): boolean {
  return isSuspended(importedAs(guid) ?? BACKUP_POOL) && deviceOf(guid) !== undefined;
}

/** Until `undo` is disposed, the host's commands fail as soon as the pool is suspended. */
function watched(undo: AsyncDisposableStack, name: string): ZfsHost {
  const lost = new AbortController();
  const message = 'Its disk was pulled out. Plug it in again, and the backup goes on.';
  const timer = setInterval(() => {
    if (isSuspended(name)) lost.abort(new KeeperError('unavailable', message, { problem: 'backup_pulled' }));
  }, WATCH_MS);
  undo.defer(() => clearInterval(timer));
  return new ZfsHost(undefined, lost.signal);
}

/**
 * An export that meets a missing disk hangs with a lock that every ZFS command needs, those of the box's own pool too.
 * So a write which holds no such lock goes first, and only if that lands is the pool exported.
 */
async function release(host: ZfsHost, name: string, isReadOnly: boolean): Promise<void> {
  if (!isReadOnly) await host.run(['set', `agent-nas:released=${Date.now()}`, name], ['no_space']);
  // What was writing when the disk left has yet to end, and an unmount to be noticed.
  for (let tries = 30; tries > 0 && existsSync(`${KSTATS}/${name}`); tries--) {
    await host.unlessLost(command('zpool', ['export', name], tries > 1 ? ['busy'] : []));
    if (existsSync(`${KSTATS}/${name}`)) await setTimeout(2000);
  }
}

/** Exports a pool that was left imported, resuming it first if its disk had been pulled out. */
async function releaseLeftOver(name: string): Promise<void> {
  await using undo = new AsyncDisposableStack();
  // The kernel resumes it at once, but the command then waits for writes, which may lose the disk again.
  const cleared = isSuspended(name) ? command('zpool', ['clear', name]) : Promise.resolve('');
  while (isSuspended(name) && (await Promise.race([cleared.then(() => false), setTimeout(WATCH_MS, true)])));
  const host = watched(undo, name);
  await host.unlessLost(cleared);
  const readonly = await host.unlessLost(command('zpool', ['get', '-Ho', 'value', 'readonly', name]));
  await release(host, name, readonly === 'on');
}

export interface DiskUse {
  /** A pool that is only read can be pulled out at any time. */
  isReadOnly?: boolean;
  /** The owner is adding the disk, and so takes it from any system that has not exported it. */
  takesOver?: boolean;
}

export async function reachDisk(
  undo: AsyncDisposableStack,
  guid: string,
  { isReadOnly = false, takesOver = false }: DiskUse,
): Promise<Side> {
  await command('udevadm', ['settle']);
  const device = deviceOf(guid);
  if (!device) throw new KeeperError('unavailable', 'Its disk is not plugged in.', { problem: 'backup_unplugged' });
  const leftOver = importedAs(guid);
  if (leftOver) await releaseLeftOver(leftOver);
  // With autoexpand, ZED would rewrite the disk's partition table whenever udev reports it, under ZFS's one lock.
  const options = [...POOL_OPTIONS, ...REMOVABLE, '-o', isReadOnly ? 'readonly=on' : 'autoexpand=off'];
  // Only the owner reads a backup, often one that a dead box left in use, and reading changes nothing.
  const force = takesOver || isReadOnly ? ['-f'] : [];
  await command('zpool', ['import', ...force, '-N', '-d', device, ...options, guid]).catch((error: Error) => {
    if (!/in use from another system/.test(error.message)) throw error;
    const message = 'Another system has used its disk, and has not exported it. Add the backup again to take it over.';
    throw new KeeperError('unavailable', message, { problem: 'backup_in_use' });
  });
  const name = importedAs(guid) ?? '';
  const host = watched(undo, name);
  // The next use deals with a pool that stays, and the work's own outcome is what the owner needs to hear.
  undo.defer(() => release(host, name, isReadOnly).catch((error: Error) => console.error(error.message)));
  return { host, dataset: name };
}

/** Reads the disk back, whole, if that was last done over a month ago. Reads that failed when it was pulled out are no damage. */
export async function verifyDisk({ host, dataset: name }: Side, wasPulled: boolean): Promise<void> {
  const { scan, damaged } = await host.unlessLost(poolStatus(name));
  if (scan?.running) await host.unlessLost(command('zpool', ['wait', '-t', 'scrub', name]));
  else if (Date.now() - (scan?.endedAt ?? 0) > 30 * DAY || (wasPulled && damaged))
    await host.unlessLost(command('zpool', ['scrub', '-w', name]));
  if ((await host.unlessLost(poolStatus(name))).damaged)
    throw new KeeperError('unavailable', 'Its disk holds damaged data. Back up to another.', {
      problem: 'backup_damaged',
    });
}
