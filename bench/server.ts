import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { Client } from '../services/api/client.ts';
import { samplePath, sampleText } from './measure.ts';

export const NAS = join(import.meta.dirname, '../dist/cli/main.js');

export interface Server extends AsyncDisposable {
  client: Client;
  pid: number | undefined;
  env: Record<string, string>;
  /** Resident now or, with VmHWM, at its most. */
  megabytes(figure?: 'VmHWM'): number;
}

export async function serve(data: string, ...flags: string[]): Promise<Server> {
  const server = execa(process.execPath, [NAS, 'serve', '--data', data, '--port', '0', ...flags], {
    stderr: 'inherit',
    forceKillAfterDelay: 30_000,
  });
  const [url = ''] = /http:\S+/.exec(String(await once(server.stdout, 'data'))) ?? [];
  const token = readFileSync(join(data, 'operator.token'), 'utf8').trim();
  return {
    client: new Client(url, token),
    pid: server.pid,
    env: { NAS_URL: url, NAS_TOKEN: token },
    megabytes: (figure) =>
      (parseInt(readFileSync(`/proc/${server.pid}/status`, 'utf8').split(`${figure ?? 'VmRSS'}:`)[1] ?? '') * 1024) /
      1e6,
    async [Symbol.asyncDispose]() {
      server.kill();
      await server;
    },
  };
}

export async function lease({ client }: Pick<Server, 'client'>): Promise<Client> {
  const { token } = await client.call('operator/leases/create', {
    role: 'bench',
    grants: [{ path: '/', actions: ['write', 'propose'] }],
  });
  return new Client(client.url, token);
}

export const EDITED = Array.from({ length: 10 }, (_, index) => index * 190);

export async function edit(agent: Client): Promise<void> {
  for (const index of EDITED)
    await agent.call('files/write', { path: samplePath(index), content: sampleText(index, crypto.randomUUID()) });
}

export async function wholeRun(server: Pick<Server, 'client'>): Promise<void> {
  const agent = await lease(server);
  await edit(agent);
  await agent.call('proposals/create');
}

/** Returns once the files are indexed too, so that nothing runs in the background of a measurement. */
export async function importInto(
  { env, client }: Pick<Server, 'env' | 'client'>,
  folder: string,
  path = '/',
): Promise<void> {
  await execa(process.execPath, [NAS, 'import', folder, path], { env });
  await indexed(client);
}

export async function indexed(client: Client): Promise<void> {
  while ((await client.call('operator/search/status')).merges_waiting > 0) await setTimeout(500);
}
