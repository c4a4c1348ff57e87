import { randomUUID } from 'node:crypto';
import { constants, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { copyFile, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { Semaphore } from 'async-mutex';
import pMap from 'p-map';
import type { ByteRange, Revision, Staged } from '../engine.ts';
import { digestOf, gatherUpTo, streamOf, sync, writeBehind, type Bytes, type Digest } from '../files.ts';
import { revisionIn } from '../revision.ts';
import { Pace } from '../slices.ts';
import type { Database } from '../sqlite.ts';
import { UPLOAD } from './strays.ts';

/** Up to this size bytes live in SQLite, where a whole batch of files costs one sync. */
const INLINE_BYTES = 32 * 1024;
/** Small blobs wait in memory, up to this many bytes in all, so that each is written together with its name. */
const WAITING_BYTES = 8 * 2 ** 20;
/** Larger ones are synced while the next arrives. Each sync takes one of Node's four threads. */
const SYNCS_AT_ONCE = 2;

/** Content-addressed bytes. A blob lives while the manifest names it or a `Staged` holds it. */
export class Blobs {
  readonly #db: Database;
  readonly #dir: string;
  readonly #held = new Map<string, number>();
  readonly #waiting = new Map<string, Buffer>();
  #waitingBytes = 0;
  readonly #syncs = new Semaphore(SYNCS_AT_ONCE);

  constructor(db: Database, dir: string) {
    this.#db = db;
    this.#dir = dir;
    mkdirSync(join(dir, 'incoming'), { recursive: true });
    for (const name of readdirSync(join(dir, 'incoming'))) if (UPLOAD.test(name)) rmSync(join(dir, 'incoming', name));
  }

  async stage(bytes: Bytes): Promise<Staged> {
    const body = await gatherUpTo(INLINE_BYTES, bytes);
    if (!Buffer.isBuffer(body)) return this.#stageFile(body);
    if (this.#waitingBytes + body.length > WAITING_BYTES) await this.#spill();
    const found = digestOf(body);
    if (!this.#waiting.has(found.hash)) this.#waitingBytes += body.length;
    this.#waiting.set(found.hash, body);
    return this.#hold(found);
  }

  /** Makes the larger ones durable, which they must be before they are named. */
  async settle(all: Staged[]): Promise<void> {
    const files = all.filter(({ stored }) => stored !== undefined);
    if (files.length === 0) return;
    for (const { stored } of files) await stored;
    const folders = new Set([this.#dir, ...files.map(({ hash }) => dirname(this.#file(hash)))]);
    await pMap(folders, sync, { concurrency: SYNCS_AT_ONCE });
  }

  /** Call inside the transaction that names it. */
  record({ hash }: Staged): void {
    const bytes = this.#waiting.get(hash);
    if (bytes) this.#insert(hash, bytes.length, bytes);
  }

  async read(hash: string, range?: ByteRange): Promise<Readable> {
    const inline = this.#inline(hash);
    if (!inline) return streamOf(await open(this.#file(hash)), range);
    return Readable.from(inline.subarray(range?.start, (range?.end ?? Infinity) + 1), { objectMode: false });
  }

  async copyOut(hash: string, file: string): Promise<void> {
    const inline = this.#inline(hash);
    if (inline) writeFileSync(file, inline);
    else await copyFile(this.#file(hash), file, constants.COPYFILE_FICLONE);
  }

  revise(hash: string | undefined): Promise<Revision> {
    const incoming = join(this.#dir, 'incoming', randomUUID());
    const make = (): Promise<void> => (hash ? this.copyOut(hash, incoming) : writeFile(incoming, '', { mode: 0o600 }));
    return revisionIn(incoming, make, async (found) => {
      if (found.size > INLINE_BYTES) return this.#adopt(incoming, found);
      const bytes = await readFile(incoming);
      await rm(incoming);
      return this.stage([bytes]);
    });
  }

  /** Deletes the blobs that lost their last name. */
  async collect(): Promise<void> {
    const sql = 'SELECT hash FROM suspects WHERE hash > @after ORDER BY hash LIMIT 200';
    const pace = new Pace();
    for (let after: string | undefined = ''; after !== undefined && this.#db.isOpen;) {
      const suspects: string[] = this.#db.all<{ hash: string }>(sql, { after }).map(({ hash }) => hash);
      if (suspects.length) this.#delete(suspects.filter((hash) => !this.#held.has(hash)));
      after = suspects.at(-1);
      if (pace.isDue) await pace.rest();
    }
  }

  /** Synchronous, so that no upload of the same bytes can interleave. */
  #delete(suspects: string[]): void {
    const db = this.#db;
    const isNamed = (hash: string): unknown => db.get('SELECT 1 FROM files WHERE hash = @hash', { hash });
    const isInline = (hash: string): unknown =>
      db.get('SELECT 1 FROM blobs WHERE hash = @hash AND bytes NOTNULL', { hash });
    const dead = suspects.filter((hash) => !isNamed(hash));
    const files = dead.filter((hash) => !isInline(hash));
    const drop = (): void => dead.forEach((hash) => db.run('DELETE FROM blobs WHERE hash = @hash', { hash }));
    // The files go only once the loss of their names is durable.
    if (files.length) db.transaction(drop);
    else db.lazily(drop);
    for (const hash of files) rmSync(this.#file(hash), { force: true });
    db.lazily(() => suspects.forEach((hash) => db.run('DELETE FROM suspects WHERE hash = @hash', { hash })));
  }

  async #stageFile(bytes: AsyncIterable<Uint8Array>): Promise<Staged> {
    const incoming = join(this.#dir, 'incoming', randomUUID());
    const { written, ...found } = await writeBehind(incoming, bytes);
    return this.#adopt(incoming, found, written);
  }

  #adopt(incoming: string, found: Digest, written: Promise<void> = Promise.resolve()): Staged {
    const staged = this.#hold(found);
    const stored = written
      .then(() => {
        this.#db.lazily(() => this.#insertUnnamed(found.hash, found.size, null));
        return this.#syncs.runExclusive(() => this.#place(incoming, this.#file(found.hash)));
      })
      .catch(async (error: unknown) => {
        await rm(incoming, { force: true });
        throw error;
      });
    // `settle` reports a failure. Until the file is in its place it is held, or it could arrive after being collected.
    const ended = stored.catch(() => undefined);
    return { ...staged, stored, release: () => ended.then(() => staged.release()) };
  }

  /** Synced first, since it may replace a blob that is in use. */
  async #place(incoming: string, file: string): Promise<void> {
    await sync(incoming);
    mkdirSync(dirname(file), { recursive: true });
    await rename(incoming, file);
  }

  /** Each is held meanwhile, or it could be collected between its row and the end of its wait. */
  async #spill(): Promise<void> {
    const spilled = [...this.#waiting].map(([hash, bytes]) => ({ bytes, ...this.#hold({ hash, size: bytes.length }) }));
    try {
      await this.#db.inSlices(spilled, ({ hash, size, bytes }) => this.#insertUnnamed(hash, size, bytes));
      for (const { hash } of spilled) this.#stopWaiting(hash);
    } finally {
      for (const each of spilled) void each.release();
    }
  }

  #insert(hash: string, size: number, bytes: Buffer | null): void {
    this.#db.run('INSERT OR IGNORE INTO blobs VALUES (@hash, @size, @bytes)', { hash, size, bytes });
  }

  #insertUnnamed(hash: string, size: number, bytes: Buffer | null): void {
    this.#insert(hash, size, bytes);
    this.#db.run('INSERT OR IGNORE INTO suspects VALUES (@hash)', { hash });
  }

  #hold({ hash, size }: Digest): Staged {
    this.#held.set(hash, (this.#held.get(hash) ?? 0) + 1);
    let released = false;
    const release = (): Promise<void> => {
      const others = (this.#held.get(hash) ?? 1) - 1;
      if (!released && others > 0) this.#held.set(hash, others);
      else if (!released && this.#held.delete(hash)) this.#stopWaiting(hash);
      released = true;
      return Promise.resolve();
    };
    return { place: hash, hash, size, release };
  }

  #stopWaiting(hash: string): void {
    this.#waitingBytes -= this.#waiting.get(hash)?.length ?? 0;
    this.#waiting.delete(hash);
  }

  #inline(hash: string): Buffer | null | undefined {
    return this.#db.get<{ bytes: Buffer | null }>('SELECT bytes FROM blobs WHERE hash = @hash', { hash })?.bytes;
  }

  #file(hash: string): string {
    return join(this.#dir, hash.slice(0, 2), hash);
  }
}
