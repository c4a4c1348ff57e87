/**
 * The one way in which the ledger names a path that must follow its file or folder. A grant, an exclusion, a label, a
 * policy's rule and a member's folder each store an *anchor*, never a path, and every merge moves the anchors.
 *
 * An anchor is a set of paths. They need not exist, and what is made there later is covered.
 */
import { newId } from '../base/ids.ts';
import { ancestorsOf, keyOf, ROOT, isWithin, endOf, type PathKey, type TreePath } from '../base/paths.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Moves } from './moves.ts';
import type { TreeState } from './tree.ts';

export type Anchor = string & { readonly anchor: true };

/**
 * What gives something `moves`: it leaves the old name, unless part of what it named still stands there. What withholds
 * something `spreads`: it holds at both names, since older branches still show the old one. What `clings` spreads, and
 * also goes with whatever is moved out from beneath it.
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
    return anchors.length ? this.#ledger.all(sql, { anchors: JSON.stringify([...new Set(anchors)]) }) : [];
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

  /** Call inside the transaction that makes `state`, commit number `seq`, main's head. */
  follow(tree: string, seq: number, moves: Moves, state: TreeState): void {
    if (moves.size === 0) return;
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

    const clinging = Map.groupBy(
      [...rows.map((row): [Row, TreePath] => [row, row.path]), ...arrivals].filter(([{ grip }]) => grip === 'clings'),
      ([, path]) => keyOf(path),
    );
    const before = new Set(rows.map(({ anchor, key }) => anchor + key));
    const over = (key: PathKey): { anchor: Anchor; key: PathKey }[] =>
      [ROOT, ...ancestorsOf(key), key].flatMap((each) =>
        (clinging.get(each) ?? []).map(([{ anchor }]) => ({ anchor, key: each })),
      );
    for (const move of clinging.size ? moves.values() : []) {
      const held = over(move.after.key).map(({ anchor }) => anchor);
      for (const { anchor, key } of over(move.before.key))
        if (before.has(anchor + key) && !held.includes(anchor)) this.add(anchor, tree, 'clings', move.after.path, seq);
    }
  }
}
