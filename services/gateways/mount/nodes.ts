import type { Reply } from '../../api/table.ts';
import { childOf, foldOf, ROOT, type TreePath } from '../../core/base/paths.ts';
import type { Parcel } from './outbox.ts';
import type { Spool } from './spool.ts';
import { moveMtime, type Timed } from './times.ts';

export type Listed = Reply<'files/list'>['entries'][number];

/** A file, folder or link as the mount shows it: the box's, with this mount's own changes over it. */
export interface Node extends Timed {
  name: string;
  parent?: Node;
  type: Listed['type'] | 'socket' | 'fifo';
  mode: number;
  /** When this mount last saw it change, which tells an NFS or SMB client to drop what it has cached. */
  ctime: number;
  size: number;
  target?: string;
  /** Of the version on the box. */
  hash?: string;
  /** By name in NFC. */
  children?: Map<string, Node>;
  /** By folded name, a name that `children` has or had. Made when it is first needed. */
  spellings?: Map<string, string>;
  listedIn?: number;
  listing?: Promise<void>;
  /** False for a folder that is not worth listing merely to tell, later on, whether its names have changed. */
  isGlancedAt?: boolean;
  /** Counts this mount's changes to it or to its entries. */
  edits: number;
  /** Whether the box has, or has been sent, something at its path. */
  stored: boolean;
  /** It has lost its name, and lives on only for whoever has it open. */
  orphan?: boolean;
  handles: number;
  spool?: Spool;
  /** The spool has bytes that are in no parcel yet. */
  dirty?: boolean;
  /** Its latest change that is on its way. */
  parcel?: Parcel;
  filling?: Promise<unknown>;
  attributes?: Map<string, Buffer>;
}

export function newNode(name: string, type: Node['type'], mode: number): Node {
  const now = Date.now();
  return { name, type, mode: mode & 0o7777, mtime: now, ctime: now, size: 0, edits: 0, stored: false, handles: 0 };
}

/** Whether it is of a kind that the box never hears of. */
export function isLocal({ type }: Node): boolean {
  return type === 'socket' || type === 'fifo';
}

export function pathOf(node: Node): TreePath {
  return node.parent ? childOf(pathOf(node.parent), node.name) : ROOT;
}

export function attach(folder: Node, node: Node): void {
  const key = node.name.normalize();
  touch(folder, !folder.children?.has(key));
  node.parent = folder;
  folder.children?.set(key, node);
  folder.spellings?.set(foldOf(key), key);
}

/** The entry of a listed folder whose name is this one, but for case. */
export function namesakeIn(folder: Node, name: string): Node | undefined {
  folder.spellings ??= new Map(folder.children?.keys().map((key) => [foldOf(key), key]));
  return folder.children?.get(folder.spellings.get(foldOf(name)) ?? '');
}

export function detach(node: Node): void {
  node.parent?.children?.delete(node.name.normalize());
  if (node.parent) touch(node.parent, true);
}

export function touch(folder: Node, haveNamesChanged: boolean): void {
  folder.edits++;
  if (haveNamesChanged) moveMtime(folder);
  folder.ctime = Math.max(Date.now(), folder.ctime + 1);
}
