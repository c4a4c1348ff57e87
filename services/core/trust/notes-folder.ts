import { parsePath, type PathKey, type TreePath } from '../base/paths.ts';

export const AGENTS = parsePath('/agents');

export function notesFolder(role: string): TreePath {
  return parsePath(`${AGENTS}/${role}/memory/notes`);
}

/** The role whose notes folder holds this path, if one does. */
export function roleOfNote(key: PathKey): string | undefined {
  return /^\/agents\/([^/]+)\/memory\/notes\/./s.exec(key)?.[1];
}
