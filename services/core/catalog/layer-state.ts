/** The rows of the catalog's `entries`, and a tree read from them. */
import { present } from '../errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { childOf, foldOf, nameOf, parentOf, ROOT, type PathKey } from '../paths.ts';
import { ROOT_ENTRY, type Entry, type TreeState } from './entry.ts';

/** A row without a `type` marks a deletion. */
export type Row = Omit<Entry, 'key' | 'type'> & {
  parent: PathKey;
  fold: string;
  name: string;
  type: Entry['type'] | null;
};

export const COLUMNS = 'parent, fold, name, path, node, type, hash, size, mode, mtime, target';
const VALID = 'since <= @seq AND (until IS NULL OR until > @seq)';
export const AT_KEY = 'layer = @layer AND parent = @parent AND fold = @fold AND name = @name';
/** The last name of `path`, which keeps the user's spelling as `name` does not, and a slash if it is a folder's. */
const SPELLED = `iif(substr(path, -length(name) - 1) = '/' || name, name,
  substr(path, length(rtrim(path, replace(path, '/', ''))) + 1)) || iif(type = 'directory', '/', '')`;

export function address(key: PathKey): { parent: PathKey; fold: string; name: string } {
  return { parent: parentOf(key), fold: foldOf(nameOf(key)), name: nameOf(key) };
}

/** A layer's rows in one folder, and its base's wherever it has none of its own. */
function inFolder(condition: string): string {
  return `SELECT ${COLUMNS} FROM entries WHERE layer = @layer AND parent = @parent ${condition} AND ${VALID}
    UNION ALL
    SELECT ${COLUMNS} FROM entries AS base WHERE layer = @baseLayer AND parent = @parent ${condition}
      AND since <= @baseSeq AND (until IS NULL OR until > @baseSeq)
      AND NOT EXISTS (SELECT 1 FROM entries WHERE layer = @layer AND parent = @parent AND fold = base.fold
                      AND name = base.name AND since <= @seq)`;
}

export function keyOfRow(row: { parent: PathKey; name: string }): PathKey {
  return childOf(row.parent, row.name) as PathKey;
}

export function toEntry(row: Row | undefined): Entry | undefined {
  if (!row?.type) return undefined;
  const { path, node, type, hash, size, mode, mtime, target } = row;
  return { key: keyOfRow(row), path, node, type, hash, size, mode, mtime, target };
}

/** A layer as of one commit number. */
export class LayerState implements TreeState {
  readonly layer: number;
  readonly seq: number;
  readonly base: LayerState | undefined;
  readonly #ledger: Ledger;

  constructor(ledger: Ledger, layer: number, seq: number, base: LayerState | undefined) {
    this.#ledger = ledger;
    this.layer = layer;
    this.seq = seq;
    this.base = base;
  }

  get(key: PathKey): Entry | undefined {
    if (key === ROOT) return ROOT_ENTRY;
    const row = this.#own(key);
    return row ? toEntry(row) : this.base?.get(key);
  }

  byNode(node: string): Entry | undefined {
    if (node === ROOT_ENTRY.node) return ROOT_ENTRY;
    const { layer, seq } = this;
    const sql = `SELECT ${COLUMNS} FROM entries INDEXED BY entries_by_node WHERE layer = @layer AND node = @node AND ${VALID}`;
    const own = toEntry(this.#ledger.get<Row>(sql, { layer, seq, node }));
    if (own) return own;
    const inherited = this.base?.byNode(node);
    return inherited && !this.#own(inherited.key) ? inherited : undefined;
  }

  children(key: PathKey): Entry[] {
    return this.#select('', { parent: key }, -1).flatMap((row) => toEntry(row) ?? []);
  }

  namesakes(key: PathKey): Entry[] {
    return this.#select('AND fold = @fold', address(key), -1).flatMap((row) => toEntry(row) ?? []);
  }

  /** A folder's entries by name, starting after `name`, fetched as they are needed. */
  *list(parent: PathKey, name = ''): Generator<Entry> {
    for (;;) {
      const rows = this.#select('AND (fold, name) > (@fold, @name)', { parent, fold: foldOf(name), name }, 500);
      yield* rows.flatMap((row) => toEntry(row) ?? []);
      const last = rows.at(-1);
      if (!last) return;
      name = last.name;
    }
  }

  /** The same in the order of their bytes, from `start` on, with a slash after a folder's name. No index has that order. */
  *listByBytes(parent: PathKey, start: string): Generator<Entry & { spelled: string }> {
    for (let limit = 1024; ; limit *= 4) {
      const rows = this.#ledger.all<Row & { spelled: string }>(
        `SELECT *, ${SPELLED} AS spelled FROM (${inFolder('')}) WHERE spelled >= @start ORDER BY spelled LIMIT @limit`,
        { ...this.#bounds(), parent, start, limit: limit + 1 },
      );
      for (const row of rows.slice(0, limit)) yield { ...present(toEntry(row), 'entry'), spelled: row.spelled };
      const next = rows[limit];
      if (!next) return;
      start = next.spelled;
    }
  }

  /** The paths that this layer has rows for. */
  touched(): PathKey[] {
    const sql = `SELECT parent, name FROM entries WHERE layer = @layer AND ${VALID}`;
    return this.#ledger.all<Row>(sql, { layer: this.layer, seq: this.seq }).map(keyOfRow);
  }

  countTouched(): number {
    const sql = `SELECT count(*) AS paths FROM entries WHERE layer = @layer AND ${VALID}`;
    return this.#ledger.get<{ paths: number }>(sql, { layer: this.layer, seq: this.seq })?.paths ?? 0;
  }

  touches(key: PathKey): boolean {
    return this.#own(key) !== undefined;
  }

  /** The number of the commit that brought this layer's version of a path. */
  since(key: PathKey): number | undefined {
    return this.#own(key)?.since;
  }

  #own(key: PathKey): (Row & { since: number }) | undefined {
    return this.#ledger.get(
      `SELECT ${COLUMNS}, since FROM entries WHERE ${AT_KEY} AND since <= @seq ORDER BY since DESC LIMIT 1`,
      { layer: this.layer, seq: this.seq, ...address(key) },
    );
  }

  #select(condition: string, parameters: object, limit: number): Row[] {
    const sql = `${inFolder(condition)} ORDER BY fold, name LIMIT @limit`;
    return this.#ledger.all(sql, { ...parameters, ...this.#bounds(), limit });
  }

  #bounds(): Record<string, number | undefined> {
    return { layer: this.layer, seq: this.seq, baseLayer: this.base?.layer, baseSeq: this.base?.seq };
  }
}
