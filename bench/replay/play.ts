/** Plays changes into a box under its default policy, and tells which of them stop at a gate. */
import { buffer } from 'node:stream/consumers';
import tar from 'tar-stream';
import { ApiError, dataRoute, type Client } from '../../services/api/client.ts';
import { lease } from '../server.ts';
import type { Files, Story } from './accidents.ts';

export interface Gated {
  gate_id: string;
  reason_codes: string[];
  losses?: { path: string; loss: string }[];
}

export async function store(client: Client, folder: string, files: Files, branch?: string): Promise<void> {
  const archive = tar.pack();
  for (const [name, content] of Object.entries(files)) archive.entry({ name }, content);
  archive.finalize();
  await client.send(dataRoute('home', folder, { format: 'tar', branch }), {
    method: 'PUT',
    body: await buffer(archive as never),
  });
}

/** Undefined if it merged. */
export function propose(client: Client, branch?: string): Promise<Gated | undefined> {
  return client.call('proposals/create', { branch }).then(
    () => undefined,
    (error: unknown) => {
      if (error instanceof ApiError && error.body.code === 'gate_required')
        return error.body.details as unknown as Gated;
      throw error;
    },
  );
}

export async function saveAsOwner(client: Client, folder: string, files: Files, deleted: string[] = []): Promise<void> {
  const { branch } = await client.call('branches/create', { name: `own/${crypto.randomUUID()}`, kind: 'personal' });
  for (const name of deleted) await client.call('files/delete', { path: `${folder}/${name}`, branch });
  await store(client, folder, files, branch);
  await propose(client, branch);
  await client.call('branches/discard', { branch });
}

/** The gate that stopped one of its steps. */
export async function play(client: Client, { before, steps }: Story): Promise<Gated | undefined> {
  const folder = `/stories/${crypto.randomUUID()}`;
  await saveAsOwner(client, folder, before);
  const agent = await lease({ client });
  for (const step of steps) {
    await store(agent, folder, step);
    const gate = await propose(agent);
    if (gate) return gate;
  }
  return undefined;
}
