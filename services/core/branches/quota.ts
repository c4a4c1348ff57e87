import { LRUCache } from 'lru-cache';
import type { Engine } from '../../storage/engine.ts';
import { requireFewEnough } from '../catalog/tree.ts';
import type { Difference, Entry } from '../catalog/entry.ts';
import type { LayerState } from '../catalog/layer-state.ts';
import { NasError } from '../base/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { LIMITS } from '../base/limits.ts';
import type { Branch, Branches } from './branches.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Holdings } from '../catalog/holdings.ts';
import { filter } from '../../storage/slices.ts';

/** The owner may write this much into the reserve of a full box, which is enough to resolve a conflict. */
const OWNER_ALLOWANCE = 16 * 2 ** 20;

/** What agents can never fill: this share of the box, up to so many bytes. */
const PEOPLE = { share: 0.2, bytes: 50 * 2 ** 30 };
export const MOST_ROOM = 'most_room';

/**
 * A branch holds the bytes that it wrote, that main does not have, and that its files or checkpoints still need.
 * `used_bytes` only counts up, which is cheap, and is worked out exactly when a write would not fit by that count.
 */
export class Quota {
  readonly #ledger: Ledger;
  readonly #engine: Engine;
  readonly #catalog: Catalog;
  readonly #holdings: Holdings;
  readonly #branches: Branches;
  /** By layer, no fewer than the paths that it has touched. */
  readonly #paths = new LRUCache<number, number>({ max: 1000 });

  constructor(parts: { ledger: Ledger; engine: Engine; catalog: Catalog; holdings: Holdings; branches: Branches }) {
    this.#ledger = parts.ledger;
    this.#engine = parts.engine;
    this.#catalog = parts.catalog;
    this.#holdings = parts.holdings;
    this.#branches = parts.branches;
  }

  /** Leaves out a file that is about to be replaced. */
  held(branch: Branch, replaced?: Entry): number {
    const sql = 'SELECT commit_id FROM checkpoints WHERE branch = @id';
    const checkpoints = this.#ledger.all<{ commit_id: string }>(sql, { id: branch.id }).map((row) => row.commit_id);
    return this.#holdings.ofBranch(branch, checkpoints, replaced?.node);
  }

  /** How many more bytes fit. A cheap answer may be low, but then it is at least `wanted`. */
  room(branch: Branch, wanted: number, replaced?: Entry): number {
    const current = this.#branches.get(branch.id);
    const { id, used_bytes } = current;
    const quota_bytes = current.quota_bytes - this.#debt(current);
    if (used_bytes + wanted <= quota_bytes) return quota_bytes - used_bytes;
    this.#ledger.lazily(() => {
      this.#branches.update(id, { used_bytes: this.held(branch) });
      // Snapshots that only pointers need are not counted, so they make way.
      for (const commit of this.#catalog.cited(id)) this.#catalog.updateCommit(commit.id, { cited: 1 });
    });
    this.#branches.untidy.add(id);
    return quota_bytes - this.held(branch, replaced);
  }

  require(branch: Branch, bytes: number, replaced?: Entry): number {
    const room = this.room(branch, bytes, replaced);
    if (bytes <= room || bytes === 0) return room;
    const message =
      `The branch ${branch.name} has room for ${Math.max(0, room)} more of its ${branch.quota_bytes} bytes. ` +
      (this.#debt(branch)
        ? 'Branches that this lease gave up hold the rest, until the owner frees them. Tell the user.'
        : 'Propose what is finished, or ask the owner for a larger quota.');
    throw new NasError('quota_exceeded', message, { problem: 'working_copy_full', quota_bytes: branch.quota_bytes });
  }

  /** A path that the branch has already touched can always change again. */
  async requirePaths(state: LayerState, differences: Difference[]): Promise<void> {
    let paths = (this.#paths.get(state.layer) ?? Infinity) + differences.length;
    if (paths > LIMITS.changedPaths) {
      const added = (await filter(differences, (slot) => !state.touches(slot))).length;
      if (added === 0) return;
      paths = state.countTouched() + added;
      requireFewEnough(paths, 'Propose what the branch holds, and go on in smaller steps.');
    }
    this.#paths.set(state.layer, paths);
  }

  /** Agents stop short of the space that is kept for people. */
  async roomOnBox(isPerson: boolean): Promise<number> {
    const { availableBytes, diskBytes = Infinity } = await this.#engine.usage();
    if (isPerson) return availableBytes + OWNER_ALLOWANCE;
    // The most that the box has ever had free is its size. A disk's may be mostly other programs'.
    const most = this.#ledger.setting<number>(MOST_ROOM) ?? 0;
    if (availableBytes > 1.01 * most) this.#ledger.lazily(() => this.#ledger.setSetting(MOST_ROOM, availableBytes));
    const reserve = Math.min(PEOPLE.share * Math.min(Math.max(most, availableBytes), diskBytes), PEOPLE.bytes);
    return Math.max(0, Math.floor(availableBytes - reserve));
  }

  /** What the ended branches of an agent's family hold beyond one quota, for as long as the owner can recover them. */
  #debt({ id, quota_bytes }: Branch): number {
    const row = this.#ledger.get<{ bytes: number; quota: number | null }>(
      `SELECT total(ended.used_bytes) AS bytes, max(ended.quota_bytes) AS quota
       FROM branches AS ended INDEXED BY branches_by_state CROSS JOIN leases ON leases.id = ended.lease_id
       WHERE ended.state IN ('expired', 'discarded') AND leases.state != 'owner'
         AND family = (SELECT family FROM branches JOIN leases ON leases.id = lease_id WHERE branches.id = @id)`,
      { id },
    );
    return Math.max(0, (row?.bytes ?? 0) - Math.max(quota_bytes, row?.quota ?? 0));
  }

  /** Observes `Runs`. From now on the count is what it holds. */
  branchEnded(branch: Branch): void {
    if (branch.used_bytes > 0) this.#branches.update(branch.id, { used_bytes: this.held(branch) });
  }
}
