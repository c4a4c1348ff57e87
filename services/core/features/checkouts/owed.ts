import type { Clock } from '../../ledger/clock.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Trouble } from './inventory.ts';

export interface Debt {
  id: number;
  node: string;
  since_age: number;
  /** `open` is no trouble, only a wait. */
  trouble: Trouble | 'open' | null;
}

/** The nodes that a checkout may not have as main has them. Filling one is working through these, so it resumes. */
export class Owed {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #checkout: number;

  constructor(ledger: Ledger, clock: Clock, checkout: number) {
    this.#ledger = ledger;
    this.#clock = clock;
    this.#checkout = checkout;
  }

  /** Oldest first, with those that are added meanwhile. */
  list(): IteratorObject<Debt> {
    const sql = `SELECT * FROM checkout_owed INDEXED BY checkout_owed_in_order
                 WHERE checkout = @checkout AND id > @id ORDER BY id LIMIT @limit`;
    return this.#ledger.pages<Debt>(sql, { checkout: this.#checkout }, { id: 0 });
  }

  count(): number {
    const sql = 'SELECT count(*) AS nodes FROM checkout_owed WHERE checkout = @checkout';
    return this.#ledger.get<{ nodes: number }>(sql, { checkout: this.#checkout })?.nodes ?? 0;
  }

  has(node: string | null): boolean {
    const sql = 'SELECT 1 FROM checkout_owed WHERE checkout = @checkout AND node = @node';
    return this.#ledger.get(sql, { checkout: this.#checkout, node }) !== undefined;
  }

  /** Whether it is new. */
  add(node: string): boolean {
    const sql = 'INSERT OR IGNORE INTO checkout_owed (checkout, node, since_age) VALUES (@checkout, @node, @age)';
    return this.#write(sql, { node, age: this.#clock.age() }) > 0;
  }

  remove(node: string): void {
    this.#write('DELETE FROM checkout_owed WHERE checkout = @checkout AND node = @node', { node });
  }

  /** The wait for a close does not count toward an alert. */
  mark(debt: Debt, trouble: Debt['trouble']): void {
    if (debt.trouble === trouble) return;
    const since = debt.trouble === 'open' ? this.#clock.age() : debt.since_age;
    const sql = 'UPDATE checkout_owed SET trouble = @trouble, since_age = @since WHERE id = @id';
    this.#write(sql, { id: debt.id, trouble, since });
  }

  #write(sql: string, parameters: object): number {
    return this.#ledger.lazily(() => this.#ledger.run(sql, { ...parameters, checkout: this.#checkout })).changes;
  }
}
