import type { Database } from '../../../storage/sqlite.ts';
import { visitAll, type Mark, type Work } from './step.ts';

/** The rowids come along, since the trash is listed in their order. */
export function copyTrash(db: Database, mark: Mark): Work {
  const sql = 'SELECT rowid AS rowid, * FROM old_trash WHERE rowid > @rowid ORDER BY rowid LIMIT @limit';
  return visitAll(db, mark, { sql, first: { rowid: 0 } }, (row) => void db.insert('trash', row));
}
