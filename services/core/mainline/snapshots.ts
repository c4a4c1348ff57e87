import { StorageError, type Engine, type Pin } from '../../storage/engine.ts';
import type { Commit } from '../catalog/catalog.ts';
import { NasError } from '../errors.ts';
import { rfc3339, type Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DAY, HOUR } from '../limits.ts';
import type { Mainline } from './mainline.ts';
import type { Trash, TrashEntry } from './trash.ts';

interface Parts {
  ledger: Ledger;
  engine: Engine;
  clock: Clock;
  mainline: Mainline;
  trash: Trash;
}

export const PERIODS = { hourly: HOUR, daily: DAY, weekly: 7 * DAY, monthly: 30 * DAY };
/** How many of each are kept. Counting, not dates, decides, so a wrong clock cannot end them all. */
export type Retention = Record<keyof typeof PERIODS, number>;

const RETENTION: Retention = { hourly: 0, daily: 30, weekly: 8, monthly: 12 };

/** A name for a commit of main, which keeps its snapshot. */
export interface OwnerSnapshot {
  tree: string;
  name: string;
  kind: 'named' | keyof Retention;
  commit_id: string;
  created_at: number;
}

/** Which of main's snapshots are kept. */
export class Snapshots {
  readonly #parts: Parts;
  /** When to ask again about a snapshot that the engine would not destroy. */
  readonly #refused = new Map<string, number>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Newest first. */
  list(tree: string): OwnerSnapshot[] {
    return this.#parts.ledger.all('SELECT * FROM snapshots WHERE tree = @tree ORDER BY rowid DESC', { tree });
  }

  named(tree: string, name: string): OwnerSnapshot {
    const found = this.list(tree).find((snapshot) => snapshot.name === name);
    if (!found) throw new NasError('not_found', `There is no snapshot ${name}. List the snapshots.`);
    return found;
  }

  create(tree: string, name: string, kind: OwnerSnapshot['kind'] = 'named'): Promise<OwnerSnapshot> {
    const { ledger, engine, clock, mainline } = this.#parts;
    return mainline.queue(tree, async ({ head }) => {
      if (this.list(tree).some((snapshot) => snapshot.name === name)) {
        throw new NasError('already_exists', `There is already a snapshot ${name}. Use another name.`);
      }
      await engine.pin(mainline.snapshotOf(head), pinOf(kind));
      const snapshot = { tree, name, kind, commit_id: head.id, created_at: clock.now() };
      ledger.insert('snapshots', snapshot);
      return snapshot;
    });
  }

  /** Drops the name. The bytes go when nothing else keeps them. */
  delete({ tree, name, kind, commit_id }: OwnerSnapshot, password?: string): Promise<void> {
    const { ledger, engine, mainline } = this.#parts;
    return mainline.queue(tree, async () => {
      const sharers = this.list(tree).filter(
        (each) => each.commit_id === commit_id && pinOf(each.kind) === pinOf(kind),
      );
      const snapshot = mainline.snapshotOf(mainline.commit(tree, commit_id));
      if (sharers.length === 1) await engine.unpin(snapshot, pinOf(kind), password);
      ledger.run('DELETE FROM snapshots WHERE tree = @tree AND name = @name', { tree, name });
    });
  }

  retention(): Retention {
    return { ...RETENTION, ...this.#parts.ledger.setting<Retention>('retention') };
  }

  /** Names the head once in each period in which main has changed, and drops the oldest past the count. */
  async takeScheduled(): Promise<void> {
    const { clock, mainline } = this.#parts;
    for (const { id: tree } of mainline.trees()) {
      for (const [kind, keep] of Object.entries(this.retention()) as [keyof Retention, number][]) {
        const ofKind = (): OwnerSnapshot[] => this.list(tree).filter((snapshot) => snapshot.kind === kind);
        const [last] = ofKind();
        const head = mainline.head(tree);
        const since = last?.created_at ?? mainline.tree(tree).created_at;
        if (keep > 0 && head.seq > 0 && last?.commit_id !== head.id && Math.abs(clock.now() - since) >= PERIODS[kind]) {
          await this.create(tree, `${kind}@${rfc3339(clock.now()).slice(0, 19)}Z`, kind);
        }
        for (const surplus of ofKind().slice(keep)) await this.delete(surplus);
      }
    }
  }

  /** What destroying a commit's snapshot now would free, and what would go with it. */
  stakes(commit: Commit): { files: number; bytes: number; trash: TrashEntry[]; names: string[] } {
    const alone = this.#parts.ledger.get<{ files: number; bytes: number }>(
      `SELECT count(*) AS files, total(size) AS bytes FROM entries AS version
       WHERE layer = @layer AND hash IS NOT NULL AND since <= @seq AND until > @seq AND NOT EXISTS (
         SELECT 1 FROM entries AS same INDEXED BY entries_by_node JOIN commits ON commits.layer = @layer AND kept AND seq != @seq
           AND seq >= same.since AND seq < coalesce(same.until, 1e18)
         WHERE same.layer = @layer AND same.node = version.node AND same.hash = version.hash)`,
      { layer: commit.layer, seq: commit.seq },
    );
    return {
      ...{ files: alone?.files ?? 0, bytes: alone?.bytes ?? 0 },
      trash: this.#parts.trash.list(commit.tree).filter(({ held_in }) => held_in === commit.id),
      names: this.list(commit.tree).flatMap(({ name, commit_id }) => (commit_id === commit.id ? name : [])),
    };
  }

  /** The owner's way to free space early. */
  purge(commit: Commit, password: string | undefined): Promise<void> {
    const { ledger, engine, mainline, trash } = this.#parts;
    return mainline.queue(commit.tree, async ({ head }) => {
      const { id } = commit;
      if (id === head.id || ledger.get('SELECT 1 FROM layers WHERE base = @id AND kept', { id })) {
        const message = "That commit is main's head, or a branch starts from it. Update or purge those branches first.";
        throw new NasError('invalid_request', message, { field: 'commit' });
      }
      const snapshot = mainline.snapshotOf(commit);
      for (const pin of ['owner', 'schedule', 'trash'] as const) await engine.unpin(snapshot, pin, password);
      ledger.transaction(() => {
        ledger.run('DELETE FROM snapshots WHERE commit_id = @id', { id });
        ledger.update('commits', id, { kept: 0 });
      });
      await trash.remove(trash.list(commit.tree).filter(({ held_in }) => held_in === id));
      await engine.destroySnapshot(snapshot, password).catch((error: unknown) => {
        ledger.update('commits', id, { kept: 1 });
        throw error;
      });
    });
  }

  /**
   * Drops every trash entry, and destroys main's snapshots up to the newest that held one. Those that have a name, or
   * that a branch starts from, stay, and are counted.
   */
  async emptyTrash(
    tree: string,
    password: string | undefined,
  ): Promise<{ entries: number; destroyed: number; kept: number }> {
    const { ledger, mainline, trash } = this.#parts;
    const entries = trash.list(tree);
    const commits = ledger.all<Commit & { needed: number }>(
      `SELECT *, EXISTS (SELECT 1 FROM layers WHERE base = commits.id AND layers.kept)
         OR EXISTS (SELECT 1 FROM snapshots WHERE commit_id = commits.id) AS needed
       FROM commits WHERE layer = @layer AND kept
       AND seq <= (SELECT max(seq) FROM trash JOIN commits ON commits.id = held_in WHERE trash.tree = @tree)`,
      { layer: mainline.tree(tree).layer, tree },
    );
    const spare = commits.filter(({ needed }) => !needed);
    await trash.remove(entries);
    for (const commit of spare) await this.purge(commit, password);
    return { entries: entries.length, destroyed: spare.length, kept: commits.length - spare.length };
  }

  /** Frees the snapshots that stopped being the head more than the trash window ago, and that nothing needs. */
  async thin(stopping: () => boolean): Promise<void> {
    const { ledger, engine, clock, mainline, trash } = this.#parts;
    const sql = `SELECT * FROM commits INDEXED BY commits_kept WHERE layer = @layer AND kept AND seq > @after
      AND superseded_at + @window <= @now AND superseded_age + @window <= @age
      AND NOT EXISTS (SELECT 1 FROM layers WHERE base = commits.id AND layers.kept)
      AND NOT EXISTS (SELECT 1 FROM snapshots WHERE commit_id = commits.id)
      AND NOT EXISTS (SELECT 1 FROM trash WHERE held_in = commits.id) ORDER BY seq LIMIT 1`;
    for (const { id: tree, layer } of mainline.trees()) {
      for (let after = -1; after < Infinity && !stopping();) {
        after = await mainline.queue(tree, async () => {
          const commit = ledger.get<Commit>(sql, { layer, after, window: trash.window(), ...clock.reading() });
          if (!commit) return Infinity;
          if ((this.#refused.get(commit.id) ?? 0) > clock.age()) return commit.seq;
          this.#refused.delete(commit.id);
          const snapshot = mainline.snapshotOf(commit);
          ledger.update('commits', commit.id, { kept: 0 });
          try {
            for (const pin of ['trash', 'schedule'] as const) await engine.unpin(snapshot, pin);
            await engine.destroySnapshot(snapshot);
          } catch (error) {
            ledger.update('commits', commit.id, { kept: 1 });
            this.#refused.set(commit.id, clock.age() + HOUR);
            if (!(error instanceof StorageError) || !['protected', 'busy'].includes(error.fault)) throw error;
          }
          return commit.seq;
        });
      }
    }
  }
}

export function pinOf(kind: OwnerSnapshot['kind']): Pin {
  return kind === 'named' ? 'owner' : 'schedule';
}
