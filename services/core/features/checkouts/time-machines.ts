import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { glob, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { ShareSpec } from '../../../protocol/verbs.ts';
import type { Engine } from '../../../storage/engine.ts';
import { invalid, NasError } from '../../base/errors.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Lease } from '../../trust/leases.ts';

interface Row {
  lease_id: string;
  volume: string;
  quota_bytes: number;
  served: number;
}

export interface TimeMachine extends Row {
  used_bytes: number;
  last_backup_at?: number;
}

/** A Mac writes this when a backup has ended. */
const HISTORY = 'files/*.{sparsebundle,backupbundle}/com.apple.TimeMachine.SnapshotHistory.plist';

/** Each person's Time Machine backups, in a volume that is no part of any tree. */
export class TimeMachines {
  readonly #ledger: Ledger;
  readonly #engine: Engine;

  constructor({ ledger, engine }: { ledger: Ledger; engine: Engine }) {
    this.#ledger = ledger;
    this.#engine = engine;
  }

  list(): Promise<TimeMachine[]> {
    return Promise.all(this.#rows().map((row) => this.#measure(row)));
  }

  specOf(lease: string): ShareSpec['timeMachine'] {
    const row = this.#of(lease);
    return row?.served ? { volume: row.volume, quota: row.quota_bytes } : undefined;
  }

  /** Turns it on, or gives it another quota. */
  async set({ id }: Lease, quota_bytes: number): Promise<void> {
    const known = this.#of(id);
    const used = known ? (await this.#measure(known)).used_bytes : 0;
    const most = used + (await this.#engine.usage()).availableBytes;
    if (quota_bytes > most)
      throw invalid('quota_bytes', `the box has room for ${most} bytes of backups at most.`, {
        problem: 'time_machine_room',
        limit_bytes: most,
      });
    if (quota_bytes <= used)
      throw invalid('quota_bytes', `the backups already take ${used} bytes. Give more than that.`, {
        problem: 'time_machine_used',
        used_bytes: used,
      });
    const row = known ?? { lease_id: id, volume: `m${randomBytes(8).toString('hex')}`, quota_bytes, served: 0 };
    if (!known) this.#ledger.insert('time_machines', row);
    await this.#make({ ...row, quota_bytes });
    this.#ledger.run('UPDATE time_machines SET quota_bytes = @quota_bytes, served = 1 WHERE lease_id = @id', {
      id,
      quota_bytes,
    });
  }

  /** The backups stay. */
  turnOff({ id }: Lease): void {
    this.#ledger.run('UPDATE time_machines SET served = 0 WHERE lease_id = @id', { id });
  }

  /** Of one that is turned off. */
  async erase({ id }: Lease): Promise<void> {
    const row = this.#of(id);
    if (!row)
      throw new NasError('not_found', 'That person has no Time Machine backups. List the shares.', {
        problem: 'time_machine_gone',
      });
    await this.#engine.folders.destroy(row.volume);
    this.#ledger.run('DELETE FROM time_machines WHERE lease_id = @id', { id });
  }

  /** The box's own backups leave these out, so after a restore each starts empty. */
  async recover(): Promise<void> {
    for (const row of this.#rows())
      if (row.served && !(await this.#engine.folders.open(row.volume))) await this.#make(row);
  }

  async #make({ volume, quota_bytes }: Row): Promise<void> {
    mkdirSync(join(await this.#engine.folders.make(volume), 'files'), { recursive: true });
    await this.#engine.folders.limit(volume, quota_bytes);
  }

  async #measure(row: Row): Promise<TimeMachine> {
    const cwd = await this.#engine.folders.open(row.volume);
    if (!cwd) return { ...row, used_bytes: 0 };
    const times = await Array.fromAsync(glob(HISTORY, { cwd }), async (file) => (await stat(join(cwd, file))).mtimeMs);
    const last_backup_at = times.length ? Math.floor(Math.max(...times)) : undefined;
    return { ...row, used_bytes: await this.#engine.folders.used(row.volume), last_backup_at };
  }

  #of(lease: string): Row | undefined {
    return this.#ledger.get('SELECT * FROM time_machines WHERE lease_id = @lease', { lease });
  }

  #rows(): Row[] {
    return this.#ledger.all('SELECT * FROM time_machines ORDER BY rowid');
  }
}
