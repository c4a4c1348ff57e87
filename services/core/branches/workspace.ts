import type { Engine, Staged } from '../../storage/engine.ts';
import type { Catalog, Commit, Layer } from '../catalog/catalog.ts';
import type { LayerState } from '../catalog/layer-state.ts';
import { netChanges, type Change } from '../catalog/changes.ts';
import { Contents } from '../catalog/contents.ts';
import { identical, isLitterEntry, newNode, sameContent } from '../catalog/entry.ts';
import type { Difference, Entry, TreeState } from '../catalog/entry.ts';
import { present } from '../errors.ts';
import { newCommitId } from '../ids.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DEFAULTS } from '../limits.ts';
import type { Mainline } from '../mainline/mainline.ts';
import type { Mounts } from '../mounts/mounts.ts';
import { byKey, parentOf, type PathKey } from '../paths.ts';
import type { Branch, Branches } from './branches.ts';

/** Paths whose merge base is not the layer's base commit, because a merge took them since. */
export type Bases = Map<PathKey, Entry | undefined>;

interface Parts {
  ledger: Ledger;
  engine: Engine;
  catalog: Catalog;
  clock: Clock;
  mainline: Mainline;
  branches: Branches;
  mounts: Mounts;
  report: (error: unknown) => void;
}

/** A volume holds up to a quota of live files, as much again in snapshots, and an upload that replaces them. */
function storageQuota({ quota_bytes }: Branch): number | undefined {
  const bytes = 3 * quota_bytes + 64 * 2 ** 20;
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}

/**
 * Keeps a branch's volume and its rows in the catalog in step. The volume is always its base commit plus its layer's
 * rows, so moving to another base means a new layer and a new fork. Callers hold the branch's queue, except for `stage`.
 */
export class Workspace {
  readonly #parts: Parts;
  readonly #timers = new Map<number, NodeJS.Timeout>();
  readonly #sealing = new Set<number>();
  readonly #uploads = new Map<string, number>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  state(branch: Branch): LayerState {
    return this.#parts.catalog.state(this.#parts.catalog.layer(branch.layer));
  }

  base(branch: Branch): Commit {
    return this.#parts.catalog.commit(this.#parts.catalog.layer(branch.layer).base);
  }

  layers(branch: Branch): Layer[] {
    return this.#parts.ledger.all('SELECT * FROM layers WHERE branch = @id AND kept ORDER BY id', { id: branch.id });
  }

  contents(tree: string, ...branches: Branch[]): Contents {
    const { ledger, engine, mainline } = this.#parts;
    const layers = branches.flatMap((branch) => this.layers(branch).map(({ id }) => id)).reverse();
    return new Contents(ledger, engine, [...layers, mainline.tree(tree).layer]);
  }

  bases({ layer }: Branch): Bases {
    const sql = 'SELECT key, entry FROM bases WHERE layer = @layer';
    const rows = this.#parts.ledger.all<{ key: PathKey; entry: string | null }>(sql, { layer });
    return new Map(rows.map(({ key, entry }) => [key, entry === null ? undefined : (JSON.parse(entry) as Entry)]));
  }

  /** Call inside a transaction. */
  setBases(layer: number, bases: Bases): void {
    for (const [key, entry] of bases) {
      const row = { layer, key, entry: entry && JSON.stringify(entry) };
      this.#parts.ledger.run('INSERT OR REPLACE INTO bases VALUES (@layer, @key, @entry)', row);
    }
  }

  /** Each path that differs from its merge base, litter included. */
  differences(branch: Branch): Difference[] {
    const state = this.state(branch);
    const bases = this.bases(branch);
    return [...new Set([...state.touched(), ...bases.keys()])]
      .map((key) => ({ key, before: bases.has(key) ? bases.get(key) : state.base?.get(key), after: state.get(key) }))
      .filter(({ before, after }) => !identical(before, after))
      .sort(byKey);
  }

  /** Whether the branch has an unmerged change at this path. */
  differsAt(branch: Branch, key: PathKey): boolean {
    const state = this.state(branch);
    if (!state.touches(key)) return false;
    const bases = this.bases(branch);
    return !sameContent(bases.has(key) ? bases.get(key) : state.base?.get(key), state.get(key));
  }

  unmerged(branch: Branch): Change[] {
    const visible = (entry: Entry | undefined): Entry | undefined =>
      entry && isLitterEntry(entry) ? undefined : entry;
    return netChanges(
      this.differences(branch).map((d) => ({ ...d, before: visible(d.before), after: visible(d.after) })),
    );
  }

  /** Stores bytes beside the branch. The queue is not held meanwhile, so a slow upload blocks nobody. */
  async stage(branch: Branch, bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<Staged> {
    const { branches, engine } = this.#parts;
    const count = (volume: string, step: number): string => {
      const uploads = (this.#uploads.get(volume) ?? 0) + step;
      if (uploads > 0) this.#uploads.set(volume, uploads);
      else this.#uploads.delete(volume);
      return volume;
    };
    const volume = await branches.queue(branch.id, async (now) =>
      count(await this.#volume(branches.requireActive(now)), 1),
    );
    try {
      const staged = await engine.stage(volume, bytes);
      return { ...staged, release: () => staged.release().finally(() => count(volume, -1)) };
    } catch (error) {
      count(volume, -1);
      throw error;
    }
  }

  isUploadingTo(volume: string | null): boolean {
    return this.#uploads.has(volume ?? '');
  }

  /** `also` joins the transaction that records the change. `by` is the mount that makes it, if one does. */
  async apply(
    branch: Branch,
    differences: Difference[],
    contents: Contents,
    also: () => void,
    by?: string,
  ): Promise<void> {
    const { ledger, engine } = this.#parts;
    if (differences.length === 0) return ledger.transaction(also);
    const volume = await this.#volume(branch);
    const edits = await contents.edits(volume, differences);
    ledger.update('layers', branch.layer, { intent: JSON.stringify(differences) });
    try {
      await engine.apply(volume, edits);
    } catch (error) {
      await this.reconcile(branch).catch(this.#parts.report);
      throw error;
    }
    ledger.transaction(() => {
      this.#record(branch, differences);
      also();
    });
    this.#parts.mounts.changed(branch.id, by);
  }

  /** After a write was cut short, records the part of it that reached the volume. */
  async reconcile(branch: Branch): Promise<void> {
    const { ledger, engine, catalog } = this.#parts;
    const { intent, volume } = catalog.layer(branch.layer);
    if (!intent || !volume) return;
    const actual = new Map<PathKey, Entry | undefined>();
    const isStored = async (entry: Entry | undefined): Promise<boolean> => {
      const parent = entry && parentOf(entry.key);
      if (!entry || (parent && actual.has(parent) && actual.get(parent)?.type !== 'directory')) return false;
      const found = await engine.inspect({ volume, path: entry.path });
      return found?.type === entry.type && (found.type !== 'file' || found.hash === entry.hash);
    };
    const differences = JSON.parse(intent) as Difference[];
    for (const { key, before, after } of differences) {
      actual.set(key, (await isStored(after)) ? after : (await isStored(before)) ? before : undefined);
    }
    // A move that placed its file but did not yet remove the old name leaves two entries, which need two nodes.
    const arrived = new Set(
      differences.flatMap(({ key, after }) => (after && actual.get(key) === after ? after.node : [])),
    );
    const outcome = differences.map(({ key, before }) => {
      const entry = actual.get(key);
      return {
        key,
        after: entry && entry === before && arrived.has(entry.node) ? { ...entry, node: newNode() } : entry,
      };
    });
    ledger.transaction(() => this.#record(branch, outcome));
  }

  /** The commit that holds the branch as it is now, made if need be. */
  async seal(branch: Branch): Promise<Commit> {
    const { ledger, engine, catalog, clock, branches } = this.#parts;
    await this.reconcile(branch);
    const layer = catalog.layer(branch.layer);
    const last = layer.dirty ? undefined : catalog.commitAt(layer.id, layer.seq - 1);
    if (last) return last;
    const id = newCommitId();
    if (layer.volume) await engine.seal({ volume: layer.volume, snapshot: id });
    ledger.transaction(() => {
      const kept = Number(layer.volume !== null);
      ledger.insert('commits', { id, tree: layer.tree, layer: layer.id, seq: layer.seq, time: clock.now(), kept });
      ledger.update('layers', layer.id, { seq: layer.seq + 1, dirty: 0 });
    });
    branches.untidy.add(branch.id);
    return catalog.commit(id);
  }

  /**
   * Moves the branch to a new layer over `base`, with `state`'s version of each of `keys`. Nothing changes until the
   * last transaction, which `also` joins; a fork that a crash leaves behind is swept at start-up.
   */
  async rebuild(
    branch: Branch,
    to: { base: Commit; state: TreeState; keys: Iterable<PathKey>; bases: Bases },
    contents: Contents,
    also?: () => void,
  ): Promise<Branch> {
    const { ledger, engine, catalog, clock, mainline, branches } = this.#parts;
    const under = catalog.stateAt(to.base);
    const differences = [...new Set(to.keys)]
      .map((key) => ({ key, before: under.get(key), after: to.state.get(key) }))
      .filter(({ before, after }) => !identical(before, after))
      .sort(byKey);
    const volume = differences.length ? await engine.fork(mainline.snapshotOf(to.base), storageQuota(branch)) : null;
    const commit = newCommitId();
    try {
      if (volume) {
        await engine.apply(volume, await contents.edits(volume, differences));
        await engine.seal({ volume, snapshot: commit });
      }
      ledger.transaction(() => {
        const { tree } = branch;
        const layer = ledger.insert('layers', { tree, branch: branch.id, base: to.base.id, volume, seq: 1 });
        catalog.record(layer, 0, differences);
        if (volume) ledger.insert('commits', { id: commit, tree, layer, seq: 0, time: clock.now() });
        this.setBases(layer, to.bases);
        const carried = differences.reduce((sum, { after }) => sum + (after?.size ?? 0), 0);
        branches.update(branch.id, {
          layer,
          used_bytes: Math.min(branch.used_bytes + carried, Number.MAX_SAFE_INTEGER),
        });
        also?.();
      });
    } catch (error) {
      if (volume) await engine.destroyFork(volume).catch(this.#parts.report);
      throw error;
    }
    branches.untidy.add(branch.id);
    this.#parts.mounts.changed(branch.id);
    return branches.get(branch.id);
  }

  /** Seals the branch once it has been quiet for a while. */
  sealWhenQuiet(id: number, delay: number = DEFAULTS.commitAfterQuiet): void {
    const { branches, report } = this.#parts;
    if (this.#sealing.has(id) && delay === DEFAULTS.commitAfterQuiet) return;
    clearTimeout(this.#timers.get(id));
    const seal = (): void => {
      this.#timers.delete(id);
      this.#sealing.delete(id);
      branches
        .queue(id, async (branch) => {
          if (branch.state === 'active' && this.#parts.catalog.layer(branch.layer).dirty) await this.seal(branch);
        })
        .catch(report);
    };
    this.#timers.set(id, setTimeout(seal, delay).unref());
  }

  /** For an `fsync`: within a second, however busy the branch is. Those that come meanwhile share the commit. */
  sealSoon(id: number): void {
    if (this.#sealing.has(id)) return;
    this.#sealing.add(id);
    this.sealWhenQuiet(id, 1000);
  }

  stop(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  #record(branch: Branch, differences: Pick<Difference, 'key' | 'after'>[]): void {
    const { ledger, catalog } = this.#parts;
    catalog.record(branch.layer, catalog.layer(branch.layer).seq, differences);
    ledger.update('layers', branch.layer, { intent: null, dirty: 1 });
    this.sealWhenQuiet(branch.id);
  }

  async #volume(branch: Branch): Promise<string> {
    const { ledger, engine, catalog, mainline } = this.#parts;
    if (!catalog.layer(branch.layer).volume) {
      const volume = await engine.fork(mainline.snapshotOf(this.base(branch)), storageQuota(branch));
      ledger.lazily(() => ledger.update('layers', branch.layer, { volume }));
    }
    return present(catalog.layer(branch.layer).volume, 'volume');
  }
}
