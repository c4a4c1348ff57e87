/** The disks' health, and the check of the hardware. */
import { z } from 'zod';
import { DAY } from '../../core/base/limits.ts';
import * as health from '../../protocol/health-verbs.ts';
import { meaning } from '../../protocol/problems.ts';
import * as field from '../fields.ts';
import { CHECK_NAMES, CHECKS, STATUSES, wordsFor } from '../hardware/checks.ts';
import { findingsOf, PARTS } from '../hardware/findings.ts';
import { reportOf } from '../hardware/report.ts';
import type { System } from '../host.ts';
import { operation } from '../operation.ts';
import { jobOf, started, timeOf } from './jobs.ts';

const identity = {
  name: z.string(),
  model: z.string(),
  serial: z.string(),
  size: field.count,
  connection: z.enum(health.CONNECTIONS),
  role: z.enum(health.DISK_ROLES),
};

const overview = {
  standby: z.string().describe('How long a spinning disk is idle before it sleeps, or "off"'),
  trimmed_at: field.time.optional().describe("When the pool's disks were last told which blocks are free"),
  disks: z.array(
    z.object({
      ...identity,
      member: z.string().optional().describe('Its guid in the pool'),
      spins: z.boolean(),
      health: z.enum(health.DISK_VERDICTS),
      causes: z.array(z.enum(health.DISK_CAUSES)),
      unreadable: z.enum(health.UNREADABLE).optional().describe('Why the latest try gave no reading'),
      read_at: field.time.optional().describe('When the figures were read. A sleeping disk is not asked'),
      temperature: z.number().optional().describe('In °C'),
      hours: field.count.optional(),
      bad_sectors: field.count.optional(),
      power: z.enum(['awake', 'asleep', 'refused']).describe('It is `refused` if the disk would not go to sleep'),
      can_test: z.boolean(),
      testing: z.object({ progress: z.number().optional() }).optional(),
      last_test: z
        .object({ kind: z.enum(health.TEST_KINDS), result: z.enum(health.TEST_RESULTS), at: field.time.optional() })
        .optional(),
    }),
  ),
};

async function disksOf({ keeper }: System): Promise<z.input<z.ZodObject<typeof overview>>> {
  const { disks, standby, trimmedAt } = await keeper.ask('diskHealth', {});
  return {
    standby: standby ? `${standby / 60_000}m` : 'off',
    trimmed_at: timeOf(trimmedAt),
    disks: disks.map(({ readAt, badSectors, canTest, lastTest, ...disk }) => ({
      ...disk,
      read_at: timeOf(readAt),
      bad_sectors: badSectors,
      can_test: canTest,
      last_test: lastTest && { ...lastTest, at: timeOf(lastTest.at) },
    })),
  };
}

const typed = z.string().trim().toLowerCase();
const idleTime = field
  .duration(DAY)
  .refine(
    (span) => span >= health.SHORTEST_STANDBY,
    meaning('use at least 5 minutes', { problem: 'time_short', limit_seconds: health.SHORTEST_STANDBY / 1000 }),
  );
const rate = field.count.optional();

export const healthOperations = {
  'operator/system/disk_health': operation({
    summary: "Show each disk's health, temperature, hours and last self-test. No disk is woken",
    input: {},
    output: overview,
    run: ({ system }) => disksOf(system),
  }),

  'operator/system/self_test': operation({
    summary: 'Have a disk test itself. Its files stay in reach',
    writes: true,
    input: {
      disk: z.string().trim().min(1).max(300).describe('Its name or its serial number'),
      kind: z.enum(health.TEST_KINDS).default('short').describe('A long one reads the whole disk, and takes hours'),
    },
    output: overview,
    run: ({ system }, { disk, kind }) => system.keeper.ask('selfTest', { disk, kind }).then(() => disksOf(system)),
  }),

  'operator/system/standby': operation({
    summary: 'Let spinning disks sleep when they have been idle for a time',
    writes: true,
    input: {
      after: typed
        .transform((text) => (['off', 'never'].includes(text) ? undefined : text))
        .pipe(idleTime.optional())
        .describe('Such as 30m, or off'),
    },
    output: overview,
    run: ({ system }, { after }) => system.keeper.ask('setStandby', { after }).then(() => disksOf(system)),
  }),

  'operator/system/check_hardware': operation({
    summary: 'Wake and ask every disk, and test the pool in scratch space. nas doctor --hardware does this and more',
    writes: true,
    input: {},
    output: started,
    run: ({ system }) => system.keeper.ask('checkHardware', {}).then(() => jobOf(system, 'check')),
  }),

  'operator/system/hardware': operation({
    summary: 'Show what the latest check of the hardware found, with a report that is safe to pass on',
    input: {
      download_rate: rate.describe('Bytes a second, as the client measured them at /speed'),
      upload_rate: rate,
      client_time: z.iso.datetime({ offset: true }).optional().describe("By the client's clock"),
      by_name: z.boolean().default(false).describe('The client has reached the box by its .local name'),
    },
    output: {
      checked_at: field.time.optional().describe('Absent, like the rest, until a check has ended'),
      disks: z.array(z.object(identity)),
      checks: z.array(
        z.object({
          part: z.enum(PARTS),
          disk: field.count.optional().describe('Which of `disks`, counting from 1'),
          check: z.enum(CHECK_NAMES),
          status: z.enum(STATUSES),
          detail: z.string(),
          fix: z.string().optional(),
          values: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).optional()),
        }),
      ),
      report: z.string().optional().describe('Free of secrets, serial numbers, addresses and names'),
    },
    async run({ system, host }, { download_rate: download, upload_rate: upload, client_time, by_name: byName }) {
      const skew = client_time ? Date.now() - Date.parse(client_time) : undefined;
      const hardware = await system.keeper.ask('hardware', {});
      if (!hardware) return { disks: [], checks: [] };
      const facts = { ...hardware, version: host.status().version, ups: await system.keeper.ask('ups', {}) };
      const findings = findingsOf(facts, { download, upload, skew, byName });
      return {
        checked_at: timeOf(hardware.checkedAt),
        disks: hardware.disks.map(({ name, model, serial, size, connection, role }) => ({
          name,
          model,
          serial,
          size,
          connection,
          role,
        })),
        checks: findings.map((finding) => ({
          ...finding,
          status: CHECKS[finding.check].status,
          ...wordsFor(finding.check, finding.values),
        })),
        report: reportOf(findings, hardware.disks),
      };
    },
  }),
};
