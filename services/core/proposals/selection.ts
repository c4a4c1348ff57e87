import type { Branch } from '../branches/branches.ts';
import type { Freeze } from '../branches/freeze.ts';
import type { Workspace } from '../branches/workspace.ts';
import { keysOf, subjectOf, type Change } from '../catalog/changes.ts';
import { ancestorsOf, isWithin, parentOf, type PathKey } from '../paths.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { ignoredAdditions } from './ignored.ts';

/** The branch's net change, less what a gate already holds and what a stored repository ignores. With `only`, just that new file and its folders. */
export async function selectChanges(
  { workspace, freeze }: { workspace: Workspace; freeze: Freeze },
  lease: Lease,
  branch: Branch,
  only?: PathKey,
): Promise<{ changes: Change[]; left_out: string[] }> {
  const frozen = freeze.of(branch);
  const state = workspace.state(branch);
  const all = workspace.unmerged(branch).flatMap((change): Change[] => {
    const { after } = change;
    if (!only) return [change];
    return after && isWithin(only, after.key) && (change.kind === 'added' || after.key === only)
      ? [{ kind: 'added', after }]
      : [];
  });
  await using contents = workspace.contents(branch.tree, branch);
  const ignored = isOwner(lease) || only ? new Set<Change>() : await ignoredAdditions(all, state, contents);
  const isFree = (change: Change): boolean => !ignored.has(change) && !keysOf(change).some((key) => frozen.has(key));
  const needed = new Set(all.filter(isFree).flatMap(({ after }) => (after ? ancestorsOf(after.key) : [])));
  const changes = all.flatMap((change): Change[] => {
    const { after } = change;
    if (isFree(change)) return [change];
    // A new file may pair with a frozen deletion of the same bytes, and may need a folder that is held back.
    const usable = after && ((!frozen.has(after.key) && !ignored.has(change)) || needed.has(after.key));
    return usable && change.kind !== 'modified' ? [{ kind: 'added', after }] : [];
  });
  const leftOut = new Map(
    [...ignored]
      .map(subjectOf)
      .filter(({ key }) => !needed.has(key))
      .map((e) => [e.key, e.path]),
  );
  return { changes, left_out: [...leftOut].filter(([key]) => !leftOut.has(parentOf(key))).map(([, path]) => path) };
}
