/**
 * Rewrites the changes of open proposals so that they do to main what they did. In format 4 a renamed folder takes along
 * what it holds: what went with it is no change any more, and what stayed at its path has become one.
 */
import type { Database } from '../../../storage/sqlite.ts';
import { folderNode, nameOf, OldCatalog, parentOf, sameContent, type Entry, type Moment } from './old.ts';
import { visitAll, type Mark, type Work } from './step.ts';

interface Change {
  kind: string;
  before?: Entry;
  after?: Entry;
}

type Proposal = Moment & { id: string; branch: number; gate_id: string | null };

const OPEN = `SELECT proposals.id, branch, gate_id, layer, seq FROM proposals CROSS JOIN commits ON commits.id = commit_id
  WHERE proposals.id > @id AND status IN ('pending', 'conflicted') ORDER BY proposals.id LIMIT @limit`;

/** In the order of a proposal: by path, a deletion first. */
export const NEW_CHANGES = `CREATE TABLE new_changes (
  proposal TEXT, key TEXT, arrives INTEGER, change TEXT NOT NULL, UNIQUE (proposal, key, arrives)
) STRICT`;

function changesOf(db: Database, { id }: Proposal): IteratorObject<Change> {
  const sql = `SELECT position, change FROM proposal_changes WHERE proposal = @id AND position > @position
               ORDER BY position LIMIT @limit`;
  return db
    .pages<{ position: number; change: string }>(sql, { id }, { position: -1 })
    .map(({ change }) => JSON.parse(change) as Change);
}

function* convertChanges(db: Database, old: OldCatalog, proposal: Proposal): Work {
  const { id, layer, branch, gate_id } = proposal;
  /** The folders that leave a path, by its key, and the key that each goes to. */
  const leaving = new Map<string, { node: string; to?: string }>();
  for (const { kind, before, after } of changesOf(db, proposal)) {
    if (before?.type === 'directory' && kind !== 'modified')
      leaving.set(before.key, { node: before.node, to: after?.key });
    yield 0;
  }

  const withParent = (entry: Entry | undefined, node: (key: string) => string | undefined): object | undefined =>
    entry && { ...entry, parent: node(parentOf(entry.key)) };
  const proposed = (key: string): string | undefined => folderNode(old.get(proposal, key));
  const based = (key: string): string | undefined =>
    leaving.get(key)?.node ??
    folderNode(old.mergeBase(layer, key)) ??
    folderNode(old.inherited(layer, key)) ??
    proposed(key);
  const add = (kind: string, before: Entry | undefined, after: Entry | undefined): void => {
    const change = JSON.stringify({ kind, before: withParent(before, based), after: withParent(after, proposed) });
    const row = { id, key: (after ?? before)?.key, arrives: Number(after !== undefined), change };
    db.run('INSERT OR IGNORE INTO new_changes VALUES (@id, @key, @arrives, @change)', row);
    if (kind !== 'renamed' || gate_id === null) return;
    const sql = `INSERT INTO frozen (branch, key, gate_id, beneath) VALUES (@branch, @key, @gate_id, @beneath)
                 ON CONFLICT DO UPDATE SET beneath = max(beneath, @beneath)`;
    const beneath = Number(after?.type === 'directory');
    for (const end of [before, after]) db.run(sql, { branch, gate_id, key: end?.key, beneath });
  };

  /** The paths in folders that leave, and whose own change says what becomes of them. */
  const covered = new Set<string>();
  for (const { kind, before, after } of changesOf(db, proposal)) {
    const folder = before && leaving.get(parentOf(before.key));
    if (folder && proposed(parentOf(before.key))) covered.add(before.key);
    if (!folder || !after) add(kind, before, after);
    else if (folder.to !== parentOf(after.key) || nameOf(before.key) !== nameOf(after.key))
      add('renamed', before, after);
    else if (!sameContent(before, after)) add('modified', before, after);
    yield 0;
  }

  for (const folder of leaving.keys()) {
    yield 0;
    if (!proposed(folder)) continue;
    for (const from of [layer, old.baseOf(layer)?.layer]) {
      for (const key of old.keysIn(from, folder)) {
        const [before, after] = covered.has(key) ? [] : [old.mergeBase(layer, key), old.get(proposal, key)];
        if (before && after && sameContent(before, after)) add('renamed', before, after);
        yield 0;
      }
    }
  }
}

export function convertProposals(db: Database, mark: Mark): Work {
  const old = new OldCatalog(db);
  return visitAll<Proposal>(db, mark, { sql: OPEN, first: { id: '' } }, (proposal) =>
    convertChanges(db, old, proposal),
  );
}

export function clearProposals(db: Database, mark: Mark): Work {
  const sql =
    'DELETE FROM proposal_changes WHERE rowid IN (SELECT rowid FROM proposal_changes WHERE proposal = @id LIMIT 500)';
  return visitAll<Proposal>(db, mark, { sql: OPEN, first: { id: '' } }, function* ({ id }) {
    while (db.run(sql, { id }).changes) yield 0;
  });
}

export function refillProposals(db: Database, mark: Mark): Work {
  const sql = `SELECT * FROM new_changes WHERE (proposal, key, arrives) > (@proposal, @key, @arrives)
               ORDER BY proposal, key, arrives LIMIT @limit`;
  const insert = `INSERT INTO proposal_changes (proposal, position, change)
    VALUES (@proposal, coalesce((SELECT max(position) FROM proposal_changes WHERE proposal = @proposal) + 1, 0), @change)`;
  return visitAll(db, mark, { sql, first: { proposal: '', key: '', arrives: 0 } }, (row) => void db.run(insert, row));
}
