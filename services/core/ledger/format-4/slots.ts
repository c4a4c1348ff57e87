/**
 * Writes the catalog's rows. At every commit, a slot holds what format 3 had under that name at the path where the
 * slot's folder then stood, and nothing while the folder stood nowhere.
 *
 * A folder's move wrote a row for all that it held. Those rows stay, because a file's history and its review status are
 * read from when its rows begin.
 */
import type { Database } from '../../../storage/sqlite.ts';
import { INHERITED, type Stay } from './folders.ts';
import { AT_KEY, childOf, nameOf, OldCatalog, sameContent, toEntry, type Entry, type Row } from './old.ts';
import { visitAll, type Mark, type Work } from './step.ts';

interface Version {
  since: number;
  entry?: Entry;
}

const NOTHING = { node: null, type: null, hash: null, size: null, mode: null, mtime: null, target: null };

const INSERT = `INSERT INTO entries VALUES (
  @layer, @parent, @fold, @name, @since, @until, @spelled, @node, @type, @hash, @size, @mode, @mtime, @target)`;

const NAMES = `SELECT fold, name FROM old_entries WHERE layer = @layer AND parent = @key AND (fold, name) > (@fold, @name)
  UNION SELECT fold, name FROM old_entries WHERE layer = @base AND parent = @key AND (fold, name) > (@fold, @name)
  ORDER BY fold, name LIMIT @limit`;

export function fillSlots(db: Database, mark: Mark): Work {
  const old = new OldCatalog(db);
  const sql = `SELECT layer, node FROM stays WHERE (layer, node) > (@layer, @node)
               GROUP BY layer, node ORDER BY layer, node LIMIT @limit`;
  return visitAll<Stay>(db, mark, { sql, first: { layer: 0, node: '' } }, function* ({ layer, node }) {
    const stays = joined(
      db.all('SELECT * FROM stays WHERE layer = @layer AND node = @node ORDER BY since', { layer, node }),
    );
    // Unless the folder never left its place, what it inherits there changes slots too.
    const isStill = stays.every(({ since, until }) => since === INHERITED && until === null);
    const base = isStill ? undefined : old.baseOf(layer)?.layer;
    const paths = `SELECT DISTINCT key FROM stays WHERE layer = @layer AND node = @node AND key > @key ORDER BY key LIMIT @limit`;
    const folder = (mark.inner ??= {});
    yield* visitAll<Stay>(db, folder, { sql: paths, parameters: { layer, node }, first: { key: '' } }, ({ key }) => {
      const names = { sql: NAMES, parameters: { layer, base, key }, first: { fold: '', name: '' } };
      return visitAll<Row>(db, (folder.inner ??= {}), names, ({ fold, name }) => {
        const slot = { layer, parent: node, fold, name };
        if (stays.length > 1 && db.get(`SELECT 1 FROM entries WHERE ${AT_KEY}`, slot)) return;
        const versions = versionsOf(old, stays, name);
        for (const [index, { since, entry }] of versions.entries()) {
          const spelled = entry && nameOf(entry.path) !== name ? nameOf(entry.path) : null;
          db.run(INSERT, { ...(entry ?? NOTHING), ...slot, spelled, since, until: versions[index + 1]?.since ?? null });
        }
      });
    });
  });
}

/** A new mode or mtime does not end a stay. */
function joined(stays: Stay[]): Stay[] {
  const result: Stay[] = [];
  for (const stay of stays) {
    const last = result.at(-1);
    if (last?.key === stay.key && last.until === stay.since) last.until = stay.until;
    else result.push(stay);
  }
  return result;
}

function identical(a: Entry | undefined, b: Entry | undefined): boolean {
  if (!a || !b) return a === b;
  return sameContent(a, b) && a.node === b.node && a.mtime === b.mtime && nameOf(a.path) === nameOf(b.path);
}

/** The layer's own versions of one name in a folder, oldest first. */
function versionsOf(old: OldCatalog, stays: Stay[], name: string): Version[] {
  const versions: Version[] = [];
  let current: Entry | undefined;
  const note = (since: number, entry: Entry | undefined, wasWritten: boolean): void => {
    if (since !== INHERITED && (wasWritten || !identical(current, entry))) versions.push({ since, entry });
    current = entry;
  };
  for (const [index, { layer, key: folder, since, until }] of stays.entries()) {
    const key = childOf(folder, name);
    const rows = old.rowsAt(layer, key);
    const found = rows.findLast((row) => row.since <= since);
    note(since, found ? toEntry(found) : old.inherited(layer, key), found?.since === since && found.type !== null);
    for (const row of rows)
      if (row.since > since && row.since < (until ?? Infinity)) note(row.since, toEntry(row), true);
    if (until !== null && stays[index + 1]?.since !== until) note(until, undefined, false);
  }
  return versions;
}
