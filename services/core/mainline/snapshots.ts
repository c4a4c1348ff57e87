import { StorageError, type Engine } from '../../storage/engine.ts';
import type { Commit } from '../catalog/catalog.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Mainline } from './mainline.ts';
import type { Trash } from './trash.ts';

interface Parts {
  ledger: Ledger;
  engine: Engine;
  clock: Clock;
  mainline: Mainline;
  trash: Trash;
}

/** Which of main's snapshots are kept. */
export class Snapshots {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Frees the snapshots that stopped being the head more than the trash window ago, and that nothing needs. */
  async thin(stopping: () => boolean): Promise<void> {
    const { ledger, engine, clock, mainline, trash } = this.#parts;
    const sql = `SELECT * FROM commits INDEXED BY commits_kept WHERE layer = @layer AND kept AND seq > @after
      AND superseded_at + @window <= @now AND superseded_age + @window <= @age
      AND NOT EXISTS (SELECT 1 FROM layers WHERE base = commits.id AND layers.kept)
      AND NOT EXISTS (SELECT 1 FROM trash WHERE held_in = commits.id) ORDER BY seq LIMIT 1`;
    for (const { id: tree, layer } of mainline.trees()) {
      for (let after = -1; after < Infinity && !stopping();) {
        after = await mainline.queue(tree, async () => {
          const commit = ledger.get<Commit>(sql, { layer, after, window: trash.window(), ...clock.reading() });
          if (!commit) return Infinity;
          const snapshot = mainline.snapshotOf(commit);
          ledger.update('commits', commit.id, { kept: 0 });
          try {
            await engine.unpin(snapshot, 'trash');
            await engine.destroySnapshot(snapshot);
          } catch (error) {
            ledger.update('commits', commit.id, { kept: 1 });
            if (!(error instanceof StorageError) || !['protected', 'busy'].includes(error.fault)) throw error;
          }
          return commit.seq;
        });
      }
    }
  }
}
