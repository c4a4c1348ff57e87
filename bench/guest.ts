/** Runs as root inside the guest, and prints its figures as JSON. */
import { execFile, execFileSync } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { request, type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { median, samplePath, sampleText, timed } from './measure.ts';

const ROUNDS = 5;
const TOGETHER = { agents: 8, rounds: 3 };
const GiB = 2 ** 30;

async function send(
  method: string,
  path: string,
  token: string,
  body: Iterable<string | Buffer>,
): Promise<{ token: string }> {
  const outgoing = request(`http://127.0.0.1${path}`, { method, headers: { authorization: `Bearer ${token}` } });
  const [[response]] = await Promise.all([
    once(outgoing, 'response') as Promise<[IncomingMessage]>,
    pipeline(body, outgoing),
  ]);
  const reply = await json(response);
  if (response.statusCode !== 200) throw new Error(JSON.stringify(reply));
  return reply as { token: string };
}

const call = (name: string, token: string, body = {}): Promise<{ token: string }> =>
  send('POST', `/v1/${name}`, token, [JSON.stringify(body)]);
const write = (token: string, index: number): Promise<unknown> =>
  call('files/write', token, { path: samplePath(index * 19), content: sampleText(index * 19, randomUUID()) });
const system = (program: string, ...args: string[]): string => execFileSync(program, args, { encoding: 'utf8' });

async function lease(tree: string): Promise<string> {
  const grants = [{ path: '/', actions: ['write', 'propose'] }];
  return (await call('operator/leases/create', process.env.NAS_TOKEN ?? '', { role: 'bench', tree, grants })).token;
}

const samples = new Map<string, number[]>();
async function sample(name: string, work: () => Promise<unknown>): Promise<void> {
  samples.set(name, [...(samples.get(name) ?? []), await timed(work)]);
}

system('zfs', 'create', '-o', 'mountpoint=/run/bare', 'nas/bare');
for (let round = 0; round < ROUNDS; round++) {
  for (const tree of ['small', 'large']) {
    // The spare clone is made once the tree is quiet.
    await setTimeout(7000);
    let token = '';
    await sample(`${tree} first write`, async () => write((token = await lease(tree)), 0));
    for (let index = 1; index < 10; index++) await write(token, index);
    await sample(`${tree} diff`, () => call('branches/diff', token));
    await sample(`${tree} merge`, () => call('proposals/create', token));
    // The merge has outdated every spare clone.
    await sample(`${tree} cold write`, async () => write(await lease(tree), 0));
  }
  await setTimeout(7000);
  await sample('bare', () => {
    system('zfs', 'snapshot', `nas/bare@${round}`);
    return Promise.resolve(system('zfs', 'clone', `nas/bare@${round}`, `nas/bare/${round}`));
  });
}

const together = <Result>(work: (index: number) => Promise<Result>): Promise<Result[]> =>
  Promise.all(Array.from({ length: TOGETHER.agents }, (_, index) => work(index)));
const zfs = (...args: string[]): Promise<unknown> => promisify(execFile)('zfs', args);
/** Branches are sealed after 5 seconds. The spare clones are made 10 seconds after that, one by one. */
async function rest(): Promise<void> {
  const forks = (): string => readdirSync('/srv/agent-nas/forks').join();
  await setTimeout(17_000);
  for (let before = ''; before !== (before = forks());) await setTimeout(3000);
}

for (let round = 0; round < TOGETHER.rounds; round++) {
  let token = '';
  const start = (): Promise<unknown> => together(async (index) => write((token = await lease('large')), index));
  await rest();
  await sample('bare together', () =>
    together(async (index) => {
      await zfs('snapshot', `nas/bare@${round}-${index}`);
      await zfs('clone', `nas/bare@${round}-${index}`, `nas/bare/${round}-${index}`);
    }),
  );
  await sample('rested together', start);
  // Those eight are sealed first, which is no part of the next eight's wait.
  await setTimeout(9000);
  await call('proposals/create', token);
  await sample('merged together', start);
}
await rest();

const token = await lease('small');
// The same block over and over cannot be compressed, since it is longer than a record.
await send('PUT', '/data/small/film', token, Array<Buffer>(1024).fill(randomBytes(GiB / 1024)));
const allocated = (): number => (system('zpool', 'sync'), Number(system('zpool', 'list', '-Hpo', 'allocated', 'nas')));
// The checkpoint keeps the branch's copy, so that freeing it cannot hide a second one.
await call('checkpoints/create', token, { name: 'kept' });
const before = allocated();
await call('proposals/create', token);
samples.set('allocated', [(allocated() - before) / GiB]);

console.log(JSON.stringify(Object.fromEntries([...samples].map(([name, values]) => [name, median(values)]))));
