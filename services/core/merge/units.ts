/** A `.git` folder or a Mac's package is sound only as a whole, so if main changed one too, it is all of one side or the other. */
import { each, gather, sorted, filter } from '../../storage/slices.ts';
import { Moves } from '../catalog/moves.ts';
import { sameContent, isLitterEntry, type Entry, type Difference } from '../catalog/entry.ts';
import { subtree, type TreeState } from '../catalog/tree.ts';
import { isFolderMove, netChanges, inOrder, type Change } from '../catalog/changes.ts';
import { keyOf, nameOf, repositoryOf, unitOf, type PathKey } from '../base/paths.ts';
import type { Scope } from '../trust/scope.ts';
import type { Resolution } from './conflicts.ts';

/** By path within the folder, which may have moved on either side. */
type Listing = Map<string, Entry>;

interface Sides {
  source: TreeState;
  target: TreeState;
  scope: Scope;
  /** The target's folder for one of the source. */
  counterpart(node: string): Entry | undefined;
  decide(subject: Entry, main: Entry[], branch: Entry | undefined): Resolution;
}

function within(entry: Entry): string {
  return entry.key.slice(unitOf(entry)?.length);
}

function compare(from: Listing, to: Listing): Promise<Pick<Difference, 'before' | 'after'>[]> {
  return gather(new Set([...from.keys(), ...to.keys()]), (name) => {
    const [before, after] = [from.get(name), to.get(name)];
    return sameContent(before, after) ? undefined : { before, after };
  });
}

/** Gives the changes to apply, and the source's units that are to be kept beside main's. */
export async function withUnitsWhole(changes: Change[], sides: Sides): Promise<{ changes: Change[]; beside: Entry[] }> {
  const { source, target, scope } = sides;
  const involved = await filter(changes, ({ before, after }) => (before && unitOf(before)) ?? (after && unitOf(after)));
  const beside: Entry[] = [];
  if (involved.length === 0) return { changes, beside };
  const moves = await Moves.of(
    // A package that moves is still the same one.
    await filter(
      changes,
      (change) =>
        isFolderMove(change) &&
        !repositoryOf(change.before.key) &&
        [undefined, change.before.key].includes(unitOf(change.before)),
    ),
  );
  /** The units that a change leaves and enters, by their paths in the source. */
  const unitsOf = ({ kind, before, after }: Change): [PathKey | undefined, PathKey | undefined] => {
    const [left, entered] = [before && unitOf(before), after && unitOf(after)];
    return [kind === 'modified' ? entered : left && keyOf(moves.where(left)), entered];
  };
  const units = new Map<PathKey, Change[]>();
  await each(involved, (change) => {
    for (const unit of new Set(unitsOf(change))) if (unit && !units.get(unit)?.push(change)) units.set(unit, [change]);
  });
  const list = async (state: TreeState, top: Entry | undefined): Promise<Listing> => {
    const listing: Listing = new Map();
    const isListed = (entry: Entry): boolean => !scope.excludes(entry.key) && !isLitterEntry(entry);
    await each(await subtree(state, top, isListed), (entry) => listing.set(entry.key.slice(top?.key.length), entry));
    return listing;
  };

  for (const [unit, own] of units) {
    const top = source.get(unit);
    const theirs = await list(source, top);
    const base = new Map(theirs);
    await each(own, (change) => change.after && unitsOf(change)[1] === unit && base.delete(within(change.after)));
    await each(
      own,
      (change) => change.before && unitsOf(change)[0] === unit && base.set(within(change.before), change.before),
    );
    const subject = top ?? base.get('');
    if (
      own.every(
        (change) => isFolderMove(change) && change.after.key === unit && unitOf(change.before) === change.before.key,
      )
    )
      continue;
    if (!subject) continue;
    const known = target.byNode(base.get('')?.node ?? '');
    const folder = sides.counterpart(subject.parent);
    const mainTop = known && unitOf(known) === known.key ? known : folder && target.child(folder, nameOf(unit));
    const ours = await list(target, mainTop);
    const apart = await compare(ours, theirs);
    if (apart.length === 0 || (await compare(base, ours)).length === 0) continue;

    const { take } = sides.decide(subject, [...ours.values()], top);
    changes = await gather(changes, (change): Change | undefined => {
      const [left, entered] = unitsOf(change);
      if (left !== unit && entered !== unit) return change;
      return change.after && entered !== unit ? { kind: 'added', after: change.after } : undefined;
    });
    if (take === 'branch') changes = await sorted(changes.concat(await netChanges(apart)), inOrder);
    if (take === 'both' && top) beside.push(top);
  }
  return { changes, beside };
}
