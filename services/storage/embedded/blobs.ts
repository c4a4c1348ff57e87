import { randomUUID } from 'node:crypto';
import { constants, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { copyFile, open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import type { ByteRange, Staged } from '../engine.ts';
import { digest, gatherUpTo, READ_BYTES, sync, writeHashed, type Bytes, type Digest } from '../files.ts';
import { Pace } from '../slices.ts';
import type { Database } from '../sqlite.ts';

/** Up to this size bytes live in SQLite, where a whole batch of files costs one sync. */
const INLINE_BYTES = 32 * 1024;

/** Content-addressed bytes. A blob lives while the manifest names it or a `Staged` holds it. */
export class Blobs {
  readonly #db: Database;
  readonly #dir: string;
  readonly #held = new Map<string, number>();

  constructor(db: Database, dir: string) {
    this.#db = db;
    this.#dir = dir;
    rmSync(join(dir, 'incoming'), { recursive: true, force: true });
    mkdirSync(join(dir, 'incoming'), { recursive: true });
  }

  async stage(bytes: Bytes): Promise<Staged> {
    const body = await gatherUpTo(INLINE_BYTES, bytes);
    return Buffer.isBuffer(body) ? this.#hold(await digest([body]), body) : this.#stageFile(body);
  }

  async read(hash: string, range?: ByteRange): Promise<Readable> {
    const inline = this.#inline(hash);
    if (!inline) return (await open(this.#file(hash))).createReadStream({ ...range, highWaterMark: READ_BYTES });
    return Readable.from(inline.subarray(range?.start, (range?.end ?? Infinity) + 1), { objectMode: false });
  }

  async copyOut(hash: string, file: string): Promise<void> {
    const inline = this.#inline(hash);
    if (inline) writeFileSync(file, inline);
    else await copyFile(this.#file(hash), file, constants.COPYFILE_FICLONE);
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
    const staged = this.#hold(await writeHashed(incoming, bytes), null);
    try {
      const file = this.#file(staged.hash);
      await sync(incoming);
      if (mkdirSync(dirname(file), { recursive: true })) await sync(this.#dir);
      await rename(incoming, file);
      await sync(dirname(file));
      return staged;
    } catch (error) {
      await rm(incoming, { force: true });
      await staged.release();
      throw error;
    }
  }

  #hold({ hash, size }: Digest, bytes: Buffer | null): Staged {
    this.#db.lazily(() => {
      this.#db.run('INSERT OR IGNORE INTO blobs VALUES (@hash, @size, @bytes)', { hash, size, bytes });
      this.#db.run('INSERT OR IGNORE INTO suspects VALUES (@hash)', { hash });
    });
    this.#held.set(hash, (this.#held.get(hash) ?? 0) + 1);
    let released = false;
    const release = (): Promise<void> => {
      const others = (this.#held.get(hash) ?? 1) - 1;
      if (!released && others > 0) this.#held.set(hash, others);
      else if (!released) this.#held.delete(hash);
      released = true;
      return Promise.resolve();
    };
    return { place: hash, hash, size, release };
  }

  #inline(hash: string): Buffer | null | undefined {
    return this.#db.get<{ bytes: Buffer | null }>('SELECT bytes FROM blobs WHERE hash = @hash', { hash })?.bytes;
  }

  #file(hash: string): string {
    return join(this.#dir, hash.slice(0, 2), hash);
  }
}
