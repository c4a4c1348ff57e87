/**
 * The search index: a file beside the ledger, made wholly from the files, and so safe to delete.
 *
 * A version's text is stored once, by hash, in *parts*. A *place* says that a part has been seen under a path, and is
 * what FTS5 indexes. Nothing here knows of branches or leases: a place is a hit for whoever has that hash at that path,
 * which is how all branches share one index.
 */
import { rmSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { Database } from '../../storage/sqlite.ts';
import { nameOf, parentOf, ROOT, type PathKey } from '../paths.ts';
import { indexable, indexableName, TOKENIZER } from './words.ts';

const FORMATS = [
  `CREATE TABLE contents (hash TEXT PRIMARY KEY, problem TEXT) STRICT, WITHOUT ROWID;
   CREATE TABLE parts (id INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL, line INTEGER NOT NULL, packed BLOB NOT NULL) STRICT;
   CREATE INDEX parts_by_hash ON parts (hash);
   CREATE TABLE places (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, hash TEXT NOT NULL, part INTEGER) STRICT;
   CREATE INDEX places_by_hash ON places (hash, key);
   CREATE VIRTUAL TABLE words USING fts5(name, folder, body, content = '', contentless_delete = 1, tokenize = "${TOKENIZER}");
   CREATE TABLE vectors (
     hash TEXT NOT NULL, part INTEGER NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL, embedding BLOB NOT NULL
   ) STRICT;
   CREATE INDEX vectors_by_hash ON vectors (hash);
   CREATE TABLE progress (id TEXT PRIMARY KEY, done INTEGER NOT NULL) STRICT`,
  // The summary is polled during an import, so it must not scan the files.
  `CREATE INDEX unreadable_contents ON contents (hash) WHERE problem IS NOT NULL;
   INSERT INTO progress SELECT 'files', count(*) FROM places WHERE part IS NULL;
   CREATE TRIGGER file_added AFTER INSERT ON places WHEN new.part IS NULL
     BEGIN UPDATE progress SET done = done + 1 WHERE id = 'files'; END;
   CREATE TRIGGER file_removed AFTER DELETE ON places WHEN old.part IS NULL
     BEGIN UPDATE progress SET done = done - 1 WHERE id = 'files'; END`,
];

export interface Part {
  line: number;
  text: string;
}

/** With a `part`, its text. A vector's match is the stretch from `start` to `end` of it. */
export interface Match {
  key: PathKey;
  hash: string;
  part: number | null;
  start?: number;
  end?: number;
}

export const WITHIN_ROOTS = `EXISTS (SELECT 1 FROM json_each(@roots) WHERE value IN ('${ROOT}', places.key)
  OR (places.key > value || '/' AND places.key < value || '0'))`;

export class IndexFile extends Database {
  /** One that is damaged, or from a newer release, is made again. */
  static open(file: string, ledgerFile: string, fresh = false): IndexFile {
    if (fresh) for (const suffix of ['-wal', '-shm', '']) rmSync(file + suffix, { force: true });
    try {
      const index = new IndexFile(file, FORMATS);
      index.get('PRAGMA secure_delete = ON');
      index.run('ATTACH @ledgerFile AS ledger', { ledgerFile });
      return index;
    } catch (error) {
      if (fresh) throw error;
      return IndexFile.open(file, ledgerFile, true);
    }
  }

  progress(id: string): number {
    return this.get<{ done: number }>('SELECT done FROM progress WHERE id = @id', { id })?.done ?? 0;
  }

  setProgress(id: string, done: number): void {
    this.lazily(() => this.run('INSERT OR REPLACE INTO progress VALUES (@id, @done)', { id, done }));
  }

  hasContent(hash: string): boolean {
    return this.get('SELECT 1 FROM contents WHERE hash = @hash', { hash }) !== undefined;
  }

  hasPlace(key: PathKey, hash: string): boolean {
    return (
      this.get('SELECT 1 FROM places WHERE hash = @hash AND key = @key AND part IS NULL', { hash, key }) !== undefined
    );
  }

  /** Call inside a transaction. */
  addContent(hash: string, parts: Part[], problem: string | null): void {
    if (this.run('INSERT OR IGNORE INTO contents VALUES (@hash, @problem)', { hash, problem }).changes === 0) return;
    for (const { line, text } of parts)
      this.insert('parts', { hash, line, packed: deflateRawSync(text, { level: 1 }) });
  }

  /** Each step, run inside a transaction, indexes one part. The first part comes last, as a place without a `part`, which marks the whole as done. */
  *addPlaces(key: PathKey, hash: string): Generator<number> {
    const parts = this.all<{ id: number }>('SELECT id FROM parts WHERE hash = @hash ORDER BY id DESC', { hash });
    const names = { name: indexableName(nameOf(key)), folder: indexableName(parentOf(key)) };
    for (const [at, { id }] of (parts.length ? parts : [{ id: null }]).entries()) {
      const body = id === null ? '' : indexable(this.part(id)?.text ?? '');
      const rowid = this.insert('places', { key, hash, part: at < parts.length - 1 ? id : null });
      this.insert('words', { rowid, ...names, body });
      yield body.length;
    }
  }

  part(id: number): Part | undefined {
    const row = this.get<{ line: number; packed: Buffer }>('SELECT line, packed FROM parts WHERE id = @id', { id });
    return row && { line: row.line, text: inflateRawSync(row.packed).toString() };
  }

  /** The text of a match. A place without a part stands for the first. */
  textOf({ hash, part }: Match): Part | undefined {
    return this.part(
      part ?? this.get<{ id: number }>('SELECT min(id) AS id FROM parts WHERE hash = @hash', { hash })?.id ?? 0,
    );
  }

  /** Best first; a name weighs most. */
  matches(expression: string, roots: PathKey[], limit: number): Match[] {
    return this.all(
      `SELECT key, hash, part FROM words JOIN places ON places.id = words.rowid
       WHERE words MATCH @expression AND ${WITHIN_ROOTS} ORDER BY bm25(words, 8, 1.5, 1), places.id DESC LIMIT @limit`,
      { expression, roots: JSON.stringify(roots), limit },
    );
  }

  summary(): { files: number; unreadable: { path: string; problem: string }[] } {
    return {
      files: this.progress('files'),
      unreadable: this.all(
        `SELECT key AS path, problem FROM contents INDEXED BY unreadable_contents CROSS JOIN places USING (hash)
         WHERE problem IS NOT NULL AND part IS NULL LIMIT 100`,
      ),
    };
  }

  /** Call inside a transaction. The text goes with its last place. */
  removePlaces(key: PathKey, hash: string): void {
    const sql = 'DELETE FROM places WHERE hash = @hash AND key = @key RETURNING id';
    for (const { id } of this.all<{ id: number }>(sql, { key, hash }))
      this.run('DELETE FROM words WHERE rowid = @id', { id });
    if (this.get('SELECT 1 FROM places WHERE hash = @hash', { hash })) return;
    for (const table of ['vectors', 'parts', 'contents']) this.run(`DELETE FROM ${table} WHERE hash = @hash`, { hash });
  }

  /** FTS5 only marks what is deleted. This rewrites it, a little at a time, so that no word of it is left in the file. */
  async scrub(): Promise<void> {
    const changes = (): number => this.get<{ count: number }>('SELECT total_changes() AS count')?.count ?? 0;
    for (let pages = -200, before = -Infinity; changes() - before > 1; pages = 200) {
      before = changes();
      this.lazily(() =>
        this.run(`INSERT INTO words (words, rank) VALUES ('merge', CAST(@pages AS INTEGER))`, { pages }),
      );
      await setImmediate();
    }
    this.get('PRAGMA main.wal_checkpoint(TRUNCATE)');
  }
}
