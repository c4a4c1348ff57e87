/** What the owner is told of the pool and its disks. */
import type { Holdup, Member, PoolHealth, Status } from '../../protocol/verbs.ts';
import type { Trouble } from '../alerts.ts';

const NEARLY_FULL = 0.9;
/** One is a moved cable, and two may be the same again. */
const TOO_MANY_DROPS = 3;
/** Time for whoever restarted the box to unlock it. */
const LOCKED_GRACE_MS = 15 * 60_000;

const ADVICE: Record<Exclude<Member['condition'], 'working'>, string> = {
  errors: 'has given errors. Check its cable, then clear the errors. If they come back, replace it.',
  unplugged: 'is unplugged, or has no power. It rejoins by itself when it is back. If it stays away, replace it.',
  failed: 'has failed. Clear the errors to try it once more, or replace it.',
  diverged: 'holds changes that the pool lacks, so it is left untouched. Copy them off, or erase it by replacing it.',
};

const HELD: Record<Exclude<Holdup['reason'], 'waiting'>, string> = {
  stale: 'the disks that are there may lack the latest changes',
  diverged: 'its disks were used apart, and each holds changes of its own',
  foreign: 'another computer has used it, and did not export it',
};

export function diskTroubles({ name, members, damaged, usedShare, scan }: PoolHealth): Trouble[] {
  const troubles: Trouble[] = [];
  for (const { label: subject, condition, drops = 0 } of members) {
    if (condition !== 'working')
      troubles.push({ kind: `disk_${condition}`, subject, message: `The disk ${subject} ${ADVICE[condition]}` });
    if (drops >= TOO_MANY_DROPS) {
      const message = `The disk ${subject} keeps dropping out. Check its cable, its enclosure and their power.`;
      troubles.push({ kind: 'disk_unsteady', subject, message });
    }
  }
  const add = (kind: Trouble['kind'], message: string): number => troubles.push({ kind, subject: name, message });
  if (damaged) add('data_damaged', 'Some data is damaged on every disk that held it. Restore it from a backup.');
  if (scan?.kind === 'scrub' && !scan.running && scan.repaired)
    add('data_healed', `A scrub found ${scan.repaired} damaged bytes, and repaired them from another disk.`);
  if (usedShare > NEARLY_FULL) add('pool_full', 'The pool is more than 90% full. Free space, or add disks.');
  return troubles;
}

/**
 * By source, for a pool that has been in this `state` for `lasted` ms. A source that is left out keeps its alerts: a
 * restart mends nothing, and must not be told as if it had.
 */
export function stateTroubles(
  state: Status['pool'],
  holdup: Holdup | undefined,
  lasted: number,
): Record<string, Trouble[]> {
  const one = (kind: Trouble['kind'], message: string): Trouble[] => [{ kind, subject: 'pool', message }];
  if (state === 'none') return { storage: [], lock: [], pool: [] };
  if (state === 'online') return { storage: [], lock: [] };
  if (state === 'locked') {
    const lock = one('pool_locked', 'The box has restarted, and is locked. Unlock it in the control room.');
    return lasted < LOCKED_GRACE_MS ? { storage: [] } : { storage: [], lock };
  }
  if (state === 'suspended') {
    const advice = 'Check their cables and power. It carries on by itself when they are back.';
    return { storage: one('pool_suspended', `The box has lost contact with its disks. ${advice}`) };
  }
  if (holdup?.reason === 'waiting') return {};
  if (holdup)
    return {
      storage: one('pool_held', `The pool was not started, because ${HELD[holdup.reason]}. See the control room.`),
    };
  return { storage: one('pool_missing', "The pool's disks were not found. Check their cables and power.") };
}
