/**
 * Converts the rows of format 3, which the fourth migration has set aside, to format 4. Each slice commits together with
 * the mark of how far it came, so the work goes on from there after a kill or a full disk.
 *
 * Like any released migration, this folder never changes. That is why it shares no code with the rest of core.
 */
import { setImmediate } from 'node:timers/promises';
import type { Database } from '../../../storage/sqlite.ts';
import { anchorLabels, anchorLeases, anchorPeople, anchorPolicies } from './anchors.ts';
import { convertBases } from './bases.ts';
import { findFolders, STAYS } from './folders.ts';
import { convertWrites, stageMerges } from './intents.ts';
import { separateBaseNodes, separateNodes } from './nodes.ts';
import { clearProposals, convertProposals, NEW_CHANGES, refillProposals } from './proposals.ts';
import { fillSlots } from './slots.ts';
import { discard, statements, type Mark, type Step } from './step.ts';
import { copyTrash } from './trash.ts';

/** Nothing but the box's status is served meanwhile, and longer slices write each page less often. */
const SLICE_MS = 100;

/** With the share of the time that each takes, for those that pass over the whole catalog. */
const STEPS: [Step, share?: number][] = [
  [statements(STAYS, NEW_CHANGES)],
  [stageMerges],
  [separateNodes, 0.05],
  [separateBaseNodes],
  [convertBases],
  [convertWrites],
  [statements('INSERT INTO freezes SELECT DISTINCT gate_id, branch, 1 FROM frozen')],
  [convertProposals],
  [clearProposals],
  [refillProposals],
  [anchorLeases],
  [anchorPeople],
  [anchorPolicies],
  [anchorLabels],
  [copyTrash],
  [discard('new_changes', 'rowid')],
  [discard('old_bases', 'layer, key')],
  [discard('old_labels', 'tree, key')],
  [discard('old_trash', 'rowid')],
  // The new indexes are made while their table is empty: sorting a full one cannot be cut into slices.
  [statements('DROP INDEX entries_by_node', 'CREATE INDEX entries_by_node ON entries (layer, node, since)')],
  [
    statements(
      'DROP INDEX entries_by_hash',
      'CREATE INDEX entries_by_hash ON entries (layer, hash) WHERE hash IS NOT NULL',
    ),
  ],
  [statements('DROP INDEX entries_by_since', 'CREATE INDEX entries_by_since ON entries (layer, since + 0)')],
  [findFolders, 0.1],
  [fillSlots, 0.8],
  [discard('stays', 'layer, node, since')],
  [discard('old_entries', 'layer, parent, fold, name, since'), 0.04],
];

interface Position {
  step: number;
  mark: Mark;
  /** How many of the old catalog's `rows` this step has dealt with. */
  done: number;
  rows: number;
}

function* remaining(db: Database, at: Position): Generator<void> {
  for (const [step] of STEPS.slice(at.step)) {
    for (const rows of step(db, at.mark)) {
      at.done += rows;
      yield;
    }
    Object.assign(at, { step: at.step + 1, mark: {}, done: 0 });
  }
}

function fractionOf({ step, done, rows }: Position): number {
  const finished = STEPS.slice(0, step).reduce((sum, [, share = 0]) => sum + share, 0);
  return finished + (STEPS[step]?.[1] ?? 0) * Math.min(1, done / rows);
}

/** Does nothing to a ledger that is converted. */
export async function convert(
  db: Database,
  onProgress?: (fraction: number) => void,
  signal?: AbortSignal,
): Promise<void> {
  if (!db.get(`SELECT 1 FROM sqlite_schema WHERE name = 'conversion'`)) return;
  const saved = db.get(
    'SELECT step, mark, done, coalesce(rows, (SELECT count(*) FROM old_entries)) AS rows FROM conversion',
  ) as Omit<Position, 'mark'> & { mark: string };
  const at = { ...saved, mark: JSON.parse(saved.mark) as Mark };
  const work = remaining(db, at);
  const slice = (): boolean => {
    const until = performance.now() + SLICE_MS;
    let isFinished;
    do isFinished = work.next().done === true;
    while (!isFinished && performance.now() < until);
    if (isFinished) db.run('DROP TABLE conversion');
    else
      db.run('UPDATE conversion SET step = @step, mark = @mark, done = @done, rows = @rows', {
        ...at,
        mark: JSON.stringify(at.mark),
      });
    return isFinished;
  };
  while (!db.lazily(slice)) {
    if (at.rows > 0) onProgress?.(fractionOf(at));
    await setImmediate();
    signal?.throwIfAborted();
  }
}
