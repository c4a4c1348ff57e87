import { ApiError } from '../../api/client.ts';
import type { Reply } from '../../api/table.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { Errno } from './errno.ts';
import type { Link } from './link.ts';
import { isLocal, newNode, pathOf, touch, type Listed, type Node } from './nodes.ts';
import type { Outbox } from './outbox.ts';

/** A folder that is only looked at is listed if it has no more neighbours, and entries, than this. `ls -l` pays for each. */
const GLANCE = { folders: 32, entries: 1000 };

/** As far as the mount knows, without asking the box. */
export function isPlaced(node: Node): boolean {
  const { parent, name } = node;
  return !parent || (parent.children?.get(name.normalize()) === node && isPlaced(parent));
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

  /** Whether a node is still the one at its path. */
  async holds(node: Node): Promise<boolean> {
    const above: Node[] = [];
    for (let up = node.parent; up; up = up.parent) above.push(up);
    for (const folder of above.reverse())
      if (folder.listedIn !== this.#generation && isPlaced(folder)) await this.children(folder);
    return isPlaced(node);
  }

  hasCurrentTimes(node: Node): boolean {
    if (node.type !== 'directory') return true;
    return node.children ? node.listedIn === this.#generation : node.isGlancedAt === false;
  }

  /** The box does not move a folder's mtime with its names, so the mount tells a change by comparing listings. */
  async glanceAt(folder: Node): Promise<void> {
    try {
      if (folder.children) return void (await this.children(folder));
      const generation = this.#generation;
      await this.#outbox.drain();
      const path = pathOf(folder);
      const { entries, next_cursor } = await this.#page(path, GLANCE.entries);
      if (next_cursor) folder.isGlancedAt = false;
      else if (!folder.children && !folder.listing && path === pathOf(folder)) this.#merge(folder, entries, generation);
    } catch (error) {
      // It may be shown by one who may not list it, or has no requests left.
      if (!(error instanceof ApiError)) throw error;
    }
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
      return this.#merge(folder, entries, generation);
    }
  }

  async #fetch(path: string): Promise<Listed[]> {
    const entries: Listed[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.#page(path, LIMITS.pageEntries, cursor);
      entries.push(...page.entries);
      cursor = page.next_cursor;
    } while (cursor);
    return entries;
  }

  async #page(path: string, limit: number, cursor?: string): Promise<Reply<'files/list'>> {
    const { branch, tree } = this.#link.state;
    const page = await this.#link.call('files/list', { path, branch, tree, cursor, limit });
    return { ...page, entries: page.entries.filter((entry) => entry.path.normalize() !== path.normalize()) };
  }

  #merge(folder: Node, entries: Listed[], generation: number): void {
    const earlier = folder.children ?? new Map<string, Node>();
    const children = new Map([...earlier].filter(([, node]) => node.dirty || node.parcel?.settled === false));
    const hasFewFolders = entries.filter(({ type }) => type === 'directory').length <= GLANCE.folders;
    let changed = false;
    for (const { name, type, mode, size, sha256: hash, target, ...entry } of entries) {
      const key = name.normalize();
      if (children.has(key)) continue;
      const old = earlier.get(key);
      const mtime = Date.parse(entry.mtime);
      // Whoever has a replaced file open keeps the old node, and so never gets a mixture of two versions.
      const isSame = old?.type === type && old.hash === hash && old.target === target;
      const node = isSame ? old : newNode(name, type, mode);
      if (!isSame) Object.assign(node, { attributes: old?.attributes, isGlancedAt: hasFewFolders });
      // A folder's ctime stays new: git's untracked cache must not trust what it saw in an earlier mount.
      if (!old && type !== 'directory') node.ctime = mtime;
      if (node.mode !== mode) node.ctime = Date.now();
      children.set(key, Object.assign(node, { name, parent: folder, mode, size, mtime, hash, target, stored: true }));
      changed ||= !isSame;
    }
    for (const [key, node] of earlier) if (isLocal(node) && !children.has(key)) children.set(key, node);
    const haveNamesChanged =
      children.size !== earlier.size || children.entries().some(([key, { type }]) => earlier.get(key)?.type !== type);
    if (folder.children && (changed || haveNamesChanged)) touch(folder, haveNamesChanged);
    Object.assign(folder, { children, listedIn: generation, spellings: undefined });
  }
}
