import type { Reply } from '../../api/table.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { childOf, foldOf, ROOT, type TreePath } from '../../core/base/paths.ts';
import { Errno } from './errno.ts';
import type { Link } from './link.ts';
import type { Outbox, Parcel } from './outbox.ts';
import type { Spool } from './spool.ts';

type Listed = Reply<'files/list'>['entries'][number];

/** A file, folder or link as the mount shows it: the box's, with this mount's own changes over it. */
export interface Node {
  name: string;
  parent?: Node;
  type: Listed['type'];
  mode: number;
  mtime: number;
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
  /** Counts this mount's changes to it or to its entries. */
  edits: number;
  /** Whether the box has, or has been sent, something at its path. */
  stored: boolean;
  /** It was unlinked while open, and lives on only here. */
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

export function pathOf(node: Node): TreePath {
  return node.parent ? childOf(pathOf(node.parent), node.name) : ROOT;
}

export function attach(folder: Node, node: Node): void {
  node.parent = folder;
  folder.children?.set(node.name.normalize(), node);
  folder.spellings?.set(foldOf(node.name), node.name.normalize());
  touch(folder);
}

/** The entry of a listed folder whose name is this one, but for case. */
export function namesakeIn(folder: Node, name: string): Node | undefined {
  folder.spellings ??= new Map(folder.children?.keys().map((key) => [foldOf(key), key]));
  return folder.children?.get(folder.spellings.get(foldOf(name)) ?? '');
}

export function detach(node: Node): void {
  node.parent?.children?.delete(node.name.normalize());
  if (node.parent) touch(node.parent);
}

function touch(folder: Node): void {
  folder.edits++;
  folder.ctime = Math.max(Date.now(), folder.ctime + 1);
}

/** The folders that have been looked at. Each is fetched whole, and again after somebody else changes the branch. */
export class Tree {
  readonly root: Node = { ...newNode('', 'directory', 0o755), stored: true };
  readonly #link: Link;
  readonly #outbox: Outbox;
  #generation = 0;

  constructor(link: Link, outbox: Outbox) {
    this.#link = link;
    this.#outbox = outbox;
  }

  invalidate(): void {
    this.#generation++;
  }

  /** A folder that this mount has just made needs no listing. */
  markEmpty(folder: Node): void {
    Object.assign(folder, { children: new Map(), listedIn: this.#generation });
  }

  /** Undefined if it is not there. Throws if its folder is not. */
  async find(path: string): Promise<Node | undefined> {
    let node: Node | undefined = this.root;
    for (const name of path.normalize().split('/')) {
      if (name === '') continue;
      if (!node) throw new Errno('ENOENT');
      node = (node.listedIn === this.#generation && node.children ? node.children : await this.children(node)).get(
        name,
      );
    }
    return node;
  }

  async children(folder: Node): Promise<Map<string, Node>> {
    if (folder.type !== 'directory') throw new Errno('ENOTDIR');
    if (folder.listedIn !== this.#generation)
      await (folder.listing ??= this.#list(folder).finally(() => (folder.listing = undefined)));
    return (folder.children ??= new Map<string, Node>());
  }

  async #list(folder: Node): Promise<void> {
    for (;;) {
      const [generation, edits] = [this.#generation, folder.edits];
      await this.#outbox.drain();
      const path = pathOf(folder);
      const entries = await this.#fetch(path).catch((error: Error) =>
        path === pathOf(folder) ? Promise.reject(error) : [],
      );
      // A listing that crossed one of this mount's own changes is out of date already.
      if (edits !== folder.edits || path !== pathOf(folder)) continue;
      this.#merge(folder, entries);
      folder.listedIn = generation;
      folder.spellings = undefined;
      return;
    }
  }

  async #fetch(path: string): Promise<Listed[]> {
    const entries: Listed[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.#link.call('files/list', {
        path,
        branch: this.#link.state.branch,
        tree: this.#link.state.tree,
        cursor,
        limit: LIMITS.pageEntries,
      });
      entries.push(...page.entries.filter((entry) => entry.path.normalize() !== path.normalize()));
      cursor = page.next_cursor;
    } while (cursor);
    return entries;
  }

  #merge(folder: Node, entries: Listed[]): void {
    const earlier = folder.children ?? new Map<string, Node>();
    const children = new Map(
      [...earlier].filter(([, node]) => node.dirty || node.orphan || node.parcel?.settled === false),
    );
    let changed = false;
    for (const { name, type, mode, size, sha256: hash, target, ...entry } of entries) {
      const key = name.normalize();
      if (children.has(key)) continue;
      const old = earlier.get(key);
      const mtime = Date.parse(entry.mtime);
      // Whoever has a replaced file open keeps the old node, and so never gets a mixture of two versions.
      const isSame = old?.type === type && old.hash === hash && old.target === target;
      const node = isSame
        ? old
        : { ...newNode(name, type, mode), ctime: old ? Date.now() : mtime, attributes: old?.attributes };
      if (node.mode !== mode) node.ctime = Date.now();
      children.set(key, Object.assign(node, { name, parent: folder, mode, size, mtime, hash, target, stored: true }));
      changed ||= !isSame;
    }
    if (folder.children && (changed || children.size !== earlier.size)) touch(folder);
    folder.children = children;
  }
}
