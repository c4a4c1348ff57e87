/**
 * Turns changed rows into edits of main's head. The checkout may be behind that head, so everything is found by its node:
 * a save follows a file that main has moved, and brings back a folder that main has deleted.
 */
import { each, filter, sorted } from '../../../storage/slices.ts';
import { NasError } from '../../base/errors.ts';
import { asideName, childOf, keyOf, nameOf, parsePath, type TreePath } from '../../base/paths.ts';
import { storedName } from '../../base/share-names.ts';
import type { Change } from '../../catalog/changes.ts';
import { Draft } from '../../catalog/draft.ts';
import { newDirectory, type Entry } from '../../catalog/entry.ts';
import { childrenOf } from '../../catalog/tree.ts';
import { asBase, hasMoved, NO_BASE, type Base, type Row, type Trouble } from './inventory.ts';
import type { Sight } from './sight.ts';
import type { Site } from './site.ts';
import { troubleOf } from './troubles.ts';

export interface Parcel {
  draft: Draft;
  /** The base that each row has once it is answered. */
  sent: Map<Row, Base>;
  /** Where they are not simply what the draft differs by. */
  changes?: Change[];
  /** A version that merging needs, and that main does not have. */
  base?: { entry: Entry; file: string };
}

/** Stores a file's bytes beside the branch, and gives the row its hash. False if the file has changed meanwhile. */
export type Stage = (row: Row) => Promise<boolean>;

export type Packing = (sight: Sight, stage: Stage) => Promise<Parcel | undefined>;

class Refusal extends Error {
  readonly trouble: Trouble | null;

  /** With no trouble, it only has to wait. */
  constructor(trouble: Trouble | null) {
    super();
    this.trouble = trouble;
  }
}

/** Whether main's file must become the row's. Bytes that were written again count if main has others. */
function isSave(row: Row, current: Entry): boolean {
  return row.type === 'file' && row.hash !== current.hash && (row.hash !== row.base_hash || row.written === 1);
}

/** Whether it would replace a version of main's that she did not start from. */
export function isContested(row: Row, current: Entry): boolean {
  return isSave(row, current) && (row.unread?.hash ?? row.base_hash) !== current.hash;
}

export function withBytesOf({ hash, size, mtime }: Row, entry: Entry): Entry {
  return { ...entry, hash, size, mtime: Math.floor(mtime) };
}

export function newEntry(row: Row, path: TreePath, now: number): Entry {
  const folder = newDirectory(path, now);
  return row.type === 'file' ? withBytesOf(row, { ...folder, type: 'file', mode: 0o644 }) : folder;
}

/** A row that cannot go is left out, with those that depend on it, and told to `onLeft`. */
export async function pack(
  site: Site,
  sight: Sight,
  rows: Row[],
  stage: Stage,
  onLeft: (row: Row, trouble: Trouble | null) => void,
): Promise<Parcel> {
  const depths = new Map<Row, number>();
  await each(rows, (row) => depths.set(row, site.inventory.pathOf(row)?.length ?? 0));
  const dropped = new Set<Row>();
  for (let rest = await sorted(rows, (a, b) => (depths.get(a) ?? 0) - (depths.get(b) ?? 0)); ;) {
    const packer = new Packer(site, sight, stage, dropped);
    const before = dropped.size;
    const left = await packer.run(rest);
    for (const [row, trouble] of left) onLeft(row, trouble);
    // What was lifted for a move that failed must be put back.
    if (dropped.size === before && !left.keys().some(({ node }) => node)) return packer;
    rest = await filter(rest, (row) => !left.has(row));
  }
}

class Packer implements Parcel {
  readonly draft: Draft;
  readonly sent = new Map<Row, Base>();
  readonly #site: Site;
  readonly #sight: Sight;
  readonly #stage: Stage;
  /** Moves that main's own have made impossible. */
  readonly #dropped: Set<Row>;
  /** Main's entry for each row of the parcel. */
  readonly #current = new Map<number, Entry | undefined>();
  /** The nodes of the folders that have been given one here, by row. */
  readonly #folders = new Map<number, string>();

  constructor(site: Site, sight: Sight, stage: Stage, dropped: Set<Row>) {
    this.draft = new Draft(sight.state);
    this.#site = site;
    this.#sight = sight;
    this.#stage = stage;
    this.#dropped = dropped;
  }

  /** `rows` come folders first. Gives those that failed. */
  async run(rows: Row[]): Promise<Map<Row, Trouble | null>> {
    const left = new Map<Row, Trouble | null>();
    const attempt = (step: (row: Row) => Promise<void> | void) => async (row: Row) => {
      try {
        if (!left.has(row)) await step(row);
      } catch (error) {
        if (!(error instanceof Refusal || error instanceof NasError)) throw error;
        left.set(row, error instanceof Refusal ? error.trouble : troubleOf(error));
      }
    };
    await each(
      rows,
      attempt((row) => this.#lift(row)),
    );
    const goneFolders = await filter(rows, ({ parent, type }) => parent === null && type === 'directory');
    const depthOf = (row: Row): number => this.#current.get(row.id)?.key.length ?? 0;
    await each(
      await sorted(goneFolders, (a, b) => depthOf(b) - depthOf(a)),
      attempt((row) => this.#deleteFolder(row)),
    );
    await each(
      await filter(rows, ({ parent }) => parent !== null),
      attempt((row) => this.#arrive(row)),
    );
    for (const row of left.keys()) this.sent.delete(row);
    return left;
  }

  #mayWrite(path: TreePath): boolean {
    return this.#sight.lease.scope.allows('write', keyOf(path));
  }

  #lift(row: Row): void {
    const current = this.#sight.of(row);
    this.#current.set(row.id, current);
    if (row.parent === null) this.sent.set(row, NO_BASE);
    if (!current || !hasMoved(row) || this.#dropped.has(row)) return;
    if (row.parent !== null && !this.#mayWrite(current.path)) throw new Refusal('outside');
    // A file that main has changed since is not the one that she deleted, and comes back.
    if (row.parent !== null || (row.type === 'file' && current.hash === row.base_hash)) this.draft.remove(current);
  }

  /** Its symbolic links, which the share never showed, go with it. Whatever else she has not seen keeps it there. */
  async #deleteFolder(row: Row): Promise<void> {
    const folder = this.#current.get(row.id);
    if (!folder || !this.#mayWrite(folder.path)) return;
    const inside = await childrenOf(this.draft, folder);
    if (inside.some((entry) => this.#isLeaving(entry))) throw new Refusal(null);
    if (inside.every(({ type, path }) => type === 'symlink' && this.#mayWrite(path)))
      for (const entry of [...inside, folder]) this.draft.remove(entry);
  }

  async #arrive(row: Row): Promise<void> {
    const current = this.#current.get(row.id);
    if (current && isContested(row, current)) throw new Refusal(null);
    const needsBytes = current ? isSave(row, current) : row.type === 'file';
    if (current && (!hasMoved(row) || this.#dropped.has(row))) {
      if (needsBytes) this.draft.put(await this.#filled(row, current));
      return void this.sent.set(row, asBase(row, current.node));
    }
    const folder = this.#folderOf(row);
    // Each side has moved a folder into the other's.
    if (!folder && current?.type === 'directory') return void this.#dropped.add(row);
    if (!folder) throw new Refusal(null);
    const twin = current ? undefined : this.#sight.stranger(folder, row, row.name);
    const isAdopted = twin && twin.hash === row.hash && this.draft.byNode(twin.node);
    if (twin && !isAdopted) throw new Refusal(null);
    const path = twin?.path ?? this.#freePath(folder, row);
    const entry = current ?? newEntry(row, path, this.#site.clock.now());
    const { node } = twin ?? this.draft.place(needsBytes ? await this.#filled(row, entry) : entry, path, entry.mtime);
    if (row.type === 'directory') this.#folders.set(row.id, node);
    this.sent.set(row, asBase(row, node));
  }

  async #filled(row: Row, entry: Entry): Promise<Entry> {
    if (!(await this.#stage(row))) throw new Refusal(row.trouble);
    return withBytesOf(row, entry);
  }

  /** Undefined if it lies in a folder that is on its way. */
  #folderOf({ parent }: Row): Entry | undefined {
    const row = this.#site.inventory.get(parent);
    const node = this.#folders.get(parent ?? 0) ?? this.#sight.of(row)?.node;
    if (node) return this.draft.byNode(node);
    if (!row?.node) throw new Refusal(row?.trouble ?? null);
    const above = this.#folderOf(row);
    const path = above && this.#freePath(above, row);
    const made = path && this.draft.place(newEntry(row, path, this.#site.clock.now()), path, 0);
    if (made) this.#folders.set(row.id, made.node);
    return made;
  }

  /** Where main has put something else under that name, hers goes beside it. */
  #freePath(folder: Entry, row: Row): TreePath {
    const { scope } = this.#sight.lease;
    const own = parsePath(childOf(folder.path, storedName(row.name)));
    for (let [path, count] = [own, 1]; ; path = childOf(folder.path, asideName(nameOf(own), count++))) {
      if (!this.#mayWrite(path) && !(row.type === 'directory' && scope.leadsIn(keyOf(path))))
        throw new Refusal('outside');
      const rivals = this.draft.namesakes(folder, nameOf(path));
      if (rivals.some((rival) => this.#isLeaving(rival))) throw new Refusal(null);
      if (rivals.length === 0) return path;
    }
  }

  /** Whether she has taken it from where it is, and that has yet to be sent or answered. */
  #isLeaving(entry: Entry): boolean {
    const row = this.#site.inventory.byNode(entry.node);
    return !!row && hasMoved(row) && !this.#current.has(row.id);
  }
}
