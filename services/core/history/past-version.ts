import { each, filter } from '../../storage/slices.ts';
import type { Commit, Catalog } from '../catalog/catalog.ts';
import type { Change } from '../catalog/changes.ts';
import { slotOf, idOf, sameContent, type Entry } from '../catalog/entry.ts';
import { Draft } from '../catalog/draft.ts';
import { subtree, between } from '../catalog/tree.ts';
import { parentOf, ROOT, keyOf, ancestorsOf, isWithin, rebase, type TreePath, type PathKey } from '../base/paths.ts';

interface Restoring {
  catalog: Catalog;
  head: Commit;
  from: Commit;
  /** As `from` has it. */
  top: Entry;
  to: TreePath;
  now: number;
}

/** The head, with `to` made as `top` was. In place, only what has changed since is looked at. */
export async function draftRestore(restoring: Restoring): Promise<Draft> {
  const { catalog, head, from, top, to, now } = restoring;
  const [past, current] = [catalog.stateAt(from), catalog.stateAt(head)];
  const draft = new Draft(current);
  /** Places a past entry and all that it held. What still exists elsewhere is copied. */
  const bringBack = async (entry: Entry, path: TreePath): Promise<void> =>
    each(await subtree(past, entry), (member) => {
      const destination = rebase(member.path, entry.path, path);
      if (destination === ROOT) return;
      const present = current.get(keyOf(destination));
      const isSame = present && present.type !== 'directory' && sameContent(present, member);
      const wanted =
        isSame || (present?.type === 'directory' && !isInPlace && sameContent(present, member)) ? present : member;
      const isThere = draft.get(keyOf(destination))?.node === wanted.node;
      draft.place(isThere ? wanted : draft.unique(wanted), destination, now);
    });

  const isInPlace = keyOf(to) === top.key && (to === ROOT || current.get(parentOf(top.key))?.node === top.parent);
  if (!isInPlace) {
    await draft.removeAll(await subtree(current, current.get(keyOf(to))).then((all) => all.slice(Number(to === ROOT))));
    await bringBack(top, to);
    return draft;
  }

  const isInside = (entry: Entry | undefined): entry is Entry => !!entry && isWithin(entry.key, top.key);
  const slots = await filter(
    catalog.writtenIn(head.layer, from.seq + 1, head.seq),
    (slot) =>
      idOf(slot) === idOf(slotOf(top)) || isInside(current.folder(slot.parent)) || isInside(past.folder(slot.parent)),
  );
  const differences = await filter(
    await between(current, past, slots),
    // A file that was only saved again is left as it is.
    ({ before, after }) => before?.type === 'directory' || before?.path !== after?.path || !sameContent(before, after),
  );
  const emptied: Entry[] = [];
  await each(differences, ({ before }) => {
    if (!isInside(before)) return;
    draft.remove(before);
    if (before.type === 'directory') emptied.push(before);
  });
  const copied = new Set<PathKey>();
  await each(differences, ({ after }) => {
    if (!isInside(after) || (copied.size > 0 && ancestorsOf(after.key).some((key) => copied.has(key))))
      return undefined;
    if (!draft.holds(after.node)) return draft.put(after);
    copied.add(after.key);
    return bringBack(after, after.path);
  });
  // A folder that has come from elsewhere since goes with all that it brought.
  await each(
    emptied,
    async (folder) => draft.holds(folder.node) || draft.removeAll((await subtree(draft, folder)).slice(1)),
  );
  return draft;
}

/** What a restore does, in files. A folder that moves back counts as one. */
export interface Effects {
  returned: number;
  replaced: number;
  moved: number;
  trashed: number;
  isChanged: boolean;
}

export async function countEffects(changes: Change[]): Promise<Effects> {
  const effects = { returned: 0, replaced: 0, moved: 0, trashed: 0, isChanged: changes.length > 0 };
  await each(changes, ({ kind, before, after }) => {
    if (kind === 'renamed') effects.moved++;
    if ((after ?? before).type === 'directory') return;
    if (!before) effects.returned++;
    else if (!after) effects.trashed++;
    else if (!sameContent(before, after)) effects.replaced++;
  });
  return effects;
}
