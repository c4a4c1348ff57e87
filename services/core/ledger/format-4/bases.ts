/** Turns the merge bases of branches from paths into slots, which give the same tree when laid over the base commit. */
import type { Database } from '../../../storage/sqlite.ts';
import { folderNode, nameOf, OldCatalog, parentOf } from './old.ts';
import { visitAll, type Mark, type Work } from './step.ts';

export function convertBases(db: Database, mark: Mark): Work {
  const old = new OldCatalog(db);
  const sql = `SELECT layer, key FROM old_bases
               WHERE (layer, key) > (@layer, @key) ORDER BY layer, key LIMIT @limit`;

  const write = (layer: number, key: string): void => {
    const [above, name, entry] = [parentOf(key), nameOf(key), old.mergeBase(layer, key)];
    // The slot that the path had in the base commit is empty, unless another path fills it.
    const left = old.inherited(layer, key) && folderNode(old.inherited(layer, above));
    if (left) db.run('INSERT OR IGNORE INTO bases VALUES (@layer, @left, @name, 0, NULL)', { layer, left, name });
    const parent = folderNode(old.mergeBase(layer, above));
    if (!parent) return;
    const row = { layer, parent, name, entry: entry && JSON.stringify({ ...entry, parent }) };
    db.run('INSERT OR REPLACE INTO bases VALUES (@layer, @parent, @name, 0, @entry)', row);
  };

  return visitAll<{ layer: number; key: string }>(
    db,
    mark,
    { sql, first: { layer: 0, key: '' } },
    function* ({ layer, key }) {
      write(layer, key);
      const replaced = folderNode(old.inherited(layer, key));
      if (!replaced || replaced === folderNode(old.mergeBase(layer, key))) return;
      for (const child of old.keysIn(old.baseOf(layer)?.layer, key)) {
        if (!old.isRebased(layer, child) && old.inherited(layer, child)) write(layer, child);
        yield 0;
      }
    },
  );
}
