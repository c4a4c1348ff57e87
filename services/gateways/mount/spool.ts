import { randomUUID } from 'node:crypto';
import { closeSync, ftruncateSync, openSync, read, readSync, unlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const SMALL_BYTES = 2 ** 20;
const readAt = promisify(read);

/** A file's content while it is being changed: in memory, or once it is large in an unnamed file. */
export class Spool {
  size = 0;
  readonly #dir: string;
  #memory = Buffer.alloc(0);
  #fd: number | undefined;

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** A copy, if it is in memory. */
  snapshot(): Buffer | undefined {
    return this.#fd === undefined ? Buffer.from(this.#memory.subarray(0, this.size)) : undefined;
  }

  read(into: Buffer, position: number): number {
    const length = Math.max(0, Math.min(into.length, this.size - position));
    if (length === 0) return 0;
    return this.#fd === undefined
      ? this.#memory.copy(into, 0, position, position + length)
      : readSync(this.#fd, into, 0, length, position);
  }

  write(bytes: Buffer, position: number): void {
    const end = position + bytes.length;
    this.#reserve(end);
    if (this.#fd === undefined) bytes.copy(this.#memory, position);
    else for (let at = 0; at < bytes.length;) at += writeSync(this.#fd, bytes, at, bytes.length - at, position + at);
    this.size = Math.max(this.size, end);
  }

  truncate(size: number): void {
    this.#reserve(size);
    if (this.#fd === undefined) this.#memory.fill(0, size);
    else ftruncateSync(this.#fd, size);
    this.size = size;
  }

  /** It must not change meanwhile. */
  async *chunks(): AsyncGenerator<Buffer> {
    if (this.#fd === undefined) {
      yield this.#memory.subarray(0, this.size);
      return;
    }
    for (let at = 0; at < this.size;) {
      const { buffer, bytesRead } = await readAt(
        this.#fd,
        Buffer.allocUnsafe(SMALL_BYTES),
        0,
        Math.min(SMALL_BYTES, this.size - at),
        at,
      );
      if (bytesRead === 0) throw new Error('The spool file is short.');
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    [this.#fd, this.#memory, this.size] = [undefined, Buffer.alloc(0), 0];
  }

  #reserve(size: number): void {
    if (this.#fd !== undefined || size <= this.#memory.length) return;
    const kept = this.#memory.subarray(0, this.size);
    if (size <= SMALL_BYTES) {
      this.#memory = Buffer.concat([kept], Math.min(SMALL_BYTES, Math.max(size, 2 * this.#memory.length)));
      return;
    }
    const file = join(this.#dir, randomUUID());
    this.#fd = openSync(file, 'wx+', 0o600);
    unlinkSync(file);
    this.#memory = Buffer.alloc(0);
    this.write(kept, 0);
  }
}
