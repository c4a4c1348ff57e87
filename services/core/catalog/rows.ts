/** All that writes or deletes the catalog's rows. */
import type { Ledger } from '../ledger/ledger.ts';
import { foldOf, nameOf } from '../base/paths.ts';
import type { Catalog } from './catalog.ts';
import { ROOT_ENTRY, slotOf, type Difference, type Entry, type Slot } from './entry.ts';
import { address, AT_SLOT, COLUMNS, type LayerState } from './layer-state.ts';
import type { PastVersion } from './past.ts';

const NOTHING = {
  spelled: null,
  node: null,
  type: null,
  hash: null,
  size: null,
  mode: null,
  mtime: null,
  target: null,
};
const INSERT = `INSERT OR REPLACE INTO entries (layer, since, ${COLUMNS}) VALUES (@layer, @seq, ${COLUMNS.replace(/\w+/g, '@$&')})`;

export type Write = Slot & Pick<Difference, 'after'>;

export class Rows {
  readonly #ledger: Ledger;
  readonly #catalog: Catalog;

  constructor(ledger: Ledger, catalog: Catalog) {
    this.#ledger = ledger;
    this.#catalog = catalog;
  }

  /** A few rows. Call inside a transaction. */
  record(layer: number, seq: number, writes: Write[]): void {
    for (const write of writes) this.#write(layer, seq, write);
    const state = this.#catalog.stateAt({ layer, seq });
    for (const { after } of writes.toReversed()) this.deepen(state, after);
  }

  /** Any number of rows, at a commit number that nobody reads yet. They reach the disk with the next synced write. */
  async stage(layer: number, seq: number, writes: Write[]): Promise<void> {
    const folders: Entry[] = [];
    // In a folder that had no rows, none has to be ended.
    const hadRows = new Map<string, boolean>();
    const sql = 'SELECT 1 FROM entries WHERE layer = @layer AND parent = @parent';
    await this.#ledger.inSlices(writes, (write) => {
      const { parent } = write;
      if (!hadRows.has(parent)) hadRows.set(parent, this.#ledger.get(sql, { layer, parent }) !== undefined);
      this.#write(layer, seq, write, hadRows.get(parent));
      if (write.after?.type === 'directory') folders.push(write.after);
    });
    const state = this.#catalog.stateAt({ layer, seq });
    await this.#ledger.inSlices(folders.reverse(), (folder) => this.deepen(state, folder));
  }

  /** Takes back what was staged and never published. Idempotent. */
  unstage(layer: number, seq: number): Promise<void> {
    return this.#ledger.inSlices(this.#catalog.writtenIn(layer, seq), (slot) => {
      const row = { layer, seq, ...address(slot) };
      this.#ledger.run(`DELETE FROM entries WHERE ${AT_SLOT} AND since = @seq`, row);
      this.#ledger.run(`UPDATE entries SET until = NULL WHERE ${AT_SLOT} AND until = @seq`, row);
    });
  }

  /** Lets go of a branch's layer. Call inside a transaction, and `clear` it afterwards. */
  release(id: number): void {
    this.#catalog.updateLayer(id, { kept: 0, doomed: 1, intent: null });
    this.#ledger.run('UPDATE commits SET kept = 0 WHERE layer = @id', { id });
  }

  /** The layers that `clear` has yet to finish with. */
  doomed(): number[] {
    return this.#ledger.all<{ id: number }>('SELECT id FROM layers WHERE doomed').map(({ id }) => id);
  }

  /** Deletes the rows of a layer that was released, or never published. Idempotent. */
  async clear(id: number): Promise<void> {
    const ledger = this.#ledger;
    const next = (table: string, key: string): string =>
      `DELETE FROM ${table} WHERE layer = @id AND (${key}) IN (SELECT ${key} FROM ${table} WHERE layer = @id LIMIT @limit)`;
    await ledger.drain(next('bases', 'parent, name, batch'), { id });
    // The rows say which bytes a pointer to one of its commits means.
    if (!ledger.get('SELECT 1 FROM commits WHERE layer = @id AND cited', { id }))
      await ledger.drain(next('entries', 'parent, fold, name, since'), { id });
    ledger.lazily(() => this.#catalog.updateLayer(id, { doomed: 0 }));
  }

  /** Makes versions absent from every commit that had them. Call inside a transaction. */
  forget(tree: string, versions: PastVersion[]): void {
    const blank = Object.keys(NOTHING).map((column) => `${column} = NULL`);
    for (const version of versions) {
      const { key, layer, since } = version;
      const row = { tree, key, layer, since, ...address(slotOf(version)) };
      this.#ledger.run(`UPDATE entries SET ${blank.join(', ')} WHERE ${AT_SLOT} AND since = @since`, row);
      this.#ledger.run('UPDATE bases SET entry = NULL WHERE layer = @layer AND parent = @parent AND name = @name', row);
      this.#ledger.run('INSERT OR IGNORE INTO forgotten VALUES (@tree, @key)', row);
    }
  }

  /** Keeps `TreeState.depthOf` true of the folders above this entry, so that a move need not walk what it carries. */
  deepen(state: LayerState, entry: Entry | undefined): void {
    if (entry?.type !== 'directory') return;
    const length = Buffer.byteLength(entry.path) + state.depthOf(entry);
    const sql = 'INSERT INTO depths VALUES (@node, @bytes) ON CONFLICT DO UPDATE SET bytes = max(bytes, @bytes)';
    for (
      let above = state.folder(entry.parent);
      above && above.node !== ROOT_ENTRY.node;
      above = state.folder(above.parent)
    ) {
      const bytes = length - Buffer.byteLength(above.path);
      if (state.depthOf(above) < bytes) this.#ledger.run(sql, { node: above.node, bytes });
    }
  }

  #write(layer: number, seq: number, { parent, name, after }: Write, mayReplace = true): void {
    const spelled = after && nameOf(after.path) !== name ? nameOf(after.path) : null;
    const { node, type, hash, size, mode, mtime, target } = after ?? NOTHING;
    const row = { layer, seq, parent, fold: foldOf(name), name, spelled, node, type, hash, size, mode, mtime, target };
    if (mayReplace)
      this.#ledger.run(`UPDATE entries SET until = @seq WHERE ${AT_SLOT} AND until IS NULL AND since < @seq`, row);
    this.#ledger.run(INSERT, row);
  }
}
