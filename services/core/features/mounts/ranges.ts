/** What a mount sends in place of a large file: the ranges that it changed. */
import type { Patch } from '../../../storage/engine.ts';
import type { ByteReader } from '../../base/byte-reader.ts';
import { invalid, NasError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';

/** A mount keeps a file of up to this size in memory, and sends it whole. */
export const SMALL_BYTES = 2 ** 20;
/** What a mount asks for at once of a file that it reads through. */
export const BLOCK_BYTES = 4 * 2 ** 20;

export type Range = [start: number, length: number];

/** The new version is the first `kept` bytes of the one with the hash `base`, and then zeros, under the ranges' bytes. */
export interface Changes {
  base?: string;
  kept: number;
  ranges: Range[];
}

/** How many bytes follow a file's step. */
export function bytesSent({ size, patch }: { size: number; patch?: Changes }): number {
  return patch ? patch.ranges.reduce((sum, [, length]) => sum + length, 0) : size;
}

/** How many bytes of the base are still there. */
export function bytesKept({ kept, ranges }: Changes): number {
  return ranges.reduce((left, [start, length]) => left - Math.max(0, Math.min(length, kept - start)), kept);
}

export function requireSound({ base, kept, ranges }: Changes, size: number): void {
  if (ranges.length > LIMITS.patchRanges)
    throw new NasError('too_large', `A patch holds at most ${LIMITS.patchRanges} ranges. Send several.`);
  if (kept > size) throw invalid('kept', `it is past the file's size, ${size}.`);
  if (kept > 0 && !base) throw invalid('base', 'a patch that keeps bytes must give the hash of their version.');
  let end = 0;
  for (const [at, [start, length]] of ranges.entries()) {
    if (start < end || length < 1 || start + length > size)
      throw invalid('ranges', `number ${at + 1} is empty, out of order, over another, or past the size, ${size}.`);
    end = start + length;
  }
}

/** `body` gives the bytes of each range, in order. */
export function patchOf({ kept, ranges }: Changes, size: number, body: ByteReader): Patch {
  async function* writes(): AsyncGenerator<{ start: number; bytes: Buffer }> {
    for (const [first, length] of ranges) {
      let start = first;
      for await (const bytes of body.take(length)) {
        yield { start, bytes };
        start += bytes.length;
      }
    }
  }
  return { kept, size, writes: writes() };
}
