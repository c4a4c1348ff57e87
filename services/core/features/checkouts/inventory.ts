/**
 * A row for each file and folder of a checkout, with two halves: what was last *seen* on the disk, and the *base*, which
 * is what was last exchanged with main. Where they differ, the person has changed it. A row stands under its folder's
 * row, so a folder moves as one.
 */
import type { Stats } from 'node:fs';
import type { Ledger } from '../../ledger/ledger.ts';

export interface Seen {
  inode: number;
  /** Tells it from an earlier file that had its inode's number. */
  born: number;
  size: number;
  mtime: number;
  ctime: number;
}

export interface Base {
  /** Null for what main has never had. */
  node: string | null;
  base_parent: number | null;
  base_name: string | null;
  base_hash: string | null;
  base_size: number | null;
}

/** The version that the person last had, while she has not read the one that replaced it. */
export interface Unread {
  hash: string;
  size: number;
  /** A second link to the new file, whose access time tells, even after an editor has replaced it. */
  witness?: { name: string; placed: Seen };
}

/** Why main cannot take it, or the share cannot. */
export type Trouble = 'outside' | 'name' | 'full' | 'failed';

export interface Row extends Seen, Base {
  id: number;
  type: 'file' | 'directory';
  /** Null once it is gone from the disk. */
  parent: number | null;
  name: string;
  /** Null while a changed file is yet to be read. */
  hash: string | null;
  unread: Unread | null;
  /** Null while the halves agree. */
  changed_age: number | null;
  /** Its bytes were written, even if with the same ones. */
  written: number;
  harm: 'loses' | 'scrambles' | null;
  /** It has been at a gate, and so does not merge without one. */
  gated: number;
  /** The branch that carries it to main, and the base that it has once that is answered. */
  branch: number | null;
  sent: Base | null;
  trouble: Trouble | null;
}

type Stored = Omit<Row, 'unread' | 'sent'> & { unread: string | null; sent: string | null };

export const TOP = 0;
export const NO_BASE: Base = { node: null, base_parent: null, base_name: null, base_hash: null, base_size: null };
export const AT_REST = { changed_age: null, written: 0, harm: null, gated: 0, trouble: null };

export function seenIn(stats: Stats): Seen {
  const { ino: inode, birthtimeMs: born, size, mtimeMs: mtime, ctimeMs: ctime } = stats;
  return stats.isDirectory() ? { inode, born, size: 0, mtime: 0, ctime: 0 } : { inode, born, size, mtime, ctime };
}

export function isSameInode(a: Seen, b: Seen | undefined): b is Seen {
  return a.inode === b?.inode && a.born === b.born;
}

/** Only the change time tells of a write that put the old size and time back. */
export function isUnwritten(a: Seen, b: Seen | undefined): b is Seen {
  return isSameInode(a, b) && a.size === b.size && a.mtime === b.mtime;
}

export function isUnchanged(a: Seen, b: Seen | undefined): boolean {
  return isUnwritten(a, b) && a.ctime === b.ctime;
}

export function baseOf({ node, base_parent, base_name, base_hash, base_size }: Base): Base {
  return { node, base_parent, base_name, base_hash, base_size };
}

/** The base of a row that main has, just as it is now, as `node`. */
export function asBase(
  { parent, name, hash, size }: Pick<Row, 'parent' | 'name' | 'hash' | 'size'>,
  node: string,
): Base {
  return { node, base_parent: parent, base_name: name, base_hash: hash, base_size: size };
}

export function hasMoved(row: Row, base: Base = row): boolean {
  return row.parent !== base.base_parent || (row.parent !== null && row.name !== base.base_name);
}

function hydrate(row: Stored): Row {
  return { ...row, unread: JSON.parse(row.unread ?? 'null') as Unread, sent: JSON.parse(row.sent ?? 'null') as Base };
}

function dehydrate(fields: Partial<Row>): object {
  const { unread, sent } = fields;
  return { ...fields, ...(unread && { unread: JSON.stringify(unread) }), ...(sent && { sent: JSON.stringify(sent) }) };
}

/** Its writes are lazy, since a scan finds again whatever a power cut takes back. */
export class Inventory {
  readonly #ledger: Ledger;
  readonly #checkout: number;
  readonly #folderPaths = new Map<number, string | undefined>();

  constructor(ledger: Ledger, checkout: number) {
    this.#ledger = ledger;
    this.#checkout = checkout;
  }

  get(id: number | null): Row | undefined {
    return this.#one('id = @id', { id });
  }

  at(parent: number | null, name: string | null): Row | undefined {
    return this.#one('parent = @parent AND name = @name', { parent, name });
  }

  byNode(node: string): Row | undefined {
    return this.#one('checkout = @checkout AND node = @node', { node });
  }

  byInode(inode: number): Row[] {
    const sql = 'SELECT * FROM checkout_rows WHERE checkout = @checkout AND inode = @inode';
    return this.#ledger.all<Stored>(sql, { checkout: this.#checkout, inode }).map(hydrate);
  }

  children({ id: parent }: Row): IteratorObject<Row> {
    const sql = 'SELECT * FROM checkout_rows WHERE parent = @parent AND name > @name ORDER BY name LIMIT @limit';
    return this.#ledger.pages<Stored>(sql, { parent }, { name: '' }).map(hydrate);
  }

  /** A row and all that is beneath it, each folder before its contents. */
  *walk(top: Row): Generator<Row> {
    yield top;
    const folders = top.type === 'directory' ? [top] : [];
    for (const folder of folders) {
      for (const child of this.children(folder)) {
        if (child.type === 'directory') folders.push(child);
        yield child;
      }
    }
  }

  changed(): IteratorObject<Row> {
    return this.#pages('checkout_rows_changed', 'checkout = @checkout AND changed_age IS NOT NULL');
  }

  carriedBy(branch: number): IteratorObject<Row> {
    return this.#pages('checkout_rows_by_branch', 'branch = @branch AND branch IS NOT NULL', { branch });
  }

  /** From the top of the share, which is "". Undefined if it is gone, or a folder above it is. */
  pathOf({ parent, name }: Pick<Row, 'parent' | 'name'>): string | undefined {
    if (parent === null) return undefined;
    if (parent === TOP) return '';
    if (!this.#folderPaths.has(parent)) {
      const folder = this.get(parent);
      if (this.#folderPaths.size > 20_000) this.#folderPaths.clear();
      this.#folderPaths.set(parent, folder && this.pathOf(folder));
    }
    const above = this.#folderPaths.get(parent);
    return above === undefined ? undefined : `${above}/${name}`;
  }

  add(fields: Seen & Pick<Row, 'type' | 'parent' | 'name'> & Partial<Row>): Row {
    const row = { ...dehydrate(fields), checkout: this.#checkout };
    return this.get(this.#ledger.lazily(() => this.#ledger.insert('checkout_rows', row))) as Row;
  }

  /** `row` is changed too. */
  update(row: Row, fields: Partial<Row>): void {
    if (row.type === 'directory' && 'parent' in fields) this.#folderPaths.clear();
    this.#ledger.lazily(() => this.#ledger.update('checkout_rows', row.id, dehydrate(fields)));
    Object.assign(row, fields);
  }

  remove({ id, type }: Row): void {
    if (type === 'directory') this.#folderPaths.clear();
    this.#ledger.lazily(() => this.#ledger.run('DELETE FROM checkout_rows WHERE id = @id', { id }));
  }

  /** Two rows trade their bases. What was in a folder then was in the other. */
  trade(one: Row, other: Row): void {
    const halfOf = (row: Row): Partial<Row> => ({ ...baseOf(row), unread: row.unread, written: 1, harm: null });
    const [first, second] = [halfOf(one), halfOf(other)];
    this.#ledger.lazily(() => {
      this.update(one, second);
      this.update(other, first);
      const sql = 'UPDATE checkout_rows SET base_parent = @to WHERE base_parent = @from AND changed_age IS NOT NULL';
      this.#ledger.run(sql, { from: one.id, to: other.id });
    });
  }

  /** The box's age goes back a little at a crash. */
  rewind(age: number): void {
    const sql = `UPDATE checkout_rows SET changed_age = @age
                 WHERE checkout = @checkout AND changed_age IS NOT NULL AND changed_age > @age`;
    this.#ledger.lazily(() => this.#ledger.run(sql, { checkout: this.#checkout, age }));
  }

  #one(where: string, parameters: object): Row | undefined {
    const sql = `SELECT * FROM checkout_rows WHERE ${where}`;
    const row = this.#ledger.get<Stored>(sql, { ...parameters, checkout: this.#checkout });
    return row && hydrate(row);
  }

  #pages(index: string, where: string, parameters = {}): IteratorObject<Row> {
    const sql = `SELECT * FROM checkout_rows INDEXED BY ${index} WHERE ${where} AND id > @id ORDER BY id LIMIT @limit`;
    return this.#ledger.pages<Stored>(sql, { ...parameters, checkout: this.#checkout }, { id: 0 }).map(hydrate);
  }
}
