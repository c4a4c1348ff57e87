import { randomUUID } from 'node:crypto';
import { childOf, isLitter, keyOf, nameOf, ROOT, type PathKey, type TreePath } from '../base/paths.ts';

export type EntryType = 'file' | 'directory' | 'symlink';

/** One version of a file or folder. `key` and `path` are not stored: they are where it stands in the tree that gave it. */
export interface Entry {
  key: PathKey;
  path: TreePath;
  /** Stays the same through edits and moves, which is how a rename is told from a deletion. */
  node: string;
  /** The node of its folder. */
  parent: string;
  type: EntryType;
  /** SHA-256 of a file's bytes. */
  hash: string | null;
  size: number;
  mode: number;
  mtime: number;
  target: string | null;
}

/** A name, in NFC, in a folder. It is the same slot wherever the folder goes. */
export interface Slot {
  parent: string;
  name: string;
}

/** What one slot held and what it holds. If a folder above it moved, the two have different paths. */
export interface Difference extends Slot {
  before?: Entry;
  after?: Entry;
}

export function slotOf({ parent, key }: Entry): Slot {
  return { parent, name: nameOf(key) };
}

export function idOf({ parent, name }: Slot): string {
  return `${parent}/${name}`;
}

export function newNode(): string {
  // From the cached pool of randomUUID: 72 random bits.
  return Buffer.from(randomUUID().replace(/-.{4}-.{4}-.{4}-/, ''), 'hex').toString('base64url', 0, 9);
}

/** It gets its parent when it is placed. */
export function newDirectory(path: TreePath, mtime: number): Entry {
  const [key, node] = [keyOf(path), newNode()];
  return { key, path, node, parent: '', type: 'directory', hash: null, size: 0, mode: 0o755, mtime, target: null };
}

export const ROOT_ENTRY: Entry = { ...newDirectory(ROOT, 0), node: 'root' };

/** The entry as it stands in a folder, by default under the name that it has. */
export function inside(folder: Entry, entry: Entry, name = nameOf(entry.path)): Entry {
  const path = childOf(folder.path, name);
  return path === entry.path && folder.node === entry.parent
    ? entry
    : { ...entry, parent: folder.node, path, key: keyOf(path) };
}

export function sameBytes(a: Entry, b: Entry): boolean {
  return a.type === b.type && a.hash === b.hash && a.target === b.target;
}

/** A new mtime alone is no change. */
export function sameContent(a: Entry | undefined, b: Entry | undefined): boolean {
  return a && b ? sameBytes(a, b) && a.mode === b.mode : a === b;
}

/** Whether two entries of one slot are the same in all that is stored. */
export function identical(a: Entry | undefined, b: Entry | undefined): boolean {
  if (!a || !b) return a === b;
  return sameContent(a, b) && a.node === b.node && a.mtime === b.mtime && nameOf(a.path) === nameOf(b.path);
}

export function isLitterEntry(entry: Entry): boolean {
  return entry.type === 'file' && isLitter(nameOf(entry.key));
}
