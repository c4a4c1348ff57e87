/** `photos.db`: the timeline and the thumbnails. It is made wholly from the files, and so safe to delete. */
import { rmSync } from 'node:fs';
import { Database } from '../../../storage/sqlite.ts';

const FORMATS = [
  `CREATE TABLE thumbnails (
     id INTEGER PRIMARY KEY, hash TEXT NOT NULL, size TEXT NOT NULL, bytes INTEGER NOT NULL, used_at INTEGER NOT NULL,
     UNIQUE (hash, size)
   ) STRICT;
   CREATE INDEX thumbnails_by_use ON thumbnails (used_at);
   CREATE TABLE pictures (id INTEGER PRIMARY KEY REFERENCES thumbnails ON DELETE CASCADE, webp BLOB NOT NULL) STRICT;
   CREATE TABLE total (bytes INTEGER NOT NULL) STRICT;
   INSERT INTO total VALUES (0);
   CREATE TRIGGER thumbnail_added AFTER INSERT ON thumbnails BEGIN UPDATE total SET bytes = bytes + new.bytes; END;
   CREATE TRIGGER thumbnail_removed AFTER DELETE ON thumbnails BEGIN UPDATE total SET bytes = bytes - old.bytes; END;

   CREATE TABLE progress (tree TEXT PRIMARY KEY, done TEXT, target TEXT NOT NULL) STRICT;
   CREATE TABLE files (
     id INTEGER PRIMARY KEY, tree TEXT NOT NULL, key TEXT NOT NULL, path TEXT NOT NULL, hash TEXT NOT NULL,
     size INTEGER NOT NULL, mtime INTEGER NOT NULL, kind TEXT NOT NULL, taken TEXT, seconds REAL, cold INTEGER NOT NULL,
     UNIQUE (tree, key)
   ) STRICT;
   CREATE INDEX files_by_time ON files (tree, taken, key) WHERE taken IS NOT NULL;
   CREATE INDEX files_undated ON files (id) WHERE kind = 'undated';
   CREATE INDEX files_cold ON files (taken) WHERE cold;
   CREATE INDEX files_cold_by_hash ON files (hash) WHERE cold;
   CREATE TABLE days (
     tree TEXT NOT NULL, folder TEXT NOT NULL, day TEXT NOT NULL, count INTEGER NOT NULL, mark INTEGER NOT NULL,
     PRIMARY KEY (tree, folder, day)
   ) STRICT, WITHOUT ROWID`,
];

/** The system caches the file anyway. */
const CACHE_KIB = 1024;

const codeOf = (error: unknown): string => String((error as { code?: string }).code);
const isDamage = (error: unknown): boolean => /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error));

/** The disk is full or failing, which says nothing against the file. */
export const isDiskTrouble = (error: unknown): boolean => /^SQLITE_(FULL|IOERR|READONLY|CANTOPEN)/.test(codeOf(error));

export class PhotosFile {
  readonly #file: string;
  #db: Database | undefined;
  #closed = false;

  constructor(file: string) {
    this.#file = file;
  }

  /** If the file proves damaged, under this work or another, the work begins again on an empty one. */
  async use<Result>(work: (db: Database) => Result | Promise<Result>): Promise<Result> {
    const db = this.#open();
    try {
      return await work(db);
    } catch (error) {
      if (db === this.#db && !isDamage(error)) throw error;
      if (db === this.#db) this.#discard();
      return work(this.#open());
    }
  }

  close(): void {
    this.#closed = true;
    this.#db?.close();
    this.#db = undefined;
  }

  #open(): Database {
    if (this.#closed) throw new Error('The box is stopping.');
    try {
      return (this.#db ??= this.#connect());
    } catch (error) {
      if (isDiskTrouble(error)) throw error;
      // It is damaged, or from a newer release.
      this.#discard();
      return (this.#db = this.#connect());
    }
  }

  #connect(): Database {
    const db = new Database(this.#file, FORMATS);
    db.get('PRAGMA secure_delete = ON');
    db.run(`PRAGMA cache_size = -${CACHE_KIB}`);
    // So that what the cache lets go of is the disk's again. It takes hold only with a vacuum, of a file that is still empty.
    if (!db.get<{ auto_vacuum: number }>('PRAGMA auto_vacuum')?.auto_vacuum)
      for (const sql of ['PRAGMA auto_vacuum = FULL', 'VACUUM']) db.run(sql);
    return db;
  }

  #discard(): void {
    this.#db?.close();
    this.#db = undefined;
    for (const suffix of ['-wal', '-shm', '']) rmSync(this.#file + suffix, { force: true });
  }
}
