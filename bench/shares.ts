/** A person's share against plain Samba, on loopback and on the same disk. It needs root. */
import { mkdtempDisposableSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import type { Client } from '../services/api/client.ts';
import { freePorts } from '../test-vm/machine.ts';
import {
  atMost,
  faster,
  median,
  none,
  samplePath,
  sampler,
  speedOf,
  timed,
  under,
  writeSampleTree,
  type Row,
} from './measure.ts';
import { plainSamba, reaching, type Login } from './plain-samba.ts';
import { importInto, lease, serve, type Server } from './server.ts';

const ROUNDS = 5;
const STREAM_MB = 512;

const smb = async (login: Login, commands: string): Promise<string> =>
  (await execa('smbclient', [...reaching(login), '-c', commands])).stdout;

async function until(isDone: () => Promise<boolean>, interval = 50): Promise<void> {
  while (!(await isDone())) await setTimeout(interval);
}

function inStep({ client }: Server): Promise<void> {
  const isInStep = async (): Promise<boolean> =>
    (await client.call('operator/shares/list')).shares[0]?.state === 'in_step';
  return setTimeout(1000).then(() => until(isInStep, 500));
}

async function p99(agent: Client, end: Promise<unknown>): Promise<number> {
  const times: number[] = [];
  let isOver = false;
  void end.finally(() => (isOver = true));
  while (!isOver) {
    times.push(await timed(() => agent.call('files/list')));
    await setTimeout(5);
  }
  return times.sort((a, b) => a - b)[Math.floor(times.length * 0.99)] ?? NaN;
}

async function serveShares(data: string): Promise<Server> {
  return serve(data, '--smb-port', String((await freePorts(1))[0]));
}

async function againstPlainSamba(dir: string): Promise<Row[]> {
  await using server = await serveShares(join(dir, 'data'));
  await using plain = await plainSamba(join(dir, 'plain'), (await freePorts(1))[0] ?? 0);
  const person = await server.client.call('operator/shares/open');
  const [stream, small] = [join(dir, 'stream'), join(dir, 'small')];
  writeSampleTree(small, 1000);
  await execa('sh', ['-c', `head -c ${STREAM_MB}M /dev/urandom >"$0"`, stream]);
  const { sample, of } = sampler();
  const rest = (): Promise<unknown> => inStep(server).then(() => execa('sync'));
  for (let round = 0; round < ROUNDS; round++) {
    // No two rounds store the same bytes.
    writeFileSync(stream, String(round), { flag: 'r+' });
    for (const [name, login] of Object.entries({ person, plain })) {
      await rest();
      await sample(`${name} write`, () => smb(login, `put ${stream} s${round}`));
      await sample(`${name} read at once`, () => smb(login, `get s${round} /dev/null`));
      await rest();
      await sample(`${name} read`, () => smb(login, `get s${round} /dev/null`));
      await sample(`${name} small`, () =>
        smb(login, `mkdir d${round}; cd d${round}; lcd ${small}; prompt; recurse; mput *`),
      );
    }
  }
  await rest();
  const agent = await lease(server);
  const idle = await p99(agent, setTimeout(10_000));
  writeFileSync(stream, 'last', { flag: 'r+' });
  const busy = await p99(agent, smb(person, `put ${stream} last`).then(rest));
  const speed = (what: string, name: string): Row =>
    speedOf(STREAM_MB)(`A person's share, ${what}`, of(`person ${name}`), 'plain Samba', of(`plain ${name}`), 0.85);
  return [
    speed('writing', 'write'),
    speed('reading', 'read'),
    speed('reading what main is taking in', 'read at once'),
    faster("A person's share, 1,000 small files", of('person small'), 'plain Samba', of('plain small'), 0.7),
    atMost("The API's p99 during a large copy", busy, 'idle', idle, 5),
  ];
}

/** A pass is a save on its way to main and a merge on its way to the share. Its cost is the server's processor time. */
async function passes(
  dir: string,
  files: number,
): Promise<{ cost: number; toMain: number; toShare: number; idleBytes: number }> {
  await using server = await serveShares(join(dir, `data-${files}`));
  writeSampleTree(join(dir, `tree-${files}`), files);
  await importInto(server, join(dir, `tree-${files}`));
  const person = await server.client.call('operator/shares/open');
  await inStep(server);
  const agent = await lease(server);
  const proc = (file: string): string => readFileSync(`/proc/${server.pid}/${file}`, 'utf8');
  const processorMs = (): number =>
    readdirSync(`/proc/${server.pid}/task`).reduce(
      (sum, task) => sum + parseInt(proc(`task/${task}/schedstat`)) / 1e6,
      0,
    );
  const { sample, of } = sampler();
  const costs: number[] = [];
  for (let round = 0; round < 3 * ROUNDS; round++) {
    const [saved, merged] = [`/${samplePath(round)}.saved`, `/${samplePath(round)}.merged`];
    const before = processorMs();
    await smb(person, `put ${join(dir, `tree-${files}`, samplePath(round))} ${saved}`);
    await sample('to main', () =>
      until(() => agent.call('files/read', { path: saved, branch: 'main' }).then(Boolean, () => false), 200),
    );
    await agent.call('files/write', { path: merged, content: 'merged' });
    await agent.call('proposals/create');
    await sample('to share', () => until(() => smb(person, `ls ${merged}`).then(Boolean, () => false)));
    costs.push(processorMs() - before);
  }
  // The search index and the last branches are put away first.
  await setTimeout(30_000);
  const diskBytes = (): number =>
    [...proc('io').matchAll(/^(?:read|write)_bytes: (\d+)/gm)].reduce((sum, [, bytes]) => sum + Number(bytes), 0);
  const before = diskBytes();
  await setTimeout(30_000);
  return { cost: median(costs), toMain: of('to main'), toShare: of('to share'), idleBytes: diskBytes() - before };
}

export async function benchShares(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  return await againstPlainSamba(dir.path);
}

export async function benchPasses(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  const [small, large] = [await passes(dir.path, 1000), await passes(dir.path, 100_000)];
  return [
    under('A closed file is in main', large.toMain / 1000, 20, 's'),
    under('A merge shows in the share', large.toShare / 1000, 20, 's'),
    atMost('A pass, 100,000 files', large.cost, '1,000 files', small.cost, 1.5),
    none('Bytes that an idle box with a share moves to or from its disk', large.idleBytes),
  ];
}
