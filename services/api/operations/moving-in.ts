import { unescape } from 'node:querystring';
import { z } from 'zod';
import { invalid, NasError } from '../../core/base/errors.ts';
import { datasetName, remoteFolder, smbShare, smbUser, type Source } from '../../protocol/verbs.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { jobOf, started } from './jobs.ts';

const trimmed = z.string().trim();

/** As Windows, macOS or Linux writes it. */
export const share = trimmed
  .max(4000, { abort: true })
  .overwrite((text) =>
    (/^smb:/i.test(text) ? unescape(text.slice(4)) : text).replaceAll('\\', '/').replace(/^\/*(.*?)\/*$/, '//$1'),
  )
  .pipe(smbShare);

export const movingInOperations = {
  'operator/system/sources': operation({
    summary: 'List the disks and datasets that the box can import from',
    input: {},
    output: {
      sources: z.array(
        z.object({ kind: z.enum(['disk', 'dataset']), name: z.string(), description: z.string(), size: field.count }),
      ),
    },
    run: async ({ system }) => ({ sources: await system.keeper.ask('sources', {}) }),
  }),

  'operator/system/import': operation({
    summary:
      'Have the box copy a disk, an SMB share or a dataset into main, and leave it unchanged; run it again to resume',
    writes: true,
    input: {
      into: field.pathNamed('into').describe('A folder of main'),
      disk: field.id.optional().describe('Its name or label'),
      dataset: trimmed.pipe(datasetName).optional().describe('Without the datasets beneath it'),
      share: share.optional().describe('//host/share'),
      user: trimmed.pipe(smbUser).optional().describe('For the share; without one, as a guest'),
      share_password: z.string().max(1024).optional(),
      folder: trimmed.pipe(remoteFolder).prefault('/').describe('Only this folder of the source'),
      password: field.password,
    },
    output: started,
    async run({ system, lease }, { into, disk, dataset, share, user, share_password: secret, folder, password }) {
      const sources: (Source | '' | undefined)[] = [
        disk && { kind: 'disk', name: disk },
        dataset && { kind: 'dataset', name: dataset },
        share && { kind: 'share', share, user, secret },
      ];
      const [source, another] = sources.filter(Boolean);
      if (!source || another)
        throw invalid('disk', 'give one of disk, dataset and share.', { problem: 'choose_source' });
      if (user && secret === undefined)
        throw new NasError('invalid_request', 'share_password: it is required with a user.', {
          problem: 'required',
          field: 'share_password',
          secret_required: 'share_password',
        });
      await system.withDoor((door) =>
        system.keeper.ask('importFrom', { source, folder, tree: lease.tree, into, door, password }),
      );
      return jobOf(system, 'import');
    },
  }),

  'operator/system/install': operation({
    summary: 'Erase an internal disk, and copy the system to it from the stick',
    writes: true,
    input: field.erasing,
    output: started,
    run: ({ system }, { disks, confirm, password }) =>
      system.keeper
        .ask('installSystem', { disks, confirmations: confirm, password })
        .then(() => jobOf(system, 'install')),
  }),
};
