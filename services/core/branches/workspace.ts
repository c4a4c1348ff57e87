import { SIMPLE_BATCH, type Engine, type Staged } from '../../storage/engine.ts';
import type { Catalog, Commit, Layer } from '../catalog/catalog.ts';
import type { LayerState } from '../catalog/layer-state.ts';
import { Contents } from '../catalog/contents.ts';
import type { Change } from '../catalog/changes.ts';
import { identical, idOf, newNode, slotOf, type Difference, type Entry } from '../catalog/entry.ts';
import { present } from '../base/errors.ts';
import { newCommitId } from '../base/ids.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DEFAULTS } from '../base/limits.ts';
import type { Mainline } from '../history/mainline.ts';
import type { Booking, Branch, Branches } from './branches.ts';
import type { Bases } from '../catalog/bases.ts';
import type { Write, Rows } from '../catalog/rows.ts';
import type { Receipt, Idempotency } from '../ledger/idempotency.ts';
import type { Lease, Leases } from '../trust/leases.ts';
import { each, gather, some } from '../../storage/slices.ts';

/** The last of a mount's steps that a write holds. */
export interface Progress {
  mount: string;
  done: number;
}

/** The write in progress. Without `differences` it is whole: it began at a commit, to which the volume returns if it fails. */
interface Intent {
  differences?: Difference[];
  receipt?: Receipt;
  booking?: Booking;
  progress?: Progress;
}

/** What a branch is to be: a commit of main, how it differs from that, and the merge bases that still hold. */
export interface Rebuilt {
  base: Commit;
  differences: Difference[];
  bases: Write[];
}

interface Writing {
  /** Joins the transaction that records the change. */
  also?: () => void;
  booking?: Booking;
  /** Names its maker to the observers. */
  by?: string;
  receipt?: Receipt;
  /** The change must not stand without `also`, so it is taken back if it is cut short. */
  needsAlso?: boolean;
  /** Recorded in place of `also`, if the change is cut short but has all reached the volume. */
  progress?: Progress;
}

interface Parts {
  ledger: Ledger;
  engine: Engine;
  catalog: Catalog;
  rows: Rows;
  bases: Bases;
  idempotency: Idempotency;
  clock: Clock;
  mainline: Mainline;
  leases: Leases;
  branches: Branches;
  report: (error: unknown) => void;
}

/** A volume holds up to a quota of live files, as much again in snapshots, and an upload that replaces them. */
export function storageQuota({ quota_bytes }: Pick<Branch, 'quota_bytes'>): number | undefined {
  const bytes = 3 * quota_bytes + 64 * 2 ** 20;
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}

/** Whether a write can be recorded as far as it got, if it is cut short. One with a key must be all or nothing. */
function isSimple(differences: Difference[], receipt: Receipt | undefined): boolean {
  const isFolder = (entry: Entry | undefined): entry is Entry => entry?.type === 'directory';
  if (differences.length > SIMPLE_BATCH / 2) return false;
  if (receipt && differences.filter(({ before, after }) => before ?? !isFolder(after)).length > 1) return false;
  const leaving = differences.some(
    ({ before, after }) => isFolder(before) && (before.node !== after?.node || before.path !== after.path),
  );
  return (
    !leaving ||
    !differences.some(
      ({ before, after }) => isFolder(after) && (after.node !== before?.node || before.path !== after.path),
    )
  );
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
  /** Where the last bytes were staged, which holds until the ledger changes. */
  #lastStaged: { branch: number; volume: string; generation: number } | undefined;
  readonly #observers: ((branch: number, by?: string) => void)[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** An observer runs after each change to what a branch holds. */
  observe(observer: (branch: number, by?: string) => void): void {
    this.#observers.push(observer);
  }

  state(branch: Branch): LayerState {
    return this.#parts.catalog.state(this.#parts.catalog.layer(branch.layer));
  }

  base(branch: Pick<Branch, 'layer'>): Commit {
    return this.#parts.catalog.commit(this.#parts.catalog.layer(branch.layer).base);
  }

  /** The lease with its grants named as they are in this branch, which may be older than a move of them. */
  leaseOn(lease: Lease, { id }: Branch): Lease {
    const { leases, branches } = this.#parts;
    return lease.moved_seq === 0 ? lease : leases.asOf(lease, this.base(branches.get(id)).seq);
  }

  layers(branch: Branch): Layer[] {
    return this.#parts.catalog.layersOf(branch.id);
  }

  contents(tree: string, ...branches: Branch[]): Contents {
    const { ledger, catalog, engine, mainline } = this.#parts;
    const layers = branches.flatMap((branch) => this.layers(branch).map(({ id }) => id)).reverse();
    return new Contents(ledger, catalog, engine, [...layers, mainline.tree(tree).layer]);
  }

  hasBases(branch: Branch): boolean {
    return this.#parts.bases.any(this.#parts.catalog.layer(branch.layer));
  }

  /** The merge bases that a merge has set since the layer began. */
  basesOf(branch: Branch): Promise<Write[]> {
    return gather(this.#parts.bases.of(this.#parts.catalog.layer(branch.layer)), (write) => write);
  }

  /** Stores bytes beside the branch. The queue is not held meanwhile, so a slow upload blocks nobody. */
  stage(branch: Branch, bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<Staged> {
    return this.stageBy(branch, (volume) => this.#parts.engine.stage(volume, bytes));
  }

  /** The same for a file of a checkout. */
  stageFile(branch: Branch, file: string): Promise<Staged> {
    return this.stageBy(branch, (volume) => this.#parts.engine.stageFile(volume, file));
  }

  /** The same for bytes that `store` makes in the branch's volume. */
  async stageBy(branch: Branch, store: (volume: string) => Promise<Staged>): Promise<Staged> {
    const { ledger, branches } = this.#parts;
    const count = (volume: string, step: number): string => {
      const uploads = (this.#uploads.get(volume) ?? 0) + step;
      if (uploads > 0) this.#uploads.set(volume, uploads);
      else this.#uploads.delete(volume);
      return volume;
    };
    const last = this.#lastStaged;
    const volume =
      last?.branch === branch.id && last.generation === ledger.generation
        ? count(last.volume, 1)
        : await branches.queue(branch.id, async (now) => {
            const volume = await this.#volume(branches.requireActive(now));
            this.#lastStaged = { branch: branch.id, volume, generation: ledger.generation };
            return count(volume, 1);
          });
    try {
      const staged = await store(volume);
      return { ...staged, release: () => staged.release().finally(() => count(volume, -1)) };
    } catch (error) {
      count(volume, -1);
      throw error;
    }
  }

  isUploadingTo(volume: string | null): boolean {
    return this.#uploads.has(volume ?? '');
  }

  async apply(branch: Branch, differences: Difference[], contents: Contents, writing: Writing = {}): Promise<void> {
    const { ledger, engine, catalog, rows, idempotency } = this.#parts;
    const { also, booking, by, receipt, progress } = writing;
    const finish = (): void => {
      idempotency.keep(receipt);
      if (booking) this.#parts.branches.book(branch.id, booking);
      also?.();
    };
    if (differences.length === 0) return ledger.transaction(finish);
    const volume = await this.#volume(branch);
    const isWhole = writing.needsAlso || !isSimple(differences, receipt);
    if (isWhole) await this.seal(branch, true);
    const edits = await contents.edits(volume, differences);
    const intent: Intent = isWhole ? {} : { differences, receipt, booking, progress };
    catalog.updateLayer(branch.layer, { intent: JSON.stringify(intent) });
    try {
      if (isWhole) await rows.stage(branch.layer, catalog.layer(branch.layer).seq, differences);
      await engine.apply(volume, edits);
      // The intent and the volume are both on the disk. Where the intent says all, recovery can make this record again.
      ledger[isWhole || also || !booking ? 'transaction' : 'lazily'](() => {
        this.#record(branch, isWhole ? [] : differences);
        finish();
      });
    } catch (error) {
      await this.reconcile(branch).catch(this.#parts.report);
      throw error;
    }
    for (const observer of this.#observers) observer(branch.id, by);
  }

  /** After a write was cut short, takes it back if it was whole, and otherwise records the part that reached the volume. */
  async reconcile(branch: Branch): Promise<void> {
    const { ledger, engine, catalog, rows, idempotency } = this.#parts;
    const { id, intent, volume, seq } = catalog.layer(branch.layer);
    if (!intent || !volume) return;
    const { differences, receipt, booking, progress } = JSON.parse(intent) as Intent;
    if (!differences) {
      await engine.rollback({ volume, snapshot: present(catalog.commitAt(id, seq - 1), 'commit').id });
      await rows.unstage(id, seq);
      return catalog.updateLayer(id, { intent: null });
    }
    const missing = new Set<string>();
    const isStored = async (entry: Entry | undefined): Promise<boolean> => {
      if (!entry || missing.has(entry.parent)) return false;
      const found = await engine.inspect({ volume, path: entry.path });
      return found?.type === entry.type && (found.type !== 'file' || found.hash === entry.hash);
    };
    const actual: (Entry | undefined)[] = [];
    await each(differences, async ({ before, after }) => {
      const stored = (await isStored(after)) ? after : (await isStored(before)) ? before : undefined;
      for (const entry of [before, after])
        if (entry?.type === 'directory' && entry.node !== stored?.node) missing.add(entry.node);
      actual.push(stored);
    });
    // A move that placed its file but did not yet remove the old name leaves two entries, which need two nodes.
    const arrived = new Set(differences.flatMap(({ after }, at) => (after && actual[at] === after ? after.node : [])));
    const outcome = differences.map(({ parent, name, before }, at) => {
      const entry = actual[at];
      return {
        parent,
        name,
        after: entry && entry === before && arrived.has(entry.node) ? { ...entry, node: newNode() } : entry,
      };
    });
    const isComplete = differences.every(({ after }, at) => actual[at] === after);
    ledger.transaction(() => {
      this.#record(branch, outcome);
      if (booking && (arrived.size > 0 || isComplete)) this.#parts.branches.book(branch.id, booking);
      if (isComplete) idempotency.keep(receipt);
      if (isComplete && progress) ledger.update('mounts', progress.mount, { done: progress.done });
    });
  }

  /** The commit that holds the branch as it is now, made if need be. With `stored`, one that has a snapshot. */
  async seal(branch: Branch, stored = false): Promise<Commit> {
    const { ledger, engine, catalog, clock, branches } = this.#parts;
    await this.reconcile(branch);
    const layer = catalog.layer(branch.layer);
    const last = layer.dirty ? undefined : catalog.commitAt(layer.id, layer.seq - 1);
    if (last && (last.kept || !stored)) return last;
    const id = newCommitId();
    if (layer.volume) await engine.seal({ volume: layer.volume, snapshot: id });
    ledger.transaction(() => {
      const kept = Number(layer.volume !== null);
      catalog.addCommit({ id, tree: layer.tree, layer: layer.id, seq: layer.seq, time: clock.now(), kept });
      catalog.updateLayer(layer.id, { seq: layer.seq + 1, dirty: 0 });
    });
    branches.untidy.add(branch.id);
    return catalog.commit(id);
  }

  /**
   * Moves the branch to a new layer. Nothing changes until the last transaction, which `also` joins; the fork and the
   * rows that a crash leaves behind are swept.
   */
  async rebuild(branch: Branch, to: Rebuilt, contents: Contents, also?: () => void): Promise<Branch> {
    const { ledger, engine, catalog, rows, bases, clock, mainline, branches } = this.#parts;
    const { differences } = to;
    const { tree } = branch;
    const volume = differences.length ? await engine.fork(mainline.snapshotOf(to.base), storageQuota(branch)) : null;
    const commit = newCommitId();
    try {
      if (volume) {
        await engine.apply(volume, await contents.edits(volume, differences));
        await engine.seal({ volume, snapshot: commit });
      }
      const unpublished = { tree, branch: branch.id, base: to.base.id, volume, seq: 1, kept: 0, doomed: 1 };
      const layer = ledger.lazily(() => catalog.addLayer(unpublished));
      await rows.stage(layer, 0, differences);
      if (to.bases.length) await bases.stage(catalog.layer(layer), to.bases);
      let used_bytes = branch.used_bytes;
      await each(differences, ({ after }) => (used_bytes += after?.size ?? 0));
      ledger.transaction(() => {
        catalog.updateLayer(layer, { kept: 1, doomed: 0 });
        bases.publish(catalog.layer(layer));
        if (volume) catalog.addCommit({ id: commit, tree, layer, seq: 0, time: clock.now() });
        branches.update(branch.id, { layer, used_bytes: Math.min(used_bytes, Number.MAX_SAFE_INTEGER) });
        also?.();
      });
    } catch (error) {
      if (volume) await engine.destroyFork(volume).catch(this.#parts.report);
      throw error;
    }
    branches.untidy.add(branch.id);
    for (const observer of this.#observers) observer(branch.id);
    return branches.get(branch.id);
  }

  /** Whether these changes are all that the branch holds, each in one slot, so that merging them leaves it nothing. */
  async holdsOnly(branch: Branch, changes: Change[]): Promise<boolean> {
    const state = this.state(branch);
    if (this.hasBases(branch) || state.countTouched() !== changes.length) return false;
    return !(await some(changes, ({ before, after }) => {
      if (!after || (before && idOf(slotOf(before)) !== idOf(slotOf(after)))) return true;
      return !state.touches(slotOf(after)) || !identical(state.at(slotOf(after)), after);
    }));
  }

  /** Moves the branch to an empty layer over a commit of main. Call inside a transaction. */
  startOver({ id, tree }: Branch, base: string): void {
    const { catalog, branches } = this.#parts;
    branches.update(id, { layer: catalog.addLayer({ tree, branch: id, base, seq: 1 }) });
    branches.untidy.add(id);
    for (const observer of this.#observers) observer(id);
  }

  /** The branches that were being written to, or had not been sealed, when the box stopped. */
  async recover(): Promise<void> {
    const { catalog, branches } = this.#parts;
    for (const layer of catalog.branchLayers().filter(({ dirty, intent }) => dirty || intent)) {
      const branch = branches.get(present(layer.branch, 'branch'));
      if (branch.layer !== layer.id) continue;
      await this.reconcile(branch);
      this.sealWhenQuiet(branch.id);
    }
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

  #record(branch: Branch, writes: Write[]): void {
    const { catalog, rows } = this.#parts;
    rows.record(branch.layer, catalog.layer(branch.layer).seq, writes);
    catalog.updateLayer(branch.layer, { intent: null, dirty: 1 });
    this.sealWhenQuiet(branch.id);
  }

  async #volume(branch: Branch): Promise<string> {
    const { ledger, engine, catalog, mainline } = this.#parts;
    if (!catalog.layer(branch.layer).volume) {
      const volume = await engine.fork(mainline.snapshotOf(this.base(branch)), storageQuota(branch));
      ledger.lazily(() => catalog.updateLayer(branch.layer, { volume }));
    }
    return present(catalog.layer(branch.layer).volume, 'volume');
  }
}
