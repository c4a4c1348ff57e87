import { each } from '../../storage/slices.ts';
import { present } from '../base/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Catalog, Layer } from './catalog.ts';
import { Draft } from './draft.ts';
import type { Entry, Slot } from './entry.ts';
import type { Write } from './rows.ts';

type Row = Slot & { batch: number; entry: string | null };

function parse({ entry }: Row): Entry | undefined {
  return entry === null ? undefined : (JSON.parse(entry) as Entry);
}

/**
 * The slots of a branch whose merge base is not its layer's base commit, because a merge took them since. A merge writes
 * its own ahead, as the next batch, which counts once the layer says so.
 */
export class Bases {
  readonly #ledger: Ledger;
  readonly #catalog: Catalog;

  constructor(ledger: Ledger, catalog: Catalog) {
    this.#ledger = ledger;
    this.#catalog = catalog;
  }

  any({ id, bases }: Layer): boolean {
    return this.#ledger.get('SELECT 1 FROM bases WHERE layer = @id AND batch <= @bases', { id, bases }) !== undefined;
  }

  at({ id, bases }: Layer, { parent, name }: Slot): Write | undefined {
    const row = this.#ledger.get<Row>(
      `SELECT * FROM bases WHERE layer = @id AND parent = @parent AND name = @name AND batch <= @bases
       ORDER BY batch DESC LIMIT 1`,
      { id, bases, parent, name },
    );
    return row && { parent, name, after: parse(row) };
  }

  /** A later one for the same slot overrules an earlier. */
  of({ id, bases }: Layer): IteratorObject<Write> {
    const sql = `SELECT * FROM bases WHERE layer = @id AND (parent, name, batch) > (@parent, @name, @batch) AND batch <= @bases
                 ORDER BY parent, name, batch LIMIT @limit`;
    return this.#ledger
      .pages<Row>(sql, { id, bases }, { parent: '', name: '', batch: 0 })
      .map((row) => ({ parent: row.parent, name: row.name, after: parse(row) }));
  }

  /** The tree that the layer's unmerged changes are changes to. */
  async tree(layer: Layer): Promise<Draft> {
    const draft = new Draft(present(this.#catalog.state(layer).base, 'base'));
    await each(this.of(layer), ({ after, ...slot }) => draft.set(slot, after));
    return draft;
  }

  /** Counts at once. Call inside a transaction. */
  set({ id, bases }: Layer, write: Write): void {
    this.#write(id, bases, write);
  }

  async stage({ id, bases }: Layer, ...writes: Iterable<Write>[]): Promise<void> {
    await this.#ledger.drain(
      `DELETE FROM bases WHERE layer = @id AND (parent, name, batch) IN (
         SELECT parent, name, batch FROM bases WHERE layer = @id AND batch > @bases LIMIT @limit)`,
      { id, bases },
    );
    for (const some of writes) await this.#ledger.inSlices(some, (write) => this.#write(id, bases + 1, write));
  }

  /** Call inside a transaction. */
  publish({ id, bases }: Layer): void {
    this.#catalog.updateLayer(id, { bases: bases + 1 });
  }

  #write(layer: number, batch: number, { parent, name, after }: Write): void {
    const row = { layer, parent, name, batch, entry: after && JSON.stringify(after) };
    this.#ledger.run('INSERT OR REPLACE INTO bases VALUES (@layer, @parent, @name, @batch, @entry)', row);
  }
}
