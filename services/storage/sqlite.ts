import Sqlite from 'better-sqlite3';

export type Parameters = Record<string, unknown>;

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
