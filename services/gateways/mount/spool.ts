import { randomUUID } from 'node:crypto';
import { closeSync, ftruncateSync, openSync, read, readSync, unlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { LIMITS } from '../../core/base/limits.ts';
import { bytesKept, bytesSent, SMALL_BYTES, type Changes, type Range } from '../../core/features/mounts/ranges.ts';
import { RangeSet } from './range-set.ts';

const SHORT_BYTES = 64 * 1024;
const readAt = promisify(read);

/** A file as the box has it. */
export interface Version {
  hash: string;
  size: number;
}

/**
 * A file's content while it is being changed: in memory, or once it is large in an unnamed, sparse file. That may lie
 * over a version on the box, and then holds only what has been written or fetched since.
 */
export class Spool {
  size = 0;
  /** What its changes are changes of. */
  base: Version | undefined;
  readonly #dir: string;
  #memory = Buffer.alloc(0);
  #fd: number | undefined;
  /** Below this, what is not held is only on the box, and is the same there in each version that this spool delivers. */
  #remote = 0;
  readonly #held = new RangeSet();
  /** The least size that it has had since it was its base. */
  #kept = 0;
  readonly #unsent = new RangeSet();

  constructor(dir: string, base?: Version) {
    this.#dir = dir;
    if (!base) return;
    this.truncate(base.size);
    this.base = base;
    this.#remote = this.#kept = base.size;
  }

  /** Whether one more write could make more ranges than a patch may have. */
  get isScattered(): boolean {
    return this.#unsent.count >= LIMITS.patchRanges;
  }

  /** A copy, if it is in memory. */
  snapshot(): Buffer | undefined {
    return this.#fd === undefined ? Buffer.from(this.#memory.subarray(0, this.size)) : undefined;
  }

  /** What must be given to `fill` before it can be read. */
  missing(start = 0, end = this.size): Range[] {
    return this.#held.gaps(start, Math.min(end, this.#remote));
  }

  /** Takes what it lacks of these bytes of its base. */
  fill(bytes: Buffer, position: number): void {
    for (const [start, length] of this.missing(position, position + bytes.length))
      this.#store(bytes.subarray(start - position, start - position + length), start);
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
    this.#store(bytes, position);
    if (this.#fd !== undefined) this.#unsent.add(position, end);
    this.size = Math.max(this.size, end);
  }

  truncate(size: number): void {
    this.#reserve(size);
    if (this.#fd === undefined) this.#memory.fill(0, size);
    else ftruncateSync(this.#fd, size);
    this.size = size;
    this.#remote = Math.min(this.#remote, size);
    this.#kept = Math.min(this.#kept, size);
    this.#unsent.cut(size);
  }

  /** Undefined if it may as well go whole: none of its base is left, and it has no large holes. */
  changes(): Changes | undefined {
    if (this.#fd === undefined) return undefined;
    const patch = { base: this.base?.hash, kept: this.#kept, ranges: this.#unsent.list() };
    if (bytesKept(patch) > 0) return patch;
    const holes = this.size - bytesSent({ size: this.size, patch });
    return holes > SMALL_BYTES ? { kept: 0, ranges: patch.ranges } : undefined;
  }

  /** The box has it as it is now, under this hash. */
  delivered(hash: string): void {
    this.base = { hash, size: this.size };
    this.#kept = this.size;
    this.#unsent.cut(0);
  }

  /** The bytes of these ranges, none of which may be missing. It must not change meanwhile. */
  async *chunks(ranges: Range[] = [[0, this.size]]): AsyncGenerator<Buffer> {
    let [buffer, filled] = [Buffer.allocUnsafe(SMALL_BYTES), 0];
    for (const [start, length] of ranges) {
      for (let at = start; at < start + length;) {
        const room = buffer.subarray(filled, filled + start + length - at);
        // A thread's turn costs more than a short range does.
        const bytesRead =
          this.#fd === undefined || room.length < SHORT_BYTES
            ? this.read(room, at)
            : (await readAt(this.#fd, room, 0, room.length, at)).bytesRead;
        if (bytesRead === 0) throw new Error('The spool file is short.');
        at += bytesRead;
        filled += bytesRead;
        if (filled < buffer.length) continue;
        yield buffer;
        [buffer, filled] = [Buffer.allocUnsafe(SMALL_BYTES), 0];
      }
    }
    if (filled > 0) yield buffer.subarray(0, filled);
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    [this.#fd, this.#memory, this.size, this.#remote] = [undefined, Buffer.alloc(0), 0, 0];
  }

  #store(bytes: Buffer, position: number): void {
    if (this.#fd === undefined) bytes.copy(this.#memory, position);
    else for (let at = 0; at < bytes.length;) at += writeSync(this.#fd, bytes, at, bytes.length - at, position + at);
    this.#held.add(position, Math.min(position + bytes.length, this.#remote));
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
