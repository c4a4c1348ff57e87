import Sqlite from 'better-sqlite3';
import { each, Pace } from './slices.ts';

export type Parameters = Record<string, unknown>;

const PAGE_ROWS = 250;

/** A SQLite file with numbered migrations and cached statements. Every commit is synced unless made `lazily`. */
export class Database {
  readonly #db: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #transaction: Sqlite.Transaction<(work: () => unknown) => unknown>;
  #mode = 'FULL';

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
    this.#sync('FULL');
    return this.#transaction(work) as Result;
  }

  /** A transaction that survives a crash of the process, and reaches the disk with the next synced one. */
  lazily<Result>(work: () => Result): Result {
    if (this.#db.inTransaction) return work();
    this.#sync('NORMAL');
    return this.#transaction(work) as Result;
  }

  /** Writes lazily, a slice at a time, each in a transaction of its own. Do not call it inside one. */
  async inSlices<Item>(items: Iterable<Item>, write: (item: Item) => unknown): Promise<void> {
    const [rest, pace] = [items[Symbol.iterator](), new Pace()];
    for (let next = rest.next(); !next.done;) {
      if (pace.isDue) await pace.rest();
      this.lazily(() => {
        do write(next.value as Item);
        while (!(next = rest.next()).done && !pace.isDue);
      });
    }
  }

  /** Repeats a statement, which takes its `@limit` of rows out of its own reach, until it finds no more. */
  async drain(sql: string, parameters: Parameters = {}): Promise<void> {
    const pace = new Pace();
    while (this.lazily(() => this.run(sql, { ...parameters, limit: PAGE_ROWS })).changes >= PAGE_ROWS)
      if (pace.isDue) await pace.rest();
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
    if (!statement.readonly) this.#sync('FULL');
    return statement;
  }

  /** Set only when it changes, since reads commit lazily one after another. A transaction keeps the mode that it began in. */
  #sync(mode: 'NORMAL' | 'FULL'): void {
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
