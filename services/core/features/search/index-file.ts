/**
 * The search index: a file beside the ledger, made wholly from the files, and so safe to delete. Only the worker writes to
 * it. The main thread looks up single rows.
 *
 * A version's text is stored once, by hash, in *parts*. A *place* says that a part has been seen in a slot, which is a name
 * under a folder's node, and is what FTS5 indexes. Folders' names are indexed apart, so no row holds a path and a folder's
 * move adds one row. Nothing here knows of branches or leases: a place is a hit for whoever has that hash in that slot,
 * which is how all branches share one index.
 */
import { rmSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { Database } from '../../../storage/sqlite.ts';
import { repositoryOf } from '../../base/paths.ts';
import { isLitterEntry, type Entry, type Slot } from '../../catalog/entry.ts';
import { FORMATS, RETIRED_TABLES } from './index-formats.ts';
import { indexable, indexableName } from './words.ts';

export interface Part {
  line: number;
  text: string;
}

/** `problem` says why some or all of the words are missing. */
export interface Content {
  parts: { line: number; packed: Buffer }[];
  problem: string | null;
}

/** The place of a file's first part has no `part`. It is written last, and so marks the whole as done. */
export interface Place extends Slot {
  id: number;
  hash: string;
  part: number | null;
}

/** A part of a version or, for a vector, the stretch from `start` to `end` of it. */
export type Stretch = Pick<Place, 'hash' | 'part'> & { start?: number; end?: number };

const AT_PLACE = 'hash = @hash AND parent = @parent AND name = @name';

export function isSearched(entry: Entry): boolean {
  return entry.type !== 'symlink' && !isLitterEntry(entry) && !repositoryOf(entry.key);
}

export function pack({ line, text }: Part): Content['parts'][number] {
  return { line, packed: deflateRawSync(text, { level: 1 }) };
}

export class IndexFile extends Database {
  constructor(file: string) {
    super(file, FORMATS);
    this.get('PRAGMA secure_delete = ON');
  }

  /** One that is damaged, or from a newer release, is made again. No other connection may be open. */
  static open(file: string, fresh = false): IndexFile {
    if (fresh) for (const suffix of ['-wal', '-shm', '']) rmSync(file + suffix, { force: true });
    try {
      return new IndexFile(file);
    } catch (error) {
      if (fresh) throw error;
      return IndexFile.open(file, true);
    }
  }

  dropRetired(): void {
    for (const table of RETIRED_TABLES)
      if (this.get('SELECT 1 FROM sqlite_schema WHERE name = @table', { table })) this.run(`DROP TABLE ${table}`);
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

  /** Without a hash, whether it has a folder there. */
  has({ parent, name }: Slot, hash: string | null): boolean {
    const sql =
      hash === null
        ? 'SELECT 1 FROM folders WHERE parent = @parent AND name = @name'
        : `SELECT 1 FROM places WHERE ${AT_PLACE} AND part IS NULL`;
    return this.get(sql, { parent, name, hash }) !== undefined;
  }

  lacksVectors(): boolean {
    return this.get('SELECT 1 FROM parts WHERE id > @after', { after: this.progress('vectors') }) !== undefined;
  }

  /** Call inside a transaction. */
  addContent(hash: string, { parts, problem }: Content): void {
    if (this.run('INSERT OR IGNORE INTO contents VALUES (@hash, @problem)', { hash, problem }).changes === 0) return;
    for (const part of parts) this.insert('parts', { hash, ...part });
  }

  /** Call inside a transaction. */
  addFolder({ parent, name }: Slot): void {
    this.insert('folder_words', { rowid: this.insert('folders', { parent, name }), name: indexableName(name) });
  }

  /** Each step, run inside a transaction, indexes one part. Those that an earlier attempt got through are left out. */
  *placeSteps({ parent, name }: Slot, hash: string): Generator<() => void> {
    const parts = this.all<{ id: number }>(
      `SELECT id FROM parts WHERE hash = @hash AND id NOT IN (SELECT part FROM places WHERE ${AT_PLACE}) ORDER BY id DESC`,
      { hash, parent, name },
    );
    for (const [at, { id }] of (parts.length ? parts : [{ id: null }]).entries()) {
      yield () => {
        const body = id === null ? '' : indexable(this.textOf({ hash, part: id })?.text ?? '');
        const rowid = this.insert('places', { parent, name, hash, part: at < parts.length - 1 ? id : null });
        this.insert('words', { rowid, name: indexableName(name), body });
      };
    }
  }

  /** The hash counts even with a `part`, whose number is another text's once the index has been rebuilt. */
  textOf({ hash, part }: Stretch): Part | undefined {
    const row = this.get<{ line: number; packed: Buffer }>(
      'SELECT line, packed FROM parts WHERE hash = @hash AND id >= coalesce(@part, 0) ORDER BY id LIMIT 1',
      { hash, part },
    );
    return row && { line: row.line, text: inflateRawSync(row.packed).toString() };
  }

  unreadable(limit: number): (Slot & { problem: string })[] {
    return this.all(
      `SELECT parent, name, problem FROM contents INDEXED BY unreadable_contents CROSS JOIN places USING (hash)
       WHERE problem IS NOT NULL AND part IS NULL LIMIT @limit`,
      { limit },
    );
  }

  /** Call inside a transaction, like the other removals. */
  removePlaces({ parent, name }: Slot, hash: string): void {
    for (const { id } of this.all<Place>(`DELETE FROM places WHERE ${AT_PLACE} RETURNING id`, { parent, name, hash }))
      this.run('DELETE FROM words WHERE rowid = @id', { id });
  }

  removeFolder(id: number): void {
    this.run('DELETE FROM folders WHERE id = @id', { id });
    this.run('DELETE FROM folder_words WHERE rowid = @id', { id });
  }

  removeContent(hash: string): void {
    for (const table of ['vectors', 'parts', 'contents']) this.run(`DELETE FROM ${table} WHERE hash = @hash`, { hash });
  }

  isPlaced(hash: string): boolean {
    return this.get('SELECT 1 FROM places WHERE hash = @hash', { hash }) !== undefined;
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
    this.get('PRAGMA wal_checkpoint(TRUNCATE)');
  }
}
