/** Replaces the paths that leases, people, policies and labels stored with anchors. */
import { randomBytes } from 'node:crypto';
import type { Database } from '../../../storage/sqlite.ts';
import { visitAll, type Mark, type Work } from './step.ts';

const DEFAULT_TREE = 'home';

/** All who name a path with one grip share its anchor. */
function anchorAt(db: Database, tree: string, grip: 'moves' | 'spreads', path: string): string {
  const place = { tree, grip, key: path.normalize(), path };
  const sql =
    'SELECT anchor FROM anchors WHERE tree = @tree AND key = @key AND until IS NULL AND path = @path AND grip = @grip';
  const shared = db.get<{ anchor: string }>(sql, place)?.anchor;
  const anchor = shared ?? `an_${randomBytes(8).toString('hex')}`;
  if (!shared) db.insert('anchors', { ...place, anchor, since: 0 });
  return anchor;
}

export function anchorLeases(db: Database, mark: Mark): Work {
  const sql = 'SELECT id, tree, terms FROM leases WHERE id > @id ORDER BY id LIMIT @limit';
  return visitAll<{ id: string; tree: string; terms: string }>(db, mark, { sql, first: { id: '' } }, (lease) => {
    const terms = JSON.parse(lease.terms) as { grants: { path: string; actions: string[] }[]; exclude: string[] };
    const grants = terms.grants.map(({ path, actions }) => ({
      anchor: anchorAt(db, lease.tree, 'moves', path),
      actions,
    }));
    const exclude = terms.exclude.map((path) => anchorAt(db, lease.tree, 'spreads', path));
    db.update('leases', lease.id, { terms: JSON.stringify({ ...terms, grants, exclude }) });
  });
}

export function anchorPeople(db: Database, mark: Mark): Work {
  const sql = 'SELECT name, folders FROM people WHERE name > @name ORDER BY name LIMIT @limit';
  return visitAll<{ name: string; folders: string }>(db, mark, { sql, first: { name: '' } }, ({ name, folders }) => {
    const anchors = (JSON.parse(folders) as string[]).map((path) => anchorAt(db, DEFAULT_TREE, 'moves', path));
    db.run('UPDATE people SET folders = @folders WHERE name = @name', { name, folders: JSON.stringify(anchors) });
  });
}

/** Only the version in force follows moves. */
export function anchorPolicies(db: Database, mark: Mark): Work {
  const sql = `SELECT tree, max(version) AS version, document FROM policies WHERE tree > @tree
               GROUP BY tree ORDER BY tree LIMIT @limit`;
  return visitAll<{ tree: string; document: string }>(db, mark, { sql, first: { tree: '' } }, (policy) => {
    const { rules } = JSON.parse(policy.document) as { rules: { path: string; schema?: string }[] };
    const paths = rules.flatMap(({ path, schema }) => (schema === undefined ? [path] : [path, schema]));
    const anchors = JSON.stringify(
      Object.fromEntries(paths.map((path) => [path, anchorAt(db, policy.tree, 'moves', path)])),
    );
    db.run('UPDATE policies SET anchors = @anchors WHERE tree = @tree AND version = @version', { ...policy, anchors });
  });
}

export function anchorLabels(db: Database, mark: Mark): Work {
  const sql = 'SELECT * FROM old_labels WHERE (tree, key) > (@tree, @key) ORDER BY tree, key LIMIT @limit';
  const first = { tree: '', key: '' };
  return visitAll<typeof first & { labels: string }>(db, mark, { sql, first }, ({ tree, key, labels }) => {
    for (const label of JSON.parse(labels) as string[])
      db.insert('anchors', { anchor: `label ${label}`, tree, grip: 'clings', key, path: key, since: 0 });
  });
}
