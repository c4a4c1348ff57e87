import { NasError } from '../base/errors.ts';
import { keyOf, nameOf, parentOf, type TreePath } from '../base/paths.ts';
import type { Branch } from '../branches/branches.ts';
import type { Unmerged } from '../branches/unmerged.ts';
import type { Workspace } from '../branches/workspace.ts';
import type { Bases } from '../catalog/bases.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Draft } from '../catalog/draft.ts';
import { idOf, slotOf } from '../catalog/entry.ts';
import type { Past } from '../catalog/past.ts';
import type { Write } from '../catalog/rows.ts';

interface Parts {
  catalog: Catalog;
  past: Past;
  bases: Bases;
  unmerged: Unmerged;
  workspace: Workspace;
}

/**
 * A save over a version that its client never saw would lose that version. Making the one that it did see the path's
 * merge base turns the save into a merge or a conflict. `earlier` are the bases that the same batch has set.
 */
export function baseForSave(
  { workspace, catalog, past, bases, unmerged }: Parts,
  branch: Branch,
  draft: Draft,
  { path, known, hash }: { path: TreePath; known: string[]; hash: string | null | undefined },
  earlier: Write[],
): Write[] {
  const key = keyOf(path);
  const state = workspace.state(branch);
  const stored = state.get(key);
  const folder = state.get(parentOf(key));
  // An editor may have moved the old file aside first.
  const current = stored ?? (folder ? state.base?.child(folder, nameOf(key)) : undefined);
  if (current?.type !== 'file') return [];
  const slot = slotOf(current);
  const set = earlier.findLast((write) => idOf(write) === idOf(slot)) ?? bases.at(catalog.layer(branch.layer), slot);
  // A save that equals its base would be no change, and vanish. With no base, it stands against main's whole file.
  const withNoBase = [slot];
  if (set?.after && set.after.hash === hash && draft.get(key)?.hash !== hash) return withNoBase;
  if (current.hash === known[0] || draft.get(key)?.hash === known[0] || (!stored && set)) return [];
  if (stored && unmerged.at(branch, key)) {
    // It loses nothing, as when a save comes again that a crash had kept from being acknowledged.
    if (stored.hash === hash) return [];
    const message = `${path} changed in this branch since the mount read it. Read it again, then redo the change.`;
    throw new NasError('stale_read', message, { path, errno: 'ESTALE' });
  }
  const main = workspace.base(branch).layer;
  const [seen] = known.flatMap((each) => past.mergesOf(main, { ...current, hash: each }));
  if (!seen || seen.entry.hash === hash) return withNoBase;
  return [{ ...slot, after: { ...current, hash: seen.entry.hash, size: seen.entry.size } }];
}
