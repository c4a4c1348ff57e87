import { Database } from '../../storage/sqlite.ts';
import { MIGRATIONS } from './migrations.ts';

/** The record of everything but file bytes. */
export class Ledger extends Database {
  constructor(file: string) {
    super(file, MIGRATIONS);
  }

  setting<Value>(id: string): Value | undefined {
    const row = this.get<{ value: string }>('SELECT value FROM settings WHERE id = @id', { id });
    return row && (JSON.parse(row.value) as Value);
  }

  setSetting(id: string, value: unknown): void {
    this.run('INSERT OR REPLACE INTO settings VALUES (@id, @value)', { id, value: JSON.stringify(value) });
  }
}
