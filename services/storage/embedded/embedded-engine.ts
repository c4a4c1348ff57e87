/* eslint-disable @typescript-eslint/require-await -- SQLite is synchronous; `async` turns its throws into rejections. */
import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import type { ByteRange, Edit, Engine, Inspection, Location, Pin, Snapshot, Source, Staged } from '../engine.ts';
import { StorageError } from '../engine.ts';
import { digest } from '../files.ts';
import { Database } from '../sqlite.ts';
import { Blobs } from './blobs.ts';

/**
 * A volume counts its snapshots in `epoch`. A row of `files` is a path from epoch `since` up to, but not including,
 * `until`. A fork has rows only for what differs from its origin, so it marks a deletion with the type `absent`.
 */
const MIGRATIONS = [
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
];

const RESERVED_BYTES = 128 * 2 ** 20;
const COLLECT_EVERY_MS = 60_000;

interface Volume {
  origin: string | null;
  origin_epoch: number | null;
  epoch: number;
}

interface FileRow {
  type: Edit['type'];
  hash: string | null;
  target: string | null;
}

/** Runs in any folder: content-addressed blobs under a manifest in SQLite. Modes and times are the ledger's alone. */
export class EmbeddedEngine implements Engine {
  readonly kind = 'embedded';
  readonly #dir: string;
  readonly #db: Database;
  readonly #blobs: Blobs;
  #collectedAt = performance.now();

  constructor(dir: string) {
    mkdirSync(dir, { recursive: true });
    this.#dir = dir;
    this.#db = new Database(join(dir, 'manifest.db'), MIGRATIONS);
    this.#blobs = new Blobs(this.#db, join(dir, 'blobs'));
  }

  async create(volume: string): Promise<void> {
    this.#db.run('INSERT OR IGNORE INTO volumes (id, epoch) VALUES (@volume, 0)', { volume });
  }

  async fork(origin: Snapshot): Promise<string> {
    const id = `f${randomBytes(8).toString('hex')}`;
    this.#db.insert('volumes', { id, origin: origin.volume, origin_epoch: this.#epoch(origin), epoch: 0 });
    return id;
  }

  async stage(_volume: string, bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<Staged> {
    if (performance.now() - this.#collectedAt > COLLECT_EVERY_MS) this.#collect();
    return this.#blobs.stage(bytes);
  }

  async apply(volume: string, edits: Edit[]): Promise<void> {
    const { epoch, origin } = this.#volume(volume);
    const rows = edits.map((edit) => ({
      volume,
      path: edit.path,
      since: epoch,
      type: edit.type,
      hash: edit.type === 'file' ? this.#hashOf(volume, edit.source) : null,
      target: edit.type === 'symlink' ? edit.target : null,
    }));
    this.#db.transaction(() => {
      for (const row of rows) {
        this.#db.run('DELETE FROM files WHERE volume = @volume AND path = @path AND since = @since', row);
        this.#db.run('UPDATE files SET until = @since WHERE volume = @volume AND path = @path AND until IS NULL', row);
        if (origin !== null || row.type !== 'absent') this.#db.insert('files', row);
      }
    });
  }

  async seal({ volume, snapshot }: Snapshot): Promise<void> {
    const { epoch } = this.#volume(volume);
    this.#db.transaction(() => {
      this.#db.insert('snapshots', { volume, name: snapshot, epoch });
      this.#db.update('volumes', volume, { epoch: epoch + 1 });
    });
  }

  async rollback(snapshot: Snapshot): Promise<void> {
    const since = { volume: snapshot.volume, epoch: this.#epoch(snapshot) };
    this.#db.transaction(() => {
      this.#db.run('DELETE FROM files WHERE volume = @volume AND since > @epoch', since);
      this.#db.run('UPDATE files SET until = NULL WHERE volume = @volume AND until > @epoch', since);
    });
  }

  async read(location: Location, range?: ByteRange): Promise<Readable> {
    return this.#blobs.read(this.#hashOf(location.volume, { copy: location }), range);
  }

  async inspect(location: Location): Promise<Inspection | undefined> {
    const row = this.#find(location);
    if (row?.hash) return { type: 'file', ...(await digest(await this.#blobs.read(row.hash))) };
    if (row?.target) return { type: 'symlink', target: row.target };
    return row?.type === 'directory' ? { type: 'directory' } : undefined;
  }

  async pin(snapshot: Snapshot, pin: Pin): Promise<void> {
    this.#epoch(snapshot);
    this.#db.run('INSERT OR IGNORE INTO pins VALUES (@volume, @snapshot, @pin)', { ...snapshot, pin });
  }

  async unpin(snapshot: Snapshot, pin: Pin): Promise<void> {
    this.#db.run('DELETE FROM pins WHERE volume = @volume AND name = @snapshot AND pin = @pin', { ...snapshot, pin });
  }

  async destroySnapshot(snapshot: Snapshot): Promise<void> {
    const found = this.#db.get<{ epoch: number; needed: number }>(
      `SELECT epoch, EXISTS (SELECT 1 FROM pins WHERE volume = @volume AND name = @snapshot)
         OR EXISTS (SELECT 1 FROM volumes WHERE origin = @volume AND origin_epoch = snapshots.epoch) AS needed
       FROM snapshots WHERE volume = @volume AND name = @snapshot`,
      { ...snapshot },
    );
    if (!found) return;
    if (found.needed) throw new StorageError('protected', `Snapshot ${snapshot.snapshot} is pinned or has forks.`);
    this.#db.transaction(() => {
      this.#db.run('DELETE FROM snapshots WHERE volume = @volume AND name = @snapshot', { ...snapshot });
      // Only rows that ended before the next snapshot, and began after the one before, were this snapshot's alone.
      this.#db.run(
        `DELETE FROM files INDEXED BY files_by_until WHERE volume = @volume AND until > @epoch
           AND until <= coalesce((SELECT min(epoch) FROM snapshots WHERE volume = @volume AND epoch > @epoch), 1e18)
           AND since > coalesce((SELECT max(epoch) FROM snapshots WHERE volume = @volume AND epoch < @epoch), -1)`,
        { volume: snapshot.volume, epoch: found.epoch },
      );
    });
    this.#collect();
  }

  async destroyFork(volume: string): Promise<void> {
    if (this.#db.get('SELECT 1 FROM volumes WHERE id = @volume AND origin IS NULL', { volume })) {
      throw new StorageError('protected', `Volume ${volume} is a tree's main.`);
    }
    this.#db.transaction(() => {
      this.#db.run('DELETE FROM files WHERE volume = @volume', { volume });
      this.#db.run('DELETE FROM snapshots WHERE volume = @volume', { volume });
      this.#db.run('DELETE FROM volumes WHERE id = @volume', { volume });
    });
    this.#collect();
  }

  async inventory(): Promise<{ volume: string; fork: boolean; snapshots: string[] }[]> {
    return this.#db
      .all<{ id: string; origin: string | null }>('SELECT id, origin FROM volumes')
      .map(({ id, origin }) => ({
        volume: id,
        fork: origin !== null,
        snapshots: this.#db
          .all<{ name: string }>('SELECT name FROM snapshots WHERE volume = @id ORDER BY epoch', { id })
          .map(({ name }) => name),
      }));
  }

  async usage(): Promise<{ availableBytes: number }> {
    const { bavail, bsize } = await statfs(this.#dir);
    return { availableBytes: Math.max(0, bavail * bsize - RESERVED_BYTES) };
  }

  async close(): Promise<void> {
    this.#db.close();
  }

  #collect(): void {
    this.#collectedAt = performance.now();
    this.#blobs.collect();
  }

  #volume(id: string): Volume {
    const volume = this.#db.get<Volume>('SELECT * FROM volumes WHERE id = @id', { id });
    if (!volume) throw new StorageError('missing', `Volume ${id} does not exist.`);
    return volume;
  }

  #epoch({ volume, snapshot }: Snapshot): number {
    const sql = 'SELECT epoch FROM snapshots WHERE volume = @volume AND name = @snapshot';
    const row = this.#db.get<{ epoch: number }>(sql, { volume, snapshot });
    if (!row) throw new StorageError('missing', `Snapshot ${snapshot} does not exist.`);
    return row.epoch;
  }

  #find({ volume, snapshot, path }: Location): FileRow | undefined {
    const { origin, origin_epoch, epoch } = this.#volume(volume);
    const sql = `SELECT type, hash, target FROM files WHERE volume = @volume AND path = @path AND since <= @epoch
                 AND (until IS NULL OR until > @epoch) ORDER BY since DESC LIMIT 1`;
    return (
      this.#db.get<FileRow>(sql, { volume, path, epoch: snapshot ? this.#epoch({ volume, snapshot }) : epoch }) ??
      this.#db.get<FileRow>(sql, { volume: origin, path, epoch: origin_epoch })
    );
  }

  #hashOf(volume: string, source: Source): string {
    if ('staged' in source) return source.staged.hash;
    const location = 'copy' in source ? source.copy : { volume, path: source.moved };
    const hash = this.#find(location)?.hash;
    if (!hash) throw new StorageError('missing', `Volume ${location.volume} has no such file.`);
    return hash;
  }
}
