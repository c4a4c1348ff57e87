/** What the kernel tells of imported pools without a lock, and without touching them. A `zpool` command may hang. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { KeeperError } from '../protocol/verbs.ts';

const KSTATS = '/proc/spl/kstat/zfs';

function kstat(pool: string, fact: 'state' | 'guid'): string | undefined {
  try {
    return readFileSync(`${KSTATS}/${pool}/${fact}`, 'utf8').trim();
  } catch {
    // It is not imported.
    return undefined;
  }
}

/** ONLINE, DEGRADED, SUSPENDED and so on. */
export const healthOf = (pool: string): string | undefined => kstat(pool, 'state');
export const isSuspended = (pool: string): boolean => healthOf(pool) === 'SUSPENDED';

export function nameOf(guid: string): string | undefined {
  // A box whose ZFS did not load must still answer.
  if (!existsSync(KSTATS)) return undefined;
  // ZFS tries an import under a name that starts with a dollar.
  return readdirSync(KSTATS).find((name) => !name.startsWith('$') && kstat(name, 'guid') === guid);
}

export function suspended(): KeeperError {
  return new KeeperError('unavailable', "The pool's disks have dropped out. Check their cables and power.", {
    problem: 'pool_suspended',
  });
}

/** Stops waiting for `work` once the pool is suspended. Its program cannot be killed, and ends when the pool resumes. */
export async function unlessSuspended<Result>(pool: string, work: () => Promise<Result>): Promise<Result> {
  if (isSuspended(pool)) throw suspended();
  const { promise, reject } = Promise.withResolvers<never>();
  const timer = setInterval(() => isSuspended(pool) && reject(suspended()), 500);
  return Promise.race([work(), promise]).finally(() => clearInterval(timer));
}
