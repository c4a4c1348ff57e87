import type { Engine } from '../../../storage/engine.ts';
import { NasError } from '../../base/errors.ts';
import { HOUR } from '../../base/limits.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import { ROOT_ENTRY, type Entry } from '../../catalog/entry.ts';
import type { Holdings } from '../../catalog/holdings.ts';
import { VIDEO_NAME } from '../../formats/picture-names.ts';
import type { SandboxLimits } from '../../formats/sandbox/sandbox.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Leases } from '../../trust/leases.ts';
import { OWNER, type Trust } from '../../trust/trust.ts';
import type { Reader } from '../../view/reader.ts';
import type { Views } from '../../view/views.ts';
import { ThumbnailCache } from './cache.ts';
import { PhotosFile } from './photos-file.ts';
import type { Shelved } from './shelf.ts';
import type { Described, Known } from './shelving.ts';
import { Thumbnails } from './thumbnails.ts';
import { Timeline } from './timeline.ts';

interface Parts {
  engine: Engine;
  catalog: Catalog;
  holdings: Holdings;
  clock: Clock;
  trust: Trust;
  leases: Leases;
  mainline: Mainline;
  workspace: Workspace;
  views: Views;
  report: (error: unknown) => void;
  sandboxLimits: SandboxLimits;
}

/** What photos and videos say of themselves, which the search index keeps. */
interface FactSource {
  known: Known;
  /** By hash. */
  find(reader: Reader, entries: Entry[]): Promise<Map<string, Described>>;
}

const DATED_AT_ONCE = 32;

/** Bytes are found by their hash. */
function entryOf({ key, path, hash, size }: Shelved): Entry {
  return { ...ROOT_ENTRY, type: 'file', key, path, hash, size };
}

const isGone = (error: unknown): boolean =>
  error instanceof NasError && ['evidence_expired', 'stale_read'].includes(error.code);

/** The timeline and the thumbnails, and their work in the background. `photos.db` holds what is left of it. */
export class Photos {
  readonly timeline: Timeline;
  readonly thumbnails: Thumbnails;
  readonly cache: ThumbnailCache;
  readonly #parts: Parts;
  readonly #facts: FactSource;
  readonly #file: PhotosFile;
  readonly #jobs = new Map<string, Promise<void>>();
  #prunedAt: number;
  #wasPurged = false;
  #stopped = false;

  constructor(parts: Parts, facts: FactSource, path: string) {
    const { engine, catalog, holdings, clock, trust, leases, mainline, sandboxLimits } = parts;
    const file = new PhotosFile(path);
    this.#parts = parts;
    this.#facts = facts;
    this.#file = file;
    this.#prunedAt = clock.age();
    this.cache = new ThumbnailCache({ file, engine, holdings, clock });
    this.thumbnails = new Thumbnails({ cache: this.cache, trust, sandboxLimits });
    this.timeline = new Timeline({ file, catalog, mainline, leases, known: facts.known });
  }

  /** Starts whatever is due. Resolves when that is done, and never fails. */
  async tend(mayTidy = true): Promise<void> {
    await Promise.all([
      mayTidy && this.#once('tidy', () => this.#tidy()),
      this.date().then(() => this.#once('warm', () => this.#warm())),
    ]);
  }

  /** Gives main's new photos their day. Never fails. */
  date(): Promise<void> {
    return this.#once('date', async () => {
      for (;;) {
        for (const { id } of this.#parts.mainline.trees()) await this.timeline.follow(id);
        const undated = await this.timeline.undated(DATED_AT_ONCE);
        const files = undated.filter(({ tree }) => tree === undated[0]?.tree);
        if (files.length === 0) return;
        await this.timeline.date(await this.#describe(files));
      }
    });
  }

  /** Says that the owner has had bytes destroyed early. */
  purged(): void {
    this.#wasPurged = true;
    void this.#once('tidy', () => this.#tidy());
  }

  /** Leaves no trace of these forgotten versions. */
  erase(versions: Entry[]): Promise<void> {
    return this.cache.erase(versions.flatMap(({ hash }) => hash ?? []));
  }

  /** Work that is under way fails at its next step, and is taken up at the next start. */
  async close(): Promise<void> {
    this.#stopped = true;
    this.thumbnails.stop();
    this.#file.close();
    await Promise.all([this.thumbnails.idle(), ...this.#jobs.values()]);
  }

  /** A file that the box fails to read holds up no other, and is taken for what its name says. */
  async #describe(files: Shelved[]): Promise<[Shelved, Described][]> {
    const { views, leases, report } = this.#parts;
    const [first] = files as [Shelved];
    try {
      const reader = views.reader(leases.owner(first.tree, OWNER), undefined);
      const found = await this.#facts.find(reader, files.map(entryOf));
      return files.map((file) => [file, found.get(file.hash) ?? { mime: '' }]);
    } catch (error) {
      if (this.#stopped) throw error;
      if (files.length > 1) return (await Promise.all(files.map((file) => this.#describe([file])))).flat();
      if (!isGone(error)) report(error);
      return [[first, { mime: VIDEO_NAME.test(first.key) ? 'video/*' : 'image/*' }]];
    }
  }

  /** Each file is seen to once, whatever becomes of its thumbnail, so a library larger than the cache causes no churn. */
  async #warm(): Promise<void> {
    const { workspace, report } = this.#parts;
    for (let file; (file = await this.timeline.nextCold()) && (await this.cache.hasRoomToSpare());) {
      const [{ tree }, entry] = [file, entryOf(file)];
      await this.thumbnails
        .prepare(file.hash, () => workspace.contents(tree).load(entry))
        .catch((error: unknown) => {
          if (this.#stopped) throw error;
          if (!isGone(error)) report(error);
        });
      await this.timeline.warmed(file);
    }
  }

  async #tidy(): Promise<void> {
    const { clock } = this.#parts;
    await this.cache.trim();
    while (this.#wasPurged || clock.age() - this.#prunedAt >= HOUR) {
      [this.#wasPurged, this.#prunedAt] = [false, clock.age()];
      await this.cache.prune();
    }
  }

  #once(name: string, work: () => Promise<void>): Promise<void> {
    if (!this.#jobs.has(name) && !this.#stopped) {
      const job = work().catch((error: unknown) => void (this.#stopped || this.#parts.report(error)));
      this.#jobs.set(
        name,
        job.finally(() => this.#jobs.delete(name)),
      );
    }
    return this.#jobs.get(name) ?? Promise.resolve();
  }
}
