import { createReadStream, existsSync, statSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { SingleBar } from 'cli-progress';
import type { Client } from '../api/client.ts';
import type { Job } from '../protocol/verbs.ts';
import { plain } from './render.ts';
import { put } from '../transfer/upload.ts';

/** Shows a job's progress until it ends. It goes on without this command. */
export async function follow(client: Client, first: Job): Promise<Job> {
  const bar = new SingleBar({
    stream: process.stderr,
    noTTYOutput: true,
    notTTYSchedule: 10_000,
    barsize: 24,
    format: '[{bar}] {percentage}%  {step}',
  });
  let job = first;
  bar.start(1000, 0, { step: '' });
  try {
    for (; job.state === 'running'; await setTimeout(1000)) {
      job = (await client.call('operator/system/jobs')).jobs.find(({ kind }) => kind === first.kind) ?? {
        ...job,
        state: 'failed',
        message: 'The box has restarted.',
      };
      if (job.state !== 'failed')
        bar.update((job.progress ?? 0) * 1000, { step: job.state === 'running' ? plain(job.message) : '' });
    }
  } finally {
    bar.stop();
  }
  if (job.state === 'failed') throw new Error(job.message);
  return job;
}

export async function uploadBundle(client: Client, file: string): Promise<void> {
  if (!existsSync(file)) throw new Error(`There is no ${file} on this computer.`);
  const { request, answer } = put(client, '/update', { 'content-length': String(statSync(file).size) });
  console.error('Uploading.');
  createReadStream(file)
    .on('error', (error) => request.destroy(error))
    .pipe(request);
  await answer.finally(() => request.destroy());
}
