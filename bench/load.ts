/** Many agents and people at once, and what they leave behind: a long history, and many branches. It needs root. */
import { mkdirSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fsck } from '../services/cli/fsck.ts';
import { freePorts } from '../test-vm/machine.ts';
import { runCrowd, THOUSAND } from './crowd/crowd.ts';
import { atMost, median, none, sampler, writeSampleTree, type Row } from './measure.ts';
import { importInto, indexed, serve, wholeRun } from './server.ts';

const FILES = 2000;

export async function benchLoad(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  writeSampleTree(join(dir.path, 'files'), FILES);
  mkdirSync(join(dir.path, 'people'));
  await using busy = await serve(join(dir.path, 'busy'), '--smb-port', String((await freePorts(1))[0]));
  await importInto(busy, join(dir.path, 'files'));

  const { agents, people, seconds = 0 } = THOUSAND;
  const memory: number[] = [];
  const watch = async (): Promise<void> => {
    while (memory.push(busy.megabytes()) < seconds) await setTimeout(1000);
  };
  const outcome = await runCrowd(busy.client, join(dir.path, 'people'), { ...THOUSAND, onStart: () => void watch() });
  const { merges, saves, retries, errors, wrong } = outcome;
  for (const line of [...new Set(errors), ...wrong].slice(0, 20)) console.error(line);

  await indexed(busy.client);
  await setTimeout(15_000);
  await using fresh = await serve(join(dir.path, 'fresh'));
  await importInto(fresh, join(dir.path, 'files'));
  const { sample, of } = sampler();
  for (let repeat = 0; repeat < 35; repeat++)
    for (const [name, server] of Object.entries({ busy, fresh })) await sample(name, () => wholeRun(server));

  const fifth = Math.floor(memory.length / 5);
  const [early, late] = [median(memory.slice(fifth, 2 * fifth)), median(memory.slice(-fifth))];
  const work = `${merges} merges by ${agents} agents and ${saves} saves by ${people} people, with ${retries} retries`;
  return [
    none(`Errors, in ${work}`, errors.length),
    none('Files that differ from what was acknowledged, in main or in a share', wrong.length),
    atMost('Memory, last 2 minutes', late, 'minutes 3 and 4', early, 1.2, 'MB'),
    atMost(`Whole run after that, beside ${agents} branches`, of('busy'), 'a fresh box', of('fresh'), 1.5),
    none('Problems that nas fsck finds', (await fsck(busy.client)).problems.length),
  ];
}
