/** Which disk is which member of the pool, and TRIM for those that take it. */
import { basename } from 'node:path';
import { command } from '../command.ts';
import { targetOf, type Drive } from './drives.ts';

interface Vdev {
  guid?: string;
  path?: string;
  state?: string;
  vdevs?: Record<string, Vdev>;
}

const leavesOf = (vdev: Vdev): Vdev[] => (vdev.vdevs ? Object.values(vdev.vdevs).flatMap(leavesOf) : [vdev]);

/** The guids of the working members, by the names of their disks. */
export async function membersOn(pool: string, drives: Drive[]): Promise<Map<string, string>> {
  const { pools } = JSON.parse(await command('zpool', ['status', '-jp', pool])) as { pools: Record<string, Vdev> };
  return new Map(
    leavesOf(pools[pool] ?? {}).flatMap(({ guid, path = '', state = '' }): [string, string][] => {
      const drive = drives.find(({ parts }) => parts.includes(basename(targetOf(path))));
      return guid && drive && !['UNAVAIL', 'REMOVED'].includes(state) ? [[drive.name, guid]] : [];
    }),
  );
}

/** It goes on in ZFS's background. With no disk that takes it, ZFS is not asked, so nothing is woken. Returns whether it began. */
export async function trim(pool: string, drives: Drive[]): Promise<boolean> {
  const members = await membersOn(pool, drives);
  const guids = drives.flatMap(({ name, trims }) => (trims && members.get(name)) || []);
  if (guids.length) await command('zpool', ['trim', pool, ...guids]);
  return guids.length > 0;
}
