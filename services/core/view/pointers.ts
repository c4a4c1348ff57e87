import { invalid } from '../base/errors.ts';
import { namesOf, parsePath, type TreePath } from '../base/paths.ts';
import { parseCharset } from '../base/text.ts';
import type { Lines } from './pages.ts';

/** How the lines were read, where that was not the usual way. It follows them: #L1-L40&charset=macintosh. */
export interface Manner {
  charset?: string;
  /** The words of markup, rather than its source. */
  view?: 'text';
}

/** nas://BOX/PATH@COMMIT#L1-L40. The commit identifies the box, so a pointer outlives a change of its name. */
export interface Pointer extends Manner {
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

/** For a pointer that has lines. */
export function mannerSuffix({ charset, view }: Manner): string {
  return charset ? `&charset=${charset}` : view ? `&view=${view}` : '';
}

export function parsePointer(text: string, field = 'pointer'): Pointer {
  const [, encoded, commit, first, last = first, charset, view] =
    /^nas:\/\/[^/]+(\/.*)@([\da-f]{1,64})(?:#L(\d{1,15})(?:-L?(\d{1,15}))?(?:&charset=([\w-]{1,40})|&view=(text))?)?$/is.exec(
      text.trim(),
    ) ?? [];
  if (!encoded || !commit) throw invalid(field, 'write it as in nas://BOX/PATH@COMMIT#L1-L40.');
  const lines = first ? { first: Number(first), last: Number(last) } : undefined;
  if (lines && (lines.first < 1 || lines.first > lines.last)) throw invalid(field, 'its lines count up from 1.');
  let path: string;
  try {
    path = decodeURIComponent(encoded);
  } catch {
    throw invalid(field, 'its path is not percent-encoded. Write "%" as %25.');
  }
  return {
    path: parsePath(path, field),
    commit: commit.toLowerCase(),
    lines,
    charset: charset && parseCharset(charset).name,
    view: view ? 'text' : undefined,
  };
}
