import { constants } from 'node:fs';
import { sha256 } from '../../core/base/ids.ts';
import { BLOCK_BYTES, Blocks } from './blocks.ts';
import { Errno } from './errno.ts';
import { knownAt, noteRead, noteWritten } from './known.ts';
import type { Link } from './link.ts';
import { attach, pathOf, type Node } from './nodes.ts';
import type { Outbox, Parcel } from './outbox.ts';
import { Spool } from './spool.ts';

export interface Handle {
  node: Node;
  flags: number;
  wrote: boolean;
  /** It was opened before the lease expired. */
  early: boolean;
  /** Where a sequential read would go on. */
  next: number;
}

/** A file up to this size is kept for whoever has it open when it is unlinked, and delivered while it is open and idle. */
const MODEST_BYTES = 64 * 2 ** 20;

/** The contents of a mount's files: read in cached blocks, changed in a spool, and delivered whole. */
export class Files {
  readonly #link: Link;
  readonly #outbox: Outbox;
  readonly #spoolDir: string;
  readonly #blocks = new Blocks();
  /** Dirty nodes, with how far each has grown and when it was last written. */
  readonly #dirty = new Map<Node, { grown: number; at: number }>();
  /** How many bytes of its earlier version a node dropped when it was opened to be rewritten. */
  readonly #replaced = new WeakMap<Node, number>();
  #grown = 0;

  constructor(link: Link, outbox: Outbox, spoolDir: string) {
    this.#link = link;
    this.#outbox = outbox;
    this.#spoolDir = spoolDir;
  }

  /** Reading again from the box counts again, as it must after a label or a taint has changed. */
  forgetBlocks(): void {
    this.#blocks.clear();
  }

  async read(handle: Handle, into: Buffer, position: number): Promise<number> {
    const { node } = handle;
    if (node.filling) await node.filling;
    if (node.spool) return node.spool.read(into, position);
    const end = Math.min(node.size, position + into.length);
    if (position === 0) noteRead(node);
    // Samba and the kernel have several reads of one stream under way, which arrive out of order.
    if (Math.abs(position - handle.next) <= BLOCK_BYTES && position >= BLOCK_BYTES / 4) this.#readAhead(node, position);
    handle.next = end;
    for (let at = position; at < end;) {
      const offset = at % BLOCK_BYTES;
      const copied = await this.#withBlock(node, at - offset, (bytes) => bytes.copy(into, at - position, offset));
      if (copied === 0) throw new Errno('EIO');
      at += copied;
    }
    return Math.max(0, end - position);
  }

  async write(handle: Handle, bytes: Buffer, position: number): Promise<void> {
    const { node, flags } = handle;
    // An append does not depend on what its program read.
    if (flags & constants.O_APPEND) noteRead(node);
    await this.#change(node, node.size, position + bytes.length, (spool) => spool.write(bytes, position));
    handle.wrote = true;
  }

  truncate(node: Node, size: number): Promise<void> {
    return this.#change(node, size, size, (spool) => spool.truncate(size));
  }

  /** Keeps the bytes of a file that is about to lose its name. */
  async keep(node: Node): Promise<void> {
    if (node.type === 'file' && node.size <= MODEST_BYTES) await this.#spoolOf(node, node.size).catch(() => undefined);
  }

  /** Puts what has been written in a parcel. Gives the node's latest parcel. */
  send(node: Node): Parcel | undefined {
    const { spool, dirty, orphan, mode, mtime, parent } = node;
    this.#grown -= this.#dirty.get(node)?.grown ?? 0;
    this.#dirty.delete(node);
    node.dirty = false;
    if (!spool || !dirty || orphan || !parent) return node.parcel;
    const [path, place] = [pathOf(node), { parent, name: node.name }];
    const small = spool.snapshot();
    const step = { type: 'file', path, size: spool.size, mode, mtime, known: knownAt(place) } as const;
    const parcel = this.#outbox.add(step, small ?? spool, (hash, delivered) => {
      if (!small) noteWritten(place, hash ?? undefined);
      if (node.parcel?.step.type === 'file' && node.parcel !== parcel) return;
      if (!small || !delivered) node.hash = hash ?? undefined;
      if (!delivered) noteWritten(place, undefined);
      if (delivered && !node.hash) parent.listedIn = undefined;
      this.release(node);
    });
    if (small) {
      node.hash = sha256(small);
      noteWritten(place, node.hash);
      this.#blocks.keep(this.#blockKey(node, 0), small);
    }
    Object.assign(node, { parcel, stored: true });
    // Somebody else may have replaced it while it was open. This save is the later one.
    attach(parent, node);
    return parcel;
  }

  /** Sends files that are open, but have not been written to for this long. */
  sendIdle(time: number): void {
    for (const [node, { at }] of this.#dirty)
      if (performance.now() - at >= time && (node.size <= MODEST_BYTES || time === 0)) this.send(node);
  }

  /** Frees the spool of a node that nobody has open, once the box has its bytes. */
  release(node: Node): void {
    if (node.handles > 0 || node.dirty || node.parcel?.settled === false) return;
    node.spool?.close();
    node.spool = node.parcel = undefined;
  }

  #readAhead(node: Node, position: number): void {
    const start = position - (position % BLOCK_BYTES);
    for (const ahead of [start + BLOCK_BYTES, start + 2 * BLOCK_BYTES])
      if (ahead < node.size) this.#withBlock(node, ahead, () => undefined).catch(() => undefined);
  }

  /** With the path, so that equal bytes under another label are still read from the box. */
  #blockKey(node: Node, start: number): string {
    return `${node.hash} ${start} ${pathOf(node)}`;
  }

  #withBlock<Result>(node: Node, start: number, work: (bytes: Buffer) => Result): Promise<Result> {
    const { hash = '', size } = node;
    const fill = (into: Buffer): Promise<void> =>
      this.#outbox
        .drain()
        .then(() => this.#link.read(pathOf(node), hash, start, into))
        .catch((error: { status?: number }) => {
          throw error.status === 404 ? new Errno('ESTALE') : (error as Error);
        });
    return this.#blocks.use(this.#blockKey(node, start), Math.max(0, Math.min(BLOCK_BYTES, size - start)), fill, work);
  }

  /** The spool, filled with the first `keep` bytes of the box's version if there was none. */
  async #spoolOf(node: Node, keep: number): Promise<Spool> {
    while (node.filling) await node.filling.catch(() => undefined);
    if (node.spool) return node.spool;
    const spool = new Spool(this.#spoolDir);
    const fill = async (): Promise<Spool> => {
      try {
        for (let at = 0; at < Math.min(keep, node.size); at += BLOCK_BYTES)
          await this.#withBlock(node, at, (bytes) => spool.write(bytes, at));
        if (keep > 0 && !knownAt(node)) noteRead(node);
        return (node.spool = spool);
      } catch (error) {
        spool.close();
        throw error;
      }
    };
    return (node.filling = fill().finally(() => (node.filling = undefined)));
  }

  async #change(node: Node, keep: number, end: number, edit: (spool: Spool) => void): Promise<void> {
    const growth = Math.max(0, end - node.size);
    const wanted = (): number => this.#grown + this.#outbox.bytes + growth;
    if (growth > 0 && wanted() > this.#link.state.room_bytes) {
      await this.#outbox.drain();
      await this.#link.report({ wanted_bytes: wanted() });
      // What a file is rewritten over is given back, so the box has the last word on that.
      if (wanted() > this.#link.state.room_bytes + (this.#replaced.get(node) ?? 0)) throw new Errno('EDQUOT');
    }
    if (!node.spool) this.#replaced.set(node, node.size - Math.min(node.size, keep));
    const spool = node.spool ?? (await this.#spoolOf(node, keep));
    while (node.parcel?.content === spool && !node.parcel.settled) await this.#outbox.drain();
    edit(spool);
    const now = Date.now();
    Object.assign(node, { size: spool.size, dirty: true, mtime: now, ctime: Math.max(now, node.ctime + 1) });
    this.#grown += growth;
    this.#dirty.set(node, { grown: (this.#dirty.get(node)?.grown ?? 0) + growth, at: performance.now() });
  }
}
