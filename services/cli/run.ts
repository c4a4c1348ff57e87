/** `nas run`: one command, in a mount of a fresh branch, whose work is then shown and proposed. */
import { mkdtempSync, rmdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { Client } from '../api/client.ts';
import { LEASE_TOKEN } from '../core/trust/leases.ts';
import { mountBranch, signalled } from './mount.ts';
import { plain, render } from './render.ts';

const MOST_SHOWN = 200;

export interface RunSettings {
  intent?: string;
  checks?: string[];
  propose: boolean;
}

/** The operator's command gets a lease too, so that it never holds the operator's token or authority. */
async function startRun(client: Client): Promise<{ run: Client; end: () => Promise<unknown> }> {
  if (client.headers.authorization?.includes(` ${LEASE_TOKEN}_`)) {
    const run = new Client(client.url, (await client.call('leases/start_run', { briefing: false })).token);
    return { run, end: () => run.call('leases/end_run') };
  }
  const grants = [{ path: '/', actions: ['write' as const, 'propose' as const] }];
  const { token, lease_id } = await client.call('operator/leases/create', { role: 'run', grants, memory: false });
  return { run: new Client(client.url, token), end: () => client.call('operator/leases/revoke', { lease_id }) };
}

/** Gives the exit status. What it prints goes to standard error, which leaves standard output to the command. */
export async function runCommand(
  client: Client,
  [program = '', ...words]: string[],
  settings: RunSettings,
): Promise<number> {
  await using undo = new AsyncDisposableStack();
  const { run, end } = await startRun(client);
  undo.defer(async () => void (await end().catch(() => undefined)));
  const dir = mkdtempSync(join(tmpdir(), 'nas-run-'));
  undo.defer(() => rmdirSync(dir));
  const mounted = await mountBranch(run, dir, {});

  // The shell changes into the mount. Spawning there would block this process, which serves it.
  const env = { NAS_URL: run.url, NAS_TOKEN: run.headers.authorization?.replace('Bearer ', '') };
  const child = execa('sh', ['-c', 'cd "$0" && exec "$@"', dir, program, ...words], {
    env,
    stdio: 'inherit',
    reject: false,
  });
  void Promise.race([signalled(), mounted.ended]).then(() => child.kill());
  const { exitCode = 1 } = await child;
  const isWhole = await mounted.close();

  const { changes, totals, left_out, next_cursor } = await run.call('branches/diff', {
    patch: true,
    limit: MOST_SHOWN,
  });
  console.error(render({ changes }));
  if (next_cursor) {
    const all = Object.entries(totals).flatMap(([kind, count]) => (count ? `${count} ${kind}` : []));
    console.error(`The diff is cut after ${changes.length} changes. In all: ${all.join(', ')}.`);
  }
  const bare = changes.filter(
    ({ kind, type, patch, same_bytes }) => type === 'file' && kind !== 'renamed' && !same_bytes && !patch,
  );
  if (bare.length) console.error(`${bare.length} of these have no patch, being binary or too long to show.`);
  if (left_out) console.error(plain(`Left out because a .gitignore names them: ${left_out.join(', ')}.`));
  if (changes.length === 0) return exitCode;
  if (exitCode !== 0 || !isWhole || !settings.propose) {
    console.error(plain(`Not proposed. The work is on ${mounted.branch}, where the owner can take or discard it.`));
    return exitCode || Number(!isWhole);
  }
  const intent = settings.intent ?? `Run: ${[program, ...words].join(' ')}`.slice(0, 400);
  const proposal = await run.call('proposals/create', { intent, checks: settings.checks as never });
  console.error(render({ ...proposal, left_out: undefined, notice: undefined }));
  return 0;
}
