import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import type { Alerts, Trouble } from '../alerts.ts';
import type { Importer } from '../intake/import.ts';
import { problemIn, type Jobs, type Report } from '../jobs.ts';
import type { Pool } from '../pool.ts';
import { KeeperError, type BackupState, type Input, type Output } from '../../protocol/verbs.ts';
import { RecordFile } from '../record.ts';
import { ensureKey } from '../system/settings.ts';
import { finishRestore, forgetBackup, keyFor, readManifest, receiveBackup, sendBackup } from './full.ts';
import { backupKey, preparePlace, reach, verifyPool, whereOf, type Place } from './places.ts';
import { Restic } from './restic.ts';
import type { Side } from './zfs-host.ts';

interface Parts {
  state: string;
  pool: Pool;
  jobs: Jobs;
  alerts: Alerts;
  name: () => string;
  reboot: () => void;
  importer: Importer;
}

type Backup = BackupState & { place: Place };

const HOUR = 3_600_000;
const MOST_BACKUPS = 16;

/** After a failure it is tried every hour. */
export function isDue({ goodAt, triedAt, foundAt, interval }: BackupState, now: number): boolean {
  const since = (time = -Infinity): number => Math.abs(now - time);
  return foundAt === undefined && since(goodAt) >= interval && since(triedAt) >= HOUR;
}

/** A disk that is only plugged in now and then fails often, so that is no alert until it is overdue. */
export function troubleOf(
  { kind, where: subject, goodAt, addedAt, interval, failure }: BackupState,
  now: number,
): Trouble[] {
  if (now - (goodAt ?? addedAt) > 2 * interval)
    return [{ kind: 'backup_overdue', subject, message: `The backup to ${subject} is overdue.` }];
  return failure && kind !== 'usb'
    ? [{ kind: 'backup_failed', subject, message: `The last backup to ${subject} failed.` }]
    : [];
}

/** The owner's backups: their places and secrets, which never leave the keeper, and when each runs. */
export class Backups {
  readonly #parts: Parts;
  readonly #record: RecordFile<{ backups: Backup[] }>;
  readonly #reaching = new Mutex();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#record = new RecordFile(join(parts.state, 'backups.json'), { backups: [] as Backup[] });
    parts.pool.arrivals.push(finishRestore);
  }

  async list(): Promise<Output<'backups'>> {
    const backups = this.#record.value.backups.map(({ place, ...state }) => state);
    return { backups, publicKey: await ensureKey(backupKey(this.#parts.state)) };
  }

  /** The place is tried first, and not kept unless it works. */
  async add({ place: wanted, interval }: Input<'addBackup'>): Promise<string> {
    const { pool, jobs, state } = this.#parts;
    jobs.requireIdle('backup', 'restore');
    if (this.#record.value.backups.length >= MOST_BACKUPS)
      throw new KeeperError('no_space', `A box has at most ${MOST_BACKUPS} backups.`, {
        problem: 'too_many_backups',
        limit: MOST_BACKUPS,
      });
    await ensureKey(backupKey(state));
    const place = await preparePlace(wanted, () => pool.disks());
    const where = whereOf(place);
    const [found] = await this.#using(place, async (target) => {
      if (target instanceof Restic) await target.prepare();
      else await target.host.run(['list', target.dataset]);
      return versionsIn(target);
    }).catch((error: Error) => {
      throw new KeeperError('invalid', `The box cannot use ${where}. ${error.message}`, problemIn(error));
    });
    const id = randomBytes(4).toString('hex');
    const others = this.#record.value.backups.filter((each) => each.where !== where || each.kind !== place.kind);
    this.#save([
      ...others,
      { id, kind: place.kind, where, interval, addedAt: Date.now(), foundAt: found?.time, place },
    ]);
    return id;
  }

  /** What is in the backup stays there. */
  async remove(id: string): Promise<void> {
    const { jobs, pool } = this.#parts;
    const backup = this.#get(id);
    jobs.requireIdle('backup', 'restore');
    this.#save(this.#record.value.backups.filter((each) => each !== backup));
    if (pool.state === 'online') await forgetBackup(pool.name, id);
  }

  versions(id: string): Promise<Output<'backupVersions'>> {
    this.#parts.jobs.requireIdle('backup', 'restore');
    return this.#using(this.#get(id).place, versionsIn);
  }

  /** `mayStart` is false while the box must not write. */
  tend(mayStart: boolean): void {
    const { pool, jobs } = this.#parts;
    this.#raiseAlerts();
    const due = this.#record.value.backups.find((backup) => isDue(backup, Date.now()));
    if (due && mayStart && pool.state === 'online' && !jobs.isRunning('backup', 'restore', 'update')) this.run(due.id);
  }

  run(id: string): void {
    const { pool, jobs, name } = this.#parts;
    const { place, where } = this.#get(id);
    const { datasets } = pool;
    jobs.requireIdle('restore');
    const send = async (target: Side | Restic, report: Report): Promise<void> => {
      datasets.beingCopied = true;
      const sent =
        target instanceof Restic
          ? target.send(datasets, name(), report)
          : sendBackup(pool.name, target, { id, box: name() }, report);
      await sent.finally(() => (datasets.beingCopied = false));
      report({ stage: 'verifying', message: 'Verifying' });
      if (place.kind === 'usb') await verifyPool((target as Side).dataset);
    };
    jobs.start('backup', async (report) => {
      const triedAt = Date.now();
      await this.#using(place, (target) => send(target, report)).catch((error: Error) => {
        const problem = problemIn(error);
        this.#note(id, { triedAt: Date.now(), failure: error.message, problem });
        throw new KeeperError('unavailable', `The backup to ${where} failed. ${error.message}`, problem);
      });
      this.#note(id, { triedAt, goodAt: triedAt, failure: undefined, problem: undefined, foundAt: undefined });
      return { stage: 'backed_up', where, message: `The backup to ${where} is made and verified.` };
    });
  }

  async restore({ id, version, passphrase, door }: Input<'restoreBackup'>): Promise<void> {
    const { pool, jobs, reboot, importer } = this.#parts;
    const { place } = this.#get(id);
    const { pool: name } = pool.datasets;
    jobs.requireIdle('backup', 'restore', 'update');
    const restore = await this.#using(place, async (target) => {
      if (target instanceof Restic) return (report: Report) => target.restore(version, importer, door, report);
      const manifest = await readManifest(target);
      if (!manifest)
        throw new KeeperError('missing', 'There is no finished backup there.', { problem: 'backup_empty' });
      const key = await keyFor(name, manifest, passphrase);
      return async (report: Report) => {
        await this.#using(place, (again) => receiveBackup(name, again as Side, manifest, key, report));
        return { stage: 'restarting', message: 'The backup is restored. The box is restarting with it.' };
      };
    });
    jobs.start('restore', async (report) => {
      const outcome = await restore(report);
      this.#note(id, { foundAt: undefined, triedAt: Date.now() });
      if (place.kind === 'usb' || place.kind === 'zfs') reboot();
      return outcome;
    });
  }

  #using<Result>(place: Place, work: (target: Side | Restic) => Promise<Result>): Promise<Result> {
    const { state, pool } = this.#parts;
    return this.#reaching.runExclusive(async () => {
      await using undo = new AsyncDisposableStack();
      return await work(await reach(undo, place, state, () => pool.disks()));
    });
  }

  #get(id: string): Backup {
    const backup = this.#record.value.backups.find((each) => each.id === id);
    if (!backup)
      throw new KeeperError('missing', 'There is no such backup. List the backups.', { problem: 'backup_gone' });
    return backup;
  }

  #note(id: string, fields: Partial<BackupState>): void {
    this.#save(this.#record.value.backups.map((each) => (each.id === id ? { ...each, ...fields } : each)));
  }

  #save(backups: Backup[]): void {
    this.#record.update({ backups });
    this.#raiseAlerts();
  }

  #raiseAlerts(): void {
    this.#parts.alerts.set(
      'backup',
      this.#record.value.backups.flatMap((backup) => troubleOf(backup, Date.now())),
    );
  }
}

async function versionsIn(target: Side | Restic): Promise<Output<'backupVersions'>> {
  if (target instanceof Restic) return target.versions();
  const manifest = await readManifest(target);
  return manifest ? [{ time: manifest.time, box: manifest.box }] : [];
}
