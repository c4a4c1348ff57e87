/** What it costs to judge content. Both boxes run in this process, so that one of them can be made to skip it. */
import { mkdtempDisposableSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Client, dataRoute } from '../services/api/client.ts';
import type { Box } from '../services/core/box.ts';
import { startNasd } from '../services/nasd/nasd.ts';
import { atMost, sampler, writeSampleTree, type Row } from './measure.ts';
import { logOf } from './replay/originals.ts';
import { importInto, indexed, lease, wholeRun, type Server } from './server.ts';

const [ROUNDS, SMALL_LINES, TIMES] = [150, 20_000, 8];

async function start(data: string, files: string): Promise<Pick<Server, 'client'> & AsyncDisposable & { box: Box }> {
  const running = await startNasd({ data, host: '127.0.0.1', port: 0, name: 'bench' });
  const token = readFileSync(join(data, 'operator.token'), 'utf8').trim();
  const client = new Client(running.url, token);
  await importInto({ client, env: { NAS_URL: running.url, NAS_TOKEN: token } }, files);
  return { client, box: running.box, [Symbol.asyncDispose]: () => running.stop() };
}

function skipJudging({ losses, exposures, warnings }: Box): void {
  losses.of = () => Promise.resolve({ altered: [], earlier: { altered: 0, worn: 0 }, excused: [], heirs: [] });
  losses.prepare = () => Promise.resolve();
  exposures.of = () => Promise.resolve({ exposures: [], copies: [], named: [] });
  warnings.of = () => Promise.resolve(undefined);
}

export async function benchJudging(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  writeSampleTree(join(dir.path, 'files'), 2000);
  await using judged = await start(join(dir.path, 'judged'), join(dir.path, 'files'));
  await using bare = await start(join(dir.path, 'bare'), join(dir.path, 'files'));
  skipJudging(bare.box);
  const { sample, of } = sampler();
  for (let round = 0; round < ROUNDS; round++)
    for (const [name, server] of Object.entries({ judged, bare })) await sample(name, () => wholeRun(server));

  for (let round = 0; round < 5; round++) {
    for (const lines of [SMALL_LINES, TIMES * SMALL_LINES]) {
      const [path, text] = [`/log-${lines}-${round}`, logOf(lines)];
      for (const body of [text, text.replace('backup', `restore ${round}`)]) {
        const agent = await lease(judged);
        await agent.send(dataRoute('home', path), { method: 'PUT', body });
        // Or the version before would still be being indexed.
        await indexed(judged.client);
        // Or the lease would rest, to make room for the owner who has just asked that.
        await setTimeout(3000);
        await sample(`${lines} ${body === text}`, () => agent.call('proposals/create'));
      }
    }
  }
  const megabytes = (lines: number): string => `${(logOf(lines).length / 1e6).toFixed(1)} MB`;
  return [
    atMost('A whole run of 10 small edits', of('judged'), 'without judging', of('bare'), 1.1),
    atMost(
      `Judging an edit to ${megabytes(TIMES * SMALL_LINES)}`,
      of(`${TIMES * SMALL_LINES} false`),
      megabytes(SMALL_LINES),
      of(`${SMALL_LINES} false`),
      1.5 * TIMES,
    ),
  ];
}
