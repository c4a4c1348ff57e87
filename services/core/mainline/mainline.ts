import { randomBytes } from 'node:crypto';
import type { Engine, Snapshot } from '../../storage/engine.ts';
import type { Catalog, Commit, Layer } from '../catalog/catalog.ts';
import type { LayerState } from '../catalog/layer-state.ts';
import { isDeletion, netChanges, type Change } from '../catalog/changes.ts';
import type { Contents } from '../catalog/contents.ts';
import type { Difference } from '../catalog/entry.ts';
import { NasError, present } from '../errors.ts';
import { newCommitId } from '../ids.ts';
import type { Audit } from '../ledger/audit.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { Locks } from '../locks.ts';

/** A tree's id is its name. */
export interface Tree {
  id: string;
  layer: number;
  head: string;
  created_at: number;
}

export interface Provenance {
  run_id: string;
  lease_id: string;
  principal: string;
  intent: string | null;
  proposal_id: string | null;
  /** The person who approved or made it; null if it merged by itself. */
  approved_by: string | null;
}

/** All that is needed to finish a merge, written down before main's volume is touched. */
interface Intent {
  commit: string;
  differences: Difference[];
  provenance: Provenance;
}

export interface Landing {
  commit: Commit;
  previous: Commit;
  changes: Change[];
}

/** Main, while its queue is held. */
export interface Turn {
  head: Commit;
  state: LayerState;
  merge(differences: Difference[], contents: Contents, provenance: Provenance): Promise<Commit>;
}

/**
 * The trees, and the only code that changes a `main`.
 *
 * A merge writes its intent, edits main's volume, seals it, and then moves the head in one transaction. Readers see
 * only the head's snapshot. If a merge is cut short, `#settle` finishes it when its snapshot exists and undoes it when not.
 */
export class Mainline {
  readonly #ledger: Ledger;
  readonly #engine: Engine;
  readonly #catalog: Catalog;
  readonly #clock: Clock;
  readonly #audit: Audit;
  readonly #queues = new Locks();
  readonly #observers: ((landing: Landing) => void)[] = [];

  constructor(parts: { ledger: Ledger; engine: Engine; catalog: Catalog; clock: Clock; audit: Audit }) {
    this.#ledger = parts.ledger;
    this.#engine = parts.engine;
    this.#catalog = parts.catalog;
    this.#clock = parts.clock;
    this.#audit = parts.audit;
  }

  /** An observer runs inside the transaction that moves the head, after a crash as well. */
  observe(observer: (landing: Landing) => void): void {
    this.#observers.push(observer);
  }

  trees(): Tree[] {
    return this.#ledger.all('SELECT id, layer, head, created_at FROM trees ORDER BY id');
  }

  tree(id: string): Tree {
    const tree = this.#ledger.get<Tree>('SELECT id, layer, head, created_at FROM trees WHERE id = @id', { id });
    if (!tree) throw new NasError('not_found', `There is no tree named ${id}. List the trees.`);
    return tree;
  }

  head(tree: string): Commit {
    return this.#catalog.commit(this.tree(tree).head);
  }

  snapshotOf(commit: Pick<Commit, 'id' | 'layer'>): Snapshot {
    return { volume: present(this.#catalog.layer(commit.layer).volume, 'volume'), snapshot: commit.id };
  }

  /** A commit of this tree's main, by an id that the operator typed. */
  commit(tree: string, id: string): Commit {
    const commit = this.#catalog.findCommit(id);
    if (commit?.layer === this.tree(tree).layer) return commit;
    throw new NasError('not_found', `main has no commit ${id}. List the commits.`);
  }

  createTree(id: string, principal: string): Promise<Tree> {
    return this.#queues.hold(id, async () => {
      if (this.trees().some((tree) => tree.id === id)) {
        throw new NasError('already_exists', `There is already a tree named ${id}. Use another name.`);
      }
      const volume = `t${randomBytes(8).toString('hex')}`;
      const head = newCommitId();
      await this.#engine.create(volume);
      await this.#engine.seal({ volume, snapshot: head });
      this.#ledger.transaction(() => {
        const time = this.#clock.now();
        const layer = this.#ledger.insert('layers', { tree: id, volume, seq: 1 });
        this.#ledger.insert('commits', {
          id: head,
          tree: id,
          layer,
          seq: 0,
          time,
          principal,
          intent: 'Create the tree',
        });
        this.#ledger.insert('trees', { id, layer, head, created_at: time });
      });
      return this.tree(id);
    });
  }

  /** Waits for the tree's earlier merges, then runs `work`. */
  queue<Result>(tree: string, work: (turn: Turn) => Promise<Result> | Result): Promise<Result> {
    return this.#queues.hold(tree, async () => {
      await this.#settle(tree);
      const head = this.head(tree);
      return work({ head, state: this.#catalog.stateAt(head), merge: (...merge) => this.#merge(head, ...merge) });
    });
  }

  async recover(): Promise<void> {
    for (const { id } of this.trees()) await this.queue(id, () => undefined);
  }

  async #merge(head: Commit, differences: Difference[], contents: Contents, provenance: Provenance): Promise<Commit> {
    const { volume } = this.snapshotOf(head);
    const edits = await contents.edits(volume, differences);
    const intent: Intent = { commit: newCommitId(), differences, provenance };
    this.#ledger.update('trees', head.tree, { intent: JSON.stringify(intent) });
    try {
      await this.#engine.apply(volume, edits);
      await this.#engine.seal({ volume, snapshot: intent.commit });
      await this.#land(head, intent);
    } catch (error) {
      // If this fails too, the intent stays and the next turn tries again.
      await this.#settle(head.tree).catch(() => undefined);
      if (!this.#catalog.findCommit(intent.commit)) throw error;
    }
    return this.#catalog.commit(intent.commit);
  }

  async #settle(tree: string): Promise<void> {
    const written = this.#ledger.get<Pick<Layer, 'intent'>>('SELECT intent FROM trees WHERE id = @tree', {
      tree,
    })?.intent;
    if (!written) return;
    const intent = JSON.parse(written) as Intent;
    const head = this.head(tree);
    const snapshot = this.snapshotOf(head);
    const stored = (await this.#engine.inventory()).find(({ volume }) => volume === snapshot.volume);
    if (stored?.snapshots.includes(intent.commit)) return this.#land(head, intent);
    await this.#engine.rollback(snapshot);
    this.#ledger.update('trees', tree, { intent: null });
  }

  async #land(previous: Commit, { commit: id, differences, provenance }: Intent): Promise<void> {
    const changes = netChanges(differences);
    if (changes.some(isDeletion)) await this.#engine.pin(this.snapshotOf(previous), 'trash');
    this.#ledger.transaction(() => {
      const { tree, layer } = previous;
      const seq = previous.seq + 1;
      const { now, age } = this.#clock.reading();
      this.#catalog.record(layer, seq, differences);
      this.#ledger.insert('commits', { id, tree, layer, seq, time: now, ...provenance });
      this.#ledger.update('commits', previous.id, { superseded_at: now, superseded_age: age });
      this.#ledger.update('layers', layer, { seq: seq + 1 });
      this.#ledger.update('trees', tree, { head: id, intent: null });
      this.#audit.record(provenance.lease_id, 'merge', { tree, commit: id, changes: changes.length, ...provenance });
      const landing = { commit: this.#catalog.commit(id), previous, changes };
      for (const observer of this.#observers) observer(landing);
    });
  }
}
