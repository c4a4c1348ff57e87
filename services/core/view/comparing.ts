import { each } from '../../storage/slices.ts';
import { keyOf, type TreePath } from '../base/paths.ts';
import { sameContent, type Entry } from '../catalog/entry.ts';
import type { Browsing, Reader } from './reader.ts';

/** Counts of files and folders, path by path. */
export interface Comparison {
  changed: number;
  gone: number;
  added: number;
}

function* everythingIn({ top, entries }: Browsing): Generator<Entry | undefined> {
  if (top.type === 'directory') yield top;
  yield* entries(Infinity);
}

/** What has become of a path since a commit, as far as the lease sees: what restoring it would take back. */
export async function compareSince(reader: Reader, path: TreePath, commit: string): Promise<Comparison> {
  const then = reader.browse(path, commit);
  const top = reader.state().get(keyOf(path));
  const now = top && reader.lease.scope.sees(top) ? reader.browse(path) : undefined;
  const counts = { changed: 0, gone: 0, added: 0 };
  await each(everythingIn(then), (before) => {
    const after = before && now?.find(before.key);
    if (before && !sameContent(before, after)) counts[after ? 'changed' : 'gone']++;
  });
  await each(now ? everythingIn(now) : [], (after) => after && !then.find(after.key) && counts.added++);
  return counts;
}
