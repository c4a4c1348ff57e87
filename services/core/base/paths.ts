import type { Problem } from '../../protocol/problems.ts';
import { invalid, NasError } from './errors.ts';
import { LIMITS } from './limits.ts';

/** A validated absolute path, as somebody spelled it. */
export type TreePath = string & { readonly treePath: true };
/** A path in NFC: two spellings of one path have one key. */
export type PathKey = TreePath & { readonly pathKey: true };

export const ROOT = '/' as PathKey;

/** Mounts explain themselves under this name, so no file may take it. */
const RESERVED = '.nas';

export function parsePath(text: string, field = 'path'): TreePath {
  if (text === '') throw invalid(field, 'it is empty. Use / for the top folder.', { problem: 'required' });
  if (text.includes('\0'))
    throw invalid(field, 'it holds a NUL character, which no name may.', { problem: 'bad_characters' });
  if (!text.isWellFormed()) throw invalid(field, 'it is not valid Unicode.', { problem: 'bad_characters' });
  const names = text.split('/').filter((name) => name !== '' && name !== '.');
  if (names.includes('..'))
    throw invalid(field, '".." is not allowed. Give the whole path from /.', { problem: 'path_dots' });
  if (names[0] === RESERVED)
    throw invalid(field, `/${RESERVED} is reserved for the box. Use another name.`, {
      problem: 'path_reserved',
      name: RESERVED,
    });
  const path = `/${names.join('/')}` as TreePath;
  checkLength(path, field);
  return path;
}

export function checkLength(path: TreePath, field = 'path'): void {
  const tooLong = (what: string, limit: number, problem: Problem): NasError =>
    new NasError('name_too_long', `${field}: ${what} is longer than ${limit} bytes. Shorten it.`, {
      ...problem,
      field,
      limit,
    });
  const bytes = Buffer.byteLength(path);
  if (bytes > LIMITS.pathBytes) throw tooLong('the path', LIMITS.pathBytes, { problem: 'path_length' });
  if (bytes > LIMITS.nameBytes && namesOf(path).some((name) => Buffer.byteLength(name) > LIMITS.nameBytes)) {
    throw tooLong('a name', LIMITS.nameBytes, { problem: 'name_length' });
  }
}

export function keyOf(path: TreePath): PathKey {
  return path.normalize('NFC') as PathKey;
}

export function namesOf(path: TreePath): string[] {
  return path === ROOT ? [] : path.slice(1).split('/');
}

export function nameOf(path: TreePath): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

export function parentOf<Path extends TreePath>(path: Path): Path {
  return (path.slice(0, path.lastIndexOf('/')) || ROOT) as Path;
}

/** `relative` is one or more names taken from validated paths. */
export function childOf(parent: TreePath, relative: string): TreePath {
  return (parent === ROOT ? `/${relative}` : `${parent}/${relative}`) as TreePath;
}

/** From the top down, without the root or the path itself. */
export function ancestorsOf<Path extends TreePath>(path: Path): Path[] {
  const ancestors: Path[] = [];
  for (let slash = path.indexOf('/', 1); slash > 0; slash = path.indexOf('/', slash + 1)) {
    ancestors.push(path.slice(0, slash) as Path);
  }
  return ancestors;
}

/** The ancestors of many paths. Each is visited once, or a deep tree would cost the cube of its depth. */
export function foldersAbove(keys: Iterable<PathKey>, folders = new Set<PathKey>()): Set<PathKey> {
  for (const key of keys)
    for (let up = parentOf(key); up !== ROOT && !folders.has(up); up = parentOf(up)) folders.add(up);
  return folders;
}

/** Whether `key` is `folder` or lies beneath it. */
export function isWithin(key: PathKey, folder: PathKey): boolean {
  return folder === ROOT || key === folder || (key.startsWith(folder) && key[folder.length] === '/');
}

/** In the order of bytes, the first text after all the keys within a folder. "0" follows the slash. */
export function endOf(folder: PathKey): string {
  return folder === ROOT ? '0' : `${folder}0`;
}

/** Where `path` ends up when `from`, which is it or one of its ancestors in any spelling, moves to `to`. */
export function rebase(path: TreePath, from: TreePath, to: TreePath): TreePath {
  const rest = namesOf(path).slice(namesOf(from).length);
  return rest.length ? childOf(to, rest.join('/')) : to;
}

/** Names with one fold are the same file to macOS and Windows. */
export function foldOf(name: string): string {
  return name.normalize('NFC').toLowerCase();
}

/** Orders a folder before what it holds. */
export function byKey(a: { key: PathKey }, b: { key: PathKey }): number {
  return a.key < b.key ? -1 : Number(a.key > b.key);
}

/** What desktops and office programs leave beside a person's files. */
export function isLitter(name: string): boolean {
  return /^(\.DS_Store|\._.*|\.~lock\..*#|~\$.*|Thumbs\.db|desktop\.ini)$/s.test(name);
}

/** The outermost stored `.git` folder that is, or holds, this path. */
export function repositoryOf(key: PathKey): PathKey | undefined {
  return /^.*?\/\.git(?=\/|$)/s.exec(key)?.[0] as PathKey | undefined;
}

const PACKAGE = /^.*?\/(?:\.git(?=\/)|[^/]+\.(?:pages|numbers|key|rtfd|photoslibrary|band|imovielibrary|app)(?=\/))/is;

/** The outermost folder that is, or holds, this entry and is sound only as a whole: a `.git` folder, or a Mac's package. */
export function unitOf({ key, type }: { key: PathKey; type: string }): PathKey | undefined {
  return (PACKAGE.exec(type === 'directory' ? `${key}/` : key)?.[0] as PathKey | undefined) ?? repositoryOf(key);
}

const ASIDE = / \(branch(?: (\d+))?\)(?=(?:\.[^.]*)?$)/;

/** "plan.md" as "plan (MARK).md". A long name loses its end. */
export function markedName(name: string, mark: string): string {
  const [, whole = name, extension = ''] = /^(.+)(\.[^.]{0,20})$/su.exec(name) ?? [];
  const [stem, end] = [[...whole], ` (${mark})${extension}`];
  while (Buffer.byteLength(stem.join('') + end) > LIMITS.nameBytes) stem.pop();
  return stem.join('') + end;
}

/** The name of a conflict's other side: "plan (branch).md", then "plan (branch 2).md". */
export function asideName(name: string, count: number): string {
  return markedName(name, count > 1 ? `branch ${count}` : 'branch');
}

export function isAside(key: PathKey): boolean {
  return ASIDE.test(nameOf(key));
}

/** Whether `key` is what a conflict at `original` would be kept as. */
export function isAsideOf(key: PathKey, original: PathKey): boolean {
  const [mark, count = 1] = ASIDE.exec(nameOf(key)) ?? [];
  return !!mark && parentOf(key) === parentOf(original) && asideName(nameOf(original), Number(count)) === nameOf(key);
}
