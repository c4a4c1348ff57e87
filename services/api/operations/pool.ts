import { z } from 'zod';
import { DAY } from '../../core/base/limits.ts';
import { CONDITIONS, HOLDUPS, poolGuid } from '../../protocol/verbs.ts';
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
      condition: z.enum(CONDITIONS),
      behind: z.boolean().optional().describe('It lacks some of what the pool has written'),
      drops: field.count.optional().describe('How often it has dropped out and come back in 30 days'),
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
    members: members.map(({ guid, label, group, state, errors, condition, isBehind, drops }) => ({
      guid,
      label,
      group,
      state,
      errors,
      condition,
      behind: isBehind,
      drops,
    })),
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

const holdup = {
  reason: z.enum(HOLDUPS).optional().describe('Absent unless the pool is held up'),
  explanation: z.string().optional(),
  absent: z.array(z.string()).describe('The disks that are not there'),
  present: z.array(
    z.object({
      label: z.string(),
      written_at: field.time.optional(),
      used: z.boolean().describe('A start would use it. The others are left untouched'),
    }),
  ),
};

const EXPLANATIONS = {
  waiting: "The box waits up to 2 minutes for all the pool's disks.",
  stale:
    'The disks that are there may lack the latest changes. Connect the others. If you start without them, whatever is only on them is not in the pool, and cannot be joined to it later.',
  diverged:
    'The disks were used apart, and each holds changes of its own. A start keeps one history, and leaves the other disks untouched.',
  foreign: 'Another computer has used the pool, and did not export it. Two that use it at once destroy it.',
};

async function holdupOf(system: System): Promise<z.input<z.ZodObject<typeof holdup>>> {
  const { reason, absent = [], present = [] } = (await system.refresh()).holdup ?? {};
  return {
    reason,
    explanation: reason && EXPLANATIONS[reason],
    absent,
    present: present.map(({ label, writtenAt, isUsed }) => ({ label, written_at: timeOf(writtenAt), used: isUsed })),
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

  'operator/system/clear_errors': operation({
    summary: "Forget the disks' errors and drops, and try each failed disk once more",
    writes: true,
    input: {},
    output: pool,
    run: ({ system }) => system.keeper.ask('clearErrors', {}).then(() => poolOf(system)),
  }),

  'operator/system/holdup': operation({
    summary: 'Show why the pool has not been started, and what a start would use',
    input: {},
    output: holdup,
    run: ({ system }) => holdupOf(system),
  }),

  'operator/system/start_pool': operation({
    summary: 'Start the pool from the disks that are there, despite what holds it up; nothing is erased',
    writes: true,
    input: {
      despite: z.string().trim().toLowerCase().pipe(z.enum(HOLDUPS)).describe('The reason that the holdup shows'),
      password: field.password,
    },
    output: holdup,
    run: ({ system }, { despite, password }) =>
      system.keeper.ask('startPool', { despite, password }).then(() => holdupOf(system)),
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
