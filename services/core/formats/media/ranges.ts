import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { ByteRange } from '../../../storage/engine.ts';
import type { Host } from '../sandbox/host.ts';

/** The index of a video of many hours has some tens of megabytes. */
const METADATA_BYTES = 64 * 2 ** 20;
/** A short read is charged as this much, which bounds their number too. */
const LEAST_BYTES = 16 * 1024;

/** Serves one job the parts of one file that it asks for, up to `METADATA_BYTES` in all. */
export function rangesOf(size: number, open: (range: ByteRange) => Promise<Readable>): Host['bytes'] {
  let left = METADATA_BYTES;
  return async (start, wanted) => {
    const length = Math.min(wanted, size - start);
    if (![start, length].every(Number.isSafeInteger) || start < 0 || length <= 0 || length > left) return Buffer.of();
    left -= Math.max(length, LEAST_BYTES);
    return buffer(await open({ start, end: start + length - 1 }));
  };
}
