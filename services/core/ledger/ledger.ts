import { Database } from '../../storage/sqlite.ts';
import { convert } from './format-4/convert.ts';
import { MIGRATIONS } from './migrations.ts';

/** The record of everything but file bytes. */
export class Ledger extends Database {
  private constructor(file: string) {
    super(file, MIGRATIONS);
  }

  /**
   * Brings an older format up to date first. If that is long, `onProgress` is told the fraction done after each slice.
   * When `signal` or a fault stops it, the next opening goes on from there.
   */
  static async open(file: string, onProgress?: (fraction: number) => void, signal?: AbortSignal): Promise<Ledger> {
    const ledger = new Ledger(file);
    try {
      await convert(ledger, onProgress, signal);
      return ledger;
    } catch (error) {
      ledger.close();
      throw error;
    }
  }

  /** A further connection, for another thread, to a ledger that is open. It cannot write. */
  static reading(file: string): Ledger {
    const ledger = new Ledger(file);
    ledger.run('PRAGMA query_only = ON');
    return ledger;
  }

  setting<Value>(id: string): Value | undefined {
    const row = this.get<{ value: string }>('SELECT value FROM settings WHERE id = @id', { id });
    return row && (JSON.parse(row.value) as Value);
  }

  setSetting(id: string, value: unknown): void {
    this.run('INSERT OR REPLACE INTO settings VALUES (@id, @value)', { id, value: JSON.stringify(value) });
  }
}
