/* eslint-disable @typescript-eslint/require-await -- SQLite is synchronous; `async` turns its throws into rejections. */
import { randomBytes } from 'node:crypto';
import { mkdirSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { diskUsage } from '../disk-usage.ts';
import {
  SIMPLE_BATCH,
  StorageError,
  type ByteRange,
  type Edit,
  type Engine,
  type Footprint,
  type Inspection,
  type Location,
  type Pin,
  type Revision,
  type Snapshot,
  type Source,
  type Staged,
} from '../engine.ts';
import { digest, readQuietly } from '../files.ts';
import { each, filter, sorted } from '../slices.ts';
import { Database } from '../sqlite.ts';
import { Blobs } from './blobs.ts';
import { ABSENT, Manifest, MIGRATIONS, type Volume } from './manifest.ts';
import { PlainFolders } from './plain-folders.ts';
import { straysIn } from './strays.ts';

const RESERVED_BYTES = 128 * 2 ** 20;
const COLLECT_EVERY_MS = 60_000;

/** For `Database.drain`: the next few of a volume's rows that meet a condition. */
function someOf(condition: string, index?: string): string {
  return `volume = @volume AND (place, since) IN (SELECT place, since FROM files ${index ? `INDEXED BY ${index}` : ''}
    WHERE volume = @volume AND ${condition} LIMIT @limit)`;
}

/** Runs in any folder: content-addressed blobs under a manifest in SQLite. Modes and times are the ledger's alone. */
export class EmbeddedEngine implements Engine {
  readonly kind = 'embedded';
  readonly folders: PlainFolders;
  readonly outside = { strays: (): ReturnType<typeof straysIn> => straysIn(this.#dir) };
  readonly #dir: string;
  readonly #db: Database;
  readonly #blobs: Blobs;
  #collectedAt = -Infinity;

  constructor(dir: string) {
    mkdirSync(dir, { recursive: true });
    this.#dir = dir;
    this.folders = new PlainFolders(join(dir, 'shares'));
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
    if (performance.now() - this.#collectedAt > COLLECT_EVERY_MS) this.#collect().catch(console.error);
    return this.#blobs.stage(bytes);
  }

  async stageFile(volume: string, file: string): Promise<Staged> {
    return this.stage(volume, await readQuietly(file));
  }

  async revise(_volume: string, base: Location | undefined): Promise<Revision> {
    // Each revision leaves a whole earlier one behind, and they come faster than the collector does.
    await this.#collect();
    return this.#blobs.revise(base && this.#hashIn(this.#manifest(base), base.path));
  }

  async copyOut(location: Location, file: string): Promise<void> {
    return this.#blobs.copyOut(this.#hashIn(this.#manifest(location), location.path), file);
  }

  async apply(volume: string, edits: Edit[]): Promise<void> {
    const [before, after] = [this.#manifest({ volume }), this.#manifest({ volume })];
    const steps: (() => void)[] = [];
    // Whatever is named as it was is looked up before anything changes.
    await each(edits, (edit) => {
      const from = edit.type === 'absent' ? edit.path : edit.type === 'directory' ? edit.from : undefined;
      const place = from === undefined ? undefined : before.placeOf(from);
      if (place !== undefined) steps.push(() => after.write(place, ABSENT));
    });
    const manifests = new Map<string, Manifest>();
    const hashOf = (source: Source): string => {
      if ('staged' in source) return source.staged.hash;
      if ('moved' in source) return this.#hashIn(before, source.moved);
      const name = `${source.copy.volume}@${source.copy.snapshot}`;
      const manifest = manifests.get(name) ?? this.#manifest(source.copy);
      manifests.set(name, manifest);
      return this.#hashIn(manifest, source.copy.path);
    };
    const allStaged: Staged[] = [];
    const arrivals = await filter(edits, ({ type }) => type !== 'absent');
    await each(await sorted(arrivals, (a, b) => a.path.length - b.path.length), (edit) => {
      const row = {
        type: edit.type,
        hash: edit.type === 'file' ? hashOf(edit.source) : null,
        target: edit.type === 'symlink' ? edit.target : null,
        id: edit.type === 'directory' && edit.from ? (before.find(edit.from)?.id ?? null) : null,
      };
      const staged = edit.type === 'file' && 'staged' in edit.source ? edit.source.staged : undefined;
      steps.push(() => {
        const place = after.placeOf(edit.path);
        if (row.type === 'directory') row.id ??= after.at(place)?.id ?? after.newDirectoryId();
        if (staged) this.#blobs.record(staged);
        after.write(place, row);
      });
      if (staged) allStaged.push(staged);
    });
    await this.#blobs.settle(allStaged);
    const last = steps.splice(edits.length > SIMPLE_BATCH ? -1 : 0);
    await this.#db.inSlices(steps, (step) => step());
    this.#db.transaction(() => last.forEach((step) => step()));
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
    const rows = this.#db.pages<{ place: string; since: number }>(
      `SELECT place, since FROM files WHERE volume = @volume AND (place, since) > (@place, @since)
       ORDER BY place, since LIMIT @limit`,
      since,
      { place: '', since: 0 },
    );
    await this.#db.inSlices(rows, (row) => {
      const sql = 'DELETE FROM files WHERE volume = @volume AND place = @place AND since = @since';
      if (row.since > since.epoch) this.#db.run(sql, { ...row, ...since });
    });
    await this.#db.drain(`UPDATE files SET until = NULL WHERE ${someOf('until > @epoch', 'files_by_until')}`, since);
    // A synced write, which takes the others to the disk with it.
    this.#db.update('volumes', snapshot.volume, { epoch: this.#volume(snapshot.volume).epoch + 1 });
  }

  async read(location: Location, range?: ByteRange): Promise<Readable> {
    return this.#blobs.read(this.#hashIn(this.#manifest(location), location.path), range);
  }

  async inspect(location: Location): Promise<Inspection | undefined> {
    const row = this.#manifest(location).find(location.path);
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
    // Only rows that ended before the next snapshot, and began after the one before, were this snapshot's alone.
    const alone = `until > @epoch
      AND until <= coalesce((SELECT min(epoch) FROM snapshots WHERE volume = @volume AND epoch > @epoch), 1e18)
      AND since > coalesce((SELECT max(epoch) FROM snapshots WHERE volume = @volume AND epoch < @epoch), -1)`;
    await this.#db.drain(`DELETE FROM files WHERE ${someOf(alone, 'files_by_until')}`, { ...snapshot, ...found });
    this.#db.run('DELETE FROM snapshots WHERE volume = @volume AND name = @snapshot', { ...snapshot });
    await this.#collect();
  }

  async destroyFork(volume: string): Promise<void> {
    if (this.#db.get('SELECT 1 FROM volumes WHERE id = @volume AND origin IS NULL', { volume })) {
      throw new StorageError('protected', `Volume ${volume} is a tree's main.`);
    }
    await this.#db.drain(`DELETE FROM files WHERE ${someOf('true')}`, { volume });
    this.#db.transaction(() => {
      this.#db.run('DELETE FROM snapshots WHERE volume = @volume', { volume });
      this.#db.run('DELETE FROM volumes WHERE id = @volume', { volume });
    });
    await this.#collect();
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

  async usage(): Promise<{ availableBytes: number; diskBytes: number }> {
    const { bavail, blocks, bsize } = statfsSync(this.#dir);
    return { availableBytes: Math.max(0, bavail * bsize - RESERVED_BYTES), diskBytes: blocks * bsize };
  }

  async footprint(): Promise<Footprint> {
    // A full disk may refuse this, and is when the figures are most wanted.
    await this.#collect().catch(console.error);
    const measure = (...patterns: string[]): Promise<number> => diskUsage(this.#dir, patterns);
    const [volumes, shares, timeMachine, incoming] = await Promise.all([
      measure('blobs/??', 'manifest.db*'),
      measure('shares/c*'),
      measure('shares/m*'),
      measure('blobs/incoming/*'),
    ]);
    return {
      volumes,
      shares,
      timeMachine,
      incoming,
      mayStoreTwice: false,
      sharedVersions: 0,
      replaced: [],
      foreign: 0,
    };
  }

  async close(): Promise<void> {
    this.#db.close();
  }

  #collect(): Promise<void> {
    this.#collectedAt = performance.now();
    return this.#blobs.collect();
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

  #manifest({ volume, snapshot }: Omit<Location, 'path'>): Manifest {
    const found = this.#volume(volume);
    return new Manifest(this.#db, snapshot ? { ...found, epoch: this.#epoch({ volume, snapshot }) } : found);
  }

  #hashIn(manifest: Manifest, path: string): string {
    const hash = manifest.find(path)?.hash;
    if (!hash) throw new StorageError('missing', 'The volume has no such file.');
    return hash;
  }
}
