/**
 * Finding one's way in a mounted backup or snapshot. Whoever wrote it chose its links, and the keeper is root, so a path
 * is followed a name at a time, and through folders only. `find` does the reading, since the mount may hang.
 */
import { join } from 'node:path';
import { start } from '../command.ts';
import { nanosecondsIn } from '../find-time.ts';
import { KeeperError, type BackupEntry } from '../../protocol/verbs.ts';

const TYPES: Record<string, BackupEntry['type']> = { f: 'file', d: 'directory', l: 'symlink' };
/** A file system holds times that a Date does not, and one of them must not fail its folder's listing. */
const FURTHEST_MS = 8.64e15;

/** A failure is not logged, since the log is on the system disk and the names may be those of an encrypted pool. */
async function find(local: string, depth: 0 | 1, format: string): Promise<string[]> {
  const args = [local, '-mindepth', String(depth), '-maxdepth', String(depth), '-printf', `${format}\\0`];
  const { failed, stdout = '' } = await start('find', args);
  if (failed) throw new KeeperError('unavailable', 'That folder cannot be read.', { problem: 'backup_unreadable' });
  return stdout.split('\0').slice(0, -1);
}

/** From what `find` prints for `%y/%s/%T@/%f`. Undefined for a device, a socket or a pipe. */
export function entryIn(line: string): BackupEntry | undefined {
  const [, letter = '', size, time = '', name] = /^(.)\/(\d{1,19})\/([^/]+)\/([^/]+)$/.exec(line) ?? [];
  const [type, nanoseconds] = [TYPES[letter], nanosecondsIn(time)];
  if (!type || !name || nanoseconds === undefined) return undefined;
  const mtime = Math.max(-FURTHEST_MS, Math.min(Math.round(Number(nanoseconds / 1000n) / 1000), FURTHEST_MS));
  return { name, type, size: type === 'file' ? Number(size) : 0, mtime };
}

/** With `depth` 0 the entry itself, and otherwise what it holds, folders first. */
export async function entriesAt(local: string, depth: 0 | 1 = 1): Promise<BackupEntry[]> {
  const entries = (await find(local, depth, '%y/%s/%T@/%f')).flatMap((line) => entryIn(line) ?? []);
  const { compare } = new Intl.Collator('en', { numeric: true });
  const rank = ({ type }: BackupEntry): number => Number(type !== 'directory');
  return entries.sort((a, b) => rank(a) - rank(b) || compare(a.name, b.name));
}

/** Where `path` is beneath `top`, in whichever Unicode form it was stored. Only its last name may be a link. */
export async function locate(top: string, path: string): Promise<{ local: string; type: BackupEntry['type'] }> {
  let [local, type]: [string, BackupEntry['type'] | undefined] = [top, 'directory'];
  for (const name of path.split('/').filter(Boolean)) {
    const lines: string[] = type === 'directory' ? await find(local, 1, '%y%f') : [];
    const line =
      lines.find((each) => each.slice(1) === name) ??
      lines.find((each) => each.slice(1).normalize() === name.normalize());
    [local, type] = [join(local, line?.slice(1) ?? ''), TYPES[line?.[0] ?? '']];
  }
  if (!type) throw absent(path);
  return { local, type };
}

export async function folderAt(top: string, path: string): Promise<string> {
  const { local, type } = await locate(top, path);
  if (type !== 'directory') throw absent(path);
  return local;
}

function absent(path: string): KeeperError {
  return new KeeperError('missing', `path: that version of the backup has no ${path}.`, {
    problem: 'backup_lacks',
    path,
  });
}
