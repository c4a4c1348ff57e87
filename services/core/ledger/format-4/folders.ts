/** Finds where each folder stood in each layer, and when, and how deep it is. */
import type { Database } from '../../../storage/sqlite.ts';
import { childOf, folderNode, OldCatalog, parentOf, type Row, type Span } from './old.ts';
import { visitAll, type Mark, type Work } from './step.ts';

/** A folder at one path. One that a layer starts with is there since `INHERITED`. */
export type Stay = Span & { layer: number; node: string; key: string };

export const INHERITED = -1;

export const STAYS = `CREATE TABLE stays (
  layer INTEGER, node TEXT, since INTEGER, until INTEGER, key TEXT NOT NULL, PRIMARY KEY (layer, node, since)
) STRICT, WITHOUT ROWID`;

const ADD_STAY = 'INSERT OR IGNORE INTO stays VALUES (@layer, @node, @since, @until, @key)';

/** Of a branch's inherited folders, only those that it wrote in or over have a stay. */
export function findFolders(db: Database, mark: Mark): Work {
  const old = new OldCatalog(db);
  const inherit = (layer: number, key: string): void => {
    const node = folderNode(old.inherited(layer, key));
    if (node) db.run(ADD_STAY, { layer, node, key, since: INHERITED, until: old.firstTouch(layer, key) });
  };
  const sql = `SELECT layer, parent, fold, name, since, until, path, node, type FROM old_entries
    WHERE (layer, parent, fold, name, since) > (@layer, @parent, @fold, @name, @since)
    ORDER BY layer, parent, fold, name, since LIMIT @limit`;
  let previous: Row | undefined;
  return visitAll<Row>(db, mark, { sql, first: { layer: 0, parent: '', fold: '', name: '', since: 0 } }, (row) => {
    const key = childOf(row.parent, row.name);
    if (previous?.layer !== row.layer || previous.parent !== row.parent) inherit(row.layer, row.parent);
    previous = row;
    inherit(row.layer, key);
    if (row.type !== 'directory') return;
    db.run(ADD_STAY, { ...row, key });
    deepen(db, old, row);
  });
}

/** A depth may be too large but never too small, so each folder that the layer ever had on the way down gets it. */
function deepen(db: Database, old: OldCatalog, { layer, path }: Row): void {
  // It may still hold what the folder that it replaced held.
  const replaced = folderNode(old.inherited(layer, path.normalize()));
  const beneath =
    db.get<{ bytes: number }>('SELECT bytes FROM depths WHERE node = @replaced', { replaced })?.bytes ?? 0;
  const length = Buffer.byteLength(path) + beneath;
  const sql = 'INSERT INTO depths VALUES (@node, @bytes) ON CONFLICT DO UPDATE SET bytes = @bytes WHERE bytes < @bytes';
  for (let above = beneath ? path : parentOf(path); above !== '/'; above = parentOf(above)) {
    const key = above.normalize();
    for (const folder of [old.inherited(layer, key), ...old.rowsAt(layer, key)])
      if (folder?.type === 'directory') db.run(sql, { node: folder.node, bytes: length - Buffer.byteLength(above) });
  }
}
