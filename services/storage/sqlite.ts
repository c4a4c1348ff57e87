import Sqlite from 'better-sqlite3';
import { each, Pace } from './slices.ts';

export type Parameters = Record<string, unknown>;

const PAGE_ROWS = 250;
/** A commit writes each page that was touched, and a slice touches most pages of an index by hash. More would make the commit long. */
const SLICES_PER_COMMIT = 10;

/** One long write. Its transaction may be committed by another caller, who leaves any failure here. */
interface LongWrite {
  slices: number;
  failure?: Error;
}

/** A SQLite file with numbered migrations and cached statements. Every commit is synced unless made `lazily`. */
export class Database {
  readonly #db: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #transaction: Sqlite.Transaction<(work: () => unknown) => unknown>;
  #mode = 'FULL';
  #generation = 0;
  /** Whether the caller's code is running inside a transaction. */
  #isInside = false;
  /** The long write that has left its transaction open while it rests. Whoever else writes commits that first. */
  #resting: LongWrite | undefined;

  /** Migration N, counted from 1, takes format N-1 to format N. */
  constructor(file: string, migrations: readonly string[]) {
    this.#db = new Sqlite(file);
    this.#transaction = this.#db.transaction((work: () => unknown) => work());
    const format = this.#db.pragma('user_version', { simple: true }) as number;
    if (format > migrations.length) {
      this.#db.close();
      throw new Error(
        `${file} has format ${format}, and this release reads formats up to ${migrations.length}. ` +
          'Nothing was changed. Use a newer release of Agent NAS.',
      );
    }
    this.#db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON');
    migrations.slice(format).forEach((migration, index) => {
      this.transaction(() => this.#db.exec(`${migration}; PRAGMA user_version = ${format + index + 1}`));
    });
  }

  get isOpen(): boolean {
    return this.#db.open;
  }

  /** How many rows this connection has written. */
  get changes(): number {
    return this.get<{ rows: number }>('SELECT total_changes() AS rows')?.rows ?? 0;
  }

  /** While this stays the same, nothing that this connection wrote has changed what a query gives. */
  get generation(): number {
    return this.#generation;
  }

  get<Row>(sql: string, parameters: Parameters = {}): Row | undefined {
    return this.#prepare(sql).get(parameters) as Row | undefined;
  }

  all<Row>(sql: string, parameters: Parameters = {}): Row[] {
    return this.#prepare(sql).all(parameters) as Row[];
  }

  run(sql: string, parameters: Parameters = {}): Sqlite.RunResult {
    return this.#prepare(sql).run(parameters);
  }

  /** `table` and the row's keys are written in the code; only values may come from a caller. */
  insert(table: string, row: object): number {
    const columns = Object.keys(row);
    const sql = `INSERT INTO ${table} (${columns.join(', ')}) VALUES (@${columns.join(', @')})`;
    return Number(this.run(sql, row as Parameters).lastInsertRowid);
  }

  update(table: string, id: string | number, fields: object): void {
    const assignments = Object.keys(fields).map((column) => `${column} = @${column}`);
    this.run(`UPDATE ${table} SET ${assignments.join(', ')} WHERE id = @id`, { ...fields, id });
  }

  transaction<Result>(work: () => Result): Result {
    this.#prepareToWrite('FULL');
    return this.#atomically(work);
  }

  /** A transaction that survives a crash of the process, and reaches the disk with the next synced one. */
  lazily<Result>(work: () => Result): Result {
    this.#prepareToWrite('NORMAL');
    return this.#isInside ? work() : this.#atomically(work);
  }

  /** Takes what was written lazily to the disk. A commit that changes no page would not, and this one always writes the first. */
  sync(): void {
    const format = this.#db.pragma('user_version', { simple: true }) as number;
    this.transaction(() => this.#db.exec(`PRAGMA user_version = ${format}`));
  }

  /** Writes lazily, a slice at a time. If it fails, some of the first items stay written. Do not call it inside a transaction. */
  async inSlices<Item>(items: Iterable<Item>, write: (item: Item) => unknown): Promise<void> {
    const rest = items[Symbol.iterator]();
    let next = rest.next();
    if (next.done) return;
    await this.#writeLong(() => {
      write(next.value as Item);
      return !(next = rest.next()).done;
    });
  }

  /** Repeats a statement, which takes its `@limit` of rows out of its own reach, until it finds no more. */
  drain(sql: string, parameters: Parameters = {}): Promise<void> {
    return this.#writeLong(() => this.run(sql, { ...parameters, limit: PAGE_ROWS }).changes >= PAGE_ROWS);
  }

  /**
   * The rows of a query, fetched a page of `@limit` at a time. `first` gives the parameters after which it starts, and
   * each later page takes them from the last row's columns of the same names.
   */
  *pages<Row extends object>(sql: string, parameters: Parameters, first: Partial<Row>): Generator<Row> {
    for (let after = first; ;) {
      const rows = this.all<Row>(sql, { ...parameters, ...after, limit: PAGE_ROWS });
      yield* rows;
      const last = rows[PAGE_ROWS - 1];
      if (!last) return;
      after = Object.fromEntries(Object.keys(first).map((name) => [name, last[name as keyof Row]])) as Partial<Row>;
    }
  }

  /** What SQLite finds wrong with the file. A table at a time, so that callers are served in between. */
  async damage(): Promise<string[]> {
    const found: string[] = [];
    await each(this.all<{ name: string }>(`SELECT name FROM main.sqlite_schema WHERE type = 'table'`), ({ name }) => {
      // It may have been dropped since the last slice.
      if (!this.get('SELECT 1 FROM main.sqlite_schema WHERE name = @name', { name })) return;
      try {
        const lines = this.all<Record<string, string>>(`PRAGMA main.quick_check("${name}")`).flatMap(
          Object.values<string>,
        );
        found.push(...lines.filter((line) => line !== 'ok'));
      } catch (error) {
        found.push(`${name}: ${(error as Error).message}`);
      }
    });
    return found;
  }

  loadExtension(file: string): void {
    this.#db.loadExtension(file);
  }

  close(): void {
    this.#db.close();
  }

  #prepare(sql: string): Sqlite.Statement {
    let statement = this.#statements.get(sql);
    // SQLite plans a statement again at every run if the planner may look at a bare parameter's value, which makes a
    // look-up seven times slower. A unary plus changes no value and hides it.
    if (!statement) this.#statements.set(sql, (statement = this.#db.prepare(sql.replaceAll('@', '+@'))));
    if (statement.readonly) return statement;
    this.#prepareToWrite('FULL');
    this.#generation++;
    return statement;
  }

  /** `step` says whether there is more. */
  async #writeLong(step: () => boolean): Promise<void> {
    const [pace, own]: [Pace, LongWrite] = [new Pace(), { slices: 0 }];
    for (let hasMore = true; hasMore;) {
      if (this.#resting === own && this.#db.inTransaction) this.#resting = undefined;
      else {
        this.#prepareToWrite('NORMAL');
        if (own.failure) throw own.failure;
        this.#db.exec('BEGIN');
      }
      try {
        this.#isInside = true;
        do hasMore = step();
        while (hasMore && !pace.isDue);
        if (hasMore && ++own.slices % SLICES_PER_COMMIT) this.#resting = own;
        else this.#db.exec('COMMIT');
      } catch (error) {
        this.#abandon();
        throw error;
      } finally {
        this.#isInside = false;
      }
      if (hasMore) await pace.rest();
    }
  }

  #atomically<Result>(work: () => Result): Result {
    const wasInside = this.#isInside;
    this.#isInside = true;
    try {
      return this.#transaction(work) as Result;
    } catch (error) {
      this.#generation++;
      throw error;
    } finally {
      this.#isInside = wasInside;
    }
  }

  #abandon(): void {
    this.#generation++;
    if (this.#db.inTransaction) this.#db.exec('ROLLBACK');
  }

  /** The mode is set only when it changes, since reads commit lazily one after another. A transaction keeps the one that it began in. */
  #prepareToWrite(mode: 'NORMAL' | 'FULL'): void {
    if (this.#isInside) return;
    const resting = this.#resting;
    this.#resting = undefined;
    try {
      if (resting) this.#db.exec('COMMIT');
    } catch (error) {
      if (resting) resting.failure = error as Error;
      this.#abandon();
    }
    if (mode !== this.#mode && !this.#db.inTransaction) this.#db.exec(`PRAGMA synchronous = ${(this.#mode = mode)}`);
  }
}

/** Takes a lock that the system frees when this process ends, however it ends. Undefined if another holds it. */
export function tryLock(file: string): { release(): void } | undefined {
  const db = new Sqlite(file, { timeout: 0 });
  try {
    db.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return { release: () => void db.close() };
  } catch (error) {
    db.close();
    if (error instanceof Sqlite.SqliteError && error.code === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}
