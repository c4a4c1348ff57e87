import { LRUCache } from 'lru-cache';
import type { Engine } from '../../storage/engine.ts';
import { requireFewEnough, type Difference, type Entry } from '../catalog/entry.ts';
import type { LayerState } from '../catalog/layer-state.ts';
import { NasError } from '../errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { LIMITS } from '../limits.ts';
import type { Branch, Branches } from './branches.ts';

/** The owner may write this much into the reserve of a full box, which is enough to resolve a conflict. */
const OWNER_ALLOWANCE = 16 * 2 ** 20;

/**
 * A branch holds the bytes that it wrote, that main does not have, and that its files or checkpoints still need.
 * `used_bytes` only counts up, which is cheap, and is worked out exactly when a write would not fit by that count.
 */
export class Quota {
  readonly #ledger: Ledger;
  readonly #engine: Engine;
  readonly #branches: Branches;
  /** By layer, no fewer than the paths that it has touched. */
  readonly #paths = new LRUCache<number, number>({ max: 1000 });

  constructor(ledger: Ledger, engine: Engine, branches: Branches) {
    this.#ledger = ledger;
    this.#engine = engine;
    this.#branches = branches;
  }

  /** Leaves out a file that is about to be replaced. */
  held({ id, tree, layer }: Branch, replaced?: Entry): number {
    const row = this.#ledger.get<{ bytes: number }>(
      `SELECT total(size) AS bytes FROM (
         SELECT DISTINCT node, hash, size FROM layers JOIN entries AS own ON own.layer = layers.id
         WHERE branch = @id AND kept AND hash IS NOT NULL
           AND ((own.layer = @layer AND until IS NULL AND node IS NOT @replaced)
             OR EXISTS (SELECT 1 FROM checkpoints JOIN commits ON commits.id = commit_id WHERE checkpoints.branch = @id
                        AND commits.layer = own.layer AND commits.seq >= since AND commits.seq < coalesce(until, 1e18)))
           AND NOT EXISTS (SELECT 1 FROM entries AS main INDEXED BY entries_by_node
                           WHERE main.layer = (SELECT layer FROM trees WHERE trees.id = @tree)
                           AND main.node = own.node AND main.hash = own.hash))`,
      { id, tree, layer, replaced: replaced?.node },
    );
    return row?.bytes ?? 0;
  }

  /** How many more bytes fit. A cheap answer may be low, but then it is at least `wanted`. */
  room(branch: Branch, wanted: number, replaced?: Entry): number {
    const { id, quota_bytes, used_bytes } = this.#branches.get(branch.id);
    if (used_bytes + wanted <= quota_bytes) return quota_bytes - used_bytes;
    this.#ledger.lazily(() => {
      this.#branches.update(id, { used_bytes: this.held(branch) });
      // Snapshots that only pointers need are not counted, so they make way.
      const sql =
        'UPDATE commits SET cited = 1 WHERE cited = 2 AND layer IN (SELECT id FROM layers WHERE branch = @id AND kept)';
      this.#ledger.run(sql, { id });
    });
    this.#branches.untidy.add(id);
    return quota_bytes - this.held(branch, replaced);
  }

  require(branch: Branch, bytes: number, replaced?: Entry): number {
    const room = this.room(branch, bytes, replaced);
    if (bytes <= room || bytes === 0) return room;
    const message =
      `The branch ${branch.name} has room for ${Math.max(0, room)} more of its ${branch.quota_bytes} bytes. ` +
      'Delete files from it, or propose what is finished.';
    throw new NasError('quota_exceeded', message, { quota_bytes: branch.quota_bytes });
  }

  /** A path that the branch has already touched can always change again. */
  requirePaths(state: LayerState, differences: Difference[]): void {
    let paths = (this.#paths.get(state.layer) ?? Infinity) + differences.length;
    if (paths > LIMITS.changedPaths) {
      const added = differences.filter(({ key }) => !state.touches(key)).length;
      if (added === 0) return;
      paths = state.countTouched() + added;
      requireFewEnough(paths, 'Propose what the branch holds, and go on in smaller steps.');
    }
    this.#paths.set(state.layer, paths);
  }

  /** Call inside the transaction that records the write. */
  charge(branch: Branch, bytes: number): void {
    this.#ledger.run('UPDATE branches SET used_bytes = used_bytes + @bytes WHERE id = @id', { id: branch.id, bytes });
  }

  async roomOnBox(owner: boolean): Promise<number> {
    const { availableBytes } = await this.#engine.usage();
    return availableBytes + (owner ? OWNER_ALLOWANCE : 0);
  }
}
