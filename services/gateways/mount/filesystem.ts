/**
 * A branch as a POSIX file system. Each call answers from the mount's own picture of the tree, and queues a step for the
 * box. It refuses at once what the box would refuse, but the box decides.
 */
import { constants } from 'node:fs';
import { DEFAULTS } from '../../core/base/limits.ts';
import { ancestorsOf, keyOf, nameOf, parentOf, parsePath, repositoryOf, type TreePath } from '../../core/base/paths.ts';
import { Errno } from './errno.ts';
import { Files, type Handle } from './files.ts';
import { knownAt, noteLeaving, noteWritten } from './known.ts';
import type { Link } from './link.ts';
import { attach, detach, namesakeIn, newNode, pathOf, Tree, type Node } from './nodes.ts';
import { Outbox, type NewStep, type Parcel } from './outbox.ts';

export interface Settings {
  readOnly: boolean;
  /** Every close waits for the box, even in a burst. */
  sync: boolean;
  spoolDir: string;
  /** Takes a change that the box will never have. `reported` says that its program was given the error. */
  onLost(parcel: Parcel, cause: Error, reported: boolean): Promise<void>;
}

const NOTES = '/.nas';
const PENDING = `${NOTES}/pending`;
/** libfuse gives this name to a file that is unlinked while it is open. */
const UNLINKED = /^\.fuse_hidden[\da-f]{16}$/;
/** For this long after expiry a write gives ESTALE, and then EROFS. */
const STALE_MS = 3000;
const WRITING = constants.O_WRONLY | constants.O_RDWR;

/** macOS and Windows can show only one of two names that differ in case alone. An entry may change its own. */
function requireDistinct(folder: Node, path: string, own?: Node): void {
  const twin = namesakeIn(folder, nameOf(path as TreePath));
  if (twin && twin !== own && !twin.orphan && !repositoryOf(keyOf(path as TreePath))) throw new Errno('EEXIST');
}

export class FileSystem {
  readonly link: Link;
  readonly tree: Tree;
  readonly #settings: Settings;
  readonly #outbox: Outbox;
  readonly #files: Files;
  readonly #handles = new Map<number, Handle>();
  readonly #timer: NodeJS.Timeout;
  #lastHandle = 0;

  constructor(link: Link, settings: Settings) {
    this.link = link;
    this.#settings = settings;
    this.#outbox = new Outbox(link, (parcel, cause) => {
      this.tree.invalidate();
      return settings.onLost(parcel, cause, parcel.awaited > 0);
    });
    this.tree = new Tree(link, this.#outbox);
    this.#files = new Files(link, this.#outbox, settings.spoolDir);
    this.#timer = setInterval(() => this.#files.sendIdle(DEFAULTS.commitAfterQuiet), 1000);
    link.on('state', (previous) => {
      const { revision, settle, pending } = link.state;
      if (revision !== previous.revision) this.tree.invalidate();
      if (revision !== previous.revision || pending !== previous.pending) this.#files.forgetBlocks();
      if (settle !== previous.settle)
        this.#outbox
          .drain()
          .then(() => link.report({ settled: settle }))
          .catch(() => undefined);
    });
  }

  /** Delivers what it can, and hands the rest to `onLost`. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#files.sendIdle(0);
    if (this.link.ended === undefined) await this.#outbox.drain().catch(() => undefined);
    const cause = new Error(this.link.ended ?? 'The box could not be reached.');
    await this.link.close();
    await this.#outbox.abandon(cause);
  }

  async stat(path: string): Promise<Node> {
    await this.#usable();
    if (path === NOTES) return newNode('.nas', 'directory', 0o555);
    if (path === PENDING)
      return { ...newNode('pending', 'file', 0o444), size: Buffer.byteLength(this.link.state.pending) };
    const node = path.startsWith(`${NOTES}/`) ? undefined : await this.tree.find(path);
    if (node) return node;
    if (!path.startsWith(`${NOTES}/`)) this.link.refused(parsePath(path), 'list');
    throw new Errno('ENOENT');
  }

  async statOpen(fd: number): Promise<Node> {
    return (await this.#handle(fd)).node;
  }

  async list(path: string): Promise<string[]> {
    if (path === NOTES) return ['pending'];
    const children = await this.tree.children(await this.stat(path));
    return [...children.values()].flatMap(({ name, orphan }) => (orphan ? [] : name));
  }

  async readLink(path: string): Promise<string> {
    const { target } = await this.stat(path);
    this.#require('read', path);
    return target ?? '';
  }

  async open(path: string, flags: number): Promise<number> {
    const node = await this.stat(path);
    if (flags & WRITING) this.#requireWritable(path);
    else if (path !== PENDING) this.#require('read', path);
    const fd = this.#open(node, flags);
    if (flags & constants.O_TRUNC && flags & WRITING)
      await this.truncate(path, 0, fd).catch((error: Error) => (this.release(fd), Promise.reject(error)));
    return fd;
  }

  async create(path: string, mode: number, flags: number): Promise<number> {
    const node = await this.#make(path, 'file', mode);
    const fd = this.#open(node, flags);
    await this.truncate(path, 0, fd);
    return fd;
  }

  async read(path: string, fd: number, into: Buffer, position: number): Promise<number> {
    const handle = await this.#handle(fd);
    if (path === PENDING) return Buffer.from(this.link.state.pending).subarray(position).copy(into);
    return this.#files.read(handle, into, position);
  }

  async write(fd: number, bytes: Buffer, position: number): Promise<number> {
    const handle = await this.#handle(fd);
    if (!handle.node.orphan) this.#requireWritable(pathOf(handle.node));
    await this.#files.write(handle, bytes, position);
    return bytes.length;
  }

  async truncate(path: string, size: number, fd?: number): Promise<void> {
    const handle = fd === undefined ? undefined : await this.#handle(fd);
    const node = handle?.node ?? (await this.stat(path));
    if (!node.orphan) this.#requireWritable(pathOf(node));
    await this.#files.truncate(node, size);
    if (handle) handle.wrote = true;
    else await this.#pace(this.#files.send(node));
  }

  /** At each `close` of a descriptor. */
  async flush(fd: number): Promise<void> {
    const handle = this.#handles.get(fd);
    if (!handle?.wrote) return;
    const parcel = this.#files.send(handle.node);
    if (this.link.ended !== undefined) throw new Errno('ESTALE');
    await this.#pace(parcel);
    this.#outbox.requireClean();
  }

  async fsync(fd?: number): Promise<void> {
    const node = fd === undefined ? undefined : this.#handles.get(fd)?.node;
    const parcel = node && this.#files.send(node);
    if (this.link.ended !== undefined) throw new Errno('ESTALE');
    await (parcel && !parcel.settled ? this.#outbox.delivered(parcel) : this.#outbox.drain());
    this.link.commitSoon();
    this.#outbox.requireClean();
  }

  release(fd: number): void {
    const { node, wrote } = this.#handles.get(fd) ?? {};
    this.#handles.delete(fd);
    if (!node) return;
    // A shared mapping may write after the last close.
    if (--node.handles === 0 || wrote) this.#files.send(node);
    this.#files.release(node);
  }

  async setAttributes(path: string, attributes: { mode?: number; mtime?: number }): Promise<void> {
    const node = await this.stat(path);
    if (!node.orphan) this.#requireWritable(path);
    Object.assign(node, attributes, { ctime: Math.max(Date.now(), node.ctime + 1) });
    if (node.parent) node.parent.edits++;
    if (node.dirty || node.orphan || !node.parent) return;
    const { parcel } = node;
    if (parcel && !parcel.sent) return void Object.assign(parcel.step, attributes);
    await this.#queue({ type: 'attributes', path, ...attributes });
  }

  async makeFolder(path: string, mode: number): Promise<void> {
    const node = await this.#make(path, 'directory', mode);
    this.tree.markEmpty(node);
    await this.#queue({ type: 'directory', path, mode: node.mode, mtime: node.mtime }, node);
  }

  async makeLink(path: string, target: string): Promise<void> {
    const node = Object.assign(await this.#make(path, 'symlink', 0o777), { target, size: Buffer.byteLength(target) });
    await this.#queue({ type: 'symlink', path, target, mtime: node.mtime }, node);
  }

  async remove(path: string): Promise<void> {
    const node = await this.stat(path);
    if (node.orphan) return detach(node);
    this.#requireWritable(path);
    await this.#requireEmpty(node);
    noteLeaving(node);
    detach(node);
    await this.#orphan(node, path);
  }

  async rename(from: string, to: string, noReplace: boolean): Promise<void> {
    const node = await this.stat(from);
    const folder = await this.stat(parentOf(to as TreePath));
    const name = nameOf(to as TreePath);
    const isUnlinking = UNLINKED.test(name);
    for (const path of isUnlinking ? [from] : [from, to]) this.#requireWritable(path);
    if (isUnlinking) await this.#files.keep(node);
    const occupant = (await this.tree.children(folder)).get(name.normalize());
    if (occupant === node) return;
    if (occupant && noReplace) throw new Errno('EEXIST');
    if (!occupant) requireDistinct(folder, to, node);
    if (occupant) await this.#requireEmpty(occupant);
    if (node.type === 'directory' && [...this.link.frozen].some((key) => key.startsWith(`${from.normalize()}/`)))
      throw new Errno('EACCES');

    noteLeaving(node);
    detach(node);
    attach(folder, Object.assign(node, { name, ctime: Date.now() }));
    if (isUnlinking) return this.#orphan(node, from);
    if (occupant) occupant.orphan = true;
    const wasStored = node.stored;
    node.stored ||= occupant?.stored ?? false;
    if (!wasStored) return;
    const known = node.type === 'file' ? knownAt(node) : undefined;
    if (node.type === 'file')
      noteWritten(
        node,
        node.parcel?.settled === false && !Buffer.isBuffer(node.parcel.content) ? undefined : node.hash,
      );
    await this.#queue({ type: 'move', from, path: to, known });
  }

  #open(node: Node, flags: number): number {
    node.handles++;
    this.#handles.set(++this.#lastHandle, { node, flags, wrote: false, early: !this.link.state.expired, next: 0 });
    return this.#lastHandle;
  }

  async #usable(): Promise<void> {
    if (!this.link.isOnline) await this.link.reachable();
    if (this.link.state.paused) throw new Errno('EACCES');
  }

  async #handle(fd: number): Promise<Handle> {
    await this.#usable();
    const handle = this.#handles.get(fd);
    if (!handle) throw new Errno('EBADF');
    if (handle.early && this.link.state.expired) throw new Errno('ESTALE');
    return handle;
  }

  #require(action: 'read' | 'write', path: string): void {
    const { scope } = this.link;
    const key = keyOf(path as TreePath);
    if (scope.allows(action, key)) return;
    this.link.refused(path, action);
    throw new Errno(scope.allows('list', key) || scope.leadsIn(key) ? 'EACCES' : 'ENOENT');
  }

  #requireWritable(path: string): void {
    const { expiredAt, state, frozen, frozenFolders } = this.link;
    if (expiredAt !== undefined) throw new Errno(performance.now() - expiredAt < STALE_MS ? 'ESTALE' : 'EROFS');
    if (this.#settings.readOnly || state.branch === 'main' || `${path}/`.startsWith(`${NOTES}/`))
      throw new Errno('EROFS');
    this.#require('write', path);
    const key = keyOf(path as TreePath);
    if (frozen.has(key) || ancestorsOf(key).some((folder) => frozenFolders.has(folder))) throw new Errno('EACCES');
  }

  async #requireEmpty(node: Node): Promise<void> {
    if (node.type !== 'directory') return;
    for (const child of (await this.tree.children(node)).values()) if (!child.orphan) throw new Errno('ENOTEMPTY');
  }

  async #make(path: string, type: Node['type'], mode: number): Promise<Node> {
    // libfuse hands over bytes that are not UTF-8 as this character, and two such names would become one.
    if (path.includes('\ufffd')) throw new Errno('EILSEQ');
    const folder = await this.stat(parentOf(path as TreePath));
    this.#requireWritable(path);
    const name = nameOf(parsePath(path));
    if ((await this.tree.children(folder)).has(name.normalize())) throw new Errno('EEXIST');
    requireDistinct(folder, path);
    const node = { ...newNode(name, type, mode), dirty: type === 'file' };
    attach(folder, node);
    return node;
  }

  async #orphan(node: Node, path: string): Promise<void> {
    node.orphan = true;
    if (node.stored) await this.#queue({ type: 'remove', path });
  }

  #queue(step: NewStep, made?: Node): Promise<void> {
    const parcel = this.#outbox.add(step);
    if (made) Object.assign(made, { parcel, stored: true });
    return this.#pace(parcel);
  }

  async #pace(parcel: Parcel | undefined): Promise<void> {
    if (parcel && !parcel.settled) await this.#outbox.pace(parcel, this.#settings.sync);
  }
}
