/** The merges and writes that were under way when the box stopped. Recovery then settles them as it does its own. */
import type { Database } from '../../../storage/sqlite.ts';
import { address, AT_KEY, folderNode, nameOf, OldCatalog, otherNode, parentOf, type Difference } from './old.ts';
import { visitAll, type Mark, type Work } from './step.ts';

interface Unfinished {
  id: number | string;
  layer: number;
  seq: number;
}

const NOTHING = { path: null, node: null, type: null, hash: null, size: null, mode: null, mtime: null, target: null };

function intentOf(db: Database, table: string, id: number | string): unknown {
  return JSON.parse(db.get<{ intent: string }>(`SELECT intent FROM ${table} WHERE id = @id`, { id })?.intent ?? '');
}

/** A merge's rows wait at the commit number after the head. They join the old ones, and are converted with them. */
export function stageMerges(db: Database, mark: Mark): Work {
  const sql = `SELECT trees.id, trees.layer, seq + 1 AS seq FROM trees JOIN commits ON commits.id = head
               WHERE trees.id > @id AND trees.intent IS NOT NULL ORDER BY trees.id LIMIT @limit`;
  return visitAll<Unfinished>(db, mark, { sql, first: { id: '' } }, function* ({ id, layer, seq }) {
    const { differences, ...intent } = intentOf(db, 'trees', id) as { differences: Difference[] };
    for (const { key, after } of differences) {
      const row = { ...(after ?? NOTHING), ...address(key), layer, seq };
      db.run(`UPDATE old_entries SET until = @seq WHERE ${AT_KEY} AND until IS NULL AND since < @seq`, row);
      db.run(
        `INSERT OR REPLACE INTO old_entries VALUES (
           @layer, @parent, @fold, @name, @seq, NULL, @path, @node, @type, @hash, @size, @mode, @mtime, @target)`,
        row,
      );
      yield 0;
    }
    db.update('trees', id, { intent: JSON.stringify(intent) });
  });
}

/**
 * Format 3 moved a folder on a volume file by file, so part of it may be at each end. The two ends become two folders,
 * and a path that is a folder both before and after stays the same one. Then each path is one slot.
 */
export function convertWrites(db: Database, mark: Mark): Work {
  const old = new OldCatalog(db);
  const sql = 'SELECT id, id AS layer, seq FROM layers WHERE id > @id AND intent IS NOT NULL ORDER BY id LIMIT @limit';
  return visitAll<Unfinished>(db, mark, { sql, first: { id: 0 } }, function* (branch) {
    const planned = intentOf(db, 'layers', branch.id) as Difference[];
    const present = new Set(planned.map(({ before }) => folderNode(before)));
    const folders = new Map<string, string>();
    const differences: string[] = [];
    for (const { key, after: wanted } of planned) {
      const parent = folders.get(parentOf(key)) ?? folderNode(old.get(branch, parentOf(key)));
      const before = old.get(branch, key);
      const after = wanted && { ...wanted, parent };
      if (after?.type === 'directory') {
        after.node = folderNode(before) ?? (present.has(after.node) ? otherNode(after) : after.node);
        folders.set(key, after.node);
      }
      if (parent)
        differences.push(JSON.stringify({ parent, name: nameOf(key), before: before && { ...before, parent }, after }));
      yield 0;
    }
    db.update('layers', branch.id, { intent: `{"differences":[${differences.join()}]}` });
  });
}
