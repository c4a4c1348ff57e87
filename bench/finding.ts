/** Search as one types, on 50,000 files, against grep over the same files on disk. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import type { Request } from '../services/api/table.ts';
import { atMost, sampler, writeSampleTree, type Row } from './measure.ts';
import { importInto, serve } from './server.ts';

const FILES = 50_000;
const ROUNDS = 7;

const SEARCHES: Record<string, Request<'operator/files/find'>> = {
  'A part of a few names': { query: 'f4321' },
  'One letter, in every name': { query: 'f' },
  'The start of a word, in a few files': { query: 'note 4321' },
  'The start of a word, in every file': { query: 'samp' },
  'A word that no file has': { query: 'zebra' },
  'A kind and a date, without words': { kind: 'document', since: '7d' },
  'A word in every file, and a date that none has': { query: 'samp', before: '2000-01-01' },
};

export async function benchFinding(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  const files = join(dir.path, 'files');
  writeSampleTree(files, FILES);
  await using server = await serve(join(dir.path, 'data'));
  await importInto(server, files);
  const { sample, of } = sampler();
  for (let round = 0; round < ROUNDS; round++) {
    await sample('grep', () => execa('grep', ['-ril', 'note 4321', files]));
    for (const [name, request] of Object.entries(SEARCHES))
      await sample(name, () => server.client.call('operator/files/find', { ...request, branch: 'main' }));
  }
  return Object.keys(SEARCHES).map((name) => atMost(name, of(name), 'grep -ril', of('grep'), 2));
}
