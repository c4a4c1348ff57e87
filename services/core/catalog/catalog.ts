/**
 * The ledger's index of every tree: which version is at which path, in which commit. Listing, diffing and planning a
 * merge read only this, so they cost the same on any engine and do not grow with the tree.
 *
 * A *layer* is the history of one volume. Main's layer has a row for every path; a branch's has rows only for the paths
 * that it touched, over a base commit of main. A row holds from `since` up to, but not including, `until`. These count
 * the layer's commits, and `seq` is the number that its next commit will take.
 */
import { present } from '../errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { byKey, ROOT, type PathKey } from '../paths.ts';
import type { Difference, Entry } from './entry.ts';
import { address, AT_KEY, COLUMNS, keyOfRow, LayerState, toEntry, type Row } from './layer-state.ts';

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
  run_id: string | null;
  lease_id: string | null;
  principal: string | null;
  intent: string | null;
  proposal_id: string | null;
  approved_by: string | null;
}

const NOTHING = { path: null, node: null, type: null, hash: null, size: null, mode: null, mtime: null, target: null };

export class Catalog {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  layer(id: number): Layer {
    return present(this.#ledger.get<Layer>('SELECT * FROM layers WHERE id = @id', { id }), `layer ${id}`);
  }

  findCommit(id: string): Commit | undefined {
    return this.#ledger.get('SELECT * FROM commits WHERE id = @id', { id });
  }

  commit(id: string | null): Commit {
    return present(this.findCommit(id ?? ''), `commit ${id}`);
  }

  commitAt(layer: number, seq: number): Commit | undefined {
    return this.#ledger.get('SELECT * FROM commits WHERE layer = @layer AND seq = @seq', { layer, seq });
  }

  /** By default, with the changes that no commit holds yet. */
  state(layer: Layer, seq = layer.seq): LayerState {
    const base = layer.base === null ? undefined : this.commit(layer.base);
    const under = base && new LayerState(this.#ledger, base.layer, base.seq, undefined);
    return new LayerState(this.#ledger, layer.id, seq, under);
  }

  stateAt(commit: Commit): LayerState {
    return this.state(this.layer(commit.layer), commit.seq);
  }

  /** Call inside a transaction. */
  record(layer: number, seq: number, differences: Pick<Difference, 'key' | 'after'>[]): void {
    for (const { key, after } of differences) {
      const row = { ...(after ?? NOTHING), ...address(key), layer, seq };
      this.#ledger.run(`UPDATE entries SET until = @seq WHERE ${AT_KEY} AND until IS NULL AND since < @seq`, row);
      this.#ledger.run(
        `INSERT OR REPLACE INTO entries (layer, since, ${COLUMNS}) VALUES (@layer, @seq, ${COLUMNS.replace(/\w+/g, '@$&')})`,
        row,
      );
    }
  }

  /** What a layer has had at a path, newest first. Without `entry`, the path was deleted. */
  rowsAt(layer: number, key: PathKey): { entry?: Entry; since: number; until: number | null }[] {
    const sql = `SELECT ${COLUMNS}, since, until FROM entries WHERE ${AT_KEY} ORDER BY since DESC`;
    return this.#ledger
      .all<Row & { since: number; until: number | null }>(sql, { layer, ...address(key) })
      .map((row) => ({ entry: toEntry(row), since: row.since, until: row.until }));
  }

  /** The paths that a layer's commits after `seq` deleted. */
  deletedSince(layer: number, seq: number): PathKey[] {
    const sql = `SELECT DISTINCT parent, name FROM entries INDEXED BY entries_by_since
                 WHERE layer = @layer AND since + 0 > @seq AND type IS NULL`;
    return this.#ledger.all<Row>(sql, { layer, seq }).map(keyOfRow);
  }

  /** The paths at or beneath `key` that a layer's commits after `seq` changed, folders first. */
  changedSince(layer: number, seq: number, key: PathKey, limit: number): PathKey[] {
    const within = `AND (parent = @key OR (parent > @key || '/' AND parent < @key || '0') OR (parent = @parent AND name = @name))`;
    const sql = `SELECT DISTINCT parent, name FROM entries INDEXED BY entries_by_since
                 WHERE layer = @layer AND since + 0 > @seq ${key === ROOT ? '' : within} ORDER BY parent LIMIT @limit`;
    return this.#ledger.all<Row>(sql, { layer, seq, key, limit, ...address(key) }).map(keyOfRow);
  }

  /** Each time that main took these bytes, as this file or at this path. */
  mergesOf(layer: number, { hash, node, key }: Entry): { entry: Entry; commit: Commit }[] {
    const sql = `SELECT ${COLUMNS}, since FROM entries INDEXED BY entries_by_hash
                 WHERE layer = @layer AND hash = @hash AND (node = @node OR (parent = @parent AND name = @name))`;
    return this.#ledger.all<Row & { since: number }>(sql, { layer, hash, node, ...address(key) }).map((row) => ({
      entry: present(toEntry(row), 'entry'),
      commit: present(this.commitAt(layer, row.since), 'commit'),
    }));
  }

  /** Every version that a path has had in a tree, on main or any branch, and each under any other name. */
  versions(tree: string, key: PathKey): (Entry & { layer: number; since: number; until: number | null })[] {
    const layers = 'SELECT id FROM layers WHERE tree = @tree';
    const sql = `SELECT ${COLUMNS}, layer, since, until FROM entries INDEXED BY entries_by_node
      WHERE layer IN (${layers}) AND node IN (
        SELECT node FROM entries WHERE layer IN (${layers}) AND parent = @parent AND fold = @fold AND name = @name)`;
    return this.#ledger
      .all<Row & { layer: number; since: number; until: number | null }>(sql, { tree, ...address(key) })
      .map((row) => ({ ...present(toEntry(row), 'entry'), layer: row.layer, since: row.since, until: row.until }));
  }

  /** Makes versions absent from every commit that had them. Call inside a transaction. */
  forget(tree: string, versions: ReturnType<Catalog['versions']>): void {
    const blank = Object.keys(NOTHING).map((column) => `${column} = NULL`);
    for (const { key, layer, since } of versions) {
      const row = { tree, key, layer, since, ...address(key) };
      this.#ledger.run(`UPDATE entries SET ${blank.join(', ')} WHERE ${AT_KEY} AND since = @since`, row);
      this.#ledger.run('UPDATE bases SET entry = NULL WHERE layer = @layer AND key = @key', row);
      this.#ledger.run('INSERT OR IGNORE INTO forgotten VALUES (@tree, @key)', row);
    }
  }

  isForgotten(tree: string, key: PathKey): boolean {
    return this.#ledger.get('SELECT 1 FROM forgotten WHERE tree = @tree AND key = @key', { tree, key }) !== undefined;
  }

  /** What a commit of main changed. */
  differencesOf(commit: Commit): Difference[] {
    const layer = this.layer(commit.layer);
    const before = this.state(layer, commit.seq - 1);
    return this.#ledger
      .all<Row>(
        `SELECT ${COLUMNS} FROM entries INDEXED BY entries_by_since WHERE layer = @layer AND since + 0 = @seq`,
        {
          ...commit,
        },
      )
      .map((row) => ({ key: keyOfRow(row), before: before.get(keyOfRow(row)), after: toEntry(row) }))
      .sort(byKey);
  }

  /** A run's merges, newest first. */
  ofRun({ layer, run_id, lease_id }: Commit): Commit[] {
    const sql = `SELECT * FROM commits INDEXED BY commits_by_run
                 WHERE run_id = @run_id AND lease_id = @lease_id AND layer = @layer ORDER BY seq DESC`;
    return this.#ledger.all(sql, { layer, run_id, lease_id });
  }

  /** The merges that touched a path, what lies beneath it, or its file under an earlier name; newest first. */
  history(layer: number, key: PathKey, before: number, limit: number): Commit[] {
    const touching = `AND seq IN (
      SELECT since FROM entries WHERE ${AT_KEY}
      UNION SELECT since FROM entries WHERE layer = @layer AND parent = @key
      UNION SELECT since FROM entries WHERE layer = @layer AND parent > @key || '/' AND parent < @key || '0'
      UNION SELECT since FROM entries INDEXED BY entries_by_node WHERE layer = @layer
        AND node = (SELECT node FROM entries WHERE ${AT_KEY} AND node IS NOT NULL ORDER BY since DESC LIMIT 1))`;
    return this.#ledger.all(
      `SELECT * FROM commits WHERE layer = @layer AND seq > 0 AND seq < @before ${key === ROOT ? '' : touching}
       ORDER BY seq DESC LIMIT @limit`,
      { layer, key, before, limit, ...address(key) },
    );
  }
}
