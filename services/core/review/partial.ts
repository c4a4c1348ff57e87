/** Splits a proposal for a person who approves only part of it. */
import { each } from '../../storage/slices.ts';
import type { Entry } from '../catalog/entry.ts';
import { subjectOf, isFolderMove, staysBehind, withoutImpliedFolders, type Change } from '../catalog/changes.ts';
import { ancestorsOf, foldersAbove, keyOf, ROOT, unitOf, type PathKey, type TreePath } from '../base/paths.ts';
import { present } from '../base/errors.ts';
import type { TreeState } from '../catalog/tree.ts';
import type { Choice } from './proposals.ts';

function covering(paths: TreePath[]): (key: PathKey) => boolean {
  const keys = new Set(paths.map(keyOf));
  return (key) => [ROOT, ...ancestorsOf(key), key].some((above) => keys.has(above));
}

/** The changes that are left out, and the entries that do not go along with a folder that moves. */
export interface Split {
  declined: Set<Change>;
  kept: Entry[];
}

/** `state` is the tree that the changes led to. */
export async function splitChanges(changes: Change[], choice: Choice, state: TreeState): Promise<Split> {
  const [isChosen, isExcepted] = [covering(choice.only ?? [ROOT]), covering(choice.except ?? [])];
  const [moves, own] = [new Map<PathKey, Change>(), new Map<PathKey, Change>()];
  await each(changes, (change) => {
    if (change.after) own.set(change.after.key, change);
    if (isFolderMove(change)) moves.set(change.after.key, change);
  });
  /** The move that brings this path along, which has no change of its own. */
  const carrierOf = (key: PathKey): PathKey | undefined =>
    own.has(key) ? undefined : ancestorsOf(key).findLast((above) => moves.has(above));
  // A folder moves for the sake of what is chosen in it, and leaves the rest behind.
  const waysIn = foldersAbove((choice.only ?? []).map(keyOf).filter((key) => state.get(key) && !isExcepted(key)));
  const isDeclined = (key: PathKey): boolean =>
    isExcepted(key) || !(isChosen(key) || (moves.has(key) && waysIn.has(key)));
  const declined = await declinedChanges(changes, isDeclined);
  const isTaken = (key: PathKey | undefined): boolean => !!key && !declined.has(present(moves.get(key), 'move'));

  const kept = (choice.except ?? []).map(keyOf).flatMap((key) => (isTaken(carrierOf(key)) && state.get(key)) || []);
  for (const key of waysIn) {
    const folder = state.get(key);
    if (!folder || isChosen(key) || !isTaken(moves.has(key) ? key : carrierOf(key))) continue;
    await each(state.scan(folder), (entry) => {
      const rides = entry && ['modified', undefined].includes(own.get(entry.key)?.kind);
      if (rides && !isChosen(entry.key) && !waysIn.has(entry.key)) kept.push(entry);
    });
  }
  return { declined, kept };
}

/**
 * What cannot land without a declined change is declined with it: the other end of a replacement, the rest of a `.git`
 * folder or a package, the removal of a folder that stays in use, and what was to go where something now stays.
 */
async function declinedChanges(changes: Change[], isDeclined: (key: PathKey) => boolean): Promise<Set<Change>> {
  const unitsOf = (change: Change): PathKey[] =>
    [change.before, change.after].flatMap((entry) => (entry ? (unitOf(entry) ?? entry.key) : []));
  const sharing = new Map<PathKey, Change[]>();
  const deletedFolders = new Map<PathKey, Change>();
  const newFolders = new Set<PathKey>();
  await each(changes, (change) => {
    for (const unit of unitsOf(change)) if (!sharing.get(unit)?.push(change)) sharing.set(unit, [change]);
    if (change.kind === 'deleted') deletedFolders.set(change.before.key, change);
    if (change.after?.type === 'directory') newFolders.add(change.after.key);
  });
  const shown = await withoutImpliedFolders(changes);
  const declined = new Set<Change>();
  await each(shown, (change) => {
    const { key } = subjectOf(change);
    // What stays behind is part of its folder's move.
    if (!staysBehind(change) && isDeclined(key)) declined.add(change);
  });
  /** The names beneath which nothing can arrive. */
  const blocked = new Set<PathKey>();
  for (let settled = 0; settled < declined.size;) {
    await each(declined.values().drop(settled), async (change) => {
      const { before, after } = change;
      settled++;
      for (const unit of unitsOf(change)) {
        await each(sharing.get(unit) ?? [], (other) => declined.add(other));
        sharing.delete(unit);
      }
      if (!before || change.kind === 'modified') return;
      for (const key of ancestorsOf(before.key)) declined.add(deletedFolders.get(key) ?? change);
      if (newFolders.has(before.key)) blocked.add(before.key);
      if (after && isFolderMove(change)) blocked.add(after.key);
    });
    await each(blocked.size ? changes : [], (change) => {
      if (change.after && ancestorsOf(change.after.key).some((key) => blocked.has(key))) declined.add(change);
    });
  }
  // A new folder that only holds other changes is taken if one of those is.
  const [needed, own] = [new Set<PathKey>(), new Set<Change>()];
  await each(
    shown,
    (change) => own.add(change) && !declined.has(change) && change.after && foldersAbove([change.after.key], needed),
  );
  await each(
    changes,
    (change) => change.kind === 'added' && !own.has(change) && !needed.has(change.after.key) && declined.add(change),
  );
  return declined;
}
