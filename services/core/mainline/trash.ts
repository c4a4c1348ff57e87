import type { Engine } from '../../storage/engine.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { isDeletion, isEmptied, netChanges, type Change } from '../catalog/changes.ts';
import { subtree, type Entry } from '../catalog/entry.ts';
import { NasError } from '../errors.ts';
import { newId } from '../ids.ts';
import type { Clock, Deadline } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DEFAULTS } from '../limits.ts';
import { isWithin, keyOf, parentOf, type PathKey, type TreePath } from '../paths.ts';
import type { Landing, Mainline } from './mainline.ts';

/** A deleted file or folder: a path in the snapshot from just before the deletion, not a copy. */
export interface TrashEntry extends Deadline {
  position: number;
  id: string;
  tree: string;
  key: PathKey;
  path: TreePath;
  type: Entry['type'];
  files: number;
  bytes: number;
  held_in: string;
  deleted_by: string;
  deleted_at: number;
}

/** Part or all of a trash entry, folders first. */
export interface Salvage {
  entry: TrashEntry;
  members: Entry[];
}

function lostIn(changes: Change[]): Entry[] {
  return changes.flatMap((change) => (change.kind === 'deleted' || isEmptied(change) ? (change.before ?? []) : []));
}

export class Trash {
  readonly #ledger: Ledger;
  readonly #engine: Engine;
  readonly #catalog: Catalog;
  readonly #clock: Clock;
  readonly #mainline: Mainline;

  constructor(parts: { ledger: Ledger; engine: Engine; catalog: Catalog; clock: Clock; mainline: Mainline }) {
    this.#ledger = parts.ledger;
    this.#engine = parts.engine;
    this.#catalog = parts.catalog;
    this.#clock = parts.clock;
    this.#mainline = parts.mainline;
  }

  /** How long what main loses stays recoverable. */
  window(): number {
    return this.#ledger.setting<number>('trash_window') ?? DEFAULTS.trashWindow;
  }

  /** Makes one entry for each topmost thing that a merge deleted. */
  collect({ commit, previous, changes }: Landing): void {
    const counted = new Set(changes.filter(isDeletion).map(({ before }) => before?.key));
    const tops = new Map<PathKey, { top: Entry; files: number; bytes: number }>();
    const topOf = new Map<PathKey, PathKey>();
    for (const entry of lostIn(changes).sort((a, b) => a.key.length - b.key.length)) {
      const key = topOf.get(parentOf(entry.key)) ?? entry.key;
      const totals = tops.get(key) ?? { top: entry, files: 0, bytes: 0 };
      if (!counted.has(key)) continue;
      topOf.set(entry.key, key);
      tops.set(key, {
        ...totals,
        files: totals.files + Number(entry.type !== 'directory'),
        bytes: totals.bytes + entry.size,
      });
    }
    for (const [key, { top, files, bytes }] of tops) {
      this.#ledger.insert('trash', {
        ...{ id: newId('tr'), tree: commit.tree, key, path: top.path, type: top.type, files, bytes },
        ...{
          held_in: previous.id,
          deleted_by: commit.id,
          deleted_at: commit.time,
          ...this.#clock.after(this.window()),
        },
      });
    }
  }

  /** Newest first. */
  list(tree: string, before?: number, limit = -1): TrashEntry[] {
    return this.#ledger.all(
      `SELECT rowid AS position, * FROM trash WHERE tree = @tree AND rowid < coalesce(@before, 1e18)
       ORDER BY rowid DESC LIMIT @limit`,
      { tree, before, limit },
    );
  }

  byId(tree: string, id: string): Salvage[] {
    const entry = this.#ledger.get<TrashEntry>('SELECT * FROM trash WHERE tree = @tree AND id = @id', { tree, id });
    if (!entry) throw new NasError('not_found', `The trash has no entry ${id}. List the trash.`);
    return [{ entry, members: this.#salvager()(entry, entry.key) }];
  }

  /** The newest entry that is or holds the path or, failing that, the newest of each one beneath it. */
  byPath(tree: string, path: TreePath): Salvage[] {
    const key = keyOf(path);
    const entries = this.list(tree);
    const salvage = this.#salvager();
    for (const entry of entries.filter((holder) => isWithin(key, holder.key))) {
      const members = salvage(entry, key);
      if (members.length) return [{ entry, members }];
    }
    const beneath = new Map(
      entries
        .filter((entry) => isWithin(entry.key, key))
        .reverse()
        .map((e) => [e.key, e]),
    );
    if (beneath.size === 0) throw new NasError('not_found', `${path} is not in the trash. List the trash.`, { path });
    return [...beneath.values()]
      .sort((a, b) => a.key.length - b.key.length)
      .map((entry) => ({ entry, members: salvage(entry, entry.key) }));
  }

  async remove(entries: Pick<TrashEntry, 'id' | 'held_in'>[]): Promise<void> {
    this.#ledger.transaction(() => {
      for (const { id } of entries) this.#ledger.run('DELETE FROM trash WHERE id = @id', { id });
    });
    for (const commit of new Set(entries.map(({ held_in }) => held_in))) {
      if (this.#ledger.get('SELECT 1 FROM trash WHERE held_in = @commit', { commit })) continue;
      await this.#engine.unpin(this.#mainline.snapshotOf(this.#catalog.commit(commit)), 'trash');
    }
  }

  async expire(): Promise<void> {
    const sql = 'SELECT id, held_in FROM trash WHERE expires_at <= @now AND expires_age <= @age';
    await this.remove(this.#ledger.all(sql, this.#clock.reading()));
  }

  /** Leaves out what the same merge moved away rather than deleted. */
  #salvager(): (entry: TrashEntry, key: PathKey) => Entry[] {
    const lostBy = new Map<string, Set<PathKey>>();
    return ({ deleted_by, held_in }, key) => {
      const lost =
        lostBy.get(deleted_by) ??
        new Set(lostIn(netChanges(this.#catalog.differencesOf(this.#catalog.commit(deleted_by)))).map((e) => e.key));
      lostBy.set(deleted_by, lost);
      return subtree(this.#catalog.stateAt(this.#catalog.commit(held_in)), key, (entry) => lost.has(entry.key));
    };
  }
}
