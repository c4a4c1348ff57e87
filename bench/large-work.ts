/** What one lease's large work costs another, and whether a folder's move grows with the folder. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { ApiError, type Client } from '../services/api/client.ts';
import { atMost, median, sampler, timed, under, writeSampleTree, type Row } from './measure.ts';
import { importInto, indexed, lease, serve, type Server } from './server.ts';

const [LARGE, SMALL] = [100_000, 1000];
const NOTE = '/small/d0/f0.md';

async function merge({ client }: Server, agent: Client): Promise<void> {
  try {
    await agent.call('proposals/create');
  } catch (error) {
    if (!(error instanceof ApiError) || error.body.code !== 'gate_required') throw error;
    const gate_id = error.body.details?.gate_id as string;
    const { commit } = await client.call('operator/gates/show', { gate_id });
    await client.call('operator/gates/approve', { gate_id, commit });
  }
}

async function move(server: Server, from: string, to: string): Promise<void> {
  const agent = await lease(server);
  await agent.call('files/move', { from, to });
  await merge(server, agent);
}

/** The times of another lease's reads, one every 10 ms, for as long as `work` takes. */
async function readsDuring(reader: Client, work: () => Promise<unknown>): Promise<number[]> {
  const times: number[] = [];
  const state = { isDone: false };
  const working = work().finally(() => (state.isDone = true));
  working.catch(() => undefined);
  while (!state.isDone) {
    times.push(await timed(() => reader.call('files/read', { path: NOTE })));
    await setTimeout(10);
  }
  await working;
  return times;
}

export async function benchLargeWork(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  const at = (name: string): string => join(dir.path, name);
  writeSampleTree(at('small'), SMALL);
  writeSampleTree(at('large'), LARGE);
  // The heap that Node gives itself on a box with 2 GiB.
  process.env.NODE_OPTIONS = '--max-old-space-size=1024';
  await using server = await serve(at('data')).finally(() => delete process.env.NODE_OPTIONS);
  await importInto(server, at('small'), '/small');
  const reader = await lease(server);
  await readsDuring(reader, () => setTimeout(2000));
  const idle = median(await readsDuring(reader, () => setTimeout(3000)));

  const rows: Row[] = [];
  const watch = async (what: string, work: () => Promise<unknown>): Promise<void> => {
    const start = performance.now();
    // What is left to do afterwards, in the index and the sweep, is part of the work.
    const times = await readsDuring(reader, async () => {
      await work();
      console.error(`100,000 files ${what} in ${((performance.now() - start) / 1000).toFixed(1)} s.`);
      await indexed(server.client);
      await setTimeout(6000);
    });
    const longest = times.reduce((a, b) => Math.max(a, b));
    rows.push(atMost(`Longest wait, 100,000 files ${what}`, longest, 'An idle read', idle, 150));
  };
  await watch('imported', () => importInto(server, at('large'), '/large'));
  await watch('searched', async () => (await lease(server)).call('files/search', { query: 'sample' }));
  await watch('moved', () => move(server, '/large', '/large-0'));

  await move(server, '/small', '/small-0');
  const { sample, of } = sampler();
  for (let round = 0; round < 15; round++)
    for (const name of ['large', 'small'])
      await sample(name, () => move(server, `/${name}-${round}`, `/${name}-${round + 1}`));
  await move(server, '/small-15', '/small');

  await watch('deleted', async () => {
    const agent = await lease(server);
    await agent.call('files/delete', { path: '/large-15', recursive: true });
    await merge(server, agent);
  });
  await watch('restored', () => server.client.call('operator/trash/restore', { path: '/large-15' }));
  return [
    ...rows,
    atMost('Moving and merging 100,000 files', of('large'), '1,000 files', of('small'), 3),
    under('Most memory in that run', server.megabytes('VmHWM'), 1024, 'MB'),
  ];
}
