import { StorageError, type Engine, type Pin } from '../../storage/engine.ts';
import type { Commit, Catalog } from '../catalog/catalog.ts';
import { invalid, NasError } from '../base/errors.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DAY, HOUR } from '../base/limits.ts';
import type { Mainline } from './mainline.ts';
import type { Trash, TrashEntry } from './trash.ts';
import { rfc3339 } from '../base/time.ts';
import type { Holdings } from '../catalog/holdings.ts';
import type { Idempotency } from '../ledger/idempotency.ts';
import { filter } from '../../storage/slices.ts';

interface Parts {
  ledger: Ledger;
  engine: Engine;
  clock: Clock;
  mainline: Mainline;
  trash: Trash;
  catalog: Catalog;
  holdings: Holdings;
  idempotency: Idempotency;
}

export const PERIODS = { hourly: HOUR, daily: DAY, weekly: 7 * DAY, monthly: 30 * DAY };
/** How many of each are kept. Counting, not dates, decides, so a wrong clock cannot end them all. */
export type Retention = Record<keyof typeof PERIODS, number>;

const RETENTION: Retention = { hourly: 0, daily: 30, weekly: 8, monthly: 12 };
/** How long thinning goes on in one sweep, while others write and while nobody does. */
const THINNING_MS = { busy: 250, quiet: 30_000 };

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
  readonly #observers: (() => void)[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** An observer runs after the owner has had a snapshot destroyed early. */
  observePurge(observer: () => void): void {
    this.#observers.push(observer);
  }

  /** Newest first. */
  list(tree: string): OwnerSnapshot[] {
    return this.#parts.ledger.all('SELECT * FROM snapshots WHERE tree = @tree ORDER BY rowid DESC', { tree });
  }

  /** Those of every tree. */
  all(): OwnerSnapshot[] {
    return this.#parts.mainline.trees().flatMap(({ id }) => this.list(id));
  }

  named(tree: string, name: string): OwnerSnapshot {
    const found = this.list(tree).find((snapshot) => snapshot.name === name);
    if (!found)
      throw new NasError('not_found', `There is no snapshot ${name}. List the snapshots.`, {
        problem: 'snapshot_gone',
        name,
      });
    return found;
  }

  create(tree: string, name: string, kind: OwnerSnapshot['kind'] = 'named'): Promise<OwnerSnapshot> {
    const { ledger, engine, clock, mainline, idempotency } = this.#parts;
    return mainline.queue(tree, async ({ head }) => {
      const made = idempotency.recall<OwnerSnapshot>('snapshot');
      if (made) return made;
      if (this.list(tree).some((snapshot) => snapshot.name === name)) {
        throw new NasError('already_exists', `There is already a snapshot ${name}. Use another name.`, {
          problem: 'name_unavailable',
          field: 'name',
          name,
        });
      }
      await engine.pin(mainline.snapshotOf(head), pinOf(kind));
      const snapshot = { tree, name, kind, commit_id: head.id, created_at: clock.now() };
      return idempotency.step('snapshot', () => {
        ledger.insert('snapshots', snapshot);
        return snapshot;
      });
    });
  }

  /**
   * Observes `Mainline`. What was removed from main's volume from outside is in no trash, and the last snapshot that has it
   * would be thinned. So that one is named.
   */
  async keepIfDisturbed(commit: Commit): Promise<(() => void) | void> {
    const { ledger, engine, clock, mainline } = this.#parts;
    const snapshot = mainline.snapshotOf(commit);
    if (!engine.outside.volumes?.wasDisturbed(snapshot)) return;
    const name = `outside-change-${rfc3339(clock.now()).slice(0, 10)}`;
    if (this.list(commit.tree).some((each) => each.name === name)) return;
    await engine.pin(snapshot, 'owner');
    const named = { tree: commit.tree, name, kind: 'named', commit_id: commit.id, created_at: clock.now() };
    return () => void ledger.insert('snapshots', named);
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

  /** Both are saved, or neither. */
  setRetention(retention: Retention, window: number): void {
    const { ledger, trash } = this.#parts;
    ledger.transaction(() => {
      ledger.setSetting('retention', retention);
      trash.setWindow(window);
    });
  }

  /** The scheduled ones that are past these counts. */
  surplus(retention: Retention): OwnerSnapshot[] {
    return [...Map.groupBy(this.all(), ({ tree, kind }) => `${kind} ${tree}`).values()].flatMap((ofKind) =>
      ofKind.filter(({ kind }, newer) => kind !== 'named' && newer >= retention[kind]),
    );
  }

  /** Names the head once in each period in which main has changed, and drops the oldest past the count. */
  async takeScheduled(): Promise<void> {
    const { clock, mainline } = this.#parts;
    for (const { id: tree } of mainline.trees()) {
      for (const [kind, keep] of Object.entries(this.retention()) as [keyof Retention, number][]) {
        const last = this.list(tree).find((snapshot) => snapshot.kind === kind);
        const head = mainline.head(tree);
        const since = last?.created_at ?? mainline.tree(tree).created_at;
        if (keep > 0 && head.seq > 0 && last?.commit_id !== head.id && Math.abs(clock.now() - since) >= PERIODS[kind]) {
          await this.create(tree, `${kind}@${rfc3339(clock.now()).slice(0, 19)}Z`, kind);
        }
      }
    }
    await this.dropSurplus();
  }

  async dropSurplus(): Promise<void> {
    for (const surplus of this.surplus(this.retention())) await this.delete(surplus);
  }

  /** What destroying a commit's snapshot now would free, and what would go with it. */
  async stakes(commit: Commit): Promise<{ files: number; bytes: number; trash: TrashEntry[]; names: string[] }> {
    return {
      ...(await this.#parts.holdings.onlyIn(commit)),
      trash: await this.#parts.trash.list(commit.tree, ({ held_in }) => held_in === commit.id),
      names: this.list(commit.tree).flatMap(({ name, commit_id }) => (commit_id === commit.id ? name : [])),
    };
  }

  /** The owner's way to free space early. */
  purge(commit: Commit, password: string | undefined): Promise<void> {
    const { ledger, engine, catalog, mainline, trash } = this.#parts;
    return mainline.queue(commit.tree, async ({ head }) => {
      const { id } = commit;
      if (id === head.id || catalog.layersOver(id).length) {
        const message = "That commit is main's head, or a branch starts from it. Update or purge those branches first.";
        throw new NasError('invalid_request', message, { problem: 'version_in_use', field: 'commit' });
      }
      if (this.#isOrigin(id))
        throw invalid('commit', "a person's share starts from it. Close that share, and free it, first.", {
          problem: 'version_in_use',
        });
      const snapshot = mainline.snapshotOf(commit);
      for (const pin of ['owner', 'schedule', 'trash'] as const) await engine.unpin(snapshot, pin, password);
      await trash.remove(await trash.list(commit.tree, ({ held_in }) => held_in === id));
      ledger.transaction(() => {
        ledger.run('DELETE FROM snapshots WHERE commit_id = @id', { id });
        catalog.updateCommit(id, { kept: 0 });
      });
      await engine.destroySnapshot(snapshot, password).catch((error: unknown) => {
        catalog.updateCommit(id, { kept: 1 });
        throw error;
      });
      for (const observer of this.#observers) observer();
    });
  }

  /**
   * Drops every trash entry, and destroys main's snapshots up to the newest that held one. Those that have a name, or
   * that a branch starts from, stay, and are counted. With `newest`, only if that is still the newest entry.
   */
  async emptyTrash(
    tree: string,
    password: string | undefined,
    newest?: string,
  ): Promise<{ entries: number; destroyed: number; kept: number }> {
    const { trash } = this.#parts;
    const entries = await trash.list(tree);
    if (newest && entries[0] && entries[0].id !== newest) {
      const message = 'The trash has changed since it was shown. Look again.';
      throw new NasError('stale_read', message, { problem: 'trash_changed' });
    }
    const { spare, kept } = await this.behind(tree, entries);
    await trash.remove(entries);
    for (const commit of spare) await this.purge(commit, password);
    return { entries: entries.length, destroyed: spare.length, kept };
  }

  /** The commits that go when the trash, with these entries, is emptied, and how many others are as old. */
  async behind(tree: string, entries: TrashEntry[]): Promise<{ spare: Commit[]; kept: number }> {
    const { catalog, engine, mainline } = this.#parts;
    const last = entries[0] ? catalog.commit(entries[0].held_in).seq : -1;
    const commits = [...catalog.keptCommits(mainline.tree(tree).layer, engine.folders.clones ? 1 : 0, last + 1)];
    const spare = await filter(commits, ({ id }) => catalog.layersOver(id).length === 0 && !this.stays(id));
    return { spare, kept: commits.length - spare.length };
  }

  /**
   * Frees the snapshots that stopped being the head more than the trash window ago, and that nothing needs. If it
   * `givesWay`, it leaves the rest for the next call soon after anybody else has written.
   */
  async thin(stopping: () => boolean, givesWay = false): Promise<void> {
    const { ledger, mainline } = this.#parts;
    const start = performance.now();
    let limit = givesWay ? THINNING_MS.quiet : Infinity;
    for (const { id: tree, layer } of mainline.trees()) {
      for (let after = -1; !stopping() && performance.now() - start < limit;) {
        // Only this waits its turn: once the ledger has let go, no merge copies from the snapshot.
        const before = ledger.changes;
        const commit = await mainline.queue(tree, () => this.#letGoOfNext(layer, after));
        if (!commit) break;
        after = commit.seq;
        await this.#destroy(commit);
        // One of the changes was the letting go.
        if (givesWay && ledger.changes - before > 1) limit = THINNING_MS.busy;
      }
    }
  }

  /** Where checkouts are clones, a tree's first snapshot is kept for them, since it is empty. */
  stays(commit: string): boolean {
    const { ledger, engine, catalog } = this.#parts;
    const isNamed = ledger.get('SELECT 1 FROM snapshots WHERE commit_id = @commit', { commit }) !== undefined;
    return isNamed || this.#isOrigin(commit) || (engine.folders.clones && catalog.commit(commit).seq === 0);
  }

  #letGoOfNext(layer: number, after: number): Commit | undefined {
    const { catalog, clock, trash } = this.#parts;
    const [{ now, age }, window] = [clock.reading(), trash.window()];
    const commit = catalog
      .superseded(layer, after, { now: now - window, age: age - window })
      .find(({ id }) => !this.stays(id) && !trash.holdsAnyIn(id) && (this.#refused.get(id) ?? 0) <= age);
    if (commit) catalog.updateCommit(commit.id, { kept: 0 });
    return commit;
  }

  async #destroy(commit: Commit): Promise<void> {
    const { engine, catalog, clock, mainline } = this.#parts;
    const snapshot = mainline.snapshotOf(commit);
    const isFault = (error: unknown, ...faults: string[]): boolean =>
      error instanceof StorageError && faults.includes(error.fault);
    this.#refused.delete(commit.id);
    try {
      await engine.destroySnapshot(snapshot).catch(async (error: unknown) => {
        if (!isFault(error, 'protected')) throw error;
        // A crash may have left a pin behind.
        for (const pin of ['trash', 'schedule'] as const) await engine.unpin(snapshot, pin);
        await engine.destroySnapshot(snapshot);
      });
    } catch (error) {
      catalog.updateCommit(commit.id, { kept: 1 });
      this.#refused.set(commit.id, clock.age() + HOUR);
      if (!isFault(error, 'protected', 'busy')) throw error;
    }
  }

  #isOrigin(commit: string): boolean {
    return this.#parts.ledger.get('SELECT 1 FROM checkouts WHERE origin = @commit', { commit }) !== undefined;
  }
}

export function pinOf(kind: OwnerSnapshot['kind']): Pin {
  return kind === 'named' ? 'owner' : 'schedule';
}
