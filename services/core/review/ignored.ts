import ignore, { type Ignore } from 'ignore';
import type { Change } from '../catalog/changes.ts';
import type { Contents } from '../catalog/contents.ts';
import type { Entry } from '../catalog/entry.ts';
import type { TreeState } from '../catalog/tree.ts';
import { LIMITS } from '../base/limits.ts';
import { ancestorsOf, childOf, parentOf, repositoryOf, ROOT, type PathKey } from '../base/paths.ts';
import { withoutPiledMarks } from '../base/text.ts';
import { each } from '../../storage/slices.ts';

/** The library tries each way to share a path's folders among a line's `**`, so both have a bound. */
const MOST = { globstars: 4, depth: 32 };

export function patternsIn(bytes: Uint8Array): string[] {
  const lines = withoutPiledMarks(new TextDecoder().decode(bytes)).normalize('NFC').split(/\r?\n/);
  return lines.filter((line) => line.split(/\*{2,}/).length - 1 <= MOST.globstars);
}

/** The additions that a stored Git repository ignores. Files that main already has count as tracked. */
export async function ignoredAdditions(
  changes: Change[],
  state: TreeState,
  contents: Pick<Contents, 'load'>,
): Promise<Set<Change>> {
  const rules = new Map<PathKey, Ignore>();
  const roots = new Map<PathKey, PathKey | undefined>();
  const ignoredKeys = new Set<PathKey>();

  /** The top of the nearest repository that holds this folder. */
  const rootOf = (folder: PathKey): PathKey | undefined => {
    if (roots.has(folder)) return roots.get(folder);
    const isRoot = state.get(childOf(folder, '.git') as PathKey) !== undefined;
    roots.set(folder, isRoot ? folder : folder === ROOT ? undefined : rootOf(parentOf(folder)));
    return roots.get(folder);
  };

  const rulesOf = async (folder: PathKey): Promise<Ignore> => {
    let found = rules.get(folder);
    if (found) return found;
    rules.set(folder, (found = ignore({ ignorecase: false, allowRelativePaths: true })));
    for (const name of ['.git/info/exclude', '.gitignore']) {
      const file = state.get(childOf(folder, name) as PathKey);
      if (file?.type !== 'file' || file.size > LIMITS.ignoreFileBytes) continue;
      found.add(patternsIn(await contents.load(file)));
    }
    return found;
  };

  const isIgnored = async ({ key, type }: Entry): Promise<boolean> => {
    if (ignoredKeys.has(parentOf(key))) return true;
    const root = rootOf(parentOf(key));
    if (!root || repositoryOf(key)) return false;
    const folders = [ROOT, ...ancestorsOf(key)];
    // The nearest file with an opinion decides.
    for (const folder of folders.slice(folders.indexOf(root)).slice(-MOST.depth).reverse()) {
      const relative = key.slice(folder === ROOT ? 1 : folder.length + 1) + (type === 'directory' ? '/' : '');
      const { ignored, unignored } = (await rulesOf(folder)).test(relative);
      if (ignored || unignored) return ignored;
    }
    return false;
  };

  const result = new Set<Change>();
  await each(changes, async (change) => {
    if (change.kind !== 'added' || !(await isIgnored(change.after))) return;
    ignoredKeys.add(change.after.key);
    result.add(change);
  });
  return result;
}
