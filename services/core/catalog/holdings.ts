import { setImmediate } from 'node:timers/promises';
import { Pace } from '../../storage/slices.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Commit } from './catalog.ts';

const SLICE_ROWS = 1000;
const AFTER = 'entries AS version INDEXED BY entries_by_node WHERE layer = @layer AND node > @after';

/** The hash that ends a slice, in which no layer has more than so many others. "g" follows every hash. */
const END_OF_SLICE = `SELECT coalesce(min((SELECT hash FROM entries INDEXED BY entries_by_hash
  WHERE layer = layers.id AND hash > @after ORDER BY hash LIMIT 1 OFFSET ${SLICE_ROWS})), 'g') AS last FROM layers WHERE kept`;
const STAYS = `SELECT hash, size, layer, since, until, CASE WHEN until IS NULL THEN 0 ELSE NOT EXISTS (
    SELECT 1 FROM entries AS next INDEXED BY entries_by_node
    WHERE next.layer = entries.layer AND next.node = entries.node AND next.since = entries.until AND next.size > 0
  ) END AS is_deleted
  FROM layers CROSS JOIN entries INDEXED BY entries_by_hash ON layer = layers.id AND hash > @after AND hash <= @last
  WHERE layers.kept`;
const ONLY_IN_THIS_COMMIT = `since <= @seq AND until > @seq AND NOT EXISTS (
  SELECT 1 FROM entries AS same INDEXED BY entries_by_node JOIN commits ON commits.layer = @layer AND kept AND seq != @seq
    AND seq >= same.since AND seq < coalesce(same.until, 1e18)
  WHERE same.layer = @layer AND same.node = version.node AND same.hash = version.hash)`;

export interface Amount {
  files: number;
  bytes: number;
}

/** The time for which one file of a layer had some content. */
export interface Stay {
  layer: number;
  since: number;
  until: number | null;
  /** It ended with the file's deletion or emptying. */
  is_deleted: number;
}

/** How many bytes commits and layers hold. */
export class Holdings {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** Visits each distinct content that main or a branch has had. Other calls run between slices. */
  async eachContent(visit: (size: number, stays: Stay[]) => void): Promise<void> {
    const pace = new Pace();
    for (let after = ''; after !== 'g';) {
      const last = this.#ledger.get<{ last: string }>(END_OF_SLICE, { after })?.last ?? 'g';
      const rows = this.#ledger.all<Stay & { hash: string; size: number }>(STAYS, { after, last });
      for (const stays of Map.groupBy(rows, ({ hash }) => hash).values()) visit(stays[0]?.size ?? 0, stays);
      after = last;
      if (pace.isDue) await pace.rest();
    }
  }

  /** Whether any branch, snapshot or entry of the trash still has these bytes. */
  has(hash: string): boolean {
    const found = this.#ledger.get(
      `SELECT 1 FROM layers CROSS JOIN entries INDEXED BY entries_by_hash ON entries.layer = layers.id AND hash = @hash
       WHERE layers.kept AND (until IS NULL OR EXISTS (
         SELECT 1 FROM commits WHERE commits.layer = layers.id AND commits.kept AND seq >= since AND seq < until))`,
      { hash },
    );
    return found !== undefined;
  }

  /** Whether these bytes stay once a branch has replaced them: in main, or for its checkpoints, proposals or pointers. */
  outlives({ id }: { id: number }, hash: string): boolean {
    const found = this.#ledger.get(
      `SELECT 1 FROM layers CROSS JOIN entries INDEXED BY entries_by_hash ON entries.layer = layers.id AND hash = @hash
       WHERE layers.kept AND (branch IS NULL OR (branch = @id AND EXISTS (
         SELECT 1 FROM commits INDEXED BY commits_kept
         WHERE commits.layer = layers.id AND commits.kept AND commits.seq >= since AND commits.seq < coalesce(until, 1e18)
           AND (cited = 2 OR commits.id IN (SELECT commit_id FROM checkpoints WHERE checkpoints.branch = @id
                                            UNION SELECT commit_id FROM proposals WHERE proposals.branch = @id)))))`,
      { id, hash },
    );
    return found !== undefined;
  }

  /** The versions that no other snapshot of main has. */
  onlyIn(commit: Commit): Promise<Amount> {
    return this.#sum(commit, ONLY_IN_THIS_COMMIT);
  }

  /** The bytes that a branch has now or at one of these commits, and that main never had. `replaced` is a node to leave out. */
  ofBranch(branch: { id: number; layer: number; tree: string }, commits: string[], replaced?: string): number {
    const row = this.#ledger.get<{ bytes: number }>(
      `SELECT total(size) AS bytes FROM (
         SELECT DISTINCT node, hash, size FROM layers JOIN entries AS own ON own.layer = layers.id
         WHERE branch = @id AND kept AND hash IS NOT NULL
           AND ((own.layer = @layer AND until IS NULL AND node IS NOT @replaced)
             OR EXISTS (SELECT 1 FROM json_each(@commits) JOIN commits ON commits.id = value
                        WHERE commits.layer = own.layer AND commits.seq >= since AND commits.seq < coalesce(until, 1e18)))
           AND NOT EXISTS (SELECT 1 FROM entries AS main INDEXED BY entries_by_node
                           WHERE main.layer = (SELECT layer FROM trees WHERE trees.id = @tree)
                             AND main.node = own.node AND main.hash = own.hash))`,
      { id: branch.id, tree: branch.tree, layer: branch.layer, commits: JSON.stringify(commits), replaced },
    );
    return row?.bytes ?? 0;
  }

  /** Other calls run between slices. */
  async #sum({ layer, seq }: Commit, condition: string): Promise<Amount> {
    const total = { files: 0, bytes: 0 };
    for (let after = ''; ; await setImmediate()) {
      const last = this.#ledger.get<{ node: string | null }>(
        `SELECT max(node) AS node FROM (SELECT node FROM ${AFTER} ORDER BY node LIMIT ${SLICE_ROWS})`,
        { layer, after },
      )?.node;
      if (!last) return total;
      const slice = this.#ledger.get<Amount>(
        `SELECT count(*) AS files, total(size) AS bytes
         FROM (SELECT DISTINCT node, hash, size FROM ${AFTER} AND node <= @last AND hash IS NOT NULL AND ${condition})`,
        { layer, seq, after, last },
      );
      total.files += slice?.files ?? 0;
      total.bytes += slice?.bytes ?? 0;
      after = last;
    }
  }
}
