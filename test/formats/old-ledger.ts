/** Writes a ledger's catalog as format 3 had it. A tree here is a Map from each path's key to its entry. */
import { createHash } from 'node:crypto';
import { MIGRATIONS } from '../../services/core/ledger/migrations.ts';
import { Database } from '../../services/storage/sqlite.ts';

export const parentOf = (key) => key.slice(0, key.lastIndexOf('/')) || '/';
export const nameOf = (key) => key.slice(key.lastIndexOf('/') + 1);
export const isWithin = (key, folder) => key === folder || key.startsWith(`${folder}/`);
export const digest = (text) => createHash('sha256').update(String(text)).digest('hex');

export const openOld = (file) => new Database(file, MIGRATIONS.slice(0, 3));

/** A file if it has `bytes`, and otherwise a folder. */
export function entryAt(path, node, bytes) {
  const content =
    bytes === undefined
      ? { type: 'directory', hash: null, size: 0, mode: 0o755 }
      : { type: 'file', hash: digest(bytes), size: bytes.length, mode: 0o644 };
  return { key: path.normalize(), path, node, ...content, mtime: 1, target: null };
}

/** Folders first. */
export function differences(from, to) {
  return [...new Set([...from.keys(), ...to.keys()])]
    .sort()
    .map((key) => ({ key, before: from.get(key), after: to.get(key) }))
    .filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after));
}

const NOTHING = { path: null, node: null, type: null, hash: null, size: null, mode: null, mtime: null, target: null };

export function record(db, layer, seq, changed) {
  for (const { key, after } of changed) {
    const name = nameOf(key);
    const row = { ...(after ?? NOTHING), parent: parentOf(key), fold: name.toLowerCase(), name, layer, seq };
    db.run(
      `UPDATE entries SET until = @seq WHERE layer = @layer AND parent = @parent AND fold = @fold AND name = @name
       AND until IS NULL AND since < @seq`,
      row,
    );
    db.run(
      `INSERT OR REPLACE INTO entries VALUES (
         @layer, @parent, @fold, @name, @seq, NULL, @path, @node, @type, @hash, @size, @mode, @mtime, @target)`,
      row,
    );
  }
}

/** Format 3 paired by node, then by path, then by bytes, and a folder's move was that of each entry in it. */
export function netChanges(changed) {
  const [left, arrived] = ['before', 'after'].map((side) => new Set(changed.flatMap((each) => each[side] ?? [])));
  const changes = [];
  for (const trait of ['node', 'key', 'hash']) {
    for (const after of arrived) {
      const before = left.values().find((each) => after[trait] && each[trait] === after[trait]);
      if (before?.type !== after.type) continue;
      left.delete(before);
      arrived.delete(after);
      if (before.key !== after.key) changes.push({ kind: 'renamed', before, after });
      else if (before.hash !== after.hash || before.mode !== after.mode)
        changes.push({ kind: 'modified', before, after });
    }
  }
  for (const before of left) changes.push({ kind: 'deleted', before });
  for (const after of arrived) changes.push({ kind: 'added', after });
  return changes;
}

/** Gives a ledger that has a tree a branch's layer that is no longer kept, with rows enough to take some slices. */
export function addBallast(file, rows) {
  const db = openOld(file);
  db.transaction(() => {
    const { id: tree, head: base } = db.get('SELECT * FROM trees');
    const layer = db.insert('layers', { tree, branch: 1, base, seq: 1, kept: 0 });
    for (let index = 0; index < rows; index++)
      record(db, layer, 0, [{ key: `/${index}`, after: entryAt(`/${index}`, digest(index).slice(0, 12), `${index}`) }]);
  });
  db.close();
}
