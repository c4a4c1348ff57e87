import { each, gather, sorted } from '../../storage/slices.ts';
import { byKey, nameOf, unitOf } from '../base/paths.ts';
import { isLitterEntry, type Entry } from '../catalog/entry.ts';
import type { Scope } from '../trust/scope.ts';

/** How programs, and people, name a copy or the folder where it landed. */
const COPY_NAME = /( ?\(\d+\)|[ _-](copy|copia)( \d+)?)(\.[^.]*)?$|^(copy of|copia de) /i;
const COPY_FOLDER = /\/(downloads|descargas|inbox|te?mp|copy|copies|copias?|duplicates|backups?|old|\.[^/]*)\//i;

/**
 * Files with the same bytes, those that waste most first. The first of each group is the one to keep. Empty files are left
 * out, and so is what a repository or a package holds, which needs its own copy.
 */
export async function duplicatesAmong(entries: Iterable<Entry | undefined>, scope: Scope): Promise<Entry[][]> {
  const byHash = new Map<string, Entry[]>();
  await each(entries, (entry) => {
    if (!entry?.hash || entry.size === 0 || isLitterEntry(entry) || unitOf(entry) || !scope.allows('read', entry.key))
      return;
    if (!byHash.get(entry.hash)?.push(entry)) byHash.set(entry.hash, [entry]);
  });
  const doubt = ({ key }: Entry): number => 2 * Number(COPY_FOLDER.test(key)) + Number(COPY_NAME.test(nameOf(key)));
  const inOrder = (a: Entry, b: Entry): number =>
    doubt(a) - doubt(b) || a.mtime - b.mtime || a.key.length - b.key.length || byKey(a, b);
  const groups = await gather(byHash.values(), (group) => (group.length > 1 ? group.sort(inOrder) : undefined));
  return sorted(groups, (a, b) => wasteOf(b) - wasteOf(a) || byKey(a[0] as Entry, b[0] as Entry));
}

export function wasteOf(group: Entry[]): number {
  return (group.length - 1) * (group[0]?.size ?? 0);
}
