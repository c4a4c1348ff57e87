/** Search against ripgrep, and `nas_read` against a bare tool. */
import { once } from 'node:events';
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { execa } from 'execa';
import type { Client } from '../services/api/client.ts';
import { countTokens } from '../services/core/view/tokens.ts';
import { atMost, faster, samplePath, sampler, under, type Row } from './measure.ts';
import { importInto, lease, serve } from './server.ts';

const ROUNDS = 9;
const READS = 2000;
/** One with a rare literal in it, and one with none. Each matches only the rare words. */
const PATTERNS = ['quixotic[a-j]x$', '\\b[p-r][t-v]\\w[w-y]\\w+'];
const rareWord = (round: number): string => `quixotic${'abcdefghij'[round]}x`;

/** Files of about 2 kB, from 20,000 words with Zipf's frequencies. Each rare word is in three of them. */
function writeCorpus(dir: string, files: number): void {
  let seed = 1;
  const random = (): number => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const syllables = 'the an re in con ter de ex pro ing er ment al ly tion ver sta ble or ic'.split(' ');
  const vocabulary = Array.from({ length: 20_000 }, (_, rank) =>
    [...rank.toString(20)].map((digit) => syllables[parseInt(digit, 20)]).join(''),
  );
  const line = (): string => Array.from({ length: 12 }, () => vocabulary[Math.floor(20_000 ** random()) - 1]).join(' ');
  for (let index = 0; index < files; index++) {
    const file = join(dir, samplePath(index));
    const rare = index % 3000 < ROUNDS && index < 9000 ? rareWord(index % 3000) : '';
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${Array.from({ length: 28 }, line).join('.\n')} ${rare}\n`);
  }
}

async function connect(url: string, headers: Record<string, string> = {}): Promise<McpClient> {
  const client = new McpClient({ name: 'bench', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit: { headers } }));
  return client;
}

async function search(agent: Client, query: string): Promise<void> {
  const { hits = [] } = await agent.call('files/search', { query });
  if (hits.length !== 3) throw new Error(`${query} gave ${hits.length} hits.`);
}

export async function benchPatterns(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  const corpus = join(dir.path, 'files');
  await using server = await serve(join(dir.path, 'box'));
  writeCorpus(corpus, 20_000);
  await importInto(server, corpus);
  await execa('sync');
  const agent = await lease(server);
  const { sample, of } = sampler();
  for (let round = 0; round < ROUNDS; round++) {
    for (const query of PATTERNS) {
      let [ours, theirs] = [0, 0];
      await sample(
        `rg ${query}`,
        async () => (theirs = (await execa('rg', [query, corpus], { lines: true })).stdout.length),
      );
      await sample(
        query,
        async () =>
          (ours = (await agent.call('files/search', { query, match: 'regex', limit: 100 })).hits?.length ?? 0),
      );
      if (ours !== theirs) throw new Error(`${query} gave ${ours} hits, and ripgrep ${theirs}.`);
    }
  }
  return PATTERNS.map((query) => atMost(`${query} over 20,000 notes`, of(query), 'warm ripgrep', of(`rg ${query}`), 3));
}

export async function benchReading(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  const corpus = join(dir.path, 'files');
  await using small = await serve(join(dir.path, 'small'));
  await using large = await serve(join(dir.path, 'large'));
  for (const [server, files] of [[small, 10_000] as const, [large, 100_000] as const]) {
    writeCorpus(corpus, files);
    await importInto(server, corpus);
  }
  await execa('sync');
  const agents = { small: await lease(small), large: await lease(large) };
  const { sample, of } = sampler();
  await execa('rg', [rareWord(0), corpus]);
  for (let round = 0; round < ROUNDS; round++) {
    await sample('rg', () => execa('rg', [rareWord(round), corpus]));
    for (let repeat = 0; repeat < ROUNDS; repeat++)
      for (const [name, agent] of Object.entries(agents)) await sample(name, () => search(agent, rareWord(repeat)));
  }

  const bare = execa(process.execPath, [join(import.meta.dirname, 'bare-mcp.ts'), corpus], { reject: false });
  await using end = new AsyncDisposableStack();
  end.defer(async () => void (bare.kill(), await bare));
  const clients = {
    bare: await connect(String(await once(bare.stdout, 'data')).trim()),
    box: await connect(agents.large.url, agents.large.headers),
  };
  for (let index = 0; index < READS; index++) {
    for (const [name, client] of Object.entries(clients)) {
      await sample(name, async () => {
        const { isError } = await client.callTool({ name: 'nas_read', arguments: { path: samplePath(index * 47) } });
        if (isError) throw new Error(`The ${name} tool failed.`);
      });
    }
  }
  const listing = await countTokens(JSON.stringify(await clients.box.listTools()));
  for (const client of Object.values(clients)) await client.close();
  return [
    faster('Search for a rare word', of('large'), 'warm ripgrep', of('rg'), 20),
    atMost('Search, 100,000 files', of('large'), '10,000 files', of('small'), 2),
    atMost('nas_read', of('box'), 'a bare tool', of('bare'), 1.5),
    under('tools/list', listing, 3000, 'tokens'),
  ];
}
