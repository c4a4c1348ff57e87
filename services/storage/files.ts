/** Durable, hashed writing of plain files, for both engines. */
import { createHash, hash as hashOf } from 'node:crypto';
import { constants, createWriteStream } from 'node:fs';
import { open, rm, type FileHandle } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

export type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Larger reads are hardly faster, and more of them pile up between two collections. */
export const READ_BYTES = 192 * 1024;

export interface Digest {
  hash: string;
  size: number;
}

export async function digest(bytes: Bytes, each?: (chunk: Uint8Array) => Promise<void>): Promise<Digest> {
  const hash = createHash('sha256');
  let size = 0;
  for await (const chunk of bytes) {
    hash.update(chunk);
    size += chunk.length;
    await each?.(chunk);
  }
  return { hash: hash.digest('hex'), size };
}

export function digestOf(bytes: Uint8Array): Digest {
  return { hash: hashOf('sha256', bytes), size: bytes.length };
}

/** A few bytes come back whole, and more than `most` as a stream that has lost none. */
export async function gatherUpTo(most: number, bytes: Bytes): Promise<Buffer | AsyncIterable<Uint8Array>> {
  const rest = Symbol.asyncIterator in bytes ? bytes[Symbol.asyncIterator]() : bytes[Symbol.iterator]();
  const head: Uint8Array[] = [];
  for (let size = 0; size <= most;) {
    const next = await rest.next();
    if (next.done) return Buffer.concat(head);
    head.push(next.value);
    size += next.value.length;
  }
  return resumed(head, rest);
}

async function* resumed(
  head: Uint8Array[],
  rest: AsyncIterator<Uint8Array> | Iterator<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  try {
    yield* head;
    for (let next = await rest.next(); !next.done; next = await rest.next()) yield next.value;
  } finally {
    await rest.return?.();
  }
}

/** The end of the last write that was left behind. The next waits for it, so that they cannot pile up in memory. */
let lastBehind: Promise<unknown> = Promise.resolve();

/**
 * Gives the digest as soon as all bytes have arrived, when the last few megabytes may still be on their way to the new
 * file. `written` does not sync it. A failure leaves nothing behind.
 */
export async function writeBehind(file: string, bytes: Bytes): Promise<Digest & { written: Promise<void> }> {
  const hash = createHash('sha256');
  const arrived = Promise.withResolvers<void>();
  let size = 0;
  async function* hashed(): AsyncGenerator<Uint8Array> {
    for await (const chunk of bytes) {
      hash.update(chunk);
      size += chunk.length;
      yield chunk;
    }
    arrived.resolve();
  }
  // Chunks gather while a write is under way, so hashing and writing overlap.
  const sink = createWriteStream(file, { fd: await open(file, 'wx', 0o600), highWaterMark: 4 * 2 ** 20 });
  const written = pipeline(hashed, sink).catch(async (error: unknown) => {
    await rm(file, { force: true });
    throw error;
  });
  await Promise.race([arrived.promise, written]);
  const previous = lastBehind;
  lastBehind = written.catch(() => undefined);
  await previous;
  return { hash: hash.digest('hex'), size, written };
}

/** The same, to its end. */
export async function writeHashed(file: string, bytes: Bytes): Promise<Digest> {
  const { written, ...found } = await writeBehind(file, bytes);
  await written;
  return found;
}

/** Closes the file when it ends or is destroyed. */
export function streamOf(handle: FileHandle, range?: { start: number; end?: number; into?: Buffer }): Readable {
  if (!range?.into) return handle.createReadStream({ ...range, highWaterMark: READ_BYTES });
  const { start, into } = range;
  let at = 0;
  return new Readable({
    highWaterMark: into.length,
    read() {
      if (at === into.length) return void this.push(null);
      // Memory that is used again piles nothing up, so one read fills it, with one trip to another thread.
      handle.read(into, at, into.length - at, start + at).then(
        ({ bytesRead }) => this.push(bytesRead ? into.subarray(at, (at += bytesRead)) : null),
        (error: Error) => this.destroy(error),
      );
    },
    destroy: (error, done) => void handle.close().then(() => done(error), done),
  });
}

/** Leaves its access time alone, and follows no link. */
export async function readQuietly(file: string, range?: { start: number; end?: number }): Promise<Readable> {
  const handle = await open(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NOATIME);
  return streamOf(handle, range);
}

/** Flushes a file's bytes, or a directory's names. */
export async function sync(path: string): Promise<void> {
  await using handle = await open(path, 'r');
  await handle.sync();
}
