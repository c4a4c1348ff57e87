/** What agents have taken out of main without asking, kept so that many small steps count as one large one. */
import { each } from '../../../storage/slices.ts';
import { DAY, LIMITS } from '../../base/limits.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Ledger } from '../../ledger/ledger.ts';

/** A file that a family of leases has altered within a day. `seq` is main's commit from before it first did. */
export interface Worn {
  node: string;
  seq: number;
  worn: number;
}

/** A file whose earlier versions it is no loss to lack, from main's commit `seq` on. */
export interface Settled {
  seq: number;
  /** Main's commit at which it last took in what another file lost, or 0. If it has, it is not its maker's to rewrite. */
  inherits: number;
}

export class Wear {
  readonly #ledger: Ledger;
  readonly #clock: Clock;

  constructor(ledger: Ledger, clock: Clock) {
    this.#ledger = ledger;
    this.#clock = clock;
  }

  /** By node. */
  async ofFamily(family: string): Promise<Map<string, Worn>> {
    const sql =
      'SELECT * FROM wear WHERE family = @family AND node > @node AND time > @since ORDER BY node LIMIT @limit';
    const found = new Map<string, Worn>();
    const rows = this.#ledger.pages<Worn>(sql, { family, since: this.#clock.now() - DAY }, { node: '' });
    await each(rows, (row) => found.set(row.node, row));
    return found;
  }

  settledAt(node: string): Settled | undefined {
    return this.#ledger.get('SELECT seq, inherits FROM settled WHERE node = @node', { node });
  }

  add(family: string, { node, seq, worn }: Worn): void {
    this.#ledger.run(
      `INSERT INTO wear VALUES (@family, @node, @time, @seq, @worn) ON CONFLICT DO UPDATE SET
         seq = iif(time > @since, seq, @seq), worn = iif(time > @since, max(worn, @worn), @worn), time = @time`,
      { family, node, seq, worn, time: this.#clock.now(), since: this.#clock.now() - DAY },
    );
  }

  settle(node: string, { seq, inherits }: Settled): void {
    this.#ledger.run(
      `INSERT INTO settled VALUES (@node, @time, @seq, @inherits)
       ON CONFLICT DO UPDATE SET time = @time, seq = max(seq, @seq), inherits = max(inherits, @inherits)`,
      { node, seq, inherits, time: this.#clock.now() },
    );
  }

  /** A person has seen the day's total. */
  clear(family: string): Promise<void> {
    const sql =
      'DELETE FROM wear WHERE family = @family AND node IN (SELECT node FROM wear WHERE family = @family LIMIT @limit)';
    return this.#ledger.drain(sql, { family });
  }

  /** No run outlasts its branch, and no version is looked at that is older than that and the trash window. */
  async expire(trashWindow: number): Promise<void> {
    const now = this.#clock.now();
    await this.#ledger.drain(
      'DELETE FROM wear WHERE (family, node) IN (SELECT family, node FROM wear WHERE time < @time LIMIT @limit)',
      { time: now - DAY },
    );
    await this.#ledger.drain(
      'DELETE FROM settled WHERE node IN (SELECT node FROM settled WHERE time < @time LIMIT @limit)',
      {
        time: now - Math.max(trashWindow, LIMITS.branchTtl),
      },
    );
  }
}
