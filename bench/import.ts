/** `nas import` against `rsync -a` and `sync`. */
import { mkdtempDisposableSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import type { Shell } from '../test-vm/shell.ts';
import { bootGuest } from './guest-box.ts';
import { median, timed, under, type Row } from './measure.ts';
import { timeCopy, timeRsync, writeHousehold } from './moving-in.ts';
import { indexed, NAS, serve } from './server.ts';

const FILES = 20_000;
const ROUNDS = 5;

function against(what: string, time: number, peer: string, peerTime: number): Row {
  const ratio = peerTime / time;
  return {
    what,
    figure: `${time.toFixed(0)} ms`,
    peer: `${peer}: ${peerTime.toFixed(0)} ms`,
    result: `${ratio.toFixed(2)}× the speed`,
    target: '≥ 0.5×',
    met: ratio >= 0.5,
  };
}

export async function benchImport(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  const source = join(dir.path, 'source');
  writeHousehold(source, FILES);
  const rounds: { rsync: number; nas: number; megabytes: number; indexing?: number }[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const rsync = await timeRsync(source, join(dir.path, `copy-${round}`));
    // A new box each time, since one stores equal files once.
    await using server = await serve(join(dir.path, `box-${round}`));
    const { env, client } = server;
    const nas = await timeCopy(source, () => execa(process.execPath, [NAS, 'import', source, '/in'], { env }));
    const megabytes = server.megabytes('VmHWM');
    rounds.push({ rsync, nas, megabytes, indexing: round ? undefined : await timed(() => indexed(client)) });
  }
  const of = (name: 'rsync' | 'nas' | 'megabytes'): number => median(rounds.map((round) => round[name]));
  const indexing = `${rounds[0]?.indexing?.toFixed(0)} ms`;
  return [
    against(`Importing ${FILES} small files and ${FILES / 200} photos`, of('nas'), 'rsync -a and sync', of('rsync')),
    under('Most memory of nasd meanwhile', of('megabytes'), 400, 'MB'),
    { what: 'From then until all is indexed', figure: indexing, peer: '', result: '', target: '', met: true },
  ];
}

/** The image has no rsync, so the guest gets the host's, with those of its libraries that the guest lacks. */
async function bringRsync(shell: Shell): Promise<void> {
  const { stdout: program } = await execa('sh', ['-c', 'command -v rsync']);
  await shell.write('/var/bench/rsync', readFileSync(program));
  const lacking = await shell.run('chmod +x /var/bench/rsync; ldd /var/bench/rsync');
  for (const library of (await execa('ldd', [program])).stdout.match(/(?<==> )\S+/g) ?? []) {
    if (lacking.includes(`${basename(library)} => not found`))
      await shell.write(`/var/bench/${basename(library)}`, readFileSync(library));
  }
}

export async function prepareGuest(shell: Shell): Promise<void> {
  await bringRsync(shell);
  for (const name of ['measure.ts', 'moving-in.ts', 'guest-import.ts'])
    await shell.write(`/var/bench/${name}`, readFileSync(join(import.meta.dirname, name)));
}

export async function benchZfsImport(image: string, files: number): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  await using box = await bootGuest(dir.path, image);
  const { shell } = box.machine;
  await prepareGuest(shell);
  const times: { rsync: number; nas: number }[] = [];
  const tools = 'PATH=/var/bench:$PATH LD_LIBRARY_PATH=/var/bench';
  for (let round = 0; round < 3; round++) {
    const command = `node --no-warnings /var/bench/guest-import.ts ${files} ${round}`;
    times.push(
      JSON.parse(await shell.run(`${tools} NAS_TOKEN=${box.env.NAS_TOKEN} ${command}`)) as (typeof times)[number],
    );
    while ((await box.client.call('operator/search/status', { tree: `round-${round}` })).merges_waiting)
      await setTimeout(3000);
  }
  const [nas, rsync] = [median(times.map(({ nas }) => nas)), median(times.map(({ rsync }) => rsync))];
  return [against(`ZFS: importing ${files} small files and ${files / 200} photos`, nas, 'rsync -a and sync', rsync)];
}
