/**
 * A branch as a POSIX file system. Each call answers from the mount's own picture of the tree, and queues a step for the
 * box. A node that somebody else has replaced gives ESTALE, on which the kernel looks its name up again.
 */
import { constants } from 'node:fs';
import { DEFAULTS } from '../../core/base/limits.ts';
import { checkLength, childOf, keyOf, parsePath, repositoryOf, type TreePath } from '../../core/base/paths.ts';
import { Errno } from './errno.ts';
import { Files, type Handle } from './files.ts';
import { Guard, NOTES } from './guard.ts';
import { knownAt, noteLeaving, noteWritten } from './known.ts';
import type { Link } from './link.ts';
import { attach, detach, isLocal, namesakeIn, newNode, pathOf, type Node } from './nodes.ts';
import { Outbox, type NewStep, type Parcel } from './outbox.ts';
import { setTimes, type Time } from './times.ts';
import { Tree } from './tree.ts';

export interface Settings {
  readOnly: boolean;
  /** Every close waits for the box, even in a burst. */
  sync: boolean;
  spoolDir: string;
  /** Takes a change that the box will never have. `reported` says that its program was given the error. */
  onLost(parcel: Parcel, cause: Error, reported: boolean): Promise<void>;
}

export const WRITING = constants.O_WRONLY | constants.O_RDWR;

/** Bytes that are not UTF-8 arrive as this character, and two such names would become one. */
function requireUtf8(text: string): void {
  if (text.includes('\ufffd')) throw new Errno('EILSEQ');
}

/** macOS and Windows can show only one of two names that differ in case alone. An entry may change its own. */
function requireDistinct(folder: Node, name: string, path: TreePath, own?: Node): void {
  const twin = namesakeIn(folder, name);
  if (twin && twin !== own && !repositoryOf(keyOf(path))) throw new Errno('EEXIST');
}

export class FileSystem {
  readonly link: Link;
  readonly tree: Tree;
  /** `/.nas/pending`, which the kernel must not cache. */
  readonly pending: Node;
  readonly #notes: Node;
  readonly #settings: Settings;
  readonly #guard: Guard;
  readonly #outbox: Outbox;
  readonly #files: Files;
  readonly #handles = new Map<number, Handle>();
  readonly #timer: NodeJS.Timeout;
  #lastHandle = 0;

  constructor(link: Link, settings: Settings) {
    this.link = link;
    this.#settings = settings;
    this.#guard = new Guard(link, settings.readOnly);
    this.#outbox = new Outbox(link, (parcel, cause) => {
      this.tree.invalidate();
      return settings.onLost(parcel, cause, parcel.awaited > 0);
    });
    this.tree = new Tree(link, this.#outbox);
    this.#notes = { ...newNode(NOTES, 'directory', 0o555), parent: this.tree.root, isGlancedAt: false };
    this.pending = { ...newNode('pending', 'file', 0o444), parent: this.#notes };
    this.pending.size = Buffer.byteLength(link.state.pending);
    this.#files = new Files(link, this.#outbox, settings.spoolDir);
    this.#timer = setInterval(() => this.#files.sendIdle(DEFAULTS.commitAfterQuiet), 1000);
    link.on('state', (previous) => {
      const { revision, settle, pending } = link.state;
      this.pending.size = Buffer.byteLength(pending);
      if (revision !== previous.revision) this.tree.invalidate();
      if (revision !== previous.revision || pending !== previous.pending)
        this.#files.forgetBlocks(this.#handles.values());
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

  /** By name in NFC. */
  async children(folder: Node): Promise<ReadonlyMap<string, Node>> {
    await this.#requirePlaced(folder);
    return folder === this.#notes ? new Map([['pending', this.pending]]) : this.tree.children(folder);
  }

  /** Undefined if it is not there. */
  async lookUp(folder: Node, name: string): Promise<Node | undefined> {
    const children = await this.children(folder);
    const node = folder === this.tree.root && name === NOTES ? this.#notes : children.get(name.normalize());
    if (!node && folder !== this.#notes) this.link.refused(parsePath(childOf(pathOf(folder), name)), 'list');
    if (node && !this.tree.hasCurrentTimes(node)) await this.tree.glanceAt(node);
    return node;
  }

  /** Brings a node up to date. */
  async stat(node: Node): Promise<Node> {
    await (node.handles > 0 || node.orphan ? this.#guard.usable() : this.#requirePlaced(node));
    if (!node.orphan && !this.tree.hasCurrentTimes(node)) await this.tree.glanceAt(node);
    return node;
  }

  async statOpen(fd: number): Promise<Node> {
    return (await this.#handle(fd)).node;
  }

  async readLink(node: Node): Promise<string> {
    await this.#requirePlaced(node);
    this.#guard.require('read', pathOf(node));
    return node.target ?? '';
  }

  async open(node: Node, flags: number): Promise<number> {
    await this.#requireReachable(node);
    if (flags & WRITING) this.#guard.requireWritable(pathOf(node));
    else if (node !== this.pending) this.#guard.require('read', pathOf(node));
    return this.#open(node, flags, !!(flags & constants.O_TRUNC && flags & WRITING));
  }

  async create(folder: Node, name: string, mode: number, flags: number): Promise<{ node: Node; fd: number }> {
    const node = await this.#make(folder, name, 'file', mode);
    return { node, fd: await this.#open(node, flags, true) };
  }

  async read(fd: number, into: Buffer, position: number): Promise<number> {
    const handle = await this.#handle(fd);
    if (handle.node === this.pending) return Buffer.from(this.link.state.pending).subarray(position).copy(into);
    return this.#files.read(handle, into, position);
  }

  /** `bytes` are the caller's again once this has resolved. */
  async write(fd: number, bytes: Buffer, position: number): Promise<number> {
    const handle = await this.#handle(fd);
    if (!handle.node.orphan) this.#guard.requireWritable(pathOf(handle.node));
    await this.#files.write(handle, bytes, position);
    return bytes.length;
  }

  async truncate(node: Node, size: number, fd?: number): Promise<void> {
    const handle = fd === undefined ? undefined : await this.#handle(fd);
    if (!handle) await this.#requireReachable(node);
    if (!node.orphan) this.#guard.requireWritable(pathOf(node));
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

  async setAttributes(
    node: Node,
    { mode, atime, mtime }: { mode?: number; atime?: Time; mtime?: Time },
  ): Promise<void> {
    // A file that is being written takes its name back when it is saved.
    await (node.dirty ? this.#guard.usable() : this.#requireReachable(node));
    const path = pathOf(node);
    if (!node.orphan) this.#guard.requireWritable(path);
    if (mode !== undefined) node.mode = mode & 0o7777;
    if (atime ?? mtime) setTimes(node, atime, mtime);
    node.ctime = Math.max(Date.now(), node.ctime + 1);
    if (node.parent) node.parent.edits++;
    if (node.dirty || node.orphan || !node.parent || isLocal(node) || (mode === undefined && !mtime)) return;
    const attributes = { ...(mode !== undefined && { mode: node.mode }), ...(mtime && { mtime: node.mtime }) };
    const { parcel } = node;
    if (parcel && !parcel.sent) return void Object.assign(parcel.step, attributes);
    await this.#queue({ type: 'attributes', path, ...attributes });
  }

  async makeFolder(folder: Node, name: string, mode: number): Promise<Node> {
    const node = await this.#make(folder, name, 'directory', mode);
    this.tree.markEmpty(node);
    await this.#queue({ type: 'directory', path: pathOf(node), mode: node.mode, mtime: node.mtime }, node);
    return node;
  }

  async makeLink(folder: Node, name: string, target: string): Promise<Node> {
    requireUtf8(target);
    const node = await this.#make(folder, name, 'symlink', 0o777);
    Object.assign(node, { target, size: Buffer.byteLength(target) });
    await this.#queue({ type: 'symlink', path: pathOf(node), target, mtime: node.mtime }, node);
    return node;
  }

  /** As `mknod` does. A socket or a FIFO is only a name: the kernel carries what passes through it. */
  async makeNode(folder: Node, name: string, type: 'file' | 'socket' | 'fifo', mode: number): Promise<Node> {
    const node = await this.#make(folder, name, type, mode);
    if (type === 'file') await this.truncate(node, 0);
    return node;
  }

  async remove(folder: Node, name: string): Promise<Node> {
    const node = await this.#existing(folder, name);
    this.#guard.requireWritable(pathOf(node));
    await this.#prepareToLose(node);
    noteLeaving(node);
    detach(node);
    node.orphan = true;
    if (node.stored) await this.#queue({ type: 'remove', path: pathOf(node) });
    return node;
  }

  async rename(source: Node, oldName: string, folder: Node, name: string, noReplace: boolean): Promise<void> {
    const node = await this.#existing(source, oldName);
    const occupant = (await this.children(folder)).get(name.normalize());
    this.#guard.requireWritable(pathOf(node));
    const wanted = this.#newPath(folder, name);
    if (occupant === node) return;
    if (occupant && noReplace) throw new Errno('EEXIST');
    if (occupant) await this.#prepareToLose(occupant);
    else requireDistinct(folder, name, wanted, node);
    const [from, path] = [pathOf(node), childOf(pathOf(folder), name)];
    if (node.type === 'directory') this.#guard.requireNothingFrozenIn(from);

    noteLeaving(node);
    detach(node);
    if (occupant) detach(Object.assign(occupant, { orphan: true }));
    attach(folder, Object.assign(node, { name, ctime: Date.now() }));
    if (isLocal(node)) return occupant?.stored ? this.#queue({ type: 'remove', path }) : undefined;
    const wasStored = node.stored;
    node.stored ||= occupant?.stored ?? false;
    if (!wasStored) return;
    const known = node.type === 'file' ? knownAt(node) : undefined;
    if (node.type === 'file')
      noteWritten(
        node,
        node.parcel?.settled === false && !Buffer.isBuffer(node.parcel.content) ? undefined : node.hash,
      );
    await this.#queue({ type: 'move', from, path, known });
  }

  async #open(node: Node, flags: number, emptied: boolean): Promise<number> {
    const fd = ++this.#lastHandle;
    node.handles++;
    this.#handles.set(fd, { node, flags, wrote: false, early: !this.link.state.expired, next: 0 });
    if (emptied) await this.truncate(node, 0, fd).catch((error: Error) => (this.release(fd), Promise.reject(error)));
    return fd;
  }

  async #handle(fd: number): Promise<Handle> {
    await this.#guard.usable();
    const handle = this.#handles.get(fd);
    if (!handle) throw new Errno('EBADF');
    if (handle.early && this.link.state.expired) throw new Errno('ESTALE');
    return handle;
  }

  async #requirePlaced(node: Node): Promise<void> {
    await this.#guard.usable();
    if (node !== this.#notes && node !== this.pending && !(await this.tree.holds(node))) throw new Errno('ESTALE');
  }

  /** A file that was unlinked while open can still be reached through its descriptor. */
  #requireReachable(node: Node): Promise<void> {
    return node.orphan && node.handles > 0 ? this.#guard.usable() : this.#requirePlaced(node);
  }

  async #existing(folder: Node, name: string): Promise<Node> {
    const node = await this.lookUp(folder, name);
    if (!node) throw new Errno('ENOENT');
    return node;
  }

  /** Before a node loses its name. */
  async #prepareToLose(node: Node): Promise<void> {
    if (node.type === 'directory' && (await this.tree.children(node)).size > 0) throw new Errno('ENOTEMPTY');
    if (node.handles > 0) await this.#files.keep(node);
  }

  #newPath(folder: Node, name: string): TreePath {
    const path = childOf(pathOf(folder), name);
    requireUtf8(name);
    this.#guard.requireWritable(path);
    checkLength(path);
    return path;
  }

  async #make(folder: Node, name: string, type: Node['type'], mode: number): Promise<Node> {
    const children = await this.children(folder);
    const path = this.#newPath(folder, name);
    if (children.has(name.normalize())) throw new Errno('EEXIST');
    requireDistinct(folder, name, path);
    const node = newNode(name, type, mode);
    node.dirty = type === 'file';
    attach(folder, node);
    return node;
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
