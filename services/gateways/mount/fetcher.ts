import { BLOCK_BYTES, SMALL_BYTES } from '../../core/features/mounts/ranges.ts';
import { Blocks } from './blocks.ts';
import { Errno } from './errno.ts';
import type { Link } from './link.ts';
import { pathOf, type Node } from './nodes.ts';
import type { Outbox } from './outbox.ts';
import type { Version } from './spool.ts';

const PIECE_BYTES = 16 * 1024;
/** The kernel asks for this much at once of a file that is being read through. */
const STREAMING_BYTES = 128 * 1024;
/** After so many pieces of one block, the whole of it is the cheaper guess. */
const MOST_PIECES = 16;

/** The bytes are good only until it returns. */
type Take = (bytes: Buffer, position: number) => void;

/** Reads files from the box, through a cache: in blocks, or in small pieces where a large file is only dipped into. */
export class Fetcher {
  readonly #link: Link;
  readonly #outbox: Outbox;
  readonly #blocks = new Blocks();
  /** By the start of a block, how many pieces of it have been fetched. */
  readonly #pieces = new WeakMap<Node, { hash: string; counts: Map<number, number> }>();

  constructor(link: Link, outbox: Outbox) {
    this.#link = link;
    this.#outbox = outbox;
  }

  forget(): void {
    this.#blocks.clear();
  }

  /** All of a small file, if the cache has it. */
  cached(node: Node, { hash, size }: Version): Promise<Buffer | undefined> | undefined {
    return size > SMALL_BYTES ? undefined : this.#blocks.peek(this.#key(node, hash, 0, size));
  }

  /** A small file that the mount wrote itself. */
  remember(node: Node, hash: string, bytes: Buffer): void {
    this.#blocks.keep(this.#key(node, hash, 0, bytes.length), bytes);
  }

  /** Hands `take` runs of bytes that cover the range, in order. If the reader `goesOn`, the next blocks are sent for. */
  async fetch(node: Node, version: Version, start: number, end: number, take: Take, goesOn = false): Promise<void> {
    const { hash, size } = version;
    const isDip = size > SMALL_BYTES && end - start < STREAMING_BYTES;
    const lengthAt = (block: number): number => Math.min(BLOCK_BYTES, size - block);
    for (let block = start - (start % BLOCK_BYTES); block < end; block += BLOCK_BYTES) {
      const isCached = (): boolean => this.#blocks.has(this.#key(node, hash, block, lengthAt(block)));
      if (isDip && !isCached() && this.#countsOf(node, hash).get(block) !== MOST_PIECES) {
        const from = Math.max(block, start - (start % PIECE_BYTES));
        const to = Math.min(block + lengthAt(block), Math.ceil(end / PIECE_BYTES) * PIECE_BYTES);
        const counts = this.#countsOf(node, hash);
        if (!this.#blocks.has(this.#key(node, hash, from, to - from))) counts.set(block, (counts.get(block) ?? 0) + 1);
        await this.#use(node, hash, from, to - from, take);
        continue;
      }
      this.#pieces.get(node)?.counts.delete(block);
      const wanted = this.#use(node, hash, block, lengthAt(block), take);
      for (const ahead of goesOn && !isDip ? [block + BLOCK_BYTES, block + 2 * BLOCK_BYTES] : [])
        if (ahead < size) this.#use(node, hash, ahead, lengthAt(ahead), () => undefined).catch(() => undefined);
      await wanted;
    }
  }

  #countsOf(node: Node, hash: string): Map<number, number> {
    const found = this.#pieces.get(node);
    const counts = found?.hash === hash ? found.counts : new Map<number, number>();
    this.#pieces.set(node, { hash, counts });
    return counts;
  }

  /** With the path, so that equal bytes under another label are still read from the box. */
  #key(node: Node, hash: string, start: number, length: number): string {
    return `${hash} ${start} ${length} ${pathOf(node)}`;
  }

  #use(node: Node, hash: string, start: number, length: number, take: Take): Promise<void> {
    const fill = (into: Buffer): Promise<void> =>
      this.#outbox
        .drain()
        .then(() => this.#link.read(pathOf(node), hash, start, into))
        .catch((error: { status?: number }) => {
          throw error.status === 404 ? new Errno('ESTALE') : (error as Error);
        });
    return this.#blocks.use(this.#key(node, hash, start, length), length, fill, (bytes) => take(bytes, start));
  }
}
