/** Format 3 worked with one node at two paths of a tree. Format 4 finds a folder's contents, and a file's bytes, by node. */
import type { Database } from '../../../storage/sqlite.ts';
import { AT_KEY, childOf, OldCatalog, otherNode, type Entry, type Row } from './old.ts';
import { visitAll, type Mark, type Work } from './step.ts';

/** Whichever had the node first keeps it. Main's layer comes before those over it. */
export function separateNodes(db: Database, mark: Mark): Work {
  const old = new OldCatalog(db);
  const sql = `SELECT layer, node, count(*) AS rows FROM old_entries INDEXED BY entries_by_node
    WHERE (layer, node) > (@layer, @node) AND node IS NOT NULL GROUP BY layer, node ORDER BY layer, node LIMIT @limit`;
  const first = { layer: 0, node: '' };
  return visitAll<typeof first & { rows: number }>(db, mark, { sql, first }, ({ layer, node, rows }) => {
    const inherited = old.inheritedNode(layer, node);
    if (rows === 1 && !inherited) return;
    let takenUntil = inherited ? (old.firstTouch(layer, inherited.key) ?? Infinity) : 0;
    const own =
      'SELECT * FROM old_entries INDEXED BY entries_by_node WHERE layer = @layer AND node = @node ORDER BY since';
    for (const row of db.all<Row>(own, { layer, node })) {
      if (row.since >= takenUntil) takenUntil = row.until ?? Infinity;
      else {
        const other = otherNode({ node, key: childOf(row.parent, row.name) });
        db.run(`UPDATE old_entries SET node = @other WHERE ${AT_KEY} AND since = @since`, { ...row, other });
      }
    }
  });
}

/**
 * A merge base has a node twice when the arrival of a move has merged and its departure has not. The arrival keeps the
 * node, since the branch has it there.
 */
export function separateBaseNodes(db: Database, mark: Mark): Work {
  const old = new OldCatalog(db);
  const sql = 'SELECT id, seq FROM layers WHERE id > @id AND kept AND base IS NOT NULL ORDER BY id LIMIT @limit';
  return visitAll<{ id: number; seq: number }>(db, mark, { sql, first: { id: 0 } }, function* ({ id: layer, seq }) {
    const keys = new Map<string, string>();
    const rebased = 'SELECT key FROM old_bases WHERE layer = @layer AND key > @key ORDER BY key LIMIT @limit';
    for (const { key } of db.pages<Entry>(rebased, { layer }, { key: '' })) {
      yield 0;
      const entry = old.mergeBase(layer, key);
      if (!entry) continue;
      const seenAt = keys.get(entry.node);
      const twinKey = seenAt ?? old.inheritedNode(layer, entry.node)?.key;
      const twin = twinKey === undefined || twinKey === key ? undefined : old.mergeBase(layer, twinKey);
      keys.set(entry.node, key);
      if (twin?.node !== entry.node) continue;
      const [kept, other] = old.get({ layer, seq }, twin.key)?.node === twin.node ? [twin, entry] : [entry, twin];
      keys.set(entry.node, kept.key);
      const row = { layer, key: other.key, entry: JSON.stringify({ ...other, node: otherNode(other) }) };
      db.run('INSERT OR REPLACE INTO old_bases VALUES (@layer, @key, @entry)', row);
    }
  });
}
