import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import type { Alerts } from '../alerts.ts';
import { command } from '../command.ts';
import { topOf } from '../datasets.ts';
import type { Importer } from '../intake/import.ts';
import { problemIn, type Jobs } from '../jobs.ts';
import type { Pool } from '../pool.ts';
import { KeeperError, type Input, type Output } from '../../protocol/verbs.ts';
import { Access } from './access.ts';
import { overwriteFreeSpace } from './erasing.ts';
import { finishRestore, forgetBackup, readManifest } from './full.ts';
import { preparePlace, reach, whereOf } from './places.ts';
import { Register, type Backup } from './register.ts';
import { Restic } from './restic.ts';
import { Restores } from './restores.ts';
import { runBackup } from './run.ts';
import { isDue, troubleOf } from './schedule.ts';
import { hasReturned } from './usb.ts';
import { CACHE, destroyVault, mountVault } from './vault.ts';
import type { Side } from './zfs-host.ts';

interface Parts {
  state: string;
  pool: Pool;
  jobs: Jobs;
  alerts: Alerts;
  name: () => string;
  reboot: () => void;
  importer: Importer;
  /** The system before may yet come back, so nothing of its is moved, and nothing is written. */
  isOnTrial: () => boolean;
}

const MOST_BACKUPS = 16;
const OLD_CACHE = '/var/cache/agent-nas-keeper/restic';

const log = (error: Error): void => console.error(error.message);

/** The owner's backups, and when each runs. Their secrets never leave the keeper. */
export class Backups {
  readonly restores: Restores;
  readonly #parts: Parts;
  readonly #register: Register;
  readonly #access: Access;
  #isReset = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    const mount = (): Promise<string> => this.#mountVault();
    this.#register = new Register({ state: parts.state, oldCache: OLD_CACHE, mount, overwriteFreeSpace });
    this.#access = new Access((id) => this.#register.placeOf(id));
    this.restores = new Restores({ ...parts, register: this.#register, access: this.#access });
    parts.pool.arrivals.push(finishRestore);
  }

  async list(): Promise<Output<'backups'>> {
    await this.#open();
    const backups = this.#register.all.map(({ place, sent, readBack, ...state }) => state);
    return { backups, publicKey: this.#register.publicKey };
  }

  /** The place is tried first, and not kept unless it works. */
  async add({ place: wanted, interval }: Input<'addBackup'>): Promise<string> {
    const { pool, jobs } = this.#parts;
    jobs.requireIdle('backup', 'restore');
    await this.#register.open();
    if (this.#register.all.length >= MOST_BACKUPS)
      throw new KeeperError('no_space', `A box has at most ${MOST_BACKUPS} backups.`, {
        problem: 'too_many_backups',
        limit: MOST_BACKUPS,
      });
    // A disk that is being browsed must be let go before it can be erased.
    return this.#access.alone(async (undo) => {
      const place = await preparePlace(wanted, () => pool.disks());
      const where = whereOf(place);
      const [found] = await reach(undo, place, { takesOver: true })
        .then(probe)
        .catch((error: Error) => {
          throw new KeeperError('invalid', `The box cannot use ${where}. ${error.message}`, problemIn(error));
        });
      const id = randomBytes(4).toString('hex');
      const replaced = this.#register.all.find((each) => each.kind === place.kind && each.where === where);
      const backup = { id, kind: place.kind, where, interval, addedAt: Date.now(), foundAt: found?.time };
      await this.#register.add(backup, place);
      this.#raiseAlerts();
      if (replaced) await this.#freeRoomOf(replaced.id);
      return id;
    });
  }

  /** What is in the backup stays there. */
  async remove(id: string): Promise<void> {
    const { jobs, pool } = this.#parts;
    this.#register.get(id);
    jobs.requireIdle('backup', 'restore');
    const hasPool = pool.state !== 'none';
    await this.#register.remove(id, { hasPool });
    this.#raiseAlerts();
    if (hasPool) await this.#access.alone(() => this.#freeRoomOf(id));
  }

  /** For a reset of the system, which leaves the pool otherwise as it is. */
  async forgetAll(): Promise<void> {
    const { pool } = this.#parts;
    if (pool.state === 'online' || pool.state === 'locked') await destroyVault(topOf(pool.name));
    this.#isReset = true;
  }

  versions(id: string): Promise<Output<'backupVersions'>> {
    this.#parts.jobs.requireIdle('backup', 'restore');
    return this.#access.using(id, versionsIn, true);
  }

  /** It waits for nothing on the pool, so that alerts are raised whatever becomes of that. */
  tend(): void {
    const { jobs } = this.#parts;
    const register = this.#register;
    this.#raiseAlerts();
    if (!this.#mayWrite) return;
    void this.#open().then(() => register.clean());
    if (this.#access.isBusy || jobs.isRunning('backup', 'restore', 'update')) return;
    const isBack = ({ place }: Backup): boolean => place?.kind === 'usb' && hasReturned(place.guid);
    const due = register.all.find(
      (backup) => isDue(backup, Date.now()) || (backup.foundAt === undefined && isBack(backup)),
    );
    if (due) this.run({ id: due.id });
    else this.restores.expire().catch(log);
  }

  run({ id, prove = false }: Input<'runBackup'>): void {
    const { pool, jobs, name } = this.#parts;
    const backup = this.#register.get(id);
    const { where } = backup;
    const { datasets } = pool;
    jobs.requireIdle('restore');
    if (prove && backup.foundAt !== undefined)
      throw new KeeperError('invalid', 'This box has not made that backup, so it has nothing to compare it with.', {
        problem: 'backup_not_made',
      });
    jobs.start('backup', async (report) => {
      const startedAt = Date.now();
      const notes = await this.#access
        .using(id, (target) => runBackup({ backup, target, datasets, box: name(), startedAt, report }, prove))
        .catch((error: Error) => {
          const problem = problemIn(error);
          this.#note(id, { triedAt: Date.now(), failure: error.message, problem });
          throw new KeeperError('unavailable', `The backup to ${where} failed. ${error.message}`, problem);
        });
      const good = { triedAt: startedAt, goodAt: startedAt, failure: undefined, problem: undefined };
      this.#note(id, { ...notes, ...good, foundAt: undefined });
      const { proof, disproof } = notes;
      if (disproof)
        throw new KeeperError(
          'unavailable',
          `A test restore from ${where} failed. ${disproof.failure}`,
          disproof.problem,
        );
      const compared = proof ? ` Files restored and compared: ${proof.files}.` : '';
      return { stage: 'backed_up', where, message: `The backup to ${where} is made and verified.${compared}` };
    });
  }

  get #mayWrite(): boolean {
    return this.#parts.pool.state === 'online' && !this.#parts.isOnTrial() && !this.#isReset;
  }

  async #open(): Promise<void> {
    if (this.#mayWrite && !this.#register.isOpen) await this.#register.open().catch(log);
  }

  #mountVault(): Promise<string> {
    const { pool } = this.#parts.pool.datasets;
    if (!this.#mayWrite)
      throw new KeeperError('busy', 'An update is still being tried. Unlock the box, or wait.', {
        problem: 'update_on_trial',
      });
    return mountVault(topOf(pool));
  }

  async #freeRoomOf(id: string): Promise<void> {
    const { name } = this.#parts.pool;
    await forgetBackup(name, id);
    await command('rm', ['-rf', join(CACHE, id)]);
    await this.restores.dropFetched();
  }

  #note(id: string, fields: Partial<Backup>): void {
    this.#register.note(id, fields);
    this.#raiseAlerts();
  }

  #raiseAlerts(): void {
    this.#parts.alerts.set(
      'backup',
      this.#register.all.flatMap((backup) => troubleOf(backup, Date.now())),
    );
  }
}

async function probe(target: Side | Restic): Promise<Output<'backupVersions'>> {
  if (target instanceof Restic) await target.prepare();
  else await target.host.run(['list', target.dataset]);
  return versionsIn(target);
}

async function versionsIn(target: Side | Restic): Promise<Output<'backupVersions'>> {
  if (target instanceof Restic) return target.versions();
  const manifest = await readManifest(target);
  return manifest ? [{ time: manifest.time, box: manifest.box }] : [];
}
