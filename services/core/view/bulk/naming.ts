/** Which name an entry gets in a folder, when it is made, moved or copied there. */
import { invalid, NasError } from '../../base/errors.ts';
import { childOf, isLitter, isWithin, keyOf, markedName, nameOf, parentOf, type TreePath } from '../../base/paths.ts';
import type { Entry } from '../../catalog/entry.ts';
import { EXAMPLES, type Chore } from './chore.ts';

/** Each takes names that differ only in case for one, as a merge into main does. */
export const IF_TAKEN = ['refuse', 'keep_both', 'replace'] as const;
export type IfTaken = (typeof IF_TAKEN)[number];

/** A merge leaves litter behind, so what took such a name would look deleted. */
export function requireKept(path: TreePath, field: string): void {
  const name = nameOf(path);
  if (!isLitter(name)) return;
  throw invalid(field, `${name} is named like a desktop's own litter, which the box does not keep. Use another name.`, {
    problem: 'name_not_kept',
    name,
  });
}

/** What the lease sees under this name, in any case. */
export function namesakesOf({ editor: { draft, lease } }: Chore, path: TreePath): Entry[] {
  const folder = draft.get(parentOf(keyOf(path)));
  if (folder?.type !== 'directory') return [];
  return draft.namesakes(folder, nameOf(keyOf(path))).filter((other) => lease.scope.sees(other));
}

export function nameTaken({ path }: Entry): NasError {
  return new NasError('already_exists', `${path} already exists. Use another name.`, {
    problem: 'name_in_use',
    path,
    name: nameOf(path),
  });
}

/** "scan.pdf", then "scan (2).pdf". */
export function freePath(chore: Chore, wanted: TreePath): TreePath {
  const { report, lastNumbers } = chore;
  const numbered = (number: number): TreePath =>
    number === 1 ? wanted : childOf(parentOf(wanted), markedName(nameOf(wanted), String(number)));
  let number = namesakesOf(chore, wanted).length ? (lastNumbers.get(wanted) ?? 2) : 1;
  while (number > 1 && namesakesOf(chore, numbered(number)).length) number++;
  if (number > 1) {
    lastNumbers.set(wanted, number);
    report.numbered = (report.numbered ?? 0) + 1;
  }
  return numbered(number);
}

/** Gives the path at which `arriving` can stand. One that moves may take another spelling of its own name. */
export async function makeWay(
  chore: Chore,
  arriving: Entry,
  path: TreePath,
  ifTaken: IfTaken | undefined,
  isMoving: boolean,
): Promise<TreePath> {
  if (nameOf(keyOf(path)) !== nameOf(arriving.key)) requireKept(path, 'to');
  if (!ifTaken) return path;
  chore.editor.authorize(path);
  const rivals = namesakesOf(chore, path).filter(({ node }) => !isMoving || node !== arriving.node);
  if (!rivals[0]) return path;
  if (ifTaken === 'refuse') throw nameTaken(rivals[0]);
  const taken = (chore.report.taken ??= { count: 0, examples: [] });
  if (taken.count++ < EXAMPLES) taken.examples.push(rivals[0].path);
  if (ifTaken === 'keep_both') return freePath(chore, path);
  for (const rival of rivals) {
    if (isWithin(arriving.key, rival.key))
      throw invalid('if_taken', `${arriving.path} would be deleted along with ${rival.path}. Keep both instead.`, {
        problem: 'replaces_itself',
        name: nameOf(rival.path),
      });
    chore.report.deleted = (chore.report.deleted ?? 0) + (await chore.editor.delete(rival.path, true));
  }
  return path;
}
