/** A branch's unmerged work as a proposal would take it: without the new files that a stored repository ignores. */
import { buffer } from 'node:stream/consumers';
import { filter } from '../../storage/slices.ts';
import { NasError, present } from '../base/errors.ts';
import { parentOf } from '../base/paths.ts';
import type { Branch } from '../branches/branches.ts';
import type { Unmerged } from '../branches/unmerged.ts';
import { staysBehind, subjectOf, withoutImpliedFolders, type Change } from '../catalog/changes.ts';
import type { Entry } from '../catalog/entry.ts';
import { ignoredAdditions } from '../review/ignored.ts';
import { isOwner, OWNER, type Leases } from '../trust/leases.ts';
import type { Views } from './views.ts';

export interface ProposableParts {
  leases: Leases;
  unmerged: Unmerged;
  views: Views;
}

/** Unfiltered by any scope. `ignored` has the topmost of what is left out. */
export async function proposable(
  { leases, unmerged, views }: ProposableParts,
  branch: Branch,
): Promise<{ changes: Change[]; ignored: Change[] }> {
  const all = await unmerged.changes(branch);
  if (all.length === 0 || isOwner(leases.get(branch.lease_id))) return { changes: all, ignored: [] };
  const reader = views.reader(leases.owner(branch.tree, OWNER), branch);
  const load = async ({ path }: Entry): Promise<Buffer> => {
    try {
      const { streams } = await reader.open(path, { ranges: () => [{ start: 0 }] });
      return await buffer(present(streams[0], 'stream'));
    } catch (error) {
      // The branch's queue is not held, so the file may just have gone.
      if (error instanceof NasError && error.code === 'not_found') return Buffer.alloc(0);
      throw error;
    }
  };
  const ignored = await ignoredAdditions(all, reader.state(), { load });
  const keys = new Set(ignored.values().map((change) => subjectOf(change).key));
  return {
    changes: ignored.size ? await filter(all, (change) => !ignored.has(change)) : all,
    ignored: await filter(ignored, (change) => !keys.has(parentOf(subjectOf(change).key))),
  };
}

/** Those that a person would count. */
export async function countedChanges(parts: ProposableParts, branch: Branch): Promise<Change[]> {
  const shown = await withoutImpliedFolders((await proposable(parts, branch)).changes);
  return filter(shown, (change) => !staysBehind(change));
}
