import type { Catalog, Commit } from '../catalog/catalog.ts';
import { CommitSet } from '../catalog/commit-set.ts';
import type { Amount, Holdings } from '../catalog/holdings.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Mainline } from './mainline.ts';
import type { OwnerSnapshot, Retention, Snapshots } from './snapshots.ts';
import type { Trash } from './trash.ts';

interface Parts {
  catalog: Catalog;
  holdings: Holdings;
  clock: Clock;
  mainline: Mainline;
  trash: Trash;
  snapshots: Snapshots;
}

interface Emptying extends Amount {
  entries: number;
  /** The id of the newest entry. */
  newest?: string;
  oldestAt?: number;
  /** The contents that would go for good, of the trash and of earlier versions. */
  lost: Amount;
}

/** What the owner would lose by keeping less, for the question that comes first. Equal files count as one. */
export class Stakes {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** What neither main nor another snapshot has. */
  ofDeleting(doomed: OwnerSnapshot[]): Promise<Amount> {
    const { catalog, snapshots } = this.#parts;
    const staying = snapshots
      .all()
      .filter(({ tree, name }) => !doomed.some((each) => each.tree === tree && each.name === name));
    const commitsOf = (some: OwnerSnapshot[]): Commit[] => some.map(({ commit_id }) => catalog.commit(commit_id));
    return this.#onlyIn(commitsOf(doomed), commitsOf(staying));
  }

  async ofEmptying(tree: string): Promise<Emptying> {
    const { trash, snapshots } = this.#parts;
    const entries = await trash.list(tree);
    return {
      entries: entries.length,
      files: entries.reduce((sum, { files }) => sum + files, 0),
      bytes: entries.reduce((sum, { bytes }) => sum + bytes, 0),
      newest: entries[0]?.id,
      oldestAt: entries.at(-1)?.deleted_at,
      lost: await this.#ofDestroying((await snapshots.behind(tree, entries)).spare),
    };
  }

  /** The snapshots that would go with what only they have, and the earlier versions that a shorter window would end at once. */
  async ofKeeping(
    retention: Retention,
    window: number,
  ): Promise<{ dropped: OwnerSnapshot[]; lost: Amount; expired: Amount }> {
    const { catalog, clock, mainline, snapshots, trash } = this.#parts;
    const dropped = snapshots.surplus(retention);
    const { now, age } = clock.reading();
    const overdue = (window < trash.window() ? mainline.trees() : []).flatMap(({ layer }) =>
      catalog
        .superseded(layer, -1, { now: now - window, age: age - window })
        .filter(({ id }) => !snapshots.stays(id) && !trash.holdsAnyIn(id))
        .toArray(),
    );
    return { dropped, lost: await this.ofDeleting(dropped), expired: await this.#ofDestroying(overdue) };
  }

  #ofDestroying(doomed: Commit[]): Promise<Amount> {
    const { catalog, mainline } = this.#parts;
    const ids = new Set(doomed.map(({ id }) => id));
    const kept = mainline.trees().flatMap(({ layer }) => catalog.keptCommits(layer).toArray());
    return this.#onlyIn(
      doomed,
      kept.filter(({ id }) => !ids.has(id)),
    );
  }

  async #onlyIn(doomed: Commit[], staying: Commit[]): Promise<Amount> {
    const { holdings, mainline } = this.#parts;
    const lost = { files: 0, bytes: 0 };
    if (doomed.length === 0) return lost;
    const heads = mainline.trees().map(({ id }) => mainline.head(id));
    const [going, keeping] = [new CommitSet(doomed), new CommitSet([...staying, ...heads])];
    await holdings.eachContent((size, stays) => {
      if (stays.some((stay) => keeping.holder(stay)) || !stays.some((stay) => going.holder(stay))) return;
      lost.files++;
      lost.bytes += size;
    });
    return lost;
  }
}
