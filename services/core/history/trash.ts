import { LRUCache } from 'lru-cache';
import type { Engine } from '../../storage/engine.ts';
import type { Catalog, Commit } from '../catalog/catalog.ts';
import { isDeletion, isEmptied, netChanges, type Change } from '../catalog/changes.ts';
import { subtree, walk } from '../catalog/tree.ts';
import { sameBytes, type Entry } from '../catalog/entry.ts';
import { NasError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { Clock, Deadline } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DEFAULTS, MINUTE } from '../base/limits.ts';
import { isWithin, keyOf, type PathKey, type TreePath } from '../base/paths.ts';
import type { Landing, Mainline } from './mainline.ts';
import type { Lease, Leases } from '../trust/leases.ts';
import { each, filter, gather, some, sorted } from '../../storage/slices.ts';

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

function lossOf(change: Change): Entry | undefined {
  return change.kind === 'deleted' || isEmptied(change) ? change.before : undefined;
}

export function notInTrash(path: string): NasError {
  return new NasError('not_found', `${path} is not in the trash. List the trash.`, { problem: 'not_in_trash', path });
}

const MOST_REMEMBERED = 200_000;

export class Trash {
  /** By merge. Searching a deleted folder asks again at each letter. */
  readonly #lost = new LRUCache<string, Set<string>>({
    maxSize: MOST_REMEMBERED,
    sizeCalculation: ({ size }) => Math.min(size + 1, MOST_REMEMBERED),
    ttl: 5 * MINUTE,
    ttlAutopurge: true,
  });
  readonly #ledger: Ledger;
  readonly #engine: Engine;
  readonly #catalog: Catalog;
  readonly #clock: Clock;
  readonly #mainline: Mainline;
  readonly #leases: Leases;

  constructor(parts: {
    ledger: Ledger;
    engine: Engine;
    catalog: Catalog;
    clock: Clock;
    mainline: Mainline;
    leases: Leases;
  }) {
    this.#leases = parts.leases;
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

  setWindow(window: number): void {
    this.#ledger.setSetting('trash_window', window);
  }

  /** Makes one entry for each topmost thing that a merge deletes. Those held in the head are not shown yet. */
  async collect({ commit, previous, changes }: Landing): Promise<void> {
    const lost = await gather(changes, (change) => {
      const entry = lossOf(change);
      return entry && { entry, counts: isDeletion(change) };
    });
    if (lost.length === 0) return;
    const tops: { top: Entry; files: number; bytes: number }[] = [];
    const topOf = new Map<string, (typeof tops)[number]>();
    await each(await sorted(lost, (a, b) => a.entry.key.length - b.entry.key.length), ({ entry, counts }) => {
      const above = topOf.get(entry.parent);
      if (!above && !counts) return;
      const totals = above ?? { top: entry, files: 0, bytes: 0 };
      if (!above) tops.push(totals);
      if (entry.type === 'directory') topOf.set(entry.node, totals);
      else totals.files++;
      totals.bytes += entry.size;
    });
    const earlierTry = 'DELETE FROM trash WHERE rowid IN (SELECT rowid FROM trash WHERE held_in = @id LIMIT @limit)';
    await this.#ledger.drain(earlierTry, { id: previous.id });
    const deadline = this.#clock.after(this.window());
    await this.#ledger.inSlices(tops, ({ top: { key, path, type }, files, bytes }) =>
      this.#ledger.insert('trash', {
        id: newId('tr'),
        tree: commit.tree,
        key,
        path,
        type,
        files,
        bytes,
        held_in: previous.id,
        deleted_by: commit.id,
        deleted_at: commit.time,
        ...deadline,
      }),
    );
  }

  /** A person's lease, with their folders named as they were when this entry was deleted. */
  keeperOf(person: Lease, { held_in }: TrashEntry): Lease {
    return this.#leases.asOf(person, this.#catalog.commit(held_in).seq);
  }

  /** Newest first, fetched as they are needed. */
  entries(tree: string, before = Number.MAX_SAFE_INTEGER): IteratorObject<TrashEntry> {
    const sql = `SELECT rowid AS position, * FROM trash NOT INDEXED
                 WHERE tree = @tree AND rowid < @position AND held_in != @head ORDER BY rowid DESC LIMIT @limit`;
    return this.#ledger.pages<TrashEntry>(sql, { tree, head: this.#mainline.tree(tree).head }, { position: before });
  }

  list(tree: string, test: (entry: TrashEntry) => boolean = () => true): Promise<TrashEntry[]> {
    return filter(this.entries(tree), test);
  }

  holdsAnyIn(commit: string): boolean {
    return this.#ledger.get('SELECT 1 FROM trash WHERE held_in = @commit', { commit }) !== undefined;
  }

  /** The commits in whose snapshots the entries of every tree lie. */
  holders(): string[] {
    return this.#ledger.all<TrashEntry>('SELECT DISTINCT held_in FROM trash').map(({ held_in }) => held_in);
  }

  /** When the entries that are there now will all have gone. */
  lastExpiry(): number | undefined {
    return this.#ledger.get<{ last: number | null }>('SELECT max(expires_at) AS last FROM trash')?.last ?? undefined;
  }

  entry(tree: string, id: string): TrashEntry {
    const entry = this.#ledger.get<TrashEntry>('SELECT * FROM trash WHERE tree = @tree AND id = @id', { tree, id });
    if (entry) return entry;
    throw new NasError('not_found', `The trash has no entry ${id}. List the trash.`, { problem: 'not_in_trash' });
  }

  /** The whole entry, or the part of it at a path. */
  async byId(tree: string, id: string, path?: TreePath): Promise<Salvage[]> {
    const entry = this.entry(tree, id);
    const key = path ? keyOf(path) : entry.key;
    const found = isWithin(key, entry.key) ? await this.#salvage(entry, key) : undefined;
    if (!found?.members.length) throw notInTrash(path ?? id);
    return [found];
  }

  /** The newest entry that is or holds the path or, failing that, the newest of each one beneath it. */
  async byPath(tree: string, path: TreePath): Promise<Salvage[]> {
    const key = keyOf(path);
    for (const entry of await this.list(tree, (holder) => isWithin(key, holder.key))) {
      const found = await this.#salvage(entry, key);
      if (found.members.length) return [found];
    }
    const beneath = new Map<PathKey, TrashEntry>();
    await each(this.entries(tree), (entry) => {
      if (isWithin(entry.key, key) && !beneath.has(entry.key)) beneath.set(entry.key, entry);
    });
    if (beneath.size === 0) throw notInTrash(path);
    const found: Salvage[] = [];
    await each(await sorted([...beneath.values()], (a, b) => a.key.length - b.key.length), async (entry) =>
      found.push(await this.#salvage(entry, entry.key)),
    );
    return found;
  }

  async remove(entries: Pick<TrashEntry, 'id' | 'held_in'>[]): Promise<void> {
    await this.#ledger.inSlices(entries, ({ id }) => this.#ledger.run('DELETE FROM trash WHERE id = @id', { id }));
    for (const commit of new Set(entries.map(({ held_in }) => held_in))) {
      if (this.holdsAnyIn(commit)) continue;
      await this.#engine.unpin(this.#mainline.snapshotOf(this.#catalog.commit(commit)), 'trash');
    }
  }

  /** Drops those of some entries of which `commit` has everything again. */
  async dropReturned(commit: Commit, isCandidate: (entry: TrashEntry) => boolean): Promise<void> {
    const returned: TrashEntry[] = [];
    await each(await this.list(commit.tree, isCandidate), async (entry) => {
      if (await this.isBack(commit, entry, entry.key)) returned.push(entry);
    });
    await this.remove(returned);
  }

  /** Whether a commit has all of this part of an entry. A folder is back when its files are, wherever they were put. */
  async isBack(commit: Commit, entry: TrashEntry, key: PathKey): Promise<boolean> {
    const [state, held] = [this.#catalog.stateAt(commit), this.#catalog.stateAt(this.#catalog.commit(entry.held_in))];
    const lost = await this.lostWith(entry);
    const isLost = ({ node }: Entry): boolean => lost.has(node);
    const isMissing = (member: Entry | undefined): boolean =>
      !!member &&
      (member.type !== 'directory' || !held.list(member).some(isLost)) &&
      ![state.byNode(member.node), state.get(member.key)].some((now) => now && sameBytes(now, member));
    return !(await some(walk(held, held.get(key), isLost), isMissing));
  }

  async expire(): Promise<void> {
    const sql = 'SELECT id, held_in FROM trash WHERE expires_at <= @now AND expires_age <= @age LIMIT 10000';
    await this.remove(this.#ledger.all(sql, this.#clock.reading()));
  }

  /** The nodes that an entry's merge deleted or emptied. What it moved out of a folder that it deleted is not lost. */
  async lostWith({ deleted_by }: TrashEntry): Promise<ReadonlySet<string>> {
    const known = this.#lost.get(deleted_by);
    if (known) return known;
    const lost = new Set<string>();
    const changes = await netChanges(await this.#catalog.differencesOf(this.#catalog.commit(deleted_by)));
    await each(changes, (change) => lost.add(lossOf(change)?.node ?? ''));
    this.#lost.set(deleted_by, lost);
    return lost;
  }

  async #salvage(entry: TrashEntry, key: PathKey): Promise<Salvage> {
    const [held, lost] = [this.#catalog.stateAt(this.#catalog.commit(entry.held_in)), await this.lostWith(entry)];
    return { entry, members: await subtree(held, held.get(key), ({ node }) => lost.has(node)) };
  }
}
