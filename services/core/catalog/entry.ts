import { randomUUID } from 'node:crypto';
import { NasError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import { isLitter, keyOf, nameOf, ROOT, type PathKey, type TreePath } from '../paths.ts';

export type EntryType = 'file' | 'directory' | 'symlink';

/** One version of one path. */
export interface Entry {
  key: PathKey;
  path: TreePath;
  /** Stays the same through edits and moves, which is how a rename is told from a deletion. */
  node: string;
  type: EntryType;
  /** SHA-256 of a file's bytes. */
  hash: string | null;
  size: number;
  mode: number;
  mtime: number;
  target: string | null;
}

export function newNode(): string {
  // From the cached pool of randomUUID: 72 random bits.
  return Buffer.from(randomUUID().replace(/-.{4}-.{4}-.{4}-/, ''), 'hex').toString('base64url', 0, 9);
}

export function newDirectory(path: TreePath, mtime: number): Entry {
  const key = keyOf(path);
  return { key, path, node: newNode(), type: 'directory', hash: null, size: 0, mode: 0o755, mtime, target: null };
}

export const ROOT_ENTRY: Entry = { ...newDirectory(ROOT, 0), node: 'root' };

export function placed(entry: Entry, path: TreePath): Entry {
  return { ...entry, path, key: keyOf(path) };
}

export function sameBytes(a: Entry, b: Entry): boolean {
  return a.type === b.type && a.hash === b.hash && a.target === b.target;
}

/** A new mtime alone is no change. */
export function sameContent(a: Entry | undefined, b: Entry | undefined): boolean {
  return a && b ? sameBytes(a, b) && a.mode === b.mode : a === b;
}

export function identical(a: Entry | undefined, b: Entry | undefined): boolean {
  return sameContent(a, b) && a?.path === b?.path && a?.node === b?.node && a?.mtime === b?.mtime;
}

export function isLitterEntry(entry: Entry): boolean {
  return entry.type === 'file' && isLitter(nameOf(entry.key));
}

/** A whole tree at one moment. */
export interface TreeState {
  get(key: PathKey): Entry | undefined;
  byNode(node: string): Entry | undefined;
  children(key: PathKey): Entry[];
  /** The same, fetched as they are needed. */
  list?(key: PathKey): Iterable<Entry>;
  /** The entries of the same folder whose names differ from this one in case at most. */
  namesakes(key: PathKey): Entry[];
}

export function requireFewEnough(paths: number, advice: string): void {
  const limit = LIMITS.changedPaths;
  if (paths <= limit) return;
  const message = `That takes more than ${limit} paths at once, which is all that this box has memory for. ${advice}`;
  throw new NasError('too_large', message, { limit });
}

/** An entry and all beneath it, each folder before its contents. `enter` prunes the walk. */
export function subtree(state: TreeState, key: PathKey, enter: (entry: Entry) => boolean = () => true): Entry[] {
  const top = state.get(key);
  const found = top && enter(top) ? [top] : [];
  for (const entry of found) {
    if (entry.type !== 'directory') continue;
    for (const child of state.children(entry.key)) if (enter(child)) found.push(child);
    requireFewEnough(found.length, `Take the folders of ${top?.path} one at a time.`);
  }
  return found;
}

/** What one path was and what it is. */
export interface Difference {
  key: PathKey;
  before?: Entry;
  after?: Entry;
}
