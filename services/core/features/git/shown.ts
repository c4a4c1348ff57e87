/** What of a tree Git can show, and how. */
import type { Entry } from '../../catalog/entry.ts';
import { LIMITS } from '../../base/limits.ts';
import type { TreePath } from '../../base/paths.ts';
import type { Scope } from '../../trust/scope.ts';
import type { PathDifference } from '../../catalog/tree.ts';
import { gather } from '../../../storage/slices.ts';

/** macOS leaves these out when it compares names. */
const IGNORABLE = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;
/** With the spellings that Windows takes for the same name. Git refuses a tree that holds any of them. */
const DOT_GIT = /[/\\](\.git|git~1)[. ]*(:[^/]*)?([/\\]|$)/i;
const MUST_BE_A_FILE = /[/\\](\.git(modules|attributes)|git(mod|att)~\d)[. ]*(:[^/]*)?(\/|$)/i;

export function gitAccepts(path: TreePath, type: Entry['type']): boolean {
  const plain = path.replace(IGNORABLE, '');
  const special = MUST_BE_A_FILE.exec(plain);
  return !DOT_GIT.test(plain) && (!special || (type === 'file' && !special[0].endsWith('/')));
}

export function isShown(scope: Scope, entry: Entry | undefined): entry is Entry {
  return !!entry && entry.type !== 'directory' && scope.allows('read', entry.key) && gitAccepts(entry.path, entry.type);
}

export function isHuge(entry: Entry): boolean {
  return entry.size > LIMITS.gitFileBytes;
}

/** Leaving a huge file out would look like its deletion. */
export function placeholderOf({ size, hash }: Entry): string {
  return `Agent NAS placeholder: this file is too large for Git, and is whole on the box.
Read it with "nas export", a mount or S3. A push may move it, but not change or delete it.
size ${size}
sha256 ${hash}
`;
}

export function gitMode({ type, mode }: Entry): string {
  return type === 'symlink' ? '120000' : mode & 0o100 ? '100755' : '100644';
}

/** Only what Git would show as a change. */
export function shownOf(earlier: Scope, later: Scope, differences: PathDifference[]): Promise<PathDifference[]> {
  const look = (entry: Entry | undefined): string =>
    entry ? `${gitMode(entry)} ${entry.hash ?? entry.target}\0${entry.path}` : '';
  return gather(differences, (difference) => {
    const before = isShown(earlier, difference.before) ? difference.before : undefined;
    const after = isShown(later, difference.after) ? difference.after : undefined;
    return look(before) === look(after) ? undefined : { key: difference.key, before, after };
  });
}
