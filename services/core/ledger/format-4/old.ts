/** Format 3's catalog, in which a row's `parent` is the key of its folder's path. */
import { hash } from 'node:crypto';
import type { Database } from '../../../storage/sqlite.ts';

export const ROOT_NODE = 'root';

export interface Entry {
  key: string;
  path: string;
  node: string;
  type: string;
  hash: string | null;
  size: number;
  mode: number;
  mtime: number;
  target: string | null;
}

export interface Difference {
  key: string;
  before?: Entry;
  after?: Entry;
}

export interface Span {
  since: number;
  until: number | null;
}

/** Without a `type` it marks a deletion, and the entry's other fields are null too. */
export type Row = Omit<Entry, 'key' | 'type'> &
  Span & { layer: number; parent: string; fold: string; name: string; type: string | null };

/** A layer as of one commit number. */
export interface Moment {
  layer: number;
  seq: number;
}

export const AT_KEY = 'layer = @layer AND parent = @parent AND fold = @fold AND name = @name';
export const VALID = 'since <= @seq AND (until IS NULL OR until > @seq)';

export const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
export const parentOf = (path: string): string => path.slice(0, path.lastIndexOf('/')) || '/';
export const childOf = (parent: string, name: string): string => `${parent === '/' ? '' : parent}/${name}`;

export function address(key: string): { parent: string; fold: string; name: string } {
  return { parent: parentOf(key), fold: nameOf(key).toLowerCase(), name: nameOf(key) };
}

export function folderNode(entry: Entry | undefined): string | undefined {
  return entry?.type === 'directory' ? entry.node : undefined;
}

export function sameContent(a: Entry, b: Entry): boolean {
  return a.type === b.type && a.hash === b.hash && a.target === b.target && a.mode === b.mode;
}

/** Another node for an entry. It is the same each time, so work that is repeated, and other layers, agree on it. */
export function otherNode({ node, key }: Pick<Entry, 'node' | 'key'>): string {
  return hash('sha256', node + key, 'base64url').slice(0, 12);
}

export function toEntry(row: Row | undefined): Entry | undefined {
  if (!row?.type) return undefined;
  const { path, node, type, hash, size, mode, mtime, target } = row;
  return { key: childOf(row.parent, row.name), path, node, type, hash, size, mode, mtime, target };
}

const ROOT: Entry = {
  key: '/',
  path: '/',
  node: ROOT_NODE,
  type: 'directory',
  hash: null,
  size: 0,
  mode: 0o755,
  mtime: 0,
  target: null,
};

export class OldCatalog {
  readonly #db: Database;
  #last: { layer: number; base: Moment | undefined } | undefined;

  constructor(db: Database) {
    this.#db = db;
  }

  /** The commit of main beneath a branch's layer. */
  baseOf(layer: number): Moment | undefined {
    const sql =
      'SELECT commits.layer, commits.seq FROM layers JOIN commits ON commits.id = base WHERE layers.id = @layer';
    if (this.#last?.layer !== layer) this.#last = { layer, base: this.#db.get(sql, { layer }) };
    return this.#last.base;
  }

  /** A layer's own rows at a path, oldest first. */
  rowsAt(layer: number, key: string): Row[] {
    return this.#db.all(`SELECT * FROM old_entries WHERE ${AT_KEY} ORDER BY since`, { layer, ...address(key) });
  }

  /** From when a layer has a row of its own at a path. */
  firstTouch(layer: number, key: string): number | null {
    const sql = `SELECT since FROM old_entries WHERE ${AT_KEY} ORDER BY since LIMIT 1`;
    return this.#db.get<Span>(sql, { layer, ...address(key) })?.since ?? null;
  }

  get({ layer, seq }: Moment, key: string): Entry | undefined {
    if (key === '/') return ROOT;
    const row = this.#own({ layer, seq }, key);
    return row ? toEntry(row) : this.inherited(layer, key);
  }

  /** What a layer starts with at a path. */
  inherited(layer: number, key: string): Entry | undefined {
    if (key === '/') return ROOT;
    const base = this.baseOf(layer);
    return base && toEntry(this.#own(base, key));
  }

  /** Where a layer starts with a node. It needs the old index. */
  inheritedNode(layer: number, node: string): Entry | undefined {
    const base = this.baseOf(layer);
    const sql = `SELECT * FROM old_entries INDEXED BY entries_by_node WHERE layer = @layer AND node = @node AND ${VALID}`;
    return base && toEntry(this.#db.get(sql, { ...base, node }));
  }

  /** The keys in a folder for which a layer has ever had a row, whether they hold anything or not. */
  *keysIn(layer: number | undefined, parent: string): Generator<string> {
    const sql = `SELECT DISTINCT fold, name FROM old_entries WHERE layer = @layer AND parent = @parent
                 AND (fold, name) > (@fold, @name) ORDER BY fold, name LIMIT @limit`;
    for (const { name } of this.#db.pages<Row>(sql, { layer, parent }, { fold: '', name: '' }))
      yield childOf(parent, name);
  }

  /** Whether a merge has taken this path of a branch, so that its merge base is no longer what the layer starts with. */
  isRebased(layer: number, key: string): boolean {
    return this.#rebased(layer, key) !== undefined;
  }

  mergeBase(layer: number, key: string): Entry | undefined {
    const row = this.#rebased(layer, key);
    if (!row) return this.inherited(layer, key);
    return row.entry === null ? undefined : (JSON.parse(row.entry) as Entry);
  }

  #rebased(layer: number, key: string): { entry: string | null } | undefined {
    return this.#db.get('SELECT entry FROM old_bases WHERE layer = @layer AND key = @key', { layer, key });
  }

  #own({ layer, seq }: Moment, key: string): Row | undefined {
    const sql = `SELECT * FROM old_entries WHERE ${AT_KEY} AND since <= @seq ORDER BY since DESC LIMIT 1`;
    return this.#db.get(sql, { layer, seq, ...address(key) });
  }
}
