/** Which disk is which member of the pool, and TRIM for those that take it. */
import { basename } from 'node:path';
import { poolStatus } from '../care/pool-status.ts';
import { command } from '../command.ts';
import { targetOf, type Drive } from './drives.ts';

/** Their guids, by the names of their disks. */
export async function membersOn(pool: string, drives: Drive[]): Promise<Map<string, string>> {
  const { members } = await poolStatus(pool);
  return new Map(
    members.flatMap(({ guid, path, state }): [string, string][] => {
      const drive = drives.find(({ parts }) => parts.includes(basename(targetOf(path))));
      // The path of one that has gone may lead to another disk by now.
      return drive && !['UNAVAIL', 'REMOVED'].includes(state) ? [[drive.name, guid]] : [];
    }),
  );
}

/** Returns whether it has begun, in ZFS's background. With no disk that takes it, nothing is woken. */
export async function trim(pool: string, drives: Drive[]): Promise<boolean> {
  const members = await membersOn(pool, drives);
  const guids = drives.flatMap(({ name, trims }) => (trims && members.get(name)) || []);
  if (guids.length) await command('zpool', ['trim', pool, ...guids]);
  return guids.length > 0;
}
