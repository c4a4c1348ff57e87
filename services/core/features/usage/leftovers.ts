import { each, gather, some } from '../../../storage/slices.ts';
import { invalid } from '../../base/errors.ts';
import type { Branch, Branches } from '../../branches/branches.ts';
import type { EndedBranches } from '../../branches/ended.ts';
import type { Quota } from '../../branches/quota.ts';
import type { Runs } from '../../branches/runs.ts';
import type { Catalog, Commit } from '../../catalog/catalog.ts';
import { netChanges } from '../../catalog/changes.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { Past } from '../../catalog/past.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Snapshots } from '../../history/snapshots.ts';
import type { Trash } from '../../history/trash.ts';
import type { Lease, Leases } from '../../trust/leases.ts';

interface Parts {
  catalog: Catalog;
  past: Past;
  leases: Leases;
  mainline: Mainline;
  trash: Trash;
  snapshots: Snapshots;
  branches: Branches;
  quota: Quota;
  runs: Runs;
  endedBranches: EndedBranches;
}

interface Holding {
  branches: Branch[];
  /** Of main: those that keep nothing but versions which the lease both wrote and replaced. */
  commits: Commit[];
  bytes: number;
}

/** The space that an ended lease and its descendants still hold, which is none of anybody else's work. */
export class Leftovers {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async of(lease: Lease): Promise<Holding> {
    const { catalog, leases, mainline, branches, quota, snapshots, trash } = this.#parts;
    const line = new Set(leases.line(lease.id));
    const isOwn = (commit: Commit | undefined): commit is Commit => line.has(commit?.lease_id ?? '');
    const held = branches.inState('active', 'expired', 'discarded').filter(({ lease_id }) => line.has(lease_id));
    const ending = new Set(held.map(({ id }) => id));
    const holding: Holding = {
      branches: held,
      commits: [],
      bytes: held.reduce((sum, branch) => sum + quota.held(branch), 0),
    };
    const named = new Set(snapshots.list(lease.tree).map(({ commit_id }) => commit_id));
    const { layer } = mainline.head(lease.tree);
    await each(catalog.keptCommits(layer, lease.granted_seq), async (commit) => {
      const next = isOwn(commit) ? catalog.commitAt(layer, commit.seq + 1) : undefined;
      if (!isOwn(next) || named.has(commit.id) || trash.holdsAnyIn(commit.id)) return;
      if (
        catalog
          .layersOver(commit.id)
          .some(({ branch }) => !ending.has(branch ?? 0) && branches.get(branch ?? 0).state !== 'gone')
      )
        return;
      const state = catalog.stateAt(commit);
      const replaced = await gather(await netChanges(await catalog.differencesOf(next)), ({ before, after }) =>
        before?.type === 'file' && before.hash !== after?.hash ? before : undefined,
      );
      const isForeign = (entry: Entry): boolean =>
        !isOwn(catalog.commitAt(layer, this.#parts.past.writtenAt(state, entry)));
      if (await some(replaced, isForeign)) return;
      holding.commits.push(commit);
      holding.bytes += replaced.reduce((sum, { size }) => sum + size, 0);
    });
    return holding;
  }

  /** Its unmerged work goes, and the versions that it replaced of its own files. Main is unchanged. */
  async free(lease: Lease, password: string | undefined): Promise<number> {
    const { catalog, runs, endedBranches, snapshots, branches } = this.#parts;
    if (lease.state === 'active')
      throw invalid('lease_id', 'the lease is in force. Revoke it first.', { problem: 'agent_active' });
    const { branches: held, commits, bytes } = await this.of(lease);
    for (const { id } of held) {
      await branches.queue(id, (branch) => runs.end(branch, 'discarded'));
      await endedBranches.drop(id);
    }
    for (const commit of commits)
      if (catalog.layersOver(commit.id).length === 0) await snapshots.purge(commit, password);
    return bytes;
  }
}
