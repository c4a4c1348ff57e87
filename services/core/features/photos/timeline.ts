import { setTimeout } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import { Pace } from '../../../storage/slices.ts';
import type { Database } from '../../../storage/sqlite.ts';
import { NasError } from '../../base/errors.ts';
import { isWithin, type PathKey } from '../../base/paths.ts';
import type { Catalog, Commit } from '../../catalog/catalog.ts';
import { ROOT_ENTRY } from '../../catalog/entry.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Lease, Leases } from '../../trust/leases.ts';
import type { PhotosFile } from './photos-file.ts';
import { Shelf, UNDATED, type Day, type Shelved } from './shelf.ts';
import { shelved, stepsBeneath, stepsOf, type Described, type Known } from './shelving.ts';

interface Parts {
  file: PhotosFile;
  catalog: Catalog;
  mainline: Mainline;
  leases: Leases;
  known: Known;
}

/** A photo's place on a person's timeline: its day, and how many of that day come before it. */
export interface Position {
  day: string;
  skip: number;
}

/** How long a caller waits for a shelf that is behind. */
const PATIENCE_MS = 10_000;

/** Main's photos and videos by the day taken, as one person may see them. */
export class Timeline {
  readonly #parts: Parts;
  /** Nobody reads the shelf while it is between two commits, where a path could be another folder's. */
  readonly #turn = new Mutex();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Newest first. `undated` counts those that are yet to get their day. */
  days(person: Lease): Promise<{ days: Day[]; undated: number }> {
    return this.#read(person, (shelf, folders) => {
      const days = shelf.days(folders);
      return { days, undated: (days.at(-1)?.day === UNDATED ? days.pop()?.count : 0) ?? 0 };
    });
  }

  /** From a position on, through as many days as it takes. */
  list(person: Lease, from: Partial<Position>, limit: number): Promise<{ photos: Shelved[]; next?: Position }> {
    return this.#read(person, (shelf, folders) => {
      const photos: Shelved[] = [];
      for (const { day, count } of shelf.days(folders, from.day, limit + 2)) {
        if (day === UNDATED) break;
        const skip = day === from.day ? (from.skip ?? 0) : 0;
        const room = limit - photos.length;
        if (room > 0) photos.push(...shelf.ofDay(folders, day, skip, room));
        if (skip + room < count) return { photos, next: { day, skip: skip + room } };
      }
      return { photos };
    });
  }

  /** Brings the shelf up to main's head. It reads only the catalog. */
  async follow(tree: string): Promise<void> {
    await this.#turn.runExclusive(() => this.#parts.file.use((db) => this.#follow(db, tree)));
  }

  /** The last to arrive come first, so that a new photo waits behind no import. */
  undated(limit: number): Promise<Shelved[]> {
    const sql = `SELECT * FROM files INDEXED BY files_undated WHERE kind = 'undated' ORDER BY id DESC LIMIT @limit`;
    return this.#parts.file.use((db) => db.all<Shelved>(sql, { limit }));
  }

  /** Gives files their day, unless they have changed meanwhile. */
  date(dated: [Shelved, Described][]): Promise<void> {
    return this.#parts.file.use((db) =>
      db.inSlices(dated, ([{ tree, key, hash }, facts]) => {
        const shelf = new Shelf(db, tree);
        const file = shelf.at(key);
        if (file?.hash === hash) shelf.put(shelved(file, facts));
      }),
    );
  }

  /** The newest whose thumbnail has not been seen to. */
  nextCold(): Promise<Shelved | undefined> {
    const sql = 'SELECT * FROM files INDEXED BY files_cold WHERE cold ORDER BY taken DESC LIMIT 1';
    return this.#parts.file.use((db) => db.get<Shelved>(sql));
  }

  /** With every copy of it. */
  warmed({ hash }: Shelved): Promise<void> {
    const sql = `UPDATE files SET cold = 0 WHERE id IN
                 (SELECT id FROM files INDEXED BY files_cold_by_hash WHERE cold AND hash = @hash LIMIT @limit)`;
    return this.#parts.file.use((db) => db.drain(sql, { hash }));
  }

  async #read<Result>(person: Lease, look: (shelf: Shelf, folders: PathKey[]) => Result): Promise<Result> {
    const { file, leases } = this.#parts;
    const reading = this.#turn.runExclusive(() =>
      file.use(async (db) => {
        const { seq } = await this.#follow(db, person.tree);
        const roots = [...new Set(leases.asOf(person, seq).scope.roots('read'))];
        const outermost = roots.filter((root) => !roots.some((other) => other !== root && isWithin(root, other)));
        return look(new Shelf(db, person.tree), outermost);
      }),
    );
    const timer = new AbortController();
    const late = setTimeout(PATIENCE_MS, undefined, timer).then(() => {
      const message = 'The timeline is still being built. Try again soon.';
      throw new NasError('storage_unavailable', message, { problem: 'timeline_building' });
    });
    return Promise.race([reading, late]).finally(() => timer.abort());
  }

  async #follow(db: Database, tree: string): Promise<Commit> {
    const { catalog, mainline } = this.#parts;
    const head = mainline.head(tree);
    const sql = 'SELECT done, target FROM progress WHERE tree = @tree';
    const progress = db.get<{ done: string | null; target: string }>(sql, { tree });
    if (progress?.done === head.id) return head;
    const [done, target] = [progress?.done, progress?.target].map((id) => (id ? catalog.findCommit(id) : undefined));
    // With no `target`, the shelf is new, or is that of another ledger. A pass that was cut short is finished first.
    if (target && target.id !== done?.id) await this.#pass(db, done, target);
    await this.#pass(db, target, head);
    return head;
  }

  async #pass(db: Database, from: Commit | undefined, to: Commit): Promise<void> {
    const { catalog, known } = this.#parts;
    const { tree } = to;
    const note = (done: string | null): unknown =>
      db.run('REPLACE INTO progress VALUES (@tree, @done, @target)', { tree, done, target: to.id });
    const [shelf, now] = [new Shelf(db, tree), catalog.stateAt(to)];
    function* steps(): Generator<unknown> {
      note(from?.id ?? null);
      if (from) {
        const slots = catalog.writtenIn(to.layer, from.seq + 1, to.seq);
        yield* stepsOf(shelf, slots, { before: catalog.stateAt(from), now }, known);
      } else {
        for (const key of shelf.keysIn(ROOT_ENTRY.key)) yield shelf.remove(key);
        yield* stepsBeneath(shelf, now, ROOT_ENTRY, known);
      }
      note(to.id);
    }
    const [rest, pace] = [steps(), new Pace()];
    const slice = (): boolean => {
      while (!rest.next().done) if (pace.isDue) return false;
      return true;
    };
    while (!db.lazily(slice)) await pace.rest();
  }
}
