/** Importing a pool, so that it knows its disks by the names of links.ts. */
import { closeSync, constants, openSync, readFileSync, writeFileSync } from 'node:fs';
import { poolStatus, type PoolStatus } from '../care/pool-status.ts';
import { command, outputOf, start } from '../command.ts';
import { nameOf, unlessSuspended } from '../imported.ts';
import type { Found } from './labels.ts';
import { attachmentOf, deviceAt, link, linkOf, unlink } from './links.ts';

/** The keeper imports a pool by its id, so nothing is cached; and nothing on it is ever delegated to a user. */
export const POOL_OPTIONS = ['-o', 'cachefile=none', '-o', 'delegation=off'];

/** ZFS marks a pool with the id of the system that uses it. The image has none, so one box would pass for another. */
export function setHostId(): void {
  const id = parseInt(readFileSync('/etc/machine-id', 'utf8').slice(0, 8), 16) || 1;
  writeFileSync('/sys/module/spl/parameters/spl_hostid', String(id));
}

/** Gives their names to disks that are new, or were absent at an import. Says whether there were any. */
export async function nameDisks(pool: string, members: PoolStatus['members']): Promise<boolean> {
  const astray = members.filter(({ guid, path }) => path !== linkOf(guid));
  for (const { guid, path, condition } of astray) {
    // What is at the old name of a disk that is out may be any other disk.
    if (['working', 'errors'].includes(condition)) {
      const attachment = attachmentOf(deviceAt(path));
      if (!attachment) continue;
      link(guid, attachment);
    }
    await unlessSuspended(pool, () => command('zpool', ['set', `path=${linkOf(guid)}`, pool, guid]));
  }
  return astray.length > 0;
}

/** From the disks to `use` alone. False if another system has used the pool and not exported it, and `options` lack -f. */
export async function importFrom(
  guid: string,
  { use, aside }: { use: Found[]; aside: Found[] },
  options: string[],
): Promise<boolean> {
  using held = new DisposableStack();
  // ZFS also opens the names that a label has for its peers, and cannot open what is held.
  for (const disk of aside) {
    unlink(disk.guid);
    held.adopt(openSync(disk.attachment, constants.O_RDONLY | constants.O_EXCL), closeSync);
  }
  for (const disk of use) link(disk.guid, disk.attachment);
  const args = ['import', '-N', ...use.flatMap((disk) => ['-d', linkOf(disk.guid)]), ...POOL_OPTIONS, ...options, guid];
  // The second is for a pool that names no system, as release 5c19a73 left it.
  for (const env of [undefined, { ZFS_HOSTID: '0' }]) {
    const result = await start('zpool', args, { env });
    if (result.stderr?.includes('in use from another system')) continue;
    outputOf(result);
    const name = nameOf(guid) ?? '';
    if (aside.length) await nameDisks(name, (await poolStatus(name)).members);
    return true;
  }
  return false;
}
