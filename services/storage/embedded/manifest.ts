/**
 * Which bytes are at which path of a volume.
 *
 * A row of `files` stands at a *place*: its directory's id, a slash and its name. The root's id is empty. So a directory
 * moves as one row. A volume counts its snapshots in `epoch`, and a row holds from epoch `since` up to, but not
 * including, `until`. A fork has rows only for what differs from its origin, so it marks a deletion as `absent`.
 */
import { randomBytes } from 'node:crypto';
import { StorageError, type Edit } from '../engine.ts';
import type { Database } from '../sqlite.ts';

export const MIGRATIONS = [
  `CREATE TABLE volumes (id TEXT PRIMARY KEY, origin TEXT, origin_epoch INTEGER, epoch INTEGER NOT NULL) STRICT;
   CREATE INDEX volumes_by_origin ON volumes (origin, origin_epoch);
   CREATE TABLE snapshots (volume TEXT, name TEXT, epoch INTEGER NOT NULL, PRIMARY KEY (volume, name)) STRICT;
   CREATE INDEX snapshots_by_epoch ON snapshots (volume, epoch);
   CREATE TABLE pins (volume TEXT, name TEXT, pin TEXT, PRIMARY KEY (volume, name, pin)) STRICT;
   CREATE TABLE files (
     volume TEXT, path TEXT, since INTEGER, until INTEGER, type TEXT NOT NULL, hash TEXT, target TEXT,
     PRIMARY KEY (volume, path, since)
   ) STRICT, WITHOUT ROWID;
   CREATE INDEX files_by_hash ON files (hash) WHERE hash IS NOT NULL;
   CREATE INDEX files_by_until ON files (volume, until) WHERE until IS NOT NULL;
   CREATE TABLE blobs (hash TEXT PRIMARY KEY, size INTEGER NOT NULL, bytes BLOB) STRICT;
   CREATE TABLE suspects (hash TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
   CREATE TRIGGER suspect AFTER DELETE ON files WHEN old.hash IS NOT NULL
     BEGIN INSERT OR IGNORE INTO suspects VALUES (old.hash); END`,

  // A directory without an id of its own goes by its place, so every row of format 1 stands as it is.
  `ALTER TABLE files RENAME COLUMN path TO place;
   ALTER TABLE files ADD COLUMN id TEXT`,

  // Nearly all that a merged branch held is still named by main.
  `DROP TRIGGER suspect;
   CREATE TRIGGER suspect AFTER DELETE ON files
     WHEN old.hash IS NOT NULL AND NOT EXISTS (SELECT 1 FROM files WHERE hash = old.hash)
     BEGIN INSERT OR IGNORE INTO suspects VALUES (old.hash); END`,
];

export interface Volume {
  id: string;
  origin: string | null;
  origin_epoch: number | null;
  epoch: number;
}

export interface FileRow {
  type: Edit['type'];
  hash: string | null;
  target: string | null;
  /** A directory's. */
  id: string | null;
}

export const ABSENT: FileRow = { type: 'absent', hash: null, target: null, id: null };

const INSERT = `INSERT INTO files (volume, place, since, type, hash, target, id)
  VALUES (@volume, @place, @since, @type, @hash, @target, @id)`;

const ROOT: FileRow = { ...ABSENT, type: 'directory', id: '' };

/** A volume at one epoch. It remembers the directories that it has passed, so it must not outlive their move. */
export class Manifest {
  readonly #db: Database;
  readonly #volume: Volume;
  readonly #directories = new Map<string, string | undefined>();
  /** The directories that this has made, each with the places that it has written in them. Any other of theirs has no row. */
  readonly #made = new Map<string, Set<string>>();

  constructor(db: Database, volume: Volume) {
    this.#db = db;
    this.#volume = volume;
  }

  find(path: string): FileRow | undefined {
    if (path === '' || path === '/') return ROOT;
    const place = this.#placeOf(path);
    return place === undefined ? undefined : this.at(place);
  }

  placeOf(path: string): string {
    const place = this.#placeOf(path);
    if (place === undefined) throw new StorageError('missing', `Volume ${this.#volume.id} has no such directory.`);
    return place;
  }

  at(place: string): FileRow | undefined {
    const { id, epoch, origin, origin_epoch } = this.#volume;
    const sql = `SELECT type, hash, target, iif(type = 'directory', coalesce(id, place), NULL) AS id FROM files
      WHERE volume = @volume AND place = @place AND since <= @epoch AND (until IS NULL OR until > @epoch)
      ORDER BY since DESC LIMIT 1`;
    const row =
      this.#db.get<FileRow>(sql, { volume: id, place, epoch }) ??
      (origin === null ? undefined : this.#db.get<FileRow>(sql, { volume: origin, place, epoch: origin_epoch }));
    return row?.type === 'absent' ? undefined : row;
  }

  newDirectoryId(): string {
    const id = randomBytes(9).toString('base64url');
    this.#made.set(id, new Set());
    return id;
  }

  /** Call inside a transaction. */
  write(place: string, file: FileRow): void {
    const row = { volume: this.#volume.id, place, since: this.#volume.epoch, ...file };
    const written = this.#made.get(place.slice(0, place.lastIndexOf('/')));
    if (!written || written.size === written.add(place).size) {
      this.#db.run('DELETE FROM files WHERE volume = @volume AND place = @place AND since = @since', row);
      this.#db.run('UPDATE files SET until = @since WHERE volume = @volume AND place = @place AND until IS NULL', row);
    }
    if (this.#volume.origin !== null || file.type !== 'absent') this.#db.run(INSERT, row);
  }

  #placeOf(path: string): string | undefined {
    const slash = path.lastIndexOf('/');
    const above = path.slice(0, slash);
    if (!this.#directories.has(above)) this.#directories.set(above, this.find(above)?.id ?? undefined);
    const directory = this.#directories.get(above);
    return directory === undefined ? undefined : directory + path.slice(slash);
  }
}
