/** Whether Storage and a search of the trash stay quick on a large tree. */
import { mkdtempDisposableSync } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { atMost, sampler, writeSampleTree, type Row } from './measure.ts';
import { importInto, indexed, serve } from './server.ts';

const FILES = 50_000;

async function addUp(dir: string): Promise<number> {
  let bytes = 0;
  for (const name of await readdir(dir, { recursive: true })) bytes += (await lstat(join(dir, name))).size;
  return bytes;
}

export async function benchSpace(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  const source = join(dir.path, 'source');
  writeSampleTree(source, FILES);
  await using server = await serve(join(dir.path, 'data'));
  const { client } = server;
  const { sample, of } = sampler();
  const repeat = async (name: string, work: () => Promise<unknown>): Promise<void> => {
    await indexed(client);
    for (let round = 0; round < 5; round++) {
      await sample(name, work);
      await sample('walk', () => addUp(source));
    }
  };
  const { commit: empty } = await client.call('operator/snapshots/create', { name: 'empty' });
  await importInto(server, source, '/large');
  await repeat('Storage, with 50,000 files', () => client.call('operator/storage/usage'));
  await client.call('operator/commits/restore', { commit: empty, path: '/' });
  await repeat('Storage, with those in the trash', () => client.call('operator/storage/usage'));
  await repeat('Finding one of them there', () => client.call('operator/trash/list', { query: 'f49999' }));
  return ['Storage, with 50,000 files', 'Storage, with those in the trash', 'Finding one of them there'].map((name) =>
    atMost(name, of(name), 'Node adding up their sizes on the disk', of('walk'), 1),
  );
}
