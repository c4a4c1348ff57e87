import { each } from '../../storage/slices.ts';
import { newNode, type Entry } from '../catalog/entry.ts';
import type { Draft } from '../catalog/draft.ts';
import { requireFewEnough, subtree } from '../catalog/tree.ts';
import { parentOf, keyOf, foldersAbove, isWithin, rebase, repositoryOf, type TreePath } from '../base/paths.ts';
import { present } from '../base/errors.ts';
import type { Scope } from '../trust/scope.ts';

interface Mover {
  scope: Scope;
  /** Refuses a path that the lease may not write. */
  authorize: (path: TreePath) => void;
  now: number;
}

/** Moves an entry to a free path. A folder goes as one row; what the lease cannot see stays, in new folders of the old names. */
export async function moveEntry(draft: Draft, top: Entry, to: TreePath, mover: Mover): Promise<Entry> {
  const { scope, authorize, now } = mover;
  if (top.type === 'directory' && [top.key, keyOf(to)].some(repositoryOf)) return moveSingly(draft, top, to, mover);
  for (const key of scope.hiddenIn(keyOf(to))) {
    const arriving = draft.get(keyOf(rebase(key, to, top.key)));
    if (arriving && scope.sees(arriving)) authorize(key);
  }
  const hidden = scope
    .hiddenIn(top.key)
    .flatMap((key) => (scope.excludes(parentOf(key)) ? [] : (draft.get(key) ?? [])));
  const holders = [...foldersAbove(hidden.map(({ key }) => key))].filter((key) => isWithin(key, top.key)).sort();
  const staying = [...holders.map((key) => ({ ...present(draft.get(key), 'folder'), node: newNode() })), ...hidden];
  for (const entry of [...hidden, top]) draft.remove(entry);
  const moved = draft.place(top, to, now);
  for (const entry of staying) draft.place(entry, entry.path, now);
  return moved;
}

/** What enters or leaves a `.git` folder is judged file by file: Git's own files are deleted without a gate. */
async function moveSingly(draft: Draft, top: Entry, to: TreePath, { scope, authorize, now }: Mover): Promise<Entry> {
  const entries = await subtree(draft, top, (entry) => scope.sees(entry));
  requireFewEnough(2 * entries.length, `A move counts twice here. Move what is in ${top.path} in parts.`);
  await draft.removeAll(entries);
  await each(entries, (entry) => {
    const path = rebase(entry.path, top.path, to);
    authorize(path);
    draft.place(entry.type === 'directory' ? { ...entry, node: newNode() } : entry, path, now);
  });
  return present(draft.get(keyOf(to)), 'moved entry');
}
