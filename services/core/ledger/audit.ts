import { sha256 } from '../base/ids.ts';
import type { Clock } from './clock.ts';
import type { Ledger } from './ledger.ts';

export interface AuditRow {
  id: number;
  time: number;
  actor: string;
  event: string;
  details: string;
  hash: string;
}

function link(previous: string, row: Omit<AuditRow, 'hash'>): string {
  return sha256(JSON.stringify([previous, row.id, row.time, row.actor, row.event, row.details]));
}

/** Append-only. Each row's hash covers the one before, so a row cannot be changed or cut out unnoticed. */
export class Audit {
  readonly #ledger: Ledger;
  readonly #clock: Clock;

  constructor(ledger: Ledger, clock: Clock) {
    this.#ledger = ledger;
    this.#clock = clock;
  }

  /** Joins the caller's transaction, if there is one. */
  record(actor: string, event: string, details: object): void {
    this.#ledger.lazily(() => {
      const last = this.#ledger.get<AuditRow>('SELECT id, hash FROM audit ORDER BY id DESC LIMIT 1');
      const row = { id: (last?.id ?? 0) + 1, time: this.#clock.now(), actor, event, details: JSON.stringify(details) };
      this.#ledger.insert('audit', { ...row, hash: link(last?.hash ?? '', row) });
    });
  }

  /** Newest first. */
  list(filter: { event?: string; actor?: string }, before: number | undefined, limit: number): AuditRow[] {
    return this.#ledger.all(
      `SELECT * FROM audit WHERE id < coalesce(@before, 1e18) AND (@event IS NULL OR event = @event)
       AND (@actor IS NULL OR actor = @actor) ORDER BY id DESC LIMIT @limit`,
      { event: filter.event, actor: filter.actor, before, limit },
    );
  }

  async verify(): Promise<{ entries: number; brokenAt?: number }> {
    let last = { id: 0, hash: '' };
    for (;;) {
      const rows = this.#ledger.all<AuditRow>('SELECT * FROM audit WHERE id > @id ORDER BY id LIMIT 2000', last);
      if (rows.length === 0) return { entries: last.id };
      for (const row of rows) {
        if (row.hash !== link(last.hash, row)) return { entries: last.id, brokenAt: row.id };
        last = row;
      }
      await new Promise(setImmediate);
    }
  }
}
