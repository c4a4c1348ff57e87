import type { Engine } from '../../../storage/engine.ts';
import { each } from '../../../storage/slices.ts';
import type { Database } from '../../../storage/sqlite.ts';
import { DAY, HOUR, LIMITS } from '../../base/limits.ts';
import type { Holdings } from '../../catalog/holdings.ts';
import type { ThumbnailSize } from '../../formats/picture.ts';
import type { Clock } from '../../ledger/clock.ts';
import { isDiskTrouble, type PhotosFile } from './photos-file.ts';

interface Parts {
  file: PhotosFile;
  engine: Pick<Engine, 'usage'>;
  holdings: Holdings;
  clock: Clock;
}

/** The cache yields to people's files: it takes no more than this share of the room that they have left. */
const SHARE_OF_ROOM = 0.1;
/** Work that nobody asked for stops here, so it never pushes out what somebody looked at, nor its own results. */
const UNASKED_SHARE = 0.75;
/** A file may have failed for want of memory, or in an older release. */
const RETRY_AFTER = 7 * DAY;
/** What a row costs beside its picture, so that failures are bounded too. */
const ROW_BYTES = 256;

const totalOf = (db: Database): number => db.get<{ bytes: number }>('SELECT bytes FROM total')?.bytes ?? 0;

/** On a full disk, whoever asked gets the picture all the same. */
function unlessFull(error: unknown): void {
  if (!isDiskTrouble(error)) throw error;
}

/** Thumbnails by their file's hash, the least recently used going first. Null stands for a file that gives none. */
export class ThumbnailCache {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get(hash: string, size: ThumbnailSize): Promise<Buffer | null | undefined> {
    return this.#parts.file.use(async (db) => {
      const row = db.get<{ id: number; used_at: number; webp: Buffer | null }>(
        'SELECT id, used_at, webp FROM thumbnails LEFT JOIN pictures USING (id) WHERE hash = @hash AND size = @size',
        { hash, size },
      );
      if (!row) return undefined;
      const now = this.#parts.clock.now();
      const unusedFor = Math.abs(now - row.used_at);
      if (!row.webp) return unusedFor < RETRY_AFTER ? null : undefined;
      const touch = (): void => db.lazily(() => db.update('thumbnails', row.id, { used_at: now }));
      if (unusedFor > HOUR) await Promise.try(touch).catch(unlessFull);
      return row.webp;
    });
  }

  has(hash: string, size: ThumbnailSize): Promise<boolean> {
    const sql = 'SELECT 1 FROM thumbnails WHERE hash = @hash AND size = @size';
    return this.#parts.file.use((db) => db.get(sql, { hash, size }) !== undefined);
  }

  /** Keeps nothing on a full disk, nor of a file that was purged while its thumbnail was made. */
  async put(hash: string, size: ThumbnailSize, webp: Buffer | null): Promise<void> {
    const { file, holdings, clock } = this.#parts;
    const bytes = ROW_BYTES + (webp?.length ?? 0);
    if (!(await this.trim(bytes).catch(unlessFull))) return;
    const write = (db: Database): void => {
      if (!holdings.has(hash)) return;
      db.run('DELETE FROM thumbnails WHERE hash = @hash AND size = @size', { hash, size });
      const id = db.insert('thumbnails', { hash, size, bytes, used_at: clock.now() });
      if (webp) db.insert('pictures', { id, webp });
    };
    await file.use((db) => db.lazily(() => write(db))).catch(unlessFull);
  }

  async hasRoomToSpare(): Promise<boolean> {
    const { bytes, bound } = await this.usage();
    return bytes < bound * UNASKED_SHARE;
  }

  async usage(): Promise<{ bytes: number; bound: number }> {
    const { availableBytes } = await this.#parts.engine.usage();
    const bytes = await this.#parts.file.use(totalOf);
    return { bytes, bound: Math.min(LIMITS.thumbnailCacheBytes, Math.floor((availableBytes + bytes) * SHARE_OF_ROOM)) };
  }

  /** Makes room for `coming` bytes within the bound. False if there can be none. */
  async trim(coming = 0): Promise<boolean> {
    const { bound } = await this.usage();
    if (coming > bound) return false;
    await this.#parts.file.use((db) => {
      function* surplus(): Generator<void> {
        while (totalOf(db) + coming > bound) yield;
      }
      const oldest = 'DELETE FROM thumbnails WHERE id = (SELECT id FROM thumbnails ORDER BY used_at, id LIMIT 1)';
      return db.inSlices(surplus(), () => db.run(oldest));
    });
    return true;
  }

  /** Leaves no trace of these versions' thumbnails in the file or its log. */
  erase(hashes: string[]): Promise<void> {
    return this.#parts.file.use(async (db) => {
      await db.inSlices(hashes, (hash) => db.run('DELETE FROM thumbnails WHERE hash = @hash', { hash }));
      db.get('PRAGMA wal_checkpoint(TRUNCATE)');
    });
  }

  /** Erases those of the versions that no branch, snapshot or entry of the trash has any more. */
  async prune(): Promise<void> {
    const { file, holdings } = this.#parts;
    const sql = 'SELECT DISTINCT hash FROM thumbnails WHERE hash > @hash ORDER BY hash LIMIT @limit';
    const gone: string[] = [];
    await file.use((db) =>
      each(db.pages<{ hash: string }>(sql, {}, { hash: '' }), ({ hash }) => holdings.has(hash) || gone.push(hash)),
    );
    if (gone.length > 0) await this.erase(gone);
  }
}
