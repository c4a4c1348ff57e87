/** Bringing one file or folder back from a backup. */
import { z } from 'zod';
import { DEFAULTS } from '../../core/base/limits.ts';
import { parentOf } from '../../core/base/paths.ts';
import { rfc3339 } from '../../core/base/time.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { backup_id, snapshot } from './backups.ts';
import { jobOf, started } from './jobs.ts';

const version = {
  backup_id,
  snapshot,
  from_tree: field.word.optional().describe('The tree in the backup; by default home'),
  password: field.password,
};
const passphrase = field.passphrase.optional().describe('For an encrypted backup on a disk or a ZFS host');

export const backupFileOperations = {
  'operator/backups/browse': operation({
    summary: 'List a folder as it is in one version of a backup',
    input: {
      ...version,
      path: field.path.prefault('/'),
      passphrase,
      versions: z.boolean().default(false).describe('Also list every version that can be browsed, newest first'),
      ...field.paging,
    },
    output: {
      snapshot: z.string(),
      time: field.time,
      from_tree: z.string(),
      trees: z.array(z.string()).optional().describe('On the first page'),
      versions: z.array(z.object({ snapshot: z.string(), time: field.time })).optional(),
      fetch_bytes: field.count
        .optional()
        .describe('Nothing is listed until operator/backups/fetch has copied this much'),
      entries: z.array(
        z.object({
          type: z.enum(['file', 'directory', 'symlink']),
          size: field.count,
          mtime: field.time,
          name: z.string(),
        }),
      ),
      ...field.nextCursor,
    },
    async run({ system }, input) {
      const { backup_id: id, snapshot: version, from_tree: tree, path, passphrase, password, limit } = input;
      const offset = field.decodeCursor(input.cursor, z.int().min(0)) ?? 0;
      const request = { id, version, tree, path, passphrase, password, offset, limit };
      const found = await system.keeper.ask('browseBackup', request);
      const versions = input.versions && !offset ? found.versions : undefined;
      return {
        snapshot: found.version.id,
        time: rfc3339(found.version.time),
        from_tree: found.tree,
        trees: offset ? undefined : found.trees,
        versions: versions?.map((each) => ({ snapshot: each.id, time: rfc3339(each.time) })),
        fetch_bytes: found.fetchBytes,
        entries: found.entries.map(({ type, size, mtime, name }) => ({ type, size, mtime: rfc3339(mtime), name })),
        next_cursor: offset + limit < found.count ? field.encodeCursor(offset + limit) : undefined,
      };
    },
  }),

  'operator/backups/fetch': operation({
    summary: 'Copy one version from another ZFS host to the pool, where it can be browsed for a day',
    writes: true,
    input: version,
    output: started,
    async run({ system }, { backup_id: id, snapshot: version, from_tree: tree, password }) {
      await system.keeper.ask('fetchBackup', { id, version, tree, password });
      return jobOf(system, 'restore');
    },
  }),

  'operator/backups/bring_back': operation({
    summary: 'Merge one file or folder from a backup into main. It replaces nothing: a taken name gets the date',
    writes: true,
    input: {
      ...version,
      path: field.path,
      into: field.pathNamed('into').optional().describe('The folder that it arrives in; by default the one it was in'),
      passphrase,
    },
    output: started,
    async run({ system, box, tree: wanted }, input) {
      const { backup_id: id, snapshot: version, from_tree: tree, path, passphrase, password } = input;
      const asked = { id, version, tree, path, passphrase, password };
      // Opening a backup is slow, and may be refused. Neither should happen behind an open door.
      const found = await system.keeper.ask('browseBackup', { ...asked, offset: 0, limit: 0 });
      const isHere = box.mainline.trees().some((each) => each.id === found.tree);
      const intoTree = box.mainline.tree(wanted ?? (isHere ? found.tree : DEFAULTS.tree)).id;
      const order = { ...asked, version: found.version.id, folder: input.into ?? parentOf(path), intoTree };
      await system.withDoor((door) => system.keeper.ask('bringBack', { ...order, door }));
      return jobOf(system, 'restore');
    },
  }),
};
