/**
 * Checks the ledger, the storage, the index and the audit chain against each other, while the box is in use. It changes
 * nothing. Whatever looks wrong is looked at again with its tree or branch held still, since it may have been in motion.
 */
import { setImmediate } from 'node:timers/promises';
import type { Inspection, Snapshot } from '../storage/engine.ts';
import type { Database } from '../storage/sqlite.ts';
import type { Box } from './box.ts';
import type { Layer } from './catalog/catalog.ts';
import type { Entry } from './catalog/entry.ts';
import { childOf, parentOf, type PathKey } from './paths.ts';

export const AREAS = ['ledger', 'storage', 'index', 'audit'] as const;

export interface Problem {
  area: (typeof AREAS)[number];
  problem: string;
}

/** The key of a row of the catalog. */
export type Position = [layer: number, parent: string, fold: string, name: string, since: number];
export const START: Position = [0, '', '', '', 0];

const MAIN_COMMITS = 'SELECT commits.id FROM commits JOIN trees USING (layer) WHERE seq > 0';
const AUDITED = `SELECT details ->> 'commit' FROM audit WHERE event = 'merge'`;

/** Each query finds what breaks one rule of the ledger. */
const RULES: [Problem['area'], string, string][] = [
  ['ledger', 'A row names one that is missing, in the table', 'SELECT DISTINCT "table" FROM pragma_foreign_key_check'],
  [
    'ledger',
    'The head is not the newest commit, in the tree',
    'SELECT id FROM trees WHERE head IS NOT (SELECT id FROM commits WHERE layer = trees.layer ORDER BY seq DESC LIMIT 1)',
  ],
  [
    'ledger',
    'A head, a branch, the trash or a snapshot needs a commit that is no longer kept:',
    `SELECT head FROM trees UNION SELECT base FROM layers WHERE kept AND base IS NOT NULL UNION SELECT held_in FROM trash
     UNION SELECT commit_id FROM snapshots EXCEPT SELECT id FROM commits WHERE kept`,
  ],
  ['audit', 'The audit log lacks the merge', `${MAIN_COMMITS} EXCEPT ${AUDITED}`],
  ['audit', 'Main lacks the audited merge', `${AUDITED} EXCEPT ${MAIN_COMMITS}`],
];

function column(database: Database, sql: string, parameters = {}): string[] {
  return database.all<Record<string, string>>(sql, parameters).flatMap(Object.values<string>);
}

/** A table at a time, so that callers are served in between. */
async function damageIn(database: Database): Promise<string[]> {
  const found = [];
  for (const table of column(database, `SELECT name FROM main.sqlite_schema WHERE type = 'table'`)) {
    try {
      found.push(...column(database, `PRAGMA main.quick_check("${table}")`).filter((line) => line !== 'ok'));
    } catch (error) {
      found.push(`${table}: ${(error as Error).message}`);
    }
    await setImmediate();
  }
  return found;
}

async function missingSnapshots({ ledger, engine }: Box): Promise<string[]> {
  const kept = (): string[] =>
    ledger
      .all<Snapshot>(
        'SELECT volume, commits.id AS snapshot FROM commits JOIN layers ON layers.id = layer WHERE commits.kept AND volume IS NOT NULL',
      )
      .map(({ volume, snapshot }) => `${volume}@${snapshot}`);
  // Storage makes a snapshot before the ledger knows it, and destroys it after the ledger lets go.
  const before = new Set(kept());
  for (const { volume, snapshots } of await engine.inventory())
    for (const snapshot of snapshots) before.delete(`${volume}@${snapshot}`);
  return kept().filter((name) => before.has(name));
}

/** Everything but the files. */
export async function checkRecords(box: Box): Promise<Problem[]> {
  const problems: Problem[] = [];
  const add = (area: Problem['area'], words: string, subjects: string[]): void => {
    problems.push(...subjects.slice(0, 100).map((subject) => ({ area, problem: `${words} ${subject}` })));
  };
  add('ledger', 'Its file is damaged:', await damageIn(box.ledger));
  if (problems.length) return problems;
  add('index', 'Its file is damaged:', await damageIn(box.indexer.index));
  for (const [area, words, sql] of RULES) add(area, words, column(box.ledger, sql));
  const { brokenAt } = await box.audit.verify();
  add('audit', 'The chain is broken at entry', brokenAt === undefined ? [] : [String(brokenAt)]);
  add('storage', 'A snapshot is missing:', await missingSnapshots(box));
  const ahead = box.mainline.trees().flatMap(({ id }) => (box.indexer.waiting(id) < 0 ? id : []));
  add('index', 'It is ahead of the ledger, in the tree', ahead);
  return problems;
}

function matches(entry: Entry | undefined, found: Inspection | undefined): boolean {
  if (found?.type !== entry?.type) return false;
  if (found?.type === 'file') return found.hash === entry?.hash && found.size === entry.size;
  return found?.type !== 'symlink' || found.target === entry?.target;
}

async function checkVersion(box: Box, [id, parent, , name, since]: Position, reads: boolean): Promise<Problem[]> {
  const { ledger, catalog, engine, indexer } = box;
  const layer = catalog.layer(id);
  const key = childOf(parent as PathKey, name) as PathKey;
  const row = catalog.rowsAt(id, key).find((each) => each.since === since);
  if (!row || !layer.kept || !layer.volume) return [];
  const { entry, until } = row;
  const isLive = until === null && layer.branch !== null;
  const commit = isLive
    ? undefined
    : ledger.get<{ id: string; seq: number }>(
        `SELECT id, seq FROM commits INDEXED BY commits_kept WHERE layer = @id AND kept AND seq >= @since
         AND seq < coalesce(@until, 1e18) ORDER BY seq DESC LIMIT 1`,
        { id, since, until },
      );
  if (!isLive && !commit) return [];
  const where = `${key} in ${commit ? `commit ${commit.id}` : `the branch ${box.branches.get(layer.branch ?? 0).name}`}`;
  if (catalog.state(layer, commit?.seq).get(parentOf(key))?.type !== 'directory')
    return entry ? [{ area: 'ledger', problem: `${where} has no folder` }] : [];
  if (entry && until === null && layer.branch === null && indexer.missed(layer.tree, entry, since))
    return [{ area: 'index', problem: `${where} is not indexed` }];
  // A forgotten note's bytes stay in the snapshots.
  if (!reads || (!entry && catalog.isForgotten(layer.tree, key))) return [];
  const fault = await engine.inspect({ volume: layer.volume, snapshot: commit?.id, path: entry?.path ?? key }).then(
    (found) => !matches(entry, found) && (found ? 'is not as the ledger has it' : 'is missing'),
    (error: Error) => `cannot be read: ${error.message}`,
  );
  return fault ? [{ area: 'storage', problem: `${where} ${fault}` }] : [];
}

function heldStill<Result>(box: Box, { tree, branch }: Layer, work: () => Promise<Result>): Promise<Result> {
  return branch === null ? box.mainline.queue(tree, work) : box.branches.queue(branch, work);
}

const PAGE = { versions: 5000, time: 5000 };

/** The next few versions that main, a snapshot or a branch still holds. With `reads`, their bytes are read and hashed. */
export async function checkVersions(
  box: Box,
  after: Position,
  reads: boolean,
): Promise<{ versions: number; problems: Problem[]; next?: Position }> {
  const [layer, parent, fold, name, since] = after;
  const rows = box.ledger.all<Record<string, unknown>>(
    `SELECT layer, parent, fold, name, since FROM entries
     WHERE (layer, parent, fold, name, since) > (@layer, @parent, @fold, @name, @since)
     ORDER BY layer, parent, fold, name, since LIMIT ${PAGE.versions}`,
    { layer, parent, fold, name, since },
  );
  const page: Awaited<ReturnType<typeof checkVersions>> = { versions: 0, problems: [] };
  const start = performance.now();
  for (const row of rows) {
    const position = (page.next = Object.values(row) as Position);
    const check = (): Promise<Problem[]> => checkVersion(box, position, reads);
    if ((await check()).length) page.problems.push(...(await heldStill(box, box.catalog.layer(position[0]), check)));
    if (++page.versions % 50 === 0) await setImmediate();
    if (performance.now() - start > PAGE.time) break;
  }
  return page;
}
