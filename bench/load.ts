/** Many agents at once, and what they leave behind: a long history, and many branches. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { ApiError, dataRoute, type Client } from '../services/api/client.ts';
import { fsck } from '../services/cli/fsck.ts';
import { atMost, median, none, samplePath, sampler, writeSampleTree, type Row } from './measure.ts';
import { importInto, lease, serve, wholeRun, type Server } from './server.ts';

const [AGENTS, MINUTES, FILES, SHARED, BRANCHES, MERGES] = [100, 10, 2000, 10, 1000, 10_000];
const LONGEST_PAUSE_MS = 2000;

interface Tally {
  merges: number;
  faults: number;
  /** Each line that a merge was acknowledged for, with its file. */
  lines: [path: string, line: string][];
}

const textOf = async (client: Client, path: string, branch?: string): Promise<string> =>
  (await client.send(dataRoute('home', path, { branch }))).text();

/** Every tenth round adds a line to a file that other agents add to as well, and takes main's side of a conflict. */
async function round(agent: Client, name: string, count: number, tally: Tally): Promise<void> {
  await agent.call('files/read', { path: samplePath(count % FILES) });
  const isShared = count % 10 === 0;
  const path = isShared ? `/shared/${(count / 10) % SHARED}` : `/own/${name}/${count % 20}`;
  if (isShared) await agent.call('branches/update');
  const line = `${name} ${count}\n`;
  await agent.call('files/write', { path, content: (await textOf(agent, path).catch(() => '')) + line });
  try {
    await agent.call('proposals/create');
    tally.merges++;
    tally.lines.push([path, line]);
  } catch (error) {
    if (!(error instanceof ApiError) || error.body.code !== 'merge_conflict') throw error;
    await agent.call('branches/update', { resolve: [{ path, take: 'main' }] });
  }
}

async function work(server: Server, index: number, tally: Tally, until: number): Promise<void> {
  const agent = await lease(server);
  for (let count = index; performance.now() < until; count++) {
    await setTimeout(Math.random() * LONGEST_PAUSE_MS);
    await round(agent, `agent-${index}`, count, tally).catch((error: Error) => {
      tally.faults++;
      console.error(error.message);
    });
  }
}

export async function benchLoad(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  writeSampleTree(join(dir.path, 'files'), FILES);
  await using busy = await serve(join(dir.path, 'busy'));
  await importInto(busy, join(dir.path, 'files'));

  const tally: Tally = { merges: 0, faults: 0, lines: [] };
  const memory: number[] = [];
  const watch = setInterval(() => memory.push(busy.megabytes()), 1000);
  const until = performance.now() + MINUTES * 60_000;
  await Promise.all(Array.from({ length: AGENTS }, (_, index) => work(busy, index, tally, until)));
  clearInterval(watch);
  const loaded = tally.merges;
  let lost = 0;
  for (const [path, lines] of Map.groupBy(tally.lines, ([file]) => file)) {
    const found = new Set((await textOf(busy.client, path, 'main')).split(/^/m));
    lost += lines.filter(([, line]) => !found.has(line)).length;
  }

  const last = await lease(busy);
  for (let count = 1; tally.merges < MERGES; count += 10) await round(last, 'last', count, tally);
  for (let index = AGENTS; index < BRANCHES; index++)
    await (await lease(busy)).call('files/write', { path: `/draft-${index}`, content: 'A draft' });
  await setTimeout(15_000);
  await using fresh = await serve(join(dir.path, 'fresh'));
  await importInto(fresh, join(dir.path, 'files'));
  const { sample, of } = sampler();
  for (let repeat = 0; repeat < 35; repeat++)
    for (const [name, server] of Object.entries({ busy, fresh })) await sample(name, () => wholeRun(server));

  const fifth = Math.floor(memory.length / 5);
  const [early, late] = [median(memory.slice(fifth, 2 * fifth)), median(memory.slice(-fifth))];
  return [
    none(`Errors, in ${loaded} merges by ${AGENTS} agents over ${MINUTES} minutes`, tally.faults),
    none('Acknowledged updates that main lacks', lost),
    atMost('Memory, last 2 minutes', late, 'minutes 3 and 4', early, 1.2, 'MB'),
    atMost(
      `Whole run, after ${tally.merges} merges, beside ${BRANCHES} branches`,
      of('busy'),
      'a fresh box',
      of('fresh'),
      1.5,
    ),
    none('Problems that nas fsck finds', (await fsck(busy.client)).problems.length),
  ];
}
