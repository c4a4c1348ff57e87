import type { Branch } from '../branches/branches.ts';
import type { Freeze } from '../branches/freeze.ts';
import type { Workspace } from '../branches/workspace.ts';
import { keysOf, subjectOf, isFolderMove, type Change } from '../catalog/changes.ts';
import { foldersAbove, isWithin, parentOf, type PathKey } from '../base/paths.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { ignoredAdditions } from './ignored.ts';
import type { Unmerged } from '../branches/unmerged.ts';
import { each, gather } from '../../storage/slices.ts';

/** The branch's net change, less what a gate already holds and what a stored repository ignores. With `only`, just that new file and its folders. */
export async function selectChanges(
  { workspace, unmerged, freeze }: { workspace: Workspace; unmerged: Unmerged; freeze: Freeze },
  lease: Lease,
  branch: Branch,
  only?: PathKey,
): Promise<{ changes: Change[]; left_out: string[] }> {
  const anyFrozen = freeze.any(branch);
  const isHeld = (key: PathKey): boolean => anyFrozen && freeze.gateAt(branch, key) !== undefined;
  const all = await gather(await unmerged.changes(branch), (change): Change | undefined => {
    const { after } = change;
    if (!only) return change;
    const isWanted = after && isWithin(only, after.key) && (change.kind === 'added' || after.key === only);
    return isWanted ? { kind: 'added', after } : undefined;
  });
  await using contents = workspace.contents(branch.tree, branch);
  const ignored =
    isOwner(lease) || only ? new Set<Change>() : await ignoredAdditions(all, workspace.state(branch), contents);
  const [free, needed] = [new Set<Change>(), new Set<PathKey>()];
  await each(all, (change) => {
    if (ignored.has(change) || keysOf(change).some(isHeld)) return;
    free.add(change);
    if (change.after) foldersAbove([change.after.key], needed);
  });
  const changes = await gather(all, (change): Change | undefined => {
    const { after } = change;
    if (free.has(change)) return change;
    if (!after || change.kind === 'modified' || isFolderMove(change)) return undefined;
    // A new file may pair with a frozen deletion of the same bytes, and may need a folder that is held back.
    return (!ignored.has(change) && !isHeld(after.key)) || needed.has(after.key) ? { kind: 'added', after } : undefined;
  });
  const leftOut = new Set<PathKey>();
  const left_out = await gather(ignored, (change) => {
    const { key, path } = subjectOf(change);
    return needed.has(key) || leftOut.add(key).has(parentOf(key)) ? undefined : path;
  });
  return { changes, left_out };
}
