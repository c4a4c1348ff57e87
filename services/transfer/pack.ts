/** Reads a batch's files, and writes them as the stream that `format=entries` takes. */
import { createHash } from 'node:crypto';
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import type { Writable } from 'node:stream';
import type { Progress } from './progress.ts';
import type { LocalEntry } from './scan.ts';

const CHUNK_BYTES = 2 ** 18;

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

/** Gives the hash of each file, as it was read. One buffer serves for all, since collecting a new one for each chunk costs more than reading it. */
export async function pack(sink: Writable, entries: LocalEntry[], progress: Progress): Promise<(string | undefined)[]> {
  // The second half is room for a line, wherever in the first it begins.
  const buffer = Buffer.allocUnsafe(2 * CHUNK_BYTES);
  const hashes: (string | undefined)[] = [];
  let used = 0;
  const flush = async (): Promise<void> => {
    await new Promise((written) => sink.write(buffer.subarray(0, used), written));
    used = 0;
  };
  for (const entry of entries) {
    // The answer says why.
    if (sink.destroyed) return hashes;
    const { path, type, size, mode, mtime, target } = entry;
    used += buffer.write(`${JSON.stringify({ path, type, size, mode, mtime, target })}\n`, used);
    const hash = createHash('sha256');
    for (const chunk of type === 'file' ? chunksOf(entry, () => buffer.subarray(used)) : []) {
      hash.update(chunk);
      used += chunk.length;
      progress.advance(0, chunk.length);
      if (used >= CHUNK_BYTES) await flush();
      if (sink.destroyed) return hashes;
    }
    hashes.push(type === 'file' ? hash.digest('hex') : undefined);
    progress.advance(Number(type !== 'directory'), 0);
    if (used >= CHUNK_BYTES) await flush();
  }
  await flush();
  sink.end();
  return hashes;
}
