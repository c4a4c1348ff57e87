/** When a backup and its proof are due, and what the owner is told. */
import type { Trouble } from '../alerts.ts';
import type { BackupState } from '../../protocol/verbs.ts';
import type { Backup } from './register.ts';

const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

const since = (now: number, time = -Infinity): number => Math.abs(now - time);

/** After a failure it is tried every hour. */
export function isDue({ goodAt, triedAt, foundAt, interval }: BackupState, now: number): boolean {
  return foundAt === undefined && since(now, goodAt) >= interval && since(now, triedAt) >= HOUR;
}

/** Whether the run after this one would be over a month from `time`. */
function isMonthUp(time: number | undefined, { interval }: BackupState, now: number): boolean {
  return since(now, time) + interval > 31 * DAY;
}

export function isReadBackDue(backup: Backup, now: number): boolean {
  return ['s3', 'sftp'].includes(backup.kind) && isMonthUp(backup.readBack?.at, backup, now);
}

/** A proof goes with a run. Reading a tenth again may cost money, so one that was damaged waits a week. */
export function isProofDue(backup: Backup, now: number, hasChanged: boolean): boolean {
  const { proof, disproof } = backup;
  if (disproof) return since(now, disproof.at) >= (disproof.problem.problem === 'proof_damaged' ? 7 * DAY : DAY) - HOUR;
  return isMonthUp(proof?.at, backup, now) || isReadBackDue(backup, now) || (hasChanged && proof?.files === 0);
}

/** A disk that is only plugged in now and then fails often, so that is no alert until it is overdue. */
export function troubleOf(backup: BackupState, now: number): Trouble[] {
  const { kind, where: subject, goodAt, addedAt, interval, failure, problem, disproof } = backup;
  const troubles: Trouble[] = [];
  if (now - (goodAt ?? addedAt) > 2 * interval)
    troubles.push({ kind: 'backup_overdue', subject, message: `The backup to ${subject} is overdue.` });
  else if (failure && (kind !== 'usb' || problem?.problem === 'backup_damaged'))
    troubles.push({ kind: 'backup_failed', subject, message: `The last backup to ${subject} failed.` });
  if (disproof) troubles.push({ kind: 'backup_unproven', subject, message: `A test restore from ${subject} failed.` });
  return troubles;
}
