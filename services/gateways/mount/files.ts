import { constants } from 'node:fs';
import { ApiError } from '../../api/client.ts';
import { present } from '../../core/base/errors.ts';
import { sha256 } from '../../core/base/ids.ts';
import { BLOCK_BYTES, SMALL_BYTES } from '../../core/features/mounts/ranges.ts';
import { Errno, errnoOf } from './errno.ts';
import { Fetcher } from './fetcher.ts';
import { knownAt, noteRead, noteWritten } from './known.ts';
import type { Link } from './link.ts';
import { attach, pathOf, type Node } from './nodes.ts';
import type { Outbox, Parcel } from './outbox.ts';
import { Spool, type Version } from './spool.ts';

export interface Handle {
  node: Node;
  flags: number;
  wrote: boolean;
  /** It was opened before the lease expired. */
  early: boolean;
  /** Where a sequential read would go on. */
  next: number;
  /** A small file that had been read when the cache was dropped, in case somebody else has replaced it. */
  kept?: { hash: string; bytes: Promise<Buffer | undefined> };
}

/** A file up to this size is kept for whoever has it open when it is unlinked. */
const MODEST_BYTES = 64 * 2 ** 20;

/** The version on the box that a node's unchanged bytes come from. */
function versionOf({ spool, hash = '', size }: Node): Version {
  return spool?.base ?? { hash, size };
}

/** The contents of a mount's files: read from the box, changed in a spool, and delivered whole or as their changes. */
export class Files {
  readonly #link: Link;
  readonly #outbox: Outbox;
  readonly #spoolDir: string;
  readonly #fetcher: Fetcher;
  /** Dirty nodes, with how far each has grown and when it was last written. */
  readonly #dirty = new Map<Node, { grown: number; at: number }>();
  /** How many bytes of its earlier version a node dropped when it was opened to be rewritten. */
  readonly #replaced = new WeakMap<Node, number>();
  /** Spools over a version that came after the one that the mount last read. That one is still their merge base. */
  readonly #unseen = new WeakSet<Spool>();
  #grown = 0;

  constructor(link: Link, outbox: Outbox, spoolDir: string) {
    this.#link = link;
    this.#outbox = outbox;
    this.#spoolDir = spoolDir;
    this.#fetcher = new Fetcher(link, outbox);
  }

  /** Reading again from the box counts again, as it must after a label or a taint has changed. */
  forgetBlocks(open: Iterable<Handle>): void {
    for (const handle of open) {
      const version = versionOf(handle.node);
      const bytes = this.#fetcher.cached(handle.node, version);
      if (bytes) handle.kept = { hash: version.hash, bytes };
    }
    this.#fetcher.forget();
  }

  async read(handle: Handle, into: Buffer, position: number): Promise<number> {
    const { node } = handle;
    if (node.filling) await node.filling;
    if (position === 0) noteRead(node);
    // Samba and the kernel have several reads of one stream under way, which arrive out of order.
    const goesOn = Math.abs(position - handle.next) <= BLOCK_BYTES && position >= BLOCK_BYTES / 4;
    handle.next = position + into.length;
    return this.#whileOwn(node, async () => {
      const { spool } = node;
      const end = Math.min(node.size, position + into.length);
      if (end <= position) return 0;
      if (spool) {
        await this.#complete(node, spool, position, end, goesOn);
        return spool.read(into, position);
      }
      const take = (bytes: Buffer, at: number): void =>
        void bytes.copy(into, Math.max(0, at - position), Math.max(0, position - at));
      const version = versionOf(node);
      await this.#fetcher.fetch(node, version, position, end, take, goesOn).catch(async (error: Error) => {
        const isReplaced = error instanceof ApiError && error.body.code === 'stale_read';
        const kept = isReplaced && handle.kept?.hash === version.hash && (await handle.kept.bytes);
        if (!kept) throw error;
        take(kept, 0);
      });
      return end - position;
    });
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
    if (node.type !== 'file' || node.size > MODEST_BYTES) return;
    const fill = async (): Promise<void> => this.#complete(node, await this.#spoolOf(node, node.size), 0, node.size);
    await this.#whileOwn(node, fill).catch(() => undefined);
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
    const patch = spool.changes();
    // A patch is made of its base, whatever the mount has seen at that path since.
    const known = patch?.base && !this.#unseen.has(spool) ? [patch.base] : knownAt(place);
    const step = { type: 'file', path, size: spool.size, mode, mtime, known, patch } as const;
    const parcel = this.#outbox.add(step, small ?? spool, (hash, delivered) => {
      if (!small) noteWritten(place, hash ?? undefined);
      if (!small && hash) {
        spool.delivered(hash);
        this.#unseen.delete(spool);
      }
      if (node.parcel?.step.type === 'file' && node.parcel !== parcel) return;
      if (!small || !delivered) node.hash = hash ?? undefined;
      if (!delivered) noteWritten(place, undefined);
      if (delivered && !node.hash) parent.listedIn = undefined;
      this.release(node);
    });
    if (small) {
      node.hash = sha256(small);
      noteWritten(place, node.hash);
      this.#fetcher.remember(node, node.hash, small);
    }
    Object.assign(node, { parcel, stored: true });
    // Somebody else may have replaced it while it was open. This save is the later one.
    attach(parent, node);
    return parcel;
  }

  /** Sends files that are open, but have not been written to for this long. Larger ones cost the box more, and wait longer. */
  sendIdle(time: number): void {
    for (const [node, { at }] of this.#dirty)
      if (performance.now() - at >= time * Math.max(1, node.size / MODEST_BYTES)) this.send(node);
  }

  /** Frees the spool of a node that nobody has open, once the box has its bytes. */
  release(node: Node): void {
    if (node.handles > 0 || node.dirty || node.parcel?.settled === false) return;
    node.spool?.close();
    node.spool = node.parcel = undefined;
  }

  /** Does `work` again if it failed only because this mount replaced or moved the version that it was reading. */
  async #whileOwn<Result>(node: Node, work: () => Promise<Result>): Promise<Result> {
    for (;;) {
      const [{ hash }, path] = [versionOf(node), pathOf(node)];
      try {
        return await work();
      } catch (error) {
        if (errnoOf(error) !== 'ESTALE') throw error;
        await this.#outbox.drain();
        if (versionOf(node).hash === hash && pathOf(node) === path) throw error;
      }
    }
  }

  /** Fetches what a spool lacks of a range. */
  async #complete(node: Node, spool: Spool, start: number, end: number, goesOn = false): Promise<void> {
    const missing = spool.missing(start, end);
    const [first, last] = [missing[0], missing.at(-1)];
    if (!first || !last) return;
    const take = (bytes: Buffer, at: number): void => spool.fill(bytes, at);
    await this.#fetcher.fetch(node, versionOf(node), first[0], last[0] + last[1], take, goesOn);
  }

  /** The spool. A new one has the first `keep` bytes of the box's version, or if they are many, lies over it. */
  async #spoolOf(node: Node, keep: number): Promise<Spool> {
    while (node.filling) await node.filling.catch(() => undefined);
    if (node.spool) return node.spool;
    const version = versionOf(node);
    const length = Math.min(keep, node.size);
    if (length > 0 && !version.hash) throw new Errno('ESTALE');
    const spool = new Spool(this.#spoolDir, length > SMALL_BYTES ? version : undefined);
    const take = (bytes: Buffer, at: number): void => spool.write(bytes.subarray(0, length - at), at);
    const fill = async (): Promise<Spool> => {
      try {
        if (length > 0 && !spool.base) await this.#fetcher.fetch(node, version, 0, length, take);
        if (keep > 0 && !knownAt(node)) noteRead(node);
        if (spool.base && knownAt(node)?.[0] !== version.hash) this.#unseen.add(spool);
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
    let spool: Spool;
    for (;;) {
      // A delivery that ends while nobody has the file open frees its spool.
      spool = node.spool ?? (await this.#spoolOf(node, keep));
      if (node.parcel?.content === spool && !node.parcel.settled) await this.#outbox.settled(node.parcel);
      else if (!spool.isScattered || node.orphan) break;
      else await this.#outbox.delivered(present(this.send(Object.assign(node, { dirty: true })), 'parcel'));
    }
    edit(spool);
    const now = Date.now();
    Object.assign(node, { size: spool.size, dirty: true, mtime: now, ctime: Math.max(now, node.ctime + 1) });
    this.#grown += growth;
    this.#dirty.set(node, { grown: (this.#dirty.get(node)?.grown ?? 0) + growth, at: performance.now() });
  }
}
