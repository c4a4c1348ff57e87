/** A whole run while an import is being indexed, against the same on a box with nothing to do. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { atMost, median, timed, under, writeSampleTree, type Row } from './measure.ts';
import { importInto, indexed, serve, wholeRun, type Server } from './server.ts';

const FILES = 20_000;
const ROUNDS = 4;
const RUNS = 15;

async function isBehind({ client }: Server): Promise<boolean> {
  return (await client.call('operator/search/status')).files < FILES;
}

export async function benchIndexing(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  writeSampleTree(join(dir.path, 'files'), FILES);
  await using server = await serve(join(dir.path, 'data'));
  await importInto(server, join(dir.path, 'files'));
  await execa('sync');
  for (let run = 0; run < RUNS; run++) await wholeRun(server);

  const [idle, busy]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    await indexed(server.client);
    for (let run = 0; run < RUNS; run++) idle.push(await timed(() => wholeRun(server)));
    // A rebuild reads and indexes every file as the import did, and lets the two kinds of sample take turns.
    await server.client.call('operator/search/rebuild');
    for (let run = 0; run < RUNS; run++) {
      const time = await timed(() => wholeRun(server));
      if (!(await isBehind(server))) break;
      busy.push(time);
    }
  }
  if (busy.length < RUNS) throw new Error(`Only ${busy.length} runs ended before the indexing did.`);
  return [
    atMost('Whole run, while indexing', median(busy), 'idle', median(idle), 1.5),
    under('Most memory, with import', server.megabytes('VmHWM'), 400, 'MB'),
  ];
}
