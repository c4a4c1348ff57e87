import type { Database, Parameters } from '../../../storage/sqlite.ts';

/** How far a step has come. It is saved with each slice, and `inner` is the same for the row after `after`. */
export interface Mark {
  after?: object;
  inner?: Mark;
}

/** Work that a slice, and so a kill, may end at any `yield`. Each gives the number of rows that were just dealt with. */
export type Work = Generator<number, void>;

export type Step = (db: Database, mark: Mark) => Work;

/** As `Database.pages` takes it. */
export interface Query<Row> {
  sql: string;
  parameters?: Parameters;
  first: Partial<Row>;
}

/** Visits the rows of a query that lie after the mark. Whatever `visit` does before a `yield` of its own may be repeated. */
export function* visitAll<Row extends object>(
  db: Database,
  mark: Mark,
  { sql, parameters = {}, first }: Query<Row>,
  visit: (row: Row) => Work | void,
): Work {
  const names = Object.keys(first) as (keyof Row)[];
  for (const row of db.pages<Row>(sql, parameters, mark.after ?? first)) {
    const work = visit(row);
    if (work) yield* work;
    mark.after = Object.fromEntries(names.map((name) => [name, row[name]]));
    mark.inner = undefined;
    yield work ? 0 : 1;
  }
}

/** A step of statements that commit together. */
export function statements(...sql: string[]): Step {
  return function* (db) {
    yield 0;
    for (const each of sql) db.run(each);
  };
}

/** A step that empties a table a few rows at a time, and drops it. */
export function discard(table: string, key: string): Step {
  return function* (db) {
    const sql = `DELETE FROM ${table} WHERE (${key}) IN (SELECT ${key} FROM ${table} LIMIT 500)`;
    for (let rows; (rows = db.run(sql).changes);) yield rows;
    db.run(`DROP TABLE ${table}`);
  };
}
