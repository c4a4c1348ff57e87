/** The keeper's long jobs. */
import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import { JOB_KINDS, type Job } from '../../protocol/verbs.ts';
import { operation } from '../operation.ts';
import type { System } from '../host.ts';

const job = z.object({
  kind: z.enum(JOB_KINDS),
  state: z.enum(['running', 'done', 'failed']),
  message: z.string(),
  details: z.record(z.string(), z.unknown()).describe('The message as a `stage` or a `problem`, and its values'),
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

export const jobOperations = {
  'operator/system/jobs': operation({
    summary: 'Show the latest update, backup, restore, import, install and check of the hardware, with their progress',
    input: {},
    output: { jobs: z.array(job) },
    run: async ({ system }) => ({ jobs: (await system.keeper.ask('status', {})).jobs }),
  }),
};
