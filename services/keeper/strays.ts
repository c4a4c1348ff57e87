/**
 * Root can write into a volume from outside, and a rollback or the end of a branch would destroy that. So it is first
 * saved, as an archive in `found/`: nasd can swap a folder for a link at any moment, which a copy made by root would follow.
 */
import { randomUUID } from 'node:crypto';
import { appendFile, chown, lstat, mkdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findName, FOUND, isRewritten } from '../protocol/marks.ts';
import { command, rowsOf } from './command.ts';
import { nanosecondsIn } from './find-time.ts';

interface Placement {
  root: string;
  snapshotMounts: string;
  uid: number;
  gid: number;
}

const SECOND_NS = 1_000_000_000n;

/** From what `find` prints for `%T@ %C@ %P\0`. */
export function timesIn(listed: string): { path: string; mtimeNs: bigint; ctimeNs: bigint }[] {
  return listed.split('\0').flatMap((line) => {
    const [, mtime = '', ctime = '', path] = /^(\S+) (\S+) (.+)$/s.exec(line) ?? [];
    const [mtimeNs, ctimeNs] = [nanosecondsIn(mtime), nanosecondsIn(ctime)];
    return path && mtimeNs !== undefined && ctimeNs !== undefined ? { path, mtimeNs, ctimeNs } : [];
  });
}

/** Whether anybody but nasd owned something in it at the last ZFS transaction. ZFS keeps the count, so nothing is scanned. */
export async function hasForeigners(dataset: string, uid: number): Promise<boolean> {
  const words = ['userspace', '-Hnp', '-t', 'posixuser', '-o', 'name,used', dataset];
  const owners = rowsOf(await command('zfs', words, ['missing'], { yields: true }));
  return owners.some(([owner, used]) => Number(owner) !== uid && used !== '0');
}

/** `since` is in seconds since 1970. For a main, `snapshot` mounts the one that it returns to. */
export async function saveStrays(
  mount: string,
  since: string,
  placement: Placement,
  snapshot?: () => Promise<string>,
): Promise<void> {
  const { root, snapshotMounts, uid, gid } = placement;
  // Off the pool, which may be full.
  const list = join(dirname(snapshotMounts), `strays-${randomUUID()}`);
  const own = `${list}.own`;
  try {
    // Uploads come and go meanwhile.
    await command('find', [
      ...[mount, '-xdev', '-ignore_readdir_race', '!', '-type', 'd', '-newerct', `@${since}`, '('],
      ...['(', '!', '-uid', String(uid), '-o', '-path', `${mount}/${FOUND}/*`, ')', '-fprintf', list, '%P\\0'],
      ...(snapshot ? ['-o', '-type', 'f', '!', '-path', `${mount}/staging/*`, '-fprintf', own, '%T@ %C@ %P\\0'] : []),
      ')',
    ]);
    if (snapshot) await appendFile(list, await rewrittenAmong(await readFile(own), snapshot));
    if ((await stat(list)).size === 0) return;
    await mkdir(join(root, FOUND), { recursive: true, mode: 0o750 });
    await chown(join(root, FOUND), 0, gid);
    const archive = join(root, FOUND, `${findName(mount)}.tar`);
    await writeFile(archive, '', { flag: 'wx', mode: 0o600 });
    await command('tar', ['-cf', archive, '-C', mount, '--null', '--no-recursion', '-T', list]).catch(
      async (error: unknown) => {
        await rm(archive);
        throw error;
      },
    );
    await command('sync', [archive, dirname(archive)]);
    console.error(`Files that were put into ${mount} from outside are saved in ${archive}.`);
  } finally {
    for (const file of [list, own]) await rm(file, { force: true });
  }
}

/** Lets nasd work in the folders that others have made, or taken. Files keep their owners, which is how they are known. */
export async function reclaimFolders(mount: string, { uid, gid }: Placement): Promise<void> {
  const chown = ['-execdir', 'chown', '-h', `${uid}:${gid}`, '{}', '+'];
  await command('find', [mount, '-xdev', '-type', 'd', '!', '-uid', String(uid), ...chown]);
}

/**
 * Of nasd's own files, as `find` lists them, those that somebody else wrote. A merge that is cut short leaves a few new
 * files whose times it has yet to set, so a new one counts only if it was given to nasd afterwards. Gives a list
 * for `tar`. Names stay bytes, since one from outside need not be UTF-8.
 */
export async function rewrittenAmong(listed: Buffer, snapshot: () => Promise<string>): Promise<Buffer> {
  const paths: string[] = [];
  const wasThere = async (path: string): Promise<unknown> =>
    lstat(Buffer.concat([Buffer.from(`${await snapshot()}/`), Buffer.from(path, 'latin1')])).catch(() => undefined);
  for (const { path, mtimeNs, ctimeNs } of timesIn(listed.toString('latin1'))) {
    if (!isRewritten({ mtimeNs, ctimeNs })) continue;
    const seconds = ctimeNs / SECOND_NS - mtimeNs / SECOND_NS;
    if (seconds > 1n || (await wasThere(path))) paths.push(`${path}\0`);
  }
  return Buffer.from(paths.join(''), 'latin1');
}
