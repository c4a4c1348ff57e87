import { LRUCache } from 'lru-cache';
import { BLOCK_BYTES } from '../../core/features/mounts/ranges.ts';

const MOST_SPARES = 4;

interface Block {
  bytes: Buffer;
  filled: Promise<void>;
  /** The cache is one of them. */
  users: number;
}

/** Pieces of files that were read from the box. Their memory is reused, since collecting it costs more than the reading. */
export class Blocks {
  readonly #spares: Buffer[] = [];
  readonly #cache = new LRUCache<string, Block>({
    maxSize: 64 * 2 ** 20,
    sizeCalculation: ({ bytes }) => bytes.length + 500,
    dispose: (block) => this.#leave(block),
  });

  /** `bytes` must be shorter than a whole block, or it would be reused. */
  keep(key: string, bytes: Buffer): void {
    this.#cache.set(key, { bytes, filled: Promise.resolve(), users: 1 });
  }

  has(key: string): boolean {
    return this.#cache.has(key);
  }

  /** Only for less than a whole block, whose memory is not reused. */
  peek(key: string): Promise<Buffer | undefined> | undefined {
    const block = this.#cache.peek(key);
    return block?.filled.then(() => block.bytes).catch(() => undefined);
  }

  clear(): void {
    this.#cache.clear();
  }

  /** `fill` must write every byte or fail. The bytes are good only until `work` returns. */
  async use<Result>(
    key: string,
    size: number,
    fill: (into: Buffer) => Promise<void>,
    work: (bytes: Buffer) => Result,
  ): Promise<Result> {
    let block = this.#cache.get(key);
    if (!block) {
      const bytes = (size === BLOCK_BYTES && this.#spares.pop()) || Buffer.allocUnsafeSlow(size);
      this.#cache.set(key, (block = { bytes, filled: fill(bytes), users: 1 }));
    }
    block.users++;
    try {
      await block.filled;
      return work(block.bytes);
    } catch (error) {
      if (this.#cache.peek(key) === block) this.#cache.delete(key);
      throw error;
    } finally {
      this.#leave(block);
    }
  }

  #leave(block: Block): void {
    if (--block.users === 0 && block.bytes.length === BLOCK_BYTES && this.#spares.length < MOST_SPARES)
      this.#spares.push(block.bytes);
  }
}
