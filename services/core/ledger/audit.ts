import { each } from '../../storage/slices.ts';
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

const REDACTION = 'redaction';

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

  /**
   * Takes these words out of every entry. Each entry that changes is vouched for by a new one, which names what its hash
   * would now be, so the chain still shows any other change.
   */
  async redact(actor: string, words: string[]): Promise<void> {
    const hidden = words.map((word) => JSON.stringify(word).slice(1, -1));
    let previous = '';
    await each(this.#rows(), (row) => {
      const details = hidden.reduce((text, word) => text.replaceAll(word, '(forgotten)'), row.details);
      if (details !== row.details && row.event !== REDACTION) {
        this.#ledger.lazily(() => {
          this.record(actor, REDACTION, { entry: row.id, hash: link(previous, { ...row, details }) });
          this.#ledger.update('audit', row.id, { details });
        });
      }
      previous = row.hash;
    });
  }

  async verify(): Promise<{ entries: number; brokenAt?: number }> {
    let last = { id: 0, hash: '' };
    /** The entries that differ from their hash, with the hash that they have now. */
    const changed = new Map<number, string>();
    await each(this.#rows(), (row) => {
      const hash = link(last.hash, row);
      if (hash !== row.hash) changed.set(row.id, hash);
      else if (row.event === REDACTION) {
        const vouched = JSON.parse(row.details) as { entry: number; hash: string };
        if (changed.get(vouched.entry) === vouched.hash) changed.delete(vouched.entry);
      }
      last = row;
    });
    const [brokenAt] = changed.keys();
    return brokenAt === undefined ? { entries: last.id } : { entries: brokenAt - 1, brokenAt };
  }

  #rows(): Iterable<AuditRow> {
    return this.#ledger.pages<AuditRow>('SELECT * FROM audit WHERE id > @id ORDER BY id LIMIT @limit', {}, { id: 0 });
  }
}
