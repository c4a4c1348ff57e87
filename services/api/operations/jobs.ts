/** The keeper's long jobs, and its alerts. */
import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import { ALERT_KINDS, JOB_KINDS, type Job } from '../../protocol/verbs.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import type { System } from '../host.ts';

const job = z.object({
  kind: z.enum(JOB_KINDS),
  state: z.enum(['running', 'done', 'failed']),
  message: z.string(),
  progress: z.number().optional().describe('From 0 to 1, within the step that the message names'),
});

/** The reply of a call that starts a job. */
export const started = { job: job.optional().describe('Follow it with operator/system/jobs') };

export async function jobOf(system: System, kind: Job['kind']): Promise<{ job?: Job }> {
  return { job: (await system.refresh()).jobs.find((each) => each.kind === kind) };
}

export function timeOf(milliseconds: number | undefined): string | undefined {
  return milliseconds === undefined ? undefined : rfc3339(milliseconds);
}

const alerts = {
  alerts: z.array(
    z.object({
      alert_id: z.string(),
      kind: z.enum(ALERT_KINDS),
      subject: z.string(),
      message: z.string(),
      since: field.time,
    }),
  ),
};

async function alertsOf({ keeper }: System): Promise<z.input<z.ZodObject<typeof alerts>>> {
  const status = await keeper.ask('status', {});
  return { alerts: status.alerts.map(({ id, since, ...rest }) => ({ alert_id: id, ...rest, since: rfc3339(since) })) };
}

export const jobOperations = {
  'operator/system/jobs': operation({
    summary: 'Show the latest update, backup, restore, import and install, with their progress',
    input: {},
    output: { jobs: z.array(job) },
    run: async ({ system }) => ({ jobs: (await system.keeper.ask('status', {})).jobs }),
  }),

  'operator/alerts/list': operation({
    summary: 'List what the owner should see to: disks, backups and updates',
    input: {},
    output: alerts,
    run: ({ system }) => alertsOf(system),
  }),

  'operator/alerts/dismiss': operation({
    summary: 'Hide an alert, until its cause ends and comes back',
    writes: true,
    input: { alert_id: field.id, password: field.password.optional() },
    output: alerts,
    async run(call, { alert_id, password }) {
      await call.confirmPerson(password);
      await call.system.keeper.ask('dismissAlert', { id: alert_id });
      return alertsOf(call.system);
    },
  }),
};
