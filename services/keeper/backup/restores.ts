/** The jobs that take from a backup: all of it, or what the owner picks. */
import type { Importer } from '../intake/import.ts';
import type { Jobs } from '../jobs.ts';
import type { Pool } from '../pool.ts';
import { KeeperError, type Input, type Output } from '../../protocol/verbs.ts';
import type { Access } from './access.ts';
import { bringBack, browse, restoreFiles } from './bringing-back.ts';
import { keyFor, readManifest, receiveBackup, type Manifest } from './full.ts';
import { reach } from './places.ts';
import type { Register } from './register.ts';
import { Restic } from './restic.ts';
import { DAY } from './schedule.ts';
import { dropFetched, fetchVersion, viewDatasets, viewFiles, type View, type Wanted } from './views.ts';
import type { Side } from './zfs-host.ts';

interface Parts {
  pool: Pool;
  jobs: Jobs;
  reboot: () => void;
  importer: Importer;
  register: Register;
  access: Access;
}

export class Restores {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async restore({ id, version, passphrase, door }: Input<'restoreBackup'>): Promise<void> {
    const { pool, jobs, reboot, importer, register, access } = this.#parts;
    const { kind } = register.get(id);
    const { pool: name } = pool.datasets;
    jobs.requireIdle('backup', 'restore', 'update');
    const readFull = async (target: Side | Restic): Promise<{ manifest: Manifest; key?: string }> => {
      const manifest = await readManifest(target as Side);
      if (!manifest)
        throw new KeeperError('missing', 'There is no finished backup there.', { problem: 'backup_empty' });
      return { manifest, key: await keyFor(name, manifest, passphrase) };
    };
    const full = kind === 'usb' || kind === 'zfs' ? await access.using(id, readFull, true) : undefined;
    jobs.start('restore', async (report) => {
      const outcome = await access.using(id, async (target, undo) => {
        if (!full) return restoreFiles(undo, target as Restic, { version, door }, importer, report);
        await receiveBackup(name, target as Side, full.manifest, full.key, report);
        return { stage: 'restarting', message: 'The backup is restored. The box is restarting with it.' };
      });
      register.note(id, { foundAt: undefined, triedAt: Date.now() });
      if (full) reboot();
      return outcome;
    });
  }

  browse(input: Input<'browseBackup'>): Promise<Output<'browseBackup'>> {
    this.#parts.jobs.requireIdle('backup', 'restore');
    return this.#viewing(input, (view) => browse(view, input));
  }

  bringBack(input: Input<'bringBack'>): void {
    const { jobs, importer } = this.#parts;
    jobs.requireIdle('backup', 'update');
    jobs.start('restore', (report) => this.#viewing(input, (view) => bringBack(view, input, importer, report)));
  }

  fetch({ id, ...wanted }: Input<'fetchBackup'>): void {
    const { jobs, pool, register, access } = this.#parts;
    const { datasets } = pool;
    if (register.get(id).kind !== 'zfs')
      throw new KeeperError('invalid', 'Only a backup on another ZFS host is fetched. Browse this one as it is.', {
        problem: 'backup_near',
      });
    jobs.requireIdle('backup', 'update');
    jobs.start('restore', async (report) => {
      this.#noteFetched();
      await access
        .using(id, (side) => fetchVersion(side as Side, datasets, wanted, report))
        .finally(() => this.#noteFetched());
      return { stage: 'fetched', message: 'The version is fetched, and can be browsed for a day.' };
    });
  }

  /** Frees a fetched version that has not been used for a day. */
  async expire(): Promise<void> {
    const { register, access } = this.#parts;
    const { fetchedAt = Date.now() } = register.record.value;
    if (Math.abs(Date.now() - fetchedAt) > DAY) await access.alone(() => this.dropFetched());
  }

  async dropFetched(): Promise<void> {
    const { pool, register } = this.#parts;
    await dropFetched(pool.name);
    register.record.update({ fetchedAt: undefined });
  }

  async #viewing<Result>(
    { id, ...wanted }: Wanted & { id: string },
    work: (view: View) => Promise<Result>,
  ): Promise<Result> {
    const { datasets } = this.#parts.pool;
    const place = await this.#parts.register.placeOf(id);
    const open = async (undo: AsyncDisposableStack): Promise<View> => {
      const target = await reach(undo, place, { id, isReadOnly: true });
      if (target instanceof Restic) return viewFiles(undo, target, wanted);
      const view = await viewDatasets(undo, target, { datasets, isDisk: place.kind === 'usb' }, wanted);
      if (view.isFetched) undo.defer(() => this.#noteFetched());
      return view;
    };
    return this.#parts.access.viewing(id, wanted, open, work);
  }

  #noteFetched(): void {
    this.#parts.register.record.update({ fetchedAt: Date.now() });
  }
}
