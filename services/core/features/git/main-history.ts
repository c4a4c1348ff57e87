/** Main's merges as Git commits, from the lease's grant on. */
import type { Commit } from '../../catalog/catalog.ts';
import { Import } from './import.ts';
import type { Mirror } from './mirror.ts';

/**
 * By commit number: the tips of branches that a merge took whole. As its second parent, a tip makes the client's next
 * pull of main a fast-forward. Work that stayed behind rules that out, since Git would take it for merged.
 */
function absorbedTips(mirror: Mirror, commits: Commit[]): Map<number, string> {
  const { proposals, branches, workspace, unmerged } = mirror.parts;
  const latest = new Map<number, Commit>();
  for (const commit of commits.filter(({ lease_id }) => lease_id === mirror.lease.id))
    latest.set(proposals.find(commit.proposal_id ?? '')?.branch ?? 0, commit);
  return new Map(
    [...latest].flatMap(([id, { seq }]) => {
      const [branch, tip] = [branches.find(id), mirror.tip(id)];
      if (branch?.state !== 'active' || !tip || tip.oid === tip.base_oid || tip.pushed) return [];
      return workspace.base(branch).seq >= seq && !unmerged.mayHave(branch) ? [[seq, tip.oid] as const] : [];
    }),
  );
}

export async function exportMain(mirror: Mirror): Promise<void> {
  const { lease, scope, progress, parts } = mirror;
  const { ledger, catalog, mainline, workspace, clock } = parts;
  const head = mainline.head(lease.tree);
  const isFresh = progress?.scope !== scope;
  if (!isFresh && progress.seq === head.seq) return;
  const first = isFresh ? Math.max(progress?.seq ?? 0, lease.granted_seq) : progress.seq + 1;
  const commits = [...catalog.commitsBetween(head.layer, first, head.seq)];
  const absorbed = absorbedTips(mirror, commits);
  const own = { run_id: lease.run_id, lease_id: lease.id, principal: lease.principal };

  await using contents = workspace.contents(lease.tree);
  using objects = new Import(mirror, contents);
  const made: { seq: number; mark: string }[] = [];
  let previous = isFresh ? undefined : catalog.state(catalog.layer(head.layer), progress.seq);
  for (const commit of commits) {
    // The changes of merges whose snapshots have been thinned go into the next commit.
    if (!commit.kept) continue;
    const state = catalog.stateAt(commit);
    const parents = [made.at(-1)?.mark ?? mirror.mainAt()?.oid, absorbed.get(commit.seq)].filter(
      (each) => each !== undefined,
    );
    const differences = await mirror.shown(
      previous,
      state,
      catalog.writtenIn(head.layer, (previous?.seq ?? 0) + 1, commit.seq),
    );
    const facts = previous
      ? {
          // Another run's words may name what this lease cannot see.
          subject: (commit.lease_id === lease.id && commit.intent) || `Merge ${commit.id}`,
          time: commit.time,
          run_id: commit.run_id ?? '',
          lease_id: commit.lease_id ?? '',
          principal: commit.principal ?? '',
        }
      : {
          subject: `Show main at ${commit.id} to this lease`,
          time: Math.min(clock.now(), progress ? Infinity : lease.created_at),
          tree: Import.EMPTY,
          ...own,
        };
    if (differences.length || !previous)
      made.push({ seq: commit.seq, mark: await objects.commit({ parents, differences, ...facts }) });
    previous = state;
  }
  await objects.finish((idOf) => {
    const row = { id: lease.id, scope, seq: head.seq };
    for (const { seq, mark } of made)
      ledger.run('INSERT OR REPLACE INTO git_commits VALUES (@id, @seq, @oid, @scope)', {
        ...row,
        seq,
        oid: idOf(mark),
      });
    ledger.run(
      `INSERT INTO git_repositories VALUES (@id, @seq, @scope, '') ON CONFLICT DO UPDATE SET seq = @seq, scope = @scope`,
      row,
    );
  });
}
