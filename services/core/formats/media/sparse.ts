import { host } from '../sandbox/host.ts';

export const BLOCK_BYTES = 128 * 1024;

/** A whole file to a parser that takes a `DataView`, of which only the blocks that it looks at are fetched. */
export class SparseView extends DataView<ArrayBuffer> {
  readonly #fetched = new Set<number>();
  #missed: number | undefined;

  /** The system gives memory only to the pages that are written. */
  constructor(size: number, head: Uint8Array) {
    super(new ArrayBuffer(size));
    this.#put(0, head);
  }

  /** Runs `parse` again until it has missed nothing. A parser that keeps walking gets twice as much each time. */
  async settle<Result>(parse: (view: DataView) => Result): Promise<Result> {
    for (let length = BLOCK_BYTES; ; length *= 2) {
      this.#missed = undefined;
      const outcome = Promise.try(parse, this);
      await outcome.catch(() => undefined);
      const missed = this.#missed as number | undefined;
      if (missed === undefined) return outcome;
      const bytes = await host.bytes(missed * BLOCK_BYTES, length);
      if (bytes.length === 0) return outcome;
      this.#put(missed, bytes);
    }
  }

  override getUint8(at: number): number {
    return super.getUint8(this.#need(at, 1));
  }

  override getUint16(at: number, little?: boolean): number {
    return super.getUint16(this.#need(at, 2), little);
  }

  override getUint32(at: number, little?: boolean): number {
    return super.getUint32(this.#need(at, 4), little);
  }

  override getInt32(at: number, little?: boolean): number {
    return super.getInt32(this.#need(at, 4), little);
  }

  #need(at: number, length: number): number {
    if (at < 0 || at + length > this.byteLength) return at;
    const first = Math.floor(at / BLOCK_BYTES);
    const block = this.#fetched.has(first) ? Math.floor((at + length - 1) / BLOCK_BYTES) : first;
    if (this.#fetched.has(block)) return at;
    this.#missed ??= block;
    throw new RangeError('its metadata is too large');
  }

  #put(block: number, bytes: Uint8Array): void {
    new Uint8Array(this.buffer).set(bytes, block * BLOCK_BYTES);
    for (let at = 0; at < bytes.length; at += BLOCK_BYTES) this.#fetched.add(block++);
  }
}
