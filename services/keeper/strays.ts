/**
 * Root can write into a volume from outside, and a rollback or the end of a branch would destroy that. So it is first
 * saved, as an archive in `found/`: nasd can swap a folder for a link at any moment, which a copy made by root would follow.
 */
import { randomUUID } from 'node:crypto';
import { appendFile, chown, mkdir, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { FOUND, isRewritten } from '../protocol/marks.ts';
import { command, rowsOf } from './command.ts';

interface Placement {
  root: string;
  snapshotMounts: string;
  uid: number;
  gid: number;
}

/** Whether anybody but nasd owned something in it at the last ZFS transaction. ZFS keeps the count, so nothing is scanned. */
export async function hasForeigners(dataset: string, uid: number): Promise<boolean> {
  const words = ['userspace', '-Hnp', '-t', 'posixuser', '-o', 'name,used', dataset];
  const owners = rowsOf(await command('zfs', words, ['missing'], { yields: true }));
  return owners.some(([owner, used]) => Number(owner) !== uid && used !== '0');
}

/** `since` is in seconds since 1970. */
export async function saveStrays(mount: string, since: string, isMain: boolean, placement: Placement): Promise<void> {
  const { root, snapshotMounts, uid, gid } = placement;
  // Off the pool, which may be full.
  const list = join(dirname(snapshotMounts), `strays-${randomUUID()}`);
  try {
    const own = await command('find', [
      ...[mount, '-xdev', '!', '-type', 'd', '-newerct', `@${since}`, '('],
      ...['(', '!', '-uid', String(uid), '-o', '-path', `${mount}/${FOUND}/*`, ')', '-fprintf', list, '%P\\0'],
      ...(isMain ? ['-o', '-type', 'f', '!', '-path', `${mount}/staging/*`, '-printf', '%T@ %C@ %P\\0'] : []),
      ')',
    ]);
    await appendFile(list, own.split('\0').flatMap(rewrittenIn).join(''));
    if ((await stat(list)).size === 0) return;
    await mkdir(join(root, FOUND), { recursive: true, mode: 0o750 });
    await chown(join(root, FOUND), 0, gid);
    const archive = join(root, FOUND, `${new Date().toISOString().replaceAll(':', '.')}-${basename(mount)}.tar`);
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
    await rm(list, { force: true });
  }
}

/** Lets nasd work in the folders that others have made, or taken. Files keep their owners, which is how they are known. */
export async function reclaimFolders(mount: string, { uid, gid }: Placement): Promise<void> {
  const chown = ['-execdir', 'chown', '-h', `${uid}:${gid}`, '{}', '+'];
  await command('find', [mount, '-xdev', '-type', 'd', '!', '-uid', String(uid), ...chown]);
}

function rewrittenIn(line: string): string[] {
  const [, mtime, mtimeNs, ctime, ctimeNs, path] = /^-?(\d+)\.(\d{9})\d* -?(\d+)\.(\d{9})\d* (.+)$/s.exec(line) ?? [];
  if (path === undefined) return [];
  return isRewritten({ mtimeNs: BigInt(`${mtime}${mtimeNs}`), ctimeNs: BigInt(`${ctime}${ctimeNs}`) })
    ? [`${path}\0`]
    : [];
}
