import { Database, type Parameters } from '../../storage/sqlite.ts';
import { convert } from './format-4/convert.ts';
import { MIGRATIONS } from './migrations.ts';

const MOST_REMEMBERED = 500;

/** The record of everything but file bytes. */
export class Ledger extends Database {
  readonly #isWriter: boolean;
  /** By statement, and then by the values of its parameters. */
  readonly #answers = new Map<string, Map<string, unknown>>();
  #answersOf = -1;

  private constructor(file: string, isWriter: boolean) {
    super(file, MIGRATIONS);
    this.#isWriter = isWriter;
  }

  /**
   * Brings an older format up to date first. If that is long, `onProgress` is told the fraction done after each slice.
   * When `signal` or a fault stops it, the next opening goes on from there.
   */
  static async open(file: string, onProgress?: (fraction: number) => void, signal?: AbortSignal): Promise<Ledger> {
    const ledger = new Ledger(file, true);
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
    const ledger = new Ledger(file, false);
    ledger.run('PRAGMA query_only = ON');
    return ledger;
  }

  /** As `get`, for what one call asks many times. The answer is remembered until anything is written. */
  lookUp<Row extends object>(sql: string, parameters: Parameters): Row | undefined {
    const row = this.#remember(sql, parameters, () => this.get<Row>(sql, parameters));
    return row && { ...row };
  }

  /** The same for `all`. */
  lookUpAll<Row extends object>(sql: string, parameters: Parameters): Row[] {
    return this.#remember(sql, parameters, () => this.all<Row>(sql, parameters)).map((row) => ({ ...row }));
  }

  setting<Value>(id: string): Value | undefined {
    const row = this.lookUp<{ value: string }>('SELECT value FROM settings WHERE id = @id', { id });
    return row && (JSON.parse(row.value) as Value);
  }

  setSetting(id: string, value: unknown): void {
    this.run('INSERT OR REPLACE INTO settings VALUES (@id, @value)', { id, value: JSON.stringify(value) });
  }

  #remember<Answer>(sql: string, parameters: Parameters, ask: () => Answer): Answer {
    // Another thread's connection does not learn of writes.
    if (!this.#isWriter) return ask();
    if (this.#answersOf !== this.generation) this.#answers.clear();
    this.#answersOf = this.generation;
    let answers = this.#answers.get(sql);
    if (!answers || answers.size >= MOST_REMEMBERED) this.#answers.set(sql, (answers = new Map<string, unknown>()));
    const key = Object.values(parameters).join('\0');
    if (!answers.has(key)) answers.set(key, ask());
    return answers.get(key) as Answer;
  }
}
