/** What one greedy lease does to the calls of a modest one. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execaNode } from 'execa';
import type { Client } from '../services/api/client.ts';
import { GREEDS } from './crowd/greedy.ts';
import { atMost, median, samplePath, timed, writeSampleTree, type Row } from './measure.ts';
import { importInto, indexed, lease, serve } from './server.ts';

const [FILES, ROUNDS, PAUSE_MS] = [2000, 30, 10];

const CALLS: Record<string, (agent: Client, round: number) => Promise<unknown>> = {
  read: (agent, round) => agent.call('files/read', { path: samplePath(round) }),
  listing: (agent) => agent.call('files/list', { path: '/d0' }),
  search: (agent, round) => agent.call('files/search', { query: String(1000 + round) }),
  write: (agent) => agent.call('files/write', { path: `/modest/${crypto.randomUUID()}`, content: 'A line' }),
  proposal: (agent) => agent.call('proposals/create'),
};

/** By kind of call. */
async function timesOf(agent: Client): Promise<Map<string, number[]>> {
  const times = new Map(Object.keys(CALLS).map((kind) => [kind, [] as number[]]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [kind, call] of Object.entries(CALLS)) {
      await setTimeout(PAUSE_MS);
      times.get(kind)?.push(await timed(() => call(agent, round)));
    }
  }
  return times;
}

const meanOf = (times: Map<string, number[]>): number =>
  [...times.values()].flat().reduce((sum, time) => sum + time) / (times.size * ROUNDS);

export async function benchFairness(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  writeSampleTree(join(dir.path, 'files'), FILES);
  await using server = await serve(join(dir.path, 'data'));
  await importInto(server, join(dir.path, 'files'));
  const modest = await lease(server);
  await timesOf(modest);

  const rows: Row[] = [];
  for (const [GREED, [lanes]] of Object.entries(GREEDS)) {
    const alone = await timesOf(modest);
    const grants = [{ path: '/', actions: ['write' as const, 'propose' as const] }];
    const { token, lease_id } = await server.client.call('operator/leases/create', { role: 'greedy', grants });
    const env = { ...server.env, NAS_TOKEN: token, GREED };
    const greedy = execaNode(join(import.meta.dirname, 'crowd/greedy.ts'), { env, stderr: 'inherit' });
    await greedy.getOneMessage();
    await setTimeout(300);
    const beside = await timesOf(modest);
    await greedy.sendMessage('stop');
    const calls = Number(await greedy.getOneMessage());
    await greedy;
    await server.client.call('operator/leases/revoke', { lease_id });
    await indexed(server.client);

    const medians = (kind: string): [number, number] => [median(beside.get(kind) ?? []), median(alone.get(kind) ?? [])];
    const ratio = (kind: string): number => medians(kind)[0] / medians(kind)[1];
    const worst = Object.keys(CALLS).reduce((a, b) => (ratio(a) > ratio(b) ? a : b));
    rows.push(
      atMost(`The mean call, beside ${calls} ${GREED}, ${lanes} at once`, meanOf(beside), 'alone', meanOf(alone), 3),
      atMost(`  The median ${worst}, which suffers most`, medians(worst)[0], 'alone', medians(worst)[1], 3),
    );
  }
  return rows;
}
