import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import { PARTS } from '../../core/features/usage/apportion.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { timeOf } from './jobs.ts';

const { count } = field;

export const storageOperations = {
  'operator/storage/usage': operation({
    summary: 'Show the room that is left, and the parts that hold the rest',
    input: {},
    output: {
      used_bytes: count.describe('What the box takes on its disks, which the parts add up to'),
      available_bytes: count,
      main_files: count,
      main_bytes: count.describe("The sizes of the tree's files added up, copies too"),
      trash_bytes: count.describe('What only the trash keeps, before compression'),
      snapshot_bytes: count.describe('Earlier versions, besides the trash, before compression'),
      parts: z.array(
        z.object({
          part: z.enum(PARTS),
          bytes: count,
          freed_by: field.time.optional().describe('Unless a branch still starts from it'),
        }),
      ),
      replaced: z
        .array(z.object({ replaced_id: count, replaced_at: field.time, bytes: count }))
        .describe('The storage that each restore of a backup set aside'),
      branches: z.array(
        z.object({
          branch_id: count,
          branch: z.string(),
          state: z.string(),
          lease_id: z.string(),
          role: z.string().optional(),
          bytes: count,
          paths: count.describe('The files and folders that it has touched'),
          used_at: field.time,
          expires_at: field.time.describe('When it expires or, if it has ended, is freed'),
        }),
      ),
    },
    async run({ box, lease }) {
      const { parts, replaced, main, sizes, branches } = await box.usage.of(lease.tree);
      return {
        used_bytes: parts.reduce((sum, { bytes }) => sum + bytes, 0),
        available_bytes: await box.usage.available(),
        main_files: main.files,
        main_bytes: main.bytes,
        trash_bytes: sizes.trash,
        snapshot_bytes: sizes.snapshots + sizes.versions,
        parts: parts.map(({ part, bytes, freedBy }) => ({ part, bytes, freed_by: timeOf(freedBy) })),
        replaced: replaced.map(({ time, bytes }) => ({ replaced_id: time / 1000, replaced_at: rfc3339(time), bytes })),
        branches: branches.map(({ branch: { id, name, state, lease_id, touched_at, expires_at }, bytes, paths }) => ({
          branch_id: id,
          branch: name,
          state,
          lease_id,
          role: box.leases.find(lease_id)?.role,
          bytes,
          paths,
          used_at: rfc3339(touched_at),
          expires_at: rfc3339(expires_at),
        })),
      };
    },
  }),

  'operator/storage/free_replaced': operation({
    summary: 'Destroy, for good, the storage that a restore of a backup set aside',
    writes: true,
    input: { replaced_id: count.max(2 ** 37).describe('From the usage'), password: field.password },
    output: { replaced_id: count },
    run: ({ system }, { replaced_id, password }) =>
      system.keeper.ask('freeReplaced', { second: replaced_id, password }).then(() => ({ replaced_id })),
  }),
};
