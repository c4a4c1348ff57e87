/** Reads a batch's files, and writes them as the stream that `format=entries` takes. */
import { createHash, hash as hashOf } from 'node:crypto';
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import type { Writable } from 'node:stream';
import { Pace } from '../storage/slices.ts';
import type { Progress } from './progress.ts';
import type { LocalEntry } from './scan.ts';

const CHUNK_BYTES = 2 ** 18;
const AHEAD_BYTES = 32 * 2 ** 20;

/** Small files that were read while the box merged the batch before. */
const readAlready = new WeakMap<LocalEntry, { bytes: Buffer; hash: string }>();

/** A file that vanished, failed or changed under the import. Its batch goes again without it. */
export class Unreadable extends Error {
  readonly entry: LocalEntry;

  constructor(entry: LocalEntry, cause: unknown) {
    super((cause as Error).message);
    this.entry = entry;
  }
}

/** Each chunk is read into the buffer that `space` gives for it. */
function* chunksOf(entry: LocalEntry, space: () => Buffer): Generator<Buffer> {
  let fd: number | undefined;
  try {
    fd = openSync(entry.local, 'r');
    let left = entry.size;
    for (let read = 1; left > 0 && read > 0; left -= read) {
      const chunk = space();
      yield chunk.subarray(0, (read = readSync(fd, chunk, 0, Math.min(left, chunk.length), null)));
    }
    const { size, mtimeMs } = fstatSync(fd);
    if (left > 0 || size !== entry.size || Math.round(mtimeMs) !== entry.mtime) {
      throw new Error('it changed during the import; run the import again');
    }
  } catch (error) {
    throw new Unreadable(entry, error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

const scratch = Buffer.allocUnsafe(CHUNK_BYTES);

/** Undefined for a file that cannot be read, which is refused when it is sent. */
export function hashOfFile(entry: LocalEntry): string | undefined {
  const hash = createHash('sha256');
  try {
    for (const chunk of chunksOf(entry, () => scratch)) hash.update(chunk);
  } catch {
    return undefined;
  }
  return hash.digest('hex');
}

/** Reads a batch's small files, whose seeks would otherwise leave the box idle, until `isWanted` says that it waits. */
export async function readAhead(entries: LocalEntry[], isWanted: () => boolean): Promise<void> {
  const pace = new Pace();
  let room = AHEAD_BYTES;
  for (const entry of entries) {
    if (pace.isDue) await pace.rest();
    if (isWanted()) return;
    if (entry.type !== 'file' || entry.size > Math.min(room, CHUNK_BYTES)) continue;
    room -= entry.size;
    const bytes = Buffer.allocUnsafe(entry.size);
    let read = 0;
    try {
      for (const chunk of chunksOf(entry, () => bytes.subarray(read))) read += chunk.length;
      readAlready.set(entry, { bytes, hash: hashOf('sha256', bytes) });
    } catch {
      // It is refused when it is sent.
    }
  }
}

/** Gives the hash of each file, as it was read. One buffer serves for all, since collecting a new one for each chunk costs more than reading it. */
export async function pack(sink: Writable, entries: LocalEntry[], progress: Progress): Promise<(string | undefined)[]> {
  // Wherever in the first third an entry begins, there is room for its line and for bytes that were read ahead.
  const buffer = Buffer.allocUnsafe(3 * CHUNK_BYTES);
  const hashes: (string | undefined)[] = [];
  let used = 0;
  const flush = async (): Promise<void> => {
    await new Promise((written) => sink.write(buffer.subarray(0, used), written));
    used = 0;
  };
  const stream = async (entry: LocalEntry): Promise<string> => {
    const hash = createHash('sha256');
    for (const chunk of chunksOf(entry, () => buffer.subarray(used))) {
      hash.update(chunk);
      used += chunk.length;
      progress.advance(0, chunk.length);
      if (used >= CHUNK_BYTES) await flush();
      if (sink.destroyed) break;
    }
    return hash.digest('hex');
  };
  for (const entry of entries) {
    // The answer says why.
    if (sink.destroyed) return hashes;
    const { path, type, size, mode, mtime, target } = entry;
    used += buffer.write(`${JSON.stringify({ path, type, size, mode, mtime, target })}\n`, used);
    const ready = readAlready.get(entry);
    if (ready) {
      used += ready.bytes.copy(buffer, used);
      progress.advance(0, size);
    }
    hashes.push(ready?.hash ?? (type === 'file' ? await stream(entry) : undefined));
    progress.advance(Number(type !== 'directory'), 0);
    if (used >= CHUNK_BYTES) await flush();
  }
  await flush();
  sink.end();
  return hashes;
}
