import type { Ledger } from '../../ledger/ledger.ts';

/** A person's real folder. `origin` is the commit that its volume is a clone of. */
export interface Checkout {
  id: number;
  lease_id: string;
  volume: string;
  origin: string | null;
  /** The name of the file that proves the folder to be this one. Null until it is made. */
  marker: string | null;
  /** Main's commit number up to which every change is in the folder, or is owed to it. */
  seq: number;
  /** The person's folders when all of it was last compared with main. */
  folders: string | null;
  filled: number;
  /** It goes once main has all its saves. */
  unwanted: number;
  /** Its Previous Versions hold what they must not. */
  stale_versions: number;
}

export class CheckoutRecords {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  list(): Checkout[] {
    return this.#ledger.all('SELECT * FROM checkouts ORDER BY id');
  }

  of(lease: string): Checkout | undefined {
    return this.#ledger.get('SELECT * FROM checkouts WHERE lease_id = @lease', { lease });
  }

  /** The people who have a share and no checkout. */
  lacking(): string[] {
    const sql = `SELECT lease_id FROM shares JOIN leases ON leases.id = lease_id
                 WHERE state = 'owner' AND lease_id NOT IN (SELECT lease_id FROM checkouts)`;
    return this.#ledger.all<Checkout>(sql).map(({ lease_id }) => lease_id);
  }

  /** The next few rows of all the inventories. */
  rowsAfter(id: number, limit: number): { id: number; checkout: number }[] {
    const sql = 'SELECT id, checkout FROM checkout_rows WHERE id > @id ORDER BY id LIMIT @limit';
    return this.#ledger.all(sql, { id, limit });
  }

  /** The record comes before the volume, and goes after it, so no volume is ever an orphan. */
  add(lease_id: string, volume: string): void {
    this.#ledger.insert('checkouts', { lease_id, volume });
  }

  update(id: number, fields: Partial<Checkout>): void {
    this.#ledger.update('checkouts', id, fields);
  }

  /** Forgets what was exchanged, so that nothing can be taken for a deletion. */
  async clear(id: number): Promise<void> {
    this.update(id, { marker: null, folders: null, filled: 0 });
    for (const table of ['checkout_rows', 'checkout_owed', 'checkout_swaps']) {
      const some = `SELECT id FROM ${table} WHERE checkout = @id LIMIT @limit`;
      await this.#ledger.drain(`DELETE FROM ${table} WHERE id IN (${some})`, { id });
    }
  }

  remove(id: number): void {
    this.#ledger.run('DELETE FROM checkouts WHERE id = @id', { id });
  }
}
