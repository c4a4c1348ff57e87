/**
 * The search index: a file beside the ledger, made wholly from the files, and so safe to delete. Only the worker writes to
 * it. The main thread looks up single rows.
 *
 * A version's text is stored once, by hash, in *parts*, unpacked so that it can be scanned. A *place* says that a part has been seen in a slot, which is a name
 * under a folder's node, and is what FTS5 indexes. Folders' names are indexed apart, so no row holds a path and a folder's
 * move adds one row. Nothing here knows of branches or leases: a place is a hit for whoever has that hash in that slot,
 * which is how all branches share one index.
 */
import { rmSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { inflateRawSync } from 'node:zlib';
import { Database } from '../../../storage/sqlite.ts';
import { repositoryOf } from '../../base/paths.ts';
import { isLitterEntry, type Entry, type Slot } from '../../catalog/entry.ts';
import type { Facts } from '../../formats/extract.ts';
import type { Content, Part, Words } from './content.ts';
import { FORMATS, RETIRED_TABLES, UNREAD } from './index-formats.ts';
import { fold, indexable, indexableName } from './words.ts';

/** A version for which the backlog has work, with one of its names. */
export type Chore = Pick<Content, 'kind' | 'mime' | 'size' | 'todo'> & { hash: string; name: string };

/** The `hindrance` of a version whose bytes no tree and no branch had. It is taken up when one has them again. */
export const GONE = '';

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

  /** Undefined if either the type or a photo's facts are not known yet. */
  factsOf(hash: string): (Facts & { mime: string }) | undefined {
    const row = this.get<{ mime: string; facts: string }>(
      `SELECT mime, facts FROM facts WHERE hash = @hash UNION ALL
       SELECT mime, '{}' FROM contents WHERE hash = @hash AND kind NOT IN ('picture', 'video')
         AND NOT (kind = 'binary' AND (problem IS NOT NULL OR mime LIKE 'image/%'))`,
      { hash },
    );
    return row && { ...(JSON.parse(row.facts) as Facts), mime: row.mime };
  }

  /** The first that are due. */
  chores(limit: number): Chore[] {
    return this.all(
      `SELECT hash, kind, mime, size, todo, coalesce((SELECT name FROM places WHERE places.hash = contents.hash), 'file') AS name
       FROM contents INDEXED BY contents_to_do WHERE todo IS NOT NULL AND hindrance IS NULL ORDER BY todo LIMIT @limit`,
      { limit },
    );
  }

  countChores(): number {
    const sql = 'SELECT count(*) AS count FROM contents WHERE todo IS NOT NULL AND hindrance IS NULL';
    return this.get<{ count: number }>(sql)?.count ?? 0;
  }

  hasSetAside(): boolean {
    return this.get('SELECT 1 FROM contents WHERE todo IS NOT NULL AND hindrance IS NOT NULL') !== undefined;
  }

  /** Whether its lines will move once the scans inside it are recognised. A PDF keeps them in place. */
  isProvisional(hash: string): boolean {
    const sql = `SELECT 1 FROM contents WHERE hash = @hash AND todo IS NOT NULL AND hindrance IS NULL AND mime != 'application/pdf'`;
    return this.get(sql, { hash }) !== undefined;
  }

  isRecognised(hash: string): boolean {
    return this.get('SELECT 1 FROM contents WHERE hash = @hash AND recognised', { hash }) !== undefined;
  }

  /** Says that some view has these bytes. */
  sighted(hash: string): void {
    if (this.get('SELECT 1 FROM contents WHERE hash = @hash AND hindrance = @gone', { hash, gone: GONE }))
      this.lazily(() => this.run('UPDATE contents SET hindrance = NULL WHERE hash = @hash', { hash }));
  }

  /** Call inside a transaction. */
  addContent(hash: string, { kind, mime, size, ...words }: Content): void {
    if (this.hasContent(hash)) return;
    this.insert('contents', { hash, kind, mime, size });
    this.setWords(hash, words);
    for (const part of words.markup) this.insert('markup', { hash, ...part });
  }

  /** True if it has new parts. Embedding is costly, so a text that is the same as before keeps its vectors. */
  setWords(hash: string, { parts, problem, recognised, todo }: Words): boolean {
    this.run('UPDATE contents SET problem = @problem, recognised = @recognised, todo = @todo WHERE hash = @hash', {
      hash,
      problem,
      recognised: Number(recognised),
      todo,
    });
    const old = this.all<{ id: number; line: number; text: string | null; packed: Buffer }>(
      'SELECT id, line, text, packed FROM parts WHERE hash = @hash ORDER BY id',
      { hash },
    );
    const isSame =
      old.length === parts.length &&
      old.every(
        ({ id, line, text, packed }, at) =>
          (text !== null || id <= this.progress('vectors')) &&
          line === parts[at]?.line &&
          (text ?? inflateRawSync(packed).toString()) === parts[at].text,
      );
    const packed = Buffer.alloc(0);
    if (isSame) old.forEach(({ id }, at) => this.update('parts', id, { packed, text: parts[at]?.text }));
    else {
      if (old.length) this.#remove(hash, ['vectors', 'refusals', 'parts']);
      for (const part of parts) this.insert('parts', { hash, packed, ...part });
    }
    return !isSame;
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
        if (at >= parts.length - 1) this.insert('name_pieces', { rowid, name: fold(name) });
      };
    }
  }

  /** The hash counts even with a `part`, whose number is another text's once the index has been rebuilt. */
  textOf({ hash, part }: Stretch): Part | undefined {
    return this.get(
      `SELECT line, coalesce(text, '') AS text FROM parts WHERE hash = @hash AND id >= coalesce(@part, 0) ORDER BY id LIMIT 1`,
      { hash, part },
    );
  }

  unreadable(limit: number): (Slot & { problem: string })[] {
    return this.all(
      `SELECT parent, name, coalesce(problem, hindrance) AS problem
       FROM contents INDEXED BY contents_unread CROSS JOIN places USING (hash) WHERE ${UNREAD} AND part IS NULL LIMIT @limit`,
      { limit },
    );
  }

  /** Those with a passage that the embeddings endpoint would not take. */
  refused(limit: number): (Slot & { problem: string })[] {
    const sql =
      'SELECT parent, name, problem FROM refusals CROSS JOIN places USING (hash) WHERE part IS NULL LIMIT @limit';
    return this.all(sql, { limit });
  }

  /** Call inside a transaction, like the other removals. */
  removePlaces({ parent, name }: Slot, hash: string): void {
    const sql = `DELETE FROM places WHERE ${AT_PLACE} RETURNING id, part`;
    for (const { id, part } of this.all<Place>(sql, { parent, name, hash })) {
      this.run('DELETE FROM words WHERE rowid = @id', { id });
      if (part === null) this.run('DELETE FROM name_pieces WHERE rowid = @id', { id });
    }
  }

  removeFolder(id: number): void {
    this.run('DELETE FROM folders WHERE id = @id', { id });
    this.run('DELETE FROM folder_words WHERE rowid = @id', { id });
  }

  removeContent(hash: string): void {
    this.#remove(hash, ['vectors', 'refusals', 'parts', 'markup', 'facts', 'contents']);
  }

  /** One for each slot in which the version has been seen. */
  firstPlaces(hash: string): Place[] {
    return this.all('SELECT * FROM places WHERE hash = @hash AND part IS NULL', { hash });
  }

  isPlaced(hash: string): boolean {
    return this.get('SELECT 1 FROM places WHERE hash = @hash', { hash }) !== undefined;
  }

  /** FTS5 only marks what is deleted. This rewrites it, a little at a time, so that no word of it is left in the file. */
  async scrub(): Promise<void> {
    const changes = (): number => this.get<{ count: number }>('SELECT total_changes() AS count')?.count ?? 0;
    for (const table of ['words', 'name_pieces']) {
      for (let pages = -200, before = -Infinity; changes() - before > 1; pages = 200) {
        before = changes();
        this.lazily(() =>
          this.run(`INSERT INTO ${table} (${table}, rank) VALUES ('merge', CAST(@pages AS INTEGER))`, { pages }),
        );
        await setImmediate();
      }
    }
    this.get('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  #remove(hash: string, tables: string[]): void {
    for (const table of tables) this.run(`DELETE FROM ${table} WHERE hash = @hash`, { hash });
  }
}
