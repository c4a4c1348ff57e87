import type { Branch } from '../branches/branches.ts';
import type { Freeze } from '../branches/freeze.ts';
import type { Workspace } from '../branches/workspace.ts';
import { keysOf, subjectOf, withoutImpliedFolders, type Change } from '../catalog/changes.ts';
import { ancestorsOf, foldersAbove, isWithin, parentOf, repositoryOf, type PathKey } from '../paths.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { ignoredAdditions } from './ignored.ts';

/** The branch's net change, less what a gate already holds and what a stored repository ignores. With `only`, just that new file and its folders. */
export async function selectChanges(
  { workspace, freeze }: { workspace: Workspace; freeze: Freeze },
  lease: Lease,
  branch: Branch,
  { only, without = [] }: { only?: PathKey; without?: PathKey[] } = {},
): Promise<{ changes: Change[]; left_out: string[] }> {
  const frozen = new Set([...freeze.of(branch).keys(), ...without]);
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
  const needed = foldersAbove(all.filter(isFree).flatMap(({ after }) => after?.key ?? []));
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

/**
 * Splits a proposal for a person who approves only part of it. What cannot land without a declined change is declined
 * with it: the other end of a replacement, the rest of a `.git` folder, and the removal of a folder that stays in use.
 */
export function splitChanges(
  changes: Change[],
  isDeclined: (key: PathKey) => boolean,
): { taken: Change[]; declined: Change[] } {
  const newFolders = new Set(changes.flatMap(({ after }) => (after?.type === 'directory' ? after.key : [])));
  const shown = new Set(withoutImpliedFolders(changes));
  const unitsOf = (change: Change): PathKey[] => keysOf(change).map((key) => repositoryOf(key) ?? key);
  const sharing = Map.groupBy(
    changes.flatMap((change) => unitsOf(change).map((unit) => ({ unit, change }))),
    ({ unit }) => unit,
  );
  const declined = new Set([...shown].filter((change) => isDeclined(subjectOf(change).key)));
  for (const change of declined) {
    const kept = change.before ? ancestorsOf(change.before.key) : [];
    for (const unit of [...unitsOf(change), ...kept]) {
      for (const { change: other } of sharing.get(unit) ?? []) {
        if (!kept.includes(unit) || other.kind !== 'modified') declined.add(other);
      }
      sharing.delete(unit);
    }
    // Nothing can be put beneath a name that stays a file.
    const { before } = change;
    if (before && before.type !== 'directory' && newFolders.has(before.key))
      for (const other of changes) if (other.after && isWithin(other.after.key, before.key)) declined.add(other);
  }
  const needed = foldersAbove(
    [...shown].flatMap((change) => (!declined.has(change) && change.after ? change.after.key : [])),
  );
  const result = { taken: [] as Change[], declined: [] as Change[] };
  for (const change of changes) {
    const { before, after } = change;
    const isSpare = change.kind === 'added' && !shown.has(change) && !needed.has(change.after.key);
    if (!declined.has(change) && !isSpare) result.taken.push(change);
    else if (!after || !needed.has(after.key) || change.kind === 'modified') result.declined.push(change);
    else {
      result.taken.push({ kind: 'added', after });
      if (before) result.declined.push({ kind: 'deleted', before });
    }
  }
  return result;
}
