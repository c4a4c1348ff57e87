import { invalid } from '../base/errors.ts';
import { namesOf, parsePath, type TreePath } from '../base/paths.ts';
import type { Lines } from './pages.ts';

/** nas://BOX/PATH@COMMIT#L1-L40. The commit identifies the box, so a pointer outlives a change of its name. */
export interface Pointer {
  path: TreePath;
  commit: string;
  lines?: Lines;
}

export function isPointer(text: string): boolean {
  return /^\s*nas:\/\//i.test(text);
}

export function formatPointer(box: string, { path, commit, lines }: Pointer): string {
  const encoded = namesOf(path).map(encodeURIComponent).join('/');
  return `nas://${box}/${encoded}@${commit}${lines ? `#L${lines.first}-L${lines.last}` : ''}`;
}

export function parsePointer(text: string, field = 'pointer'): Pointer {
  const [, encoded, commit, first, last = first] =
    /^nas:\/\/[^/]+(\/.*)@([\da-f]{1,64})(?:#L(\d{1,15})(?:-L?(\d{1,15}))?)?$/is.exec(text.trim()) ?? [];
  if (!encoded || !commit) throw invalid(field, 'write it as in nas://BOX/PATH@COMMIT#L1-L40.');
  const lines = first ? { first: Number(first), last: Number(last) } : undefined;
  if (lines && (lines.first < 1 || lines.first > lines.last)) throw invalid(field, 'its lines count up from 1.');
  let path: string;
  try {
    path = decodeURIComponent(encoded);
  } catch {
    throw invalid(field, 'its path is not percent-encoded. Write "%" as %25.');
  }
  return { path: parsePath(path, field), commit: commit.toLowerCase(), lines };
}
