import { randomBytes } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Engine, Snapshot } from '../../storage/engine.ts';
import type { Catalog, Commit, Tree } from '../catalog/catalog.ts';
import type { LayerState } from '../catalog/layer-state.ts';
import { isDeletion, netChanges, type Change } from '../catalog/changes.ts';
import type { Contents } from '../catalog/contents.ts';
import type { Difference } from '../catalog/entry.ts';
import { NasError, present } from '../base/errors.ts';
import { newCommitId } from '../base/ids.ts';
import type { Audit } from '../ledger/audit.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { Locks } from '../base/locks.ts';
import { Moves } from '../catalog/moves.ts';
import type { Anchors, Copy } from '../catalog/anchors.ts';
import type { Rows } from '../catalog/rows.ts';
import type { Receipt, Idempotency } from '../ledger/idempotency.ts';
import { Turnstile } from '../trust/ticket.ts';
import { some } from '../../storage/slices.ts';

export interface Provenance {
  run_id: string;
  lease_id: string;
  principal: string;
  intent: string | null;
  proposal_id: string | null;
  /** The person who approved or made it; null if it merged by itself. */
  approved_by: string | null;
}

/** What a merge brings about besides its changes. */
export interface Extras {
  /** What `Mainline.recall` gives a repeat of the same call. */
  memo?: string;
  copies?: Copy[];
  /** The merges that it undoes. */
  undoes?: string[];
}

/** With the staged rows, all that is needed to finish a merge. It is written down before main's volume is touched. */
interface Intent extends Omit<Extras, 'memo'> {
  commit: string;
  provenance: Provenance;
  receipt?: Receipt;
}

export interface Landing {
  commit: Pick<Commit, 'id' | 'tree' | 'time'> & Provenance;
  previous: Commit;
  changes: Change[];
}

/**
 * Runs before the head moves, and again after a crash, so it must be idempotent and show nothing yet. What it returns
 * runs inside the transaction that moves the head, and must be quick.
 */
type Observer = (landing: Landing) => Promise<(() => void) | void> | (() => void);

/** Main, while its queue is held. */
export interface Turn {
  head: Commit;
  state: LayerState;
  merge(differences: Difference[], contents: Contents, provenance: Provenance, extras?: Extras): Promise<Commit>;
}

interface Parts {
  ledger: Ledger;
  engine: Engine;
  catalog: Catalog;
  rows: Rows;
  anchors: Anchors;
  clock: Clock;
  audit: Audit;
  idempotency: Idempotency;
}

/**
 * The trees, and the only code that changes a `main`.
 *
 * A merge stages its rows, writes its intent, edits main's volume, seals it, and then moves the head in one small
 * transaction. Readers see only the head's rows and snapshot. If a merge is cut short, `#settle` finishes it when its
 * snapshot exists and undoes it when not.
 */
export class Mainline {
  readonly #parts: Parts;
  readonly #queues = new Locks();
  readonly #turnstile = new Turnstile();
  readonly #observers: Observer[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  observe(observer: Observer): void {
    this.#observers.push(observer);
  }

  trees(): Tree[] {
    return this.#parts.catalog.trees();
  }

  tree(id: string): Tree {
    const tree = this.#parts.catalog.findTree(id);
    if (!tree)
      throw new NasError('not_found', `There is no tree named ${id}. List the trees.`, {
        problem: 'no_such_tree',
        name: id,
      });
    return tree;
  }

  head(tree: string): Commit {
    return this.#parts.catalog.commit(this.tree(tree).head);
  }

  snapshotOf(commit: Pick<Commit, 'id' | 'layer'>): Snapshot {
    return { volume: present(this.#parts.catalog.layer(commit.layer).volume, 'volume'), snapshot: commit.id };
  }

  /** A commit of this tree's main, by an id that the operator typed. */
  commit(tree: string, id: string): Commit {
    const commit = this.#parts.catalog.findCommit(id);
    if (commit?.layer === this.tree(tree).layer) return commit;
    throw new NasError('not_found', `main has no commit ${id}. List the commits.`, { problem: 'change_gone' });
  }

  createTree(id: string, principal: string): Promise<Tree> {
    const { ledger, engine, catalog, clock, idempotency } = this.#parts;
    return this.#queues.hold(id, async () => {
      if (idempotency.recall('tree')) return this.tree(id);
      if (catalog.findTree(id))
        throw new NasError('already_exists', `There is already a tree named ${id}. Use another name.`, {
          problem: 'name_unavailable',
          field: 'name',
          name: id,
        });
      const volume = `t${randomBytes(8).toString('hex')}`;
      const head = newCommitId();
      await engine.create(volume);
      await engine.seal({ volume, snapshot: head });
      ledger.transaction(() => {
        const time = clock.now();
        const layer = catalog.addLayer({ tree: id, volume, seq: 1 });
        catalog.addCommit({ id: head, tree: id, layer, seq: 0, time, principal, intent: 'Create the tree' });
        catalog.addTree({ id, layer, head, created_at: time });
        idempotency.keep(idempotency.receipt('tree', id));
      });
      return this.tree(id);
    });
  }

  /** Waits for the tree's earlier merges, then runs `work`. Of those, each family of leases has one at most. */
  queue<Result>(tree: string, work: (turn: Turn) => Promise<Result> | Result): Promise<Result> {
    const inTurn = async (hasWaited: boolean): Promise<Result> => {
      // A merge may never wait for anything, and a long queue of such would run without a break.
      if (hasWaited) await setImmediate();
      await this.#settle(tree);
      const head = this.head(tree);
      return work({ head, state: this.#parts.catalog.stateAt(head), merge: (...merge) => this.#merge(head, ...merge) });
    };
    return this.#turnstile.pass(tree, (ticket) => {
      const waits = this.#queues.isHeld(tree);
      return this.#queues.hold(tree, () => ticket?.hurry(() => inTurn(waits)) ?? inTurn(waits));
    });
  }

  async recover(): Promise<void> {
    for (const { id } of this.trees()) await this.queue(id, () => undefined);
  }

  /** The merge that an earlier try of the current call made. */
  recall(): { commit: Commit; memo?: string } | undefined {
    const made = this.#parts.idempotency.recall<{ id: string; memo?: string }>('merge');
    return made && { commit: this.#parts.catalog.commit(made.id), memo: made.memo };
  }

  async #merge(
    head: Commit,
    ...[differences, contents, provenance, extras = {}]: Parameters<Turn['merge']>
  ): Promise<Commit> {
    const { ledger, engine, catalog, rows, idempotency } = this.#parts;
    const { volume } = this.snapshotOf(head);
    const edits = await contents.edits(volume, differences);
    const id = newCommitId();
    const { memo, copies, undoes } = extras;
    const intent: Intent = {
      commit: id,
      provenance,
      copies,
      undoes,
      receipt: idempotency.receipt('merge', { id, memo }),
    };
    // Marks the rows as unpublished. Writing the real intent after them takes them to the disk.
    ledger.lazily(() => catalog.updateTree(head.tree, { intent: '{}' }));
    try {
      await rows.stage(head.layer, head.seq + 1, differences);
      catalog.updateTree(head.tree, { intent: JSON.stringify(intent) });
      await engine.apply(volume, edits);
      await engine.seal({ volume, snapshot: id });
      await this.#land(head, intent, differences);
    } catch (error) {
      // If this fails too, the intent stays and the next turn tries again.
      await this.#settle(head.tree).catch(() => undefined);
      if (!catalog.findCommit(id)) throw error;
    }
    return catalog.commit(id);
  }

  async #settle(tree: string): Promise<void> {
    const { engine, catalog, rows } = this.#parts;
    const written = this.tree(tree).intent;
    if (!written) return;
    const intent = JSON.parse(written) as Intent;
    const head = this.head(tree);
    const snapshot = this.snapshotOf(head);
    const staged = { layer: head.layer, seq: head.seq + 1 };
    const stored = (await engine.inventory()).find(({ volume }) => volume === snapshot.volume);
    if (stored?.snapshots.includes(intent.commit)) return this.#land(head, intent, await catalog.differencesOf(staged));
    await engine.rollback(snapshot);
    await rows.unstage(staged.layer, staged.seq);
    catalog.updateTree(tree, { intent: null });
  }

  async #land(previous: Commit, intent: Intent, differences: Difference[]): Promise<void> {
    const { commit: id, provenance, receipt, copies = [], undoes = [] } = intent;
    const { ledger, engine, catalog, anchors, clock, audit, idempotency } = this.#parts;
    const { tree, layer } = previous;
    const seq = previous.seq + 1;
    const changes = await netChanges(differences);
    const moves = await Moves.of(changes);
    if (await some(changes, isDeletion)) await engine.pin(this.snapshotOf(previous), 'trash');
    const commit = { id, tree, layer, seq, time: clock.now(), ...provenance };
    const prepared: ((() => void) | void)[] = [];
    for (const observer of this.#observers) prepared.push(await observer({ commit, previous, changes }));
    ledger.transaction(() => {
      const { now, age } = clock.reading();
      catalog.addCommit(commit);
      catalog.updateCommit(previous.id, { superseded_at: now, superseded_age: age });
      catalog.updateLayer(layer, { seq: seq + 1 });
      catalog.updateTree(tree, { head: id, intent: null });
      catalog.markUndone(undoes, id);
      anchors.follow(tree, seq, moves, copies, catalog.stateAt(commit));
      audit.record(provenance.lease_id, 'merge', { tree, commit: id, changes: changes.length, ...provenance });
      idempotency.keep(receipt);
      for (const finish of prepared) finish?.();
    });
  }
}
