/**
 * The one way in which the ledger names a path that must follow its file or folder. A grant, an exclusion, a label, a
 * policy's rule and a member's folder each store an *anchor*, never a path, and every merge moves the anchors.
 *
 * An anchor is a set of paths. They need not exist, and what is made there later is covered.
 */
import { newId } from '../base/ids.ts';
import {
  ancestorsOf,
  endOf,
  foldersAbove,
  isAsideOf,
  isWithin,
  keyOf,
  parentOf,
  rebase,
  ROOT,
  type PathKey,
  type TreePath,
} from '../base/paths.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Moves } from './moves.ts';
import type { TreeState } from './tree.ts';

export type Anchor = string & { readonly anchor: true };

/**
 * What gives something `moves`: it leaves the old name, unless part of what it named still stands there. An exclusion
 * `spreads` and a label `clings`. Both hold at the old name too, since older branches still show it, and both go with
 * whatever is moved or copied out from beneath them.
 */
export type Grip = 'moves' | 'spreads' | 'clings';

/** One of an anchor's paths, from main's commit number `since` up to, but not including, `until`. */
export interface Place {
  anchor: Anchor;
  key: PathKey;
  path: TreePath;
  since: number;
  until: number | null;
}

/** What is at `to` is the same as what is, or was, at each of `from`. */
export interface Copy {
  from: PathKey[];
  to: TreePath;
  /** A person agreed that it be seen, so only labels go along. */
  isRevealed?: boolean;
}

const SHARED = 'label shared';

type Row = Place & { id: number; grip: Grip };

/** By default, now. */
export function pathsOf(places: Place[], anchor: Anchor, seq = Infinity): TreePath[] {
  const holds = ({ since, until }: Place): boolean => since <= seq && (until === null || until > seq);
  return places.filter((place) => place.anchor === anchor && holds(place)).map(({ path }) => path);
}

export class Anchors {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** Everything that these anchors name or have named, oldest first. */
  places(anchors: Anchor[]): Place[] {
    const sql = `SELECT anchor, anchors.key, anchors.path, since, until FROM json_each(@anchors) CROSS JOIN anchors ON anchor = value
                 ORDER BY anchors.id`;
    return anchors.length ? this.#ledger.lookUpAll(sql, { anchors: JSON.stringify([...new Set(anchors)]) }) : [];
  }

  /**
   * An anchor that names just this path. One of `known` is used if it does, and keeps its past; otherwise all who name a
   * path share one until it moves, so a move costs the same however many leases there have been.
   */
  at(tree: string, grip: Exclude<Grip, 'clings'>, path: TreePath, known: Place[] = []): Anchor {
    const same = known.find((place) => place.path === path && pathsOf(known, place.anchor).join('\0') === path);
    const shared = this.#ledger.get<Place>(
      `SELECT anchor FROM anchors AS own WHERE tree = @tree AND key = @key AND until IS NULL AND path = @path AND grip = @grip
       AND NOT EXISTS (SELECT 1 FROM anchors WHERE anchor = own.anchor AND id != own.id)`,
      { tree, key: keyOf(path), path, grip },
    );
    return (same ?? shared)?.anchor ?? this.add(newId('an') as Anchor, tree, grip, path);
  }

  /** Gives an anchor one more path. */
  add(anchor: Anchor, tree: string, grip: Grip, path: TreePath, since = 0): Anchor {
    const row = { anchor, tree, grip, key: keyOf(path), path, since };
    const sql = 'SELECT 1 FROM anchors WHERE tree = @tree AND key = @key AND until IS NULL AND anchor = @anchor';
    if (!this.#ledger.get(sql, row)) this.#ledger.insert('anchors', row);
    return anchor;
  }

  remove(anchor: Anchor, tree: string, key: PathKey): void {
    const sql = 'DELETE FROM anchors WHERE tree = @tree AND key = @key AND until IS NULL AND anchor = @anchor';
    this.#ledger.run(sql, { anchor, tree, key });
  }

  /** The anchors of one grip that name one of these paths. */
  on(tree: string, grip: Grip, keys: PathKey[]): Anchor[] {
    const sql = `SELECT DISTINCT anchor FROM json_each(@keys) CROSS JOIN anchors
                 ON tree = @tree AND anchors.key = value AND until IS NULL WHERE grip = @grip`;
    return this.#ledger.all<Place>(sql, { tree, grip, keys: JSON.stringify(keys) }).map(({ anchor }) => anchor);
  }

  /** The paths of clinging anchors, at or beneath a folder. */
  clinging(tree: string, folder: PathKey): IteratorObject<Place> {
    const sql = `SELECT * FROM anchors WHERE tree = @tree AND until IS NULL AND (key, id) > (@key, @id) AND key < @end
                 AND grip = 'clings' ORDER BY key, id LIMIT @limit`;
    return this.#ledger
      .pages<Row>(sql, { tree, end: endOf(folder) }, { key: folder, id: 0 })
      .filter(({ key }) => isWithin(key, folder));
  }

  anyClinging(tree: string): boolean {
    return this.#ledger.get(`SELECT 1 FROM anchors WHERE tree = @tree AND grip = 'clings'`, { tree }) !== undefined;
  }

  /** Whether an exclusion or a label covers a path. */
  withholds(tree: string, key: PathKey): boolean {
    const keys = [ROOT, ...ancestorsOf(key), key];
    return this.on(tree, 'spreads', keys).length + this.on(tree, 'clings', keys).length > 0;
  }

  anyWithholding(tree: string): boolean {
    const sql = `SELECT 1 FROM anchors INDEXED BY anchors_withholding WHERE tree = @tree AND grip != 'moves'`;
    return this.#ledger.get(sql, { tree }) !== undefined;
  }

  /** Call inside the transaction that makes `state`, commit number `seq`, main's head. */
  follow(tree: string, seq: number, moves: Moves, copies: Copy[], state: TreeState): void {
    if (moves.size + moves.asides.length + copies.length === 0) return;
    const rows = this.#ledger.all<Row>('SELECT * FROM anchors WHERE tree = @tree AND until IS NULL', { tree });
    const remaining = new Set<PathKey>();
    for (const { before, after } of moves.values())
      if (before.key === after.key) for (const key of ancestorsOf(before.key)) remaining.add(key);

    const arrivals: [Row, TreePath][] = [];
    for (const row of rows) {
      const path = moves.where(row.path);
      if (keyOf(path) === row.key) continue;
      arrivals.push([row, path]);
      // An editor that saves by moving the old file aside leaves a new one under the name.
      const replacement = state.get(row.key);
      const isSaved =
        replacement?.type === 'file' && moves.carrying(row.key)?.before.key === row.key && !moves.brought(replacement);
      if (row.grip === 'moves' && !remaining.has(row.key) && !isSaved)
        this.#ledger.update('anchors', row.id, { until: seq });
    }
    for (const [{ anchor, grip }, path] of arrivals) this.add(anchor, tree, grip, path, seq);

    const withholding = rows.filter(({ grip }) => grip !== 'moves');
    if (withholding.length) this.#carry(tree, seq, withholding, moves, copies);
  }

  /** Gives what left a withheld place all that withheld it there. */
  #carry(tree: string, seq: number, rows: Row[], moves: Moves, copies: Copy[]): void {
    const byKey = Map.groupBy(rows, ({ key }) => key);
    const over = (key: PathKey): Row[] => [ROOT, ...ancestorsOf(key), key].flatMap((each) => byKey.get(each) ?? []);
    const hold = ({ anchor, grip }: Row, path: TreePath): void => {
      const key = keyOf(path);
      if (!this.on(tree, grip, [ROOT, ...ancestorsOf(key), key]).includes(anchor))
        this.add(anchor, tree, grip, path, seq);
    };
    const holdBeneath = (from: PathKey, to: TreePath): void => {
      for (const row of rows) if (isWithin(row.key, from)) hold(row, rebase(row.path, from, to));
    };
    for (const { before, after } of moves.values()) for (const row of over(before.key)) hold(row, after.path);

    const folders = foldersAbove(byKey.keys());
    for (const { from, to, isRevealed } of copies) {
      const [first = [], ...others] = from.map(over);
      for (const row of first) {
        const isEverywhere = others.every((other) => other.some(({ anchor }) => anchor === row.anchor));
        // That others may see a file says nothing of its copies.
        if (isEverywhere && row.anchor !== SHARED && !(isRevealed && row.grip === 'spreads')) hold(row, to);
      }
      for (const key of from) if (key === ROOT || folders.has(key)) holdBeneath(key, to);
    }

    const byFolder = Map.groupBy(new Set([...byKey.keys(), ...folders]), (key) => parentOf(keyOf(moves.where(key))));
    for (const { key, path } of moves.asides)
      for (const original of byFolder.get(parentOf(key)) ?? [])
        if (isAsideOf(key, keyOf(moves.where(original)))) holdBeneath(original, path);
  }
}
