import { isUtf8 } from 'node:buffer';
import { accessSync, constants, lstatSync, readdirSync, readlinkSync, statSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { childOf, isLitter, keyOf, parsePath, type TreePath } from '../core/base/paths.ts';

export interface LocalEntry {
  local: string;
  path: TreePath;
  type: 'file' | 'directory' | 'symlink';
  size: number;
  mode: number;
  mtime: number;
  target?: string;
}

export interface Refusal {
  local: string;
  reason: string;
  /** Left out on purpose, so not a failure. */
  litter?: true;
}

function describe(local: string, path: TreePath, stats: Stats): LocalEntry {
  const [mode, mtime] = [stats.mode & 0o7777, Math.round(stats.mtimeMs)];
  if (stats.isSymbolicLink()) {
    const target = readlinkSync(local, 'buffer');
    if (!isUtf8(target)) throw new Error('the link points to a name that is not UTF-8');
    return { local, path, type: 'symlink', size: 0, mode, mtime, target: target.toString() };
  }
  if (!stats.isFile() && !stats.isDirectory()) throw new Error('it is a device, pipe or socket');
  accessSync(local, constants.R_OK);
  return stats.isFile()
    ? { local, path, type: 'file', size: stats.size, mode, mtime }
    : { local, path, type: 'directory', size: 0, mode, mtime };
}

/** A folder's contents, each folder before what it holds, without following links. One file scans as itself. */
export function* scan(source: string, destination: TreePath): Generator<LocalEntry | Refusal> {
  const top = describe(source, destination, statSync(source));
  yield top;
  if (top.type === 'directory') yield* contentsOf(top);
}

function* contentsOf(folder: LocalEntry): Generator<LocalEntry | Refusal> {
  const keys = new Set<string>();
  for (const bytes of readdirSync(folder.local, 'buffer').sort((a, b) => a.compare(b))) {
    const name = bytes.toString();
    const local = join(folder.local, name);
    try {
      if (!isUtf8(bytes)) throw new Error('its name is not UTF-8');
      const path = parsePath(childOf(folder.path, name));
      if (keys.has(keyOf(path))) throw new Error('another name here differs from it only in Unicode normalization');
      keys.add(keyOf(path));
      const entry = describe(local, path, lstatSync(local));
      if (entry.type === 'file' && isLitter(name)) yield { local, reason: 'desktop litter', litter: true };
      else yield entry;
      if (entry.type === 'directory') yield* contentsOf(entry);
    } catch (error) {
      yield { local, reason: (error as Error).message };
    }
  }
}
