import { z } from 'zod';
import { DAY } from '../../core/base/limits.ts';
import { poolGuid } from '../../protocol/verbs.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { timeOf } from './jobs.ts';
import type { System } from '../host.ts';
import { meaning } from '../../protocol/problems.ts';

const pool = {
  name: z.string(),
  health: z.string(),
  encrypted: z.boolean(),
  data_errors: field.count,
  scrub_every: z.string().optional(),
  members: z.array(
    z.object({
      guid: z.string(),
      label: z.string(),
      group: z.string().optional(),
      state: z.string(),
      errors: field.count,
    }),
  ),
  scan: z
    .object({
      kind: z.enum(['scrub', 'resilver']),
      running: z.boolean(),
      progress: z.number(),
      repaired_bytes: field.count,
      ended_at: field.time.optional(),
    })
    .optional()
    .describe('The latest scrub, or the rebuilding of a disk'),
};

async function poolOf({ keeper }: System): Promise<z.input<z.ZodObject<typeof pool>>> {
  const { name, health, encrypted, damaged, members, scan, scrubInterval } = await keeper.ask('poolHealth', {});
  return {
    name,
    health,
    encrypted,
    data_errors: damaged,
    members,
    scrub_every: scrubInterval ? `${scrubInterval / DAY}d` : undefined,
    scan: scan && {
      kind: scan.kind,
      running: scan.running,
      progress: scan.progress,
      repaired_bytes: scan.repaired,
      ended_at: timeOf(scan.endedAt),
    },
  };
}

export const poolOperations = {
  'operator/system/pool': operation({
    summary: "Show the pool's health, its disks, and the progress of a scrub or a resilver",
    input: {},
    output: pool,
    run: ({ system }) => poolOf(system),
  }),

  'operator/system/scrub': operation({
    summary: 'Read every block now, and repair what is damaged; or set how often that is done',
    writes: true,
    input: {
      every: field
        .duration(180 * DAY)
        .refine(
          (span) => span >= DAY,
          meaning('use at least a day', { problem: 'time_short', limit_seconds: DAY / 1000 }),
        )
        .optional(),
    },
    output: pool,
    async run({ system }, { every }) {
      await (every ? system.keeper.ask('setScrubInterval', { interval: every }) : system.keeper.ask('scrub', {}));
      return poolOf(system);
    },
  }),

  'operator/system/replace_disk': operation({
    summary: "Erase a disk, and rebuild one of the pool's onto it",
    writes: true,
    input: { member: z.string().trim().pipe(poolGuid).describe('The guid of the disk that goes'), ...field.erasing },
    output: pool,
    run: ({ system }, { member, disks, confirm, password }) =>
      system.keeper.ask('replaceDisk', { member, disks, confirmations: confirm, password }).then(() => poolOf(system)),
  }),

  'operator/system/add_disks': operation({
    summary: 'Erase disks and add them to the pool, for good',
    writes: true,
    input: {
      as: z
        .enum(['copy', 'mirror'])
        .describe('A copy is one disk that mirrors another, or widens a raidz. A mirror is two, and adds room'),
      ...field.erasing,
    },
    output: pool,
    run: ({ system }, { as, disks, confirm, password }) =>
      system.keeper.ask('addDisks', { as, disks, confirmations: confirm, password }).then(() => poolOf(system)),
  }),
};
