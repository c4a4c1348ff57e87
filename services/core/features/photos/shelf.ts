/**
 * Main's photos, videos and PDFs by path, and how many photos and videos each folder holds of each day, at any depth. So
 * a person's days are the sum of a few folders' rows, however many photos there are.
 */
import { crc32 } from 'node:zlib';
import type { Database } from '../../../storage/sqlite.ts';
import { ancestorsOf, endOf, ROOT, type PathKey, type TreePath } from '../../base/paths.ts';

/** What is `undated` has a photo's or a video's name, and has not been looked into yet. An `other` is on no timeline. */
export type FileKind = 'photo' | 'video' | 'undated' | 'other';

export interface Shelved {
  tree: string;
  key: PathKey;
  path: TreePath;
  hash: string;
  size: number;
  mtime: number;
  kind: FileKind;
  /** YYYY-MM-DDTHH:MM:SS, for what is on the timeline. */
  taken: string | null;
  seconds: number | null;
  /** Its thumbnail is yet to be made ahead of need. */
  cold: number;
}

export interface Day {
  day: string;
  count: number;
  /** Changes when the day's photos do. */
  mark: number;
}

/** The day under which the undated are counted. */
export const UNDATED = '';

const beneath = (folder: PathKey): [string, string] => [folder === ROOT ? ROOT : `${folder}/`, endOf(folder)];

/** Its changes are made inside a transaction. */
export class Shelf {
  readonly #db: Database;
  readonly #tree: string;

  constructor(db: Database, tree: string) {
    this.#db = db;
    this.#tree = tree;
  }

  at(key: PathKey): Shelved | undefined {
    return this.#db.get('SELECT * FROM files WHERE tree = @tree AND key = @key', { tree: this.#tree, key });
  }

  keysIn(folder: PathKey): IteratorObject<PathKey> {
    const [key, end] = beneath(folder) as [PathKey, string];
    const sql = 'SELECT key FROM files WHERE tree = @tree AND key > @key AND key < @end ORDER BY key LIMIT @limit';
    return this.#db.pages<{ key: PathKey }>(sql, { tree: this.#tree, end }, { key }).map((row) => row.key);
  }

  put(file: Omit<Shelved, 'tree'>): void {
    const { key, path, hash, size, mtime, kind, taken, seconds, cold } = file;
    this.remove(key);
    this.#db.insert('files', { tree: this.#tree, key, path, hash, size, mtime, kind, taken, seconds, cold });
    this.#count(file, 1);
  }

  remove(key: PathKey): void {
    const file = this.at(key);
    if (!file) return;
    this.#db.run('DELETE FROM files WHERE tree = @tree AND key = @key', { tree: this.#tree, key });
    this.#count(file, -1);
  }

  /** Newest first, from `from` back. No folder may hold another. */
  days(folders: PathKey[], from = '9', limit = -1): Day[] {
    const parameters = { tree: this.#tree, from, limit };
    // Those of one folder come in the table's own order, with no sorting.
    if (folders.length === 1) {
      const sql = `SELECT day, count, mark FROM days WHERE tree = @tree AND folder = @folder AND day <= @from
                   ORDER BY day DESC LIMIT @limit`;
      return this.#db.all(sql, { ...parameters, folder: folders[0] });
    }
    const sql = `SELECT day, sum(count) AS count, sum(mark) AS mark FROM days
      WHERE tree = @tree AND folder IN (SELECT value FROM json_each(@folders)) AND day <= @from
      GROUP BY day ORDER BY day DESC LIMIT @limit`;
    return this.#db.all(sql, { ...parameters, folders: JSON.stringify(folders) });
  }

  /** Newest first. */
  ofDay(folders: PathKey[], day: string, skip: number, limit: number): Shelved[] {
    const within = folders.map((_, at) => `(key > @bound${2 * at} AND key < @bound${2 * at + 1})`).join(' OR ');
    const bounds = folders.flatMap(beneath).map((bound, at): [string, string] => [`bound${at}`, bound]);
    return this.#db.all(
      `SELECT * FROM files INDEXED BY files_by_time WHERE tree = @tree AND taken > @day AND taken < @end AND (${within})
       ORDER BY taken DESC, key DESC LIMIT @limit OFFSET @skip`,
      { tree: this.#tree, day, end: `${day}U`, skip, limit, ...Object.fromEntries(bounds) },
    );
  }

  #count({ key, path, hash, kind, taken }: Omit<Shelved, 'tree'>, sign: 1 | -1): void {
    if (kind === 'other') return;
    const mark = sign * (crc32(`${path} ${hash} ${taken}`) >>> 8);
    for (const folder of [ROOT, ...ancestorsOf(key)]) {
      const row = { tree: this.#tree, folder, day: taken?.slice(0, 10) ?? UNDATED, sign, mark };
      this.#db.run(
        `INSERT INTO days VALUES (@tree, @folder, @day, @sign, @mark)
         ON CONFLICT DO UPDATE SET count = count + @sign, mark = mark + @mark`,
        row,
      );
      if (sign < 0)
        this.#db.run('DELETE FROM days WHERE tree = @tree AND folder = @folder AND day = @day AND count = 0', row);
    }
  }
}
