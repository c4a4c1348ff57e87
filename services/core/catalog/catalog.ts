/**
 * The ledger's index of every tree: which version is at which path, in which commit. Listing, diffing and planning a
 * merge read only this, so they cost the same on any engine and do not grow with the tree. All SQL on its tables is in
 * this folder.
 *
 * A *layer* is the history of one volume. A row stands in a *slot*, which is a name under its folder's node, so a folder
 * moves as one row. Main's layer has a row for every entry; a branch's has rows only for the slots that it touched, over
 * a base commit of main. A row holds from `since` up to, but not including, `until`. These count the layer's commits, and
 * `seq` is the number that its next commit will take.
 *
 * Nobody reads main at `seq`, nor a branch unless it is `dirty`. So a large change is written there in slices, and
 * published by one small transaction.
 */
import { present } from '../base/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Difference, Slot } from './entry.ts';
import { AFTER_SLOT, FIRST_SLOT, LayerState, type Row } from './layer-state.ts';
import { between } from './tree.ts';

export interface Layer {
  id: number;
  tree: string;
  branch: number | null;
  /** The commit of main beneath a branch's layer. */
  base: string | null;
  /** Null until a branch's first write. */
  volume: string | null;
  seq: number;
  /** Whether it has changed since its last commit. */
  dirty: number;
  kept: number;
  /** Its rows are of no use, and have yet to be deleted. */
  doomed: number;
  /** The last published batch of its merge bases. */
  bases: number;
  /** The write in progress. */
  intent: string | null;
}

export interface Commit {
  id: string;
  tree: string;
  layer: number;
  seq: number;
  time: number;
  /** Whether its snapshot still exists. */
  kept: number;
  /** 1 once a pointer has named it, 2 while its snapshot is also kept for that. */
  cited: number;
  /** When it stopped being main's head. */
  superseded_at: number | null;
  superseded_age: number | null;
  run_id: string | null;
  lease_id: string | null;
  principal: string | null;
  intent: string | null;
  proposal_id: string | null;
  approved_by: string | null;
}

/** A tree's id is its name. */
export interface Tree {
  id: string;
  layer: number;
  head: string;
  created_at: number;
  /** The merge in progress. */
  intent: string | null;
}

/** The record of trees, layers and commits, and the state of each. */
export class Catalog {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  trees(): Tree[] {
    return this.#ledger.all('SELECT * FROM trees ORDER BY id');
  }

  findTree(id: string): Tree | undefined {
    return this.#ledger.lookUp('SELECT * FROM trees WHERE id = @id', { id });
  }

  addTree(tree: Omit<Tree, 'intent'>): void {
    this.#ledger.insert('trees', tree);
  }

  updateTree(id: string, fields: Partial<Tree>): void {
    this.#ledger.update('trees', id, fields);
  }

  layer(id: number): Layer {
    return present(this.#ledger.lookUp<Layer>('SELECT * FROM layers WHERE id = @id', { id }), `layer ${id}`);
  }

  addLayer(layer: Partial<Layer>): number {
    return this.#ledger.insert('layers', layer);
  }

  updateLayer(id: number, fields: Partial<Layer>): void {
    this.#ledger.update('layers', id, fields);
  }

  /** Those that are kept, oldest first. */
  layersOf(branch: number): Layer[] {
    return this.#ledger.lookUpAll('SELECT * FROM layers WHERE branch = @branch AND kept ORDER BY id', { branch });
  }

  /** The kept layers of every branch. */
  branchLayers(): Layer[] {
    return this.#ledger.all('SELECT * FROM layers WHERE kept AND branch IS NOT NULL');
  }

  /** The kept layers that start from a commit of main. */
  layersOver(commit: string): Layer[] {
    return this.#ledger.all('SELECT * FROM layers WHERE base = @commit AND kept', { commit });
  }

  findCommit(id: string): Commit | undefined {
    return this.#ledger.lookUp('SELECT * FROM commits WHERE id = @id', { id });
  }

  commit(id: string | null): Commit {
    return present(this.findCommit(id ?? ''), `commit ${id}`);
  }

  commitAt(layer: number, seq: number): Commit | undefined {
    return this.#ledger.get('SELECT * FROM commits WHERE layer = @layer AND seq = @seq', { layer, seq });
  }

  renamePrincipal(from: string, to: string): void {
    for (const column of ['principal', 'approved_by'])
      this.#ledger.run(`UPDATE commits SET ${column} = @to WHERE ${column} = @from`, { from, to });
  }

  addCommit(commit: Pick<Commit, 'id' | 'tree' | 'layer' | 'seq' | 'time'> & Partial<Commit>): void {
    this.#ledger.insert('commits', commit);
  }

  updateCommit(id: string, fields: Partial<Commit>): void {
    this.#ledger.update('commits', id, fields);
  }

  /** Oldest first. Both ends are included. */
  commitsBetween(layer: number, first: number, last: number): IteratorObject<Commit> {
    const sql = 'SELECT * FROM commits WHERE layer = @layer AND seq > @seq AND seq <= @last ORDER BY seq LIMIT @limit';
    return this.#ledger.pages<Commit>(sql, { layer, last }, { seq: first - 1 });
  }

  /** Those whose snapshots exist, oldest first. `until` is not included. */
  keptCommits(layer: number, since = 0, until: number | null = null): IteratorObject<Commit> {
    const sql = `SELECT * FROM commits INDEXED BY commits_kept
                 WHERE layer = @layer AND kept AND seq > @seq AND seq < coalesce(@until, 1e18) ORDER BY seq LIMIT @limit`;
    return this.#ledger.pages<Commit>(sql, { layer, until }, { seq: since - 1 });
  }

  /** The newest of the same. */
  lastKept(layer: number, since: number, until: number | null): Commit | undefined {
    const sql = `SELECT * FROM commits INDEXED BY commits_kept
                 WHERE layer = @layer AND kept AND seq >= @since AND seq < coalesce(@until, 1e18) ORDER BY seq DESC LIMIT 1`;
    return this.#ledger.get(sql, { layer, since, until });
  }

  /** The kept commits after `after` that stopped being the head before `before`, and that no layer starts from. */
  superseded(layer: number, after: number, before: { now: number; age: number }): IteratorObject<Commit> {
    const sql = `SELECT * FROM commits INDEXED BY commits_kept WHERE layer = @layer AND kept AND seq > @seq
      AND superseded_at <= @now AND superseded_age <= @age
      AND NOT EXISTS (SELECT 1 FROM layers WHERE base = commits.id AND layers.kept) ORDER BY seq LIMIT @limit`;
    return this.#ledger.pages<Commit>(sql, { layer, ...before }, { seq: after });
  }

  /** The commits of a branch that are kept for pointers, newest first. */
  cited(branch: number, limit = -1): Commit[] {
    const sql = `SELECT commits.* FROM layers JOIN commits ON commits.layer = layers.id
                 WHERE branch = @branch AND layers.kept AND cited = 2 ORDER BY time DESC LIMIT @limit`;
    return this.#ledger.all(sql, { branch, limit });
  }

  /** A run's merges, newest first. */
  ofRun({ layer, run_id, lease_id }: Commit): Commit[] {
    const sql = `SELECT * FROM commits INDEXED BY commits_by_run
                 WHERE run_id = @run_id AND lease_id = @lease_id AND layer = @layer ORDER BY seq DESC`;
    return this.#ledger.all(sql, { layer, run_id, lease_id });
  }

  /** The merges after a time, of one lease or of all, newest first. */
  mergesAfter(layer: number, time: number, lease: string | undefined, limit: number): Commit[] {
    const sql = `SELECT * FROM commits INDEXED BY commits_by_time WHERE layer = @layer AND time > @time
      AND lease_id IS NOT NULL AND (@lease IS NULL OR lease_id = @lease) ORDER BY time DESC LIMIT @limit`;
    return this.#ledger.all(sql, { layer, time, lease, limit });
  }

  /** The number of the commit that was the head at a time. */
  seqAt(layer: number, time: number): number {
    const sql =
      'SELECT seq FROM commits INDEXED BY commits_by_time WHERE layer = @layer AND time <= @time ORDER BY time DESC';
    return this.#ledger.get<Commit>(sql, { layer, time })?.seq ?? 0;
  }

  /** Notes that a merge undoes these. What those had undone in turn is back. */
  markUndone(commits: string[], by: string): void {
    for (const id of commits) {
      this.#ledger.run('DELETE FROM undone WHERE undone_by = @id', { id });
      this.#ledger.run('INSERT OR REPLACE INTO undone VALUES (@id, @by)', { id, by });
    }
  }

  /** The merge that undid this one. */
  undoneBy(id: string): string | undefined {
    return this.#ledger.get<{ undone_by: string }>('SELECT undone_by FROM undone WHERE commit_id = @id', { id })
      ?.undone_by;
  }

  /** How many merges fell in each period, counted from a time on. */
  countMerges(layer: number, time: number, length: number): { period: number; merges: number; auto_merged: number }[] {
    const sql = `SELECT CAST((time - @time) / @length AS INTEGER) AS period, count(*) AS merges,
      sum(approved_by IS NULL) AS auto_merged FROM commits WHERE layer = @layer AND time >= @time AND seq > 0 GROUP BY period`;
    return this.#ledger.all(sql, { layer, time, length });
  }

  /** By default all that is published, with the changes that no commit holds yet. */
  state(layer: Layer, seq = layer.dirty ? layer.seq : layer.seq - 1): LayerState {
    const base = layer.base === null ? undefined : this.commit(layer.base);
    const under = base && new LayerState(this.#ledger, base.layer, base.seq, undefined);
    return new LayerState(this.#ledger, layer.id, seq, under);
  }

  stateAt({ layer, seq }: Pick<Commit, 'layer' | 'seq'>): LayerState {
    return this.state(this.layer(layer), seq);
  }

  /** The slots that a layer's commits from `first` to `last` wrote, once for each. */
  *writtenIn(layer: number, first: number, last = first): Generator<Slot> {
    const sql = `SELECT parent, fold, name FROM entries INDEXED BY entries_by_since
      WHERE layer = @layer AND since + 0 = @seq AND ${AFTER_SLOT} ORDER BY parent, fold, name LIMIT @limit`;
    for (let seq = first; seq <= last; seq++) yield* this.#ledger.pages<Row>(sql, { layer, seq }, FIRST_SLOT);
  }

  /** What a commit of main changed. */
  differencesOf({ layer, seq }: Pick<Commit, 'layer' | 'seq'>): Promise<Difference[]> {
    return between(this.stateAt({ layer, seq: seq - 1 }), this.stateAt({ layer, seq }), this.writtenIn(layer, seq));
  }

  /** How main differs between two of its commits, in either order. */
  differencesBetween(from: Pick<Commit, 'layer' | 'seq'>, to: Pick<Commit, 'layer' | 'seq'>): Promise<Difference[]> {
    const slots = this.writtenIn(from.layer, Math.min(from.seq, to.seq) + 1, Math.max(from.seq, to.seq));
    return between(this.stateAt(from), this.stateAt(to), slots);
  }
}
