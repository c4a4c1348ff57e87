/** A whole tree at one moment, and the ways to walk and compare one. Whatever grows with the tree goes in slices. */
import { each, gather, some, sorted } from '../../storage/slices.ts';
import { NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { byKey, namesOf, type PathKey } from '../base/paths.ts';
import { identical, idOf, ROOT_ENTRY, type Difference, type Entry, type Slot } from './entry.ts';

/** A method that takes a folder goes by its node, and gives paths beneath the path that it was handed. */
export interface TreeState {
  get(key: PathKey): Entry | undefined;
  byNode(node: string): Entry | undefined;
  at(slot: Slot): Entry | undefined;
  child(folder: Entry, name: string): Entry | undefined;
  /** A folder's entries, fetched as they are needed. Each name that was removed gives undefined, so no step is long. */
  scan(folder: Entry): Iterable<Entry | undefined>;
  /** The entries of a folder whose names differ from this one in case at most. */
  namesakes(folder: Entry, name: string): Entry[];
  /** No fewer than the bytes by which the path of any folder beneath this one is longer than its own. */
  depthOf(folder: Entry): number;
}

export function requireFewEnough(paths: number, advice: string): void {
  const limit = LIMITS.changedPaths;
  if (paths <= limit) return;
  const message = `That takes more than ${limit} paths at once, which is all that this box has memory for. ${advice}`;
  throw new NasError('too_large', message, { problem: 'too_many_paths', limit });
}

/** The entries on the way down to a path, itself included, as far as they exist. */
export function* trailTo(state: TreeState, key: PathKey): Generator<Entry> {
  let entry: Entry | undefined = ROOT_ENTRY;
  for (const name of namesOf(key)) {
    entry = entry.type === 'directory' ? state.child(entry, name) : undefined;
    if (!entry) return;
    yield entry;
  }
}

/** The file or link that stands where a path needs a folder. */
export function blockerOf(state: TreeState, key: PathKey): Entry | undefined {
  return trailTo(state, key).find((entry) => entry.type !== 'directory' && entry.key !== key);
}

export function childrenOf(state: TreeState, folder: Entry): Promise<Entry[]> {
  return gather(state.scan(folder), (entry) => entry);
}

export function holdsAny(
  state: TreeState,
  folder: Entry,
  test: (entry: Entry) => boolean = () => true,
): Promise<boolean> {
  return some(state.scan(folder), (entry) => entry && test(entry));
}

/** An entry and all beneath it, each folder before its contents, with gaps as in `scan`. `enter` prunes the walk. */
export function* walk(
  state: TreeState,
  top: Entry | undefined,
  enter: (entry: Entry) => boolean = () => true,
): Generator<Entry | undefined> {
  if (!top || !enter(top)) return;
  yield top;
  const folders = top.type === 'directory' ? [top] : [];
  for (const folder of folders) {
    yield undefined;
    for (const child of state.scan(folder)) {
      const entered = child && enter(child) ? child : undefined;
      if (entered?.type === 'directory') folders.push(entered);
      yield entered;
    }
  }
}

/** The same, all in memory. */
export function subtree(state: TreeState, top: Entry | undefined, enter?: (entry: Entry) => boolean): Promise<Entry[]> {
  let count = 0;
  return gather(walk(state, top, enter), (entry) => {
    if (entry && ++count > LIMITS.changedPaths)
      requireFewEnough(count, `Take the folders of ${top?.path} one at a time.`);
    return entry;
  });
}

/** How two trees differ in these slots, folders first. */
export async function between(from: TreeState, to: TreeState, ...slots: Iterable<Slot>[]): Promise<Difference[]> {
  const seen = new Set<string>();
  const found: Difference[] = [];
  for (const group of slots) {
    await each(group, (slot) => {
      if (seen.size === seen.add(idOf(slot)).size) return;
      const [before, after] = [from.at(slot), to.at(slot)];
      if (!identical(before, after)) found.push({ parent: slot.parent, name: slot.name, before, after });
      if (found.length > LIMITS.changedPaths) requireFewEnough(found.length, 'Do it in smaller steps.');
    });
  }
  return sorted(found, (a, b) => byKey((a.after ?? a.before) as Entry, (b.after ?? b.before) as Entry));
}

/** The folders that these differences take from one slot or spelling to another, by node. */
export async function movedFolders(differences: Difference[]): Promise<Map<string, { from: Entry; to: Entry }>> {
  const leaving = new Map<string, Entry>();
  const moved = new Map<string, { from: Entry; to: Entry }>();
  await each(differences, ({ before, after }) => {
    if (
      before?.type === 'directory' &&
      (before.node !== after?.node || !identical(before, { ...before, path: after.path }))
    )
      leaving.set(before.node, before);
  });
  if (leaving.size === 0) return moved;
  await each(differences, ({ after }) => {
    const from = after && leaving.get(after.node);
    if (from) moved.set(from.node, { from, to: after });
  });
  return moved;
}

export interface PathDifference {
  key: PathKey;
  before?: Entry;
  after?: Entry;
}

/** The same differences path by path, for Git, to which a folder's move is that of every file in it. */
export async function byPath(from: TreeState, to: TreeState, differences: Difference[]): Promise<PathDifference[]> {
  const paths = new Map<PathKey, PathDifference>();
  const note = (entry: Entry | undefined): void => {
    if (!entry || paths.has(entry.key)) return;
    paths.set(entry.key, { key: entry.key, before: from.get(entry.key), after: to.get(entry.key) });
  };
  await each(differences, ({ before, after }) => [before, after].forEach(note));
  for (const move of (await movedFolders(differences)).values()) {
    await each(walk(from, move.from), note);
    await each(walk(to, move.to), note);
  }
  return sorted([...paths.values()], byKey);
}
