/** The rows of the catalog's `entries`, and a tree read from them. */
import { present } from '../base/errors.ts';
import { childOf, foldOf, nameOf, parentOf, ROOT, type PathKey } from '../base/paths.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { ROOT_ENTRY, type Entry, type Slot } from './entry.ts';
import type { TreeState } from './tree.ts';

/** A row without a `type` marks a deletion. `spelled` is the name as it was typed, if that is not `name`. */
export type Row = Omit<Entry, 'key' | 'path' | 'type'> & {
  fold: string;
  name: string;
  spelled: string | null;
  type: Entry['type'] | null;
};

export const COLUMNS = 'parent, fold, name, spelled, node, type, hash, size, mode, mtime, target';
export const VALID = 'since <= @seq AND (until IS NULL OR until > @seq)';
export const AT_SLOT = 'layer = @layer AND parent = @parent AND fold = @fold AND name = @name';
export const AFTER_SLOT = '(parent, fold, name) > (@parent, @fold, @name)';
export const FIRST_SLOT = { parent: '', fold: '', name: '' };

const MOST_FOLDERS = 20_000;
const NAMES_AT_ONCE = 2000;
/** After this many look-ups in a row in one folder, all its rows are fetched, unless it has more than `ROWS_AT_ONCE`. */
const LOOKS_BEFORE_FETCH = 8;
const ROWS_AT_ONCE = 300;

// Built once, since finding a statement by a new string takes as long as running it.
const IN_SLOT = `SELECT ${COLUMNS}, since FROM entries WHERE ${AT_SLOT} AND since <= @seq ORDER BY since DESC LIMIT 1`;
const OF_NODE = `SELECT ${COLUMNS}, until FROM entries INDEXED BY entries_by_node
  WHERE layer = @layer AND node = @node AND since <= @seq ORDER BY since DESC LIMIT 1`;

type OwnRow = Row & { since: number };

/** The folder that was last looked in. `rows` are by fold, and hold until the ledger is next written to. */
interface Visit {
  parent: string;
  generation: number;
  looks: number;
  isLarge: boolean;
  rows?: Map<string, OwnRow[]>;
}

/** As much of an entry as sorting needs. */
export interface Named {
  name: string;
  isFolder: boolean;
  value: number;
}

export function address({ parent, name }: Slot): Slot & { fold: string } {
  return { parent, fold: foldOf(name), name };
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

export function toEntry(folder: Entry, row: Row | undefined): Entry | undefined {
  if (!row?.type) return undefined;
  const { parent, node, type, hash, size, mode, mtime, target } = row;
  const key = childOf(folder.key, row.name) as PathKey;
  const path = row.spelled === null && folder.path === folder.key ? key : childOf(folder.path, row.spelled ?? row.name);
  return { key, path, node, parent, type, hash, size, mode, mtime, target };
}

/**
 * A layer as of one commit number. It remembers the folders that it has passed, so the state of a branch that is being
 * written to is not kept past a write.
 */
export class LayerState implements TreeState {
  readonly layer: number;
  readonly seq: number;
  readonly base: LayerState | undefined;
  readonly #ledger: Ledger;
  /** By key and by node. Only a key starts with a slash. */
  readonly #folders = new Map<string, Entry | undefined>();
  #visit: Visit | undefined;

  constructor(ledger: Ledger, layer: number, seq: number, base: LayerState | undefined) {
    this.#ledger = ledger;
    this.layer = layer;
    this.seq = seq;
    this.base = base;
  }

  get(key: PathKey): Entry | undefined {
    if (key === ROOT) return ROOT_ENTRY;
    const above = parentOf(key);
    const folder = this.#folder(above, () => this.get(above));
    return folder && this.child(folder, nameOf(key));
  }

  byNode(node: string): Entry | undefined {
    if (node === ROOT_ENTRY.node) return ROOT_ENTRY;
    const row = this.#rowOf(node);
    const folder = row && this.folder(row.parent);
    return folder && toEntry(folder, row);
  }

  folder(node: string): Entry | undefined {
    return this.#folder(node, () => this.byNode(node));
  }

  at({ parent, name }: Slot): Entry | undefined {
    const folder = this.folder(parent);
    return folder && this.child(folder, name);
  }

  child(folder: Entry, name: string): Entry | undefined {
    const slot = { parent: folder.node, name };
    return toEntry(folder, this.#own(slot) ?? (this.base && this.base.#own(slot)));
  }

  namesakes(folder: Entry, name: string): Entry[] {
    const fetched = this.base ? undefined : this.#fetched(folder.node);
    if (fetched) return fetched.get(foldOf(name))?.flatMap((row) => toEntry(folder, row) ?? []) ?? [];
    return this.#ledger
      .all<Row>(inFolder('AND fold = @fold'), { ...this.#bounds(folder), fold: foldOf(name) })
      .flatMap((row) => toEntry(folder, row) ?? []);
  }

  /** By name, starting after `name`. */
  scan(folder: Entry, name = ''): IteratorObject<Entry | undefined> {
    const sql = `${inFolder('AND (fold, name) > (@fold, @name)')} ORDER BY fold, name LIMIT @limit`;
    return this.#ledger
      .pages<Row>(sql, this.#bounds(folder), { fold: foldOf(name), name })
      .map((row) => toEntry(folder, row));
  }

  /** The same without the gaps. */
  list(folder: Entry, name = ''): IteratorObject<Entry> {
    return this.scan(folder, name).filter((entry) => entry !== undefined);
  }

  /** The same in the order of their bytes, from `start` on, with a slash after a folder's name. No index has that order. */
  *listByBytes(folder: Entry, start: string): Generator<Entry & { spelled: string }> {
    for (let limit = 1024; ; limit *= 4) {
      const rows = this.#ledger.all<Row & { shown: string }>(
        `SELECT *, coalesce(spelled, name) || iif(type = 'directory', '/', '') AS shown FROM (${inFolder('')})
         WHERE type IS NOT NULL AND shown >= @start ORDER BY shown LIMIT @limit`,
        { ...this.#bounds(folder), start, limit: limit + 1 },
      );
      for (const row of rows.slice(0, limit)) yield { ...present(toEntry(folder, row), 'entry'), spelled: row.shown };
      const next = rows[limit];
      if (!next) return;
      start = next.shown;
    }
  }

  /** A folder's names, with one column's values. Each page leaves SQLite as one row, which is several times quicker. */
  *names(folder: Entry, column?: 'size' | 'mtime'): Generator<Named[]> {
    const rows = inFolder('AND type IS NOT NULL AND (fold, name) > (@fold, @name)');
    const sql = `SELECT group_concat(coalesce(spelled, name), '/') AS names, group_concat(iif(type = 'directory', 'd', '-'), '') AS types,
                 ${column ? `group_concat(${column})` : "''"} AS numbers FROM (${rows} ORDER BY fold, name LIMIT ${NAMES_AT_ONCE})`;
    for (let name: string | undefined = ''; name !== undefined;) {
      const page: { names: string | null; types: string; numbers: string } | undefined = this.#ledger.get(sql, {
        ...this.#bounds(folder),
        fold: foldOf(name),
        name,
      });
      if (!page?.names) return;
      const [names, values]: [string[], string[]] = [page.names.split('/'), page.numbers.split(',')];
      yield names.map((each, at) => ({ name: each, isFolder: page.types[at] === 'd', value: Number(values[at] ?? 0) }));
      name = names[NAMES_AT_ONCE - 1]?.normalize();
    }
  }

  depthOf({ node }: Entry): number {
    return this.#ledger.get<{ bytes: number }>('SELECT bytes FROM depths WHERE node = @node', { node })?.bytes ?? 0;
  }

  /** The slots that this layer has rows for. */
  touched(): IteratorObject<Slot> {
    const sql = `SELECT parent, fold, name FROM entries WHERE layer = @layer AND ${AFTER_SLOT} AND ${VALID}
                 ORDER BY parent, fold, name LIMIT @limit`;
    return this.#ledger.pages<Row>(sql, { layer: this.layer, seq: this.seq }, FIRST_SLOT);
  }

  /** Whether this layer has no rows of its own. */
  isBare(): boolean {
    return !this.#ledger.get('SELECT 1 FROM entries WHERE layer = @layer', { layer: this.layer });
  }

  countTouched(): number {
    const sql = `SELECT count(*) AS paths FROM entries WHERE layer = @layer AND ${VALID}`;
    return this.#ledger.get<{ paths: number }>(sql, { layer: this.layer, seq: this.seq })?.paths ?? 0;
  }

  touches(slot: Slot): boolean {
    return this.#own(slot) !== undefined;
  }

  /** The number of the commit that brought this layer's version of a slot. */
  since(slot: Slot): number | undefined {
    return this.#own(slot)?.since;
  }

  #folder(id: string, find: () => Entry | undefined): Entry | undefined {
    if (this.#folders.has(id)) return this.#folders.get(id);
    if (this.#folders.size > MOST_FOLDERS) this.#folders.clear();
    // Until it is found it is missing, which ends the walk up a damaged ledger's loop of folders.
    this.#folders.set(id, undefined);
    const found = find();
    if (found?.type !== 'directory') return undefined;
    this.#folders.set(id, found);
    return found;
  }

  /** This layer's rows in a folder that is being gone through. A row costs a sixth of a query. */
  #fetched(parent: string): Visit['rows'] {
    const { generation } = this.#ledger;
    const last = this.#visit?.parent === parent ? this.#visit : undefined;
    const visit: Visit =
      last && (last.isLarge || last.generation === generation)
        ? last
        : { parent, generation, looks: 0, isLarge: false };
    this.#visit = visit;
    if (++visit.looks !== LOOKS_BEFORE_FETCH) return visit.rows;
    const place = { layer: this.layer, parent };
    const inParent = 'FROM entries WHERE layer = @layer AND parent = @parent';
    visit.isLarge = this.#ledger.get(`SELECT 1 ${inParent} LIMIT 1 OFFSET ${ROWS_AT_ONCE}`, place) !== undefined;
    if (visit.isLarge) return undefined;
    const rows = this.#ledger.all<OwnRow>(`SELECT ${COLUMNS}, since ${inParent} AND ${VALID}`, {
      ...place,
      seq: this.seq,
    });
    return (visit.rows = Map.groupBy(rows, ({ fold }) => fold));
  }

  #own(slot: Slot): OwnRow | undefined {
    const fetched = this.#fetched(slot.parent);
    if (fetched)
      return fetched.size ? fetched.get(foldOf(slot.name))?.find(({ name }) => name === slot.name) : undefined;
    return this.#ledger.lookUp(IN_SLOT, {
      layer: this.layer,
      seq: this.seq,
      parent: slot.parent,
      fold: foldOf(slot.name),
      name: slot.name,
    });
  }

  #rowOf(node: string): Row | undefined {
    const { layer, seq, base } = this;
    const last = this.#ledger.lookUp<Row & { until: number | null }>(OF_NODE, { layer, seq, node });
    if (last && (last.until ?? Infinity) > seq) return last;
    const inherited = base && base.#rowOf(node);
    return inherited && !this.#own(inherited) ? inherited : undefined;
  }

  #bounds({ node }: Entry): Record<string, number | string | undefined> {
    return { layer: this.layer, seq: this.seq, baseLayer: this.base?.layer, baseSeq: this.base?.seq, parent: node };
  }
}
