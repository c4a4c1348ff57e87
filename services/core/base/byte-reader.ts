/** Reads lines and counted runs of bytes from one stream, without holding more than a line. */
export class ByteReader {
  readonly #chunks: AsyncIterator<Buffer, undefined>;
  readonly #cutShort: () => Error;
  #rest: Buffer = Buffer.alloc(0);

  constructor(chunks: AsyncIterable<Buffer>, cutShort: () => Error) {
    this.#chunks = chunks[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
    this.#cutShort = cutShort;
  }

  /** Without its newline. Undefined if it is longer than `most`. */
  async line(most: number): Promise<Buffer | undefined> {
    const parts: Buffer[] = [];
    for (let size = 0; size <= most;) {
      const chunk = await this.#next();
      const end = chunk.indexOf('\n');
      parts.push(end < 0 ? chunk : chunk.subarray(0, end));
      size += end < 0 ? chunk.length : end;
      if (end < 0 || size > most) continue;
      this.#rest = chunk.subarray(end + 1);
      return Buffer.concat(parts);
    }
    return undefined;
  }

  async *take(size: number): AsyncGenerator<Buffer> {
    for (let left = size; left > 0;) {
      const chunk = await this.#next();
      this.#rest = chunk.subarray(left);
      yield chunk.subarray(0, left);
      left -= chunk.length;
    }
  }

  async hasMore(): Promise<boolean> {
    while (this.#rest.length === 0) {
      const { value } = await this.#chunks.next();
      if (!value) return false;
      this.#rest = value;
    }
    return true;
  }

  async *rest(): AsyncGenerator<Buffer> {
    while (await this.hasMore()) yield await this.#next();
  }

  async #next(): Promise<Buffer> {
    if (this.#rest.length === 0 && !(await this.hasMore())) throw this.#cutShort();
    const chunk = this.#rest;
    this.#rest = chunk.subarray(chunk.length);
    return chunk;
  }
}
