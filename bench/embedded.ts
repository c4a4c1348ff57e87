/** The embedded engine over HTTP, against git worktrees of the same files. */
import { once } from 'node:events';
import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { Client } from '../services/api/client.ts';
import { atMost, faster, samplePath, sampler, sampleText, under, writeSampleTree, type Row } from './measure.ts';
import { EDITED, importInto, lease, serve, wholeRun } from './server.ts';

const ROUNDS = 7;

async function serveBare(file: string): Promise<{ client: Client } & Disposable> {
  const server = execa(process.execPath, [join(import.meta.dirname, 'bare-http.ts'), file], { reject: false });
  const client = new Client(String(await once(server.stdout, 'data')).trim());
  return { client, [Symbol.dispose]: () => void server.kill() };
}

export async function benchEmbedded(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  const repo = join(dir.path, 'files-20000');
  for (const files of [20_000, 2000]) {
    writeSampleTree(join(dir.path, `files-${files}`), files);
    await using server = await serve(join(dir.path, `data-${files}`));
    await importInto(server, join(dir.path, `files-${files}`));
  }
  const settings = ['user.name=bench', 'user.email=bench@example.invalid', 'gc.auto=0'].flatMap((each) => ['-c', each]);
  const git = (cwd: string, ...words: string[]): Promise<unknown> => execa('git', [...settings, ...words], { cwd });
  for (const words of [['init'], ['add', '.'], ['commit', '-m', 'Start'], ['gc']]) await git(repo, ...words);

  await using large = await serve(join(dir.path, 'data-20000'));
  await using small = await serve(join(dir.path, 'data-2000'));
  await setTimeout(15_000);
  const idle = large.megabytes();

  const { sample, of } = sampler();
  const worktree = join(dir.path, 'worktree');
  for (let round = 0; round < ROUNDS; round++) {
    await sample('git run', async () => {
      await sample('git add', () => git(repo, 'worktree', 'add', '-b', `run-${round}`, worktree));
      for (const index of EDITED)
        writeFileSync(join(worktree, samplePath(index)), sampleText(index, crypto.randomUUID()));
      await git(worktree, 'commit', '-am', 'Edit');
      await git(repo, 'merge', `run-${round}`);
      await git(repo, 'worktree', 'remove', worktree);
    });
    // Git does not sync its files. Left unwritten, they would be paid for by the box's next fsync.
    await execa('sync');
    for (let repeat = 0; repeat < 5; repeat++) {
      for (const [name, server] of Object.entries({ large, small })) {
        await sample(`${name} lease`, () => lease(server));
        await sample(`${name} run`, () => wholeRun(server));
      }
    }
  }
  // Afterwards, so that these do not warm the client up for the box.
  using bare = await serveBare(join(dir.path, 'bare.db'));
  for (let repeat = 0; repeat < 5 * ROUNDS; repeat++) await sample('bare run', () => wholeRun(bare));
  await setTimeout(45_000);
  return [
    faster('Lease with its branch', of('large lease'), 'git worktree add', of('git add'), 100),
    faster('Whole run', of('large run'), 'the same with git', of('git run'), 60),
    faster('Its floor: 12 bare calls that sync once', of('bare run'), 'the same with git', of('git run'), 60),
    atMost('Lease, 20,000 files', of('large lease'), '2,000 files', of('small lease'), 1.5),
    atMost('Whole run, 20,000 files', of('large run'), '2,000 files', of('small run'), 1.5),
    under('Idle memory, after start', idle, 150, 'MB'),
    under('Idle memory, after the runs', large.megabytes(), 150, 'MB'),
  ];
}
