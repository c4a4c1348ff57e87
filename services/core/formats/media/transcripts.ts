import { rmSync } from 'node:fs';
import { each } from '../../../storage/slices.ts';
import { Database } from '../../../storage/sqlite.ts';
import { HOUR } from '../../base/limits.ts';
import type { Extract } from '../extract.ts';

const FORMATS = ['CREATE TABLE transcripts (hash TEXT PRIMARY KEY, extract TEXT NOT NULL) STRICT'];

const isDamage = (error: unknown): boolean =>
  /^SQLITE_(CORRUPT|NOTADB)/.test(String((error as { code?: string }).code));

/** The text of each version whose scans have been recognised. Its file may be deleted, and is then filled again. */
export class Transcripts {
  readonly #file: string;
  readonly #observers: ((hash: string) => void)[] = [];
  /** Recognitions under way, by hash, so that two askers cost one. */
  readonly #making = new Map<string, Promise<Extract>>();
  #db: Database | undefined;
  #closed = false;
  #prunedAt = -Infinity;

  constructor(file: string) {
    this.#file = file;
  }

  get(hash: string): Extract | undefined {
    const row = this.#use((db) =>
      db.get<{ extract: string }>('SELECT extract FROM transcripts WHERE hash = @hash', { hash }),
    );
    return row && (JSON.parse(row.extract) as Extract);
  }

  /** What is kept, or is being made. */
  find(hash: string): Promise<Extract> | undefined {
    const kept = this.get(hash);
    return kept ? Promise.resolve(kept) : this.#making.get(hash);
  }

  /** Keeps the outcome, unless its scans are still unrecognised or the version was erased meanwhile. */
  keep(hash: string, work: Promise<Extract>): Promise<Extract> {
    const making: Promise<Extract> = work
      .then((extract) => {
        const row = { hash, extract: JSON.stringify(extract) };
        if (this.#making.get(hash) === making && !extract.unrecognised)
          this.#use((db) => db.lazily(() => db.run('REPLACE INTO transcripts VALUES (@hash, @extract)', row)));
        return extract;
      })
      .finally(() => this.#making.get(hash) === making && this.#making.delete(hash));
    this.#making.set(hash, making);
    return making;
  }

  observeErasure(observer: (hash: string) => void): void {
    this.#observers.push(observer);
  }

  /** Leaves no trace in the file or its log. */
  erase(hashes: string[]): void {
    for (const hash of hashes) {
      this.#making.delete(hash);
      for (const observer of this.#observers) observer(hash);
    }
    this.#use((db) => {
      const sql = 'DELETE FROM transcripts WHERE hash IN (SELECT value FROM json_each(@hashes))';
      if (db.run(sql, { hashes: JSON.stringify(hashes) }).changes > 0) db.get('PRAGMA wal_checkpoint(TRUNCATE)');
    });
  }

  /** Says that the owner has had bytes destroyed early, whose text must not wait for its hour. */
  purged(): void {
    this.#prunedAt = -Infinity;
  }

  /** Erases the text of versions that the box no longer has: after a purge, and otherwise once an hour at most. */
  async keepOnly(isKept: (hash: string) => boolean, now: number): Promise<void> {
    if (Math.abs(now - this.#prunedAt) < HOUR) return;
    this.#prunedAt = now;
    const sql = 'SELECT hash FROM transcripts WHERE hash > @hash ORDER BY hash LIMIT @limit';
    const gone: string[] = [];
    const rows = this.#use((db) => db.pages<{ hash: string }>(sql, {}, { hash: '' }));
    await each(rows ?? [], ({ hash }) => void (isKept(hash) || gone.push(hash)));
    if (gone.length > 0) this.erase(gone.filter((hash) => !isKept(hash)));
  }

  close(): void {
    this.#closed = true;
    this.#db?.close();
  }

  /** A damaged file is replaced by an empty one. */
  #use<Result>(work: (db: Database) => Result): Result | undefined {
    if (this.#closed) return undefined;
    try {
      return work(this.#open());
    } catch (error) {
      if (!isDamage(error)) throw error;
      this.#db?.close();
      this.#db = undefined;
      for (const suffix of ['', '-wal', '-shm']) rmSync(this.#file + suffix, { force: true });
      return work(this.#open());
    }
  }

  #open(): Database {
    if (this.#db) return this.#db;
    this.#db = new Database(this.#file, FORMATS);
    this.#db.get('PRAGMA secure_delete = ON');
    return this.#db;
  }
}
