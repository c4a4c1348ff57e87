/** What a listing and four chores cost an agent, beside the reference filesystem server on the same files. */
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { countTokens } from '../../services/core/view/tokens.ts';
import type { Row } from '../measure.ts';
import { importInto, lease, serve } from '../server.ts';
import { CHORES, type Chore } from './household.ts';

const PEER = 'server-filesystem';
const MOST = { calls: 3, tokens: 1500, listing: 1.5 };
const LISTED = /^\/(Photos\/Camera\/000APPLE|Vault\/Recipes\/0)$/;

/** Counts the arguments and the text of the reply, as a model pays for them. */
class Agent {
  calls = 0;
  tokens = 0;
  readonly #client: Client;
  readonly #root: string;

  /** `root` is left out of the count, since its length is the benchmark's doing. */
  constructor(client: Client, root = '') {
    this.#client = client;
    this.#root = root;
  }

  async use(name: string, input: Record<string, unknown>): Promise<string> {
    const { content, isError } = await this.#client.callTool({ name, arguments: input });
    const text = content.map((part) => (part.type === 'text' ? part.text : '')).join('');
    if (isError && !text.includes('gate_required')) throw new Error(`${name} failed: ${text}`);
    this.calls++;
    this.tokens += await countTokens((JSON.stringify(input) + text).replaceAll(this.#root, ''));
    return text;
  }
}

/**
 * The least that the peer's tools allow. Its agent is told each photo's date, which notes link, and which files are the same,
 * none of which the peer can tell it. It has no tool that deletes, so duplicates are moved aside.
 */
async function byHand(peer: Agent, root: string, { before, after }: Chore): Promise<void> {
  await peer.use('search_files', { path: root, pattern: '**/*.*' });
  const edited = Object.keys(before).filter((path) => path in after && before[path] !== after[path]);
  if (edited.length) await peer.use('read_multiple_files', { paths: edited.map((path) => root + path) });
  for (const path of edited) await peer.use('write_file', { path: root + path, content: after[path] });
  const arrivals = Object.keys(after).filter((path) => !(path in before));
  const moves = Object.keys(before)
    .filter((path) => !(path in after))
    .map((path, at) => [path, arrivals[at] ?? `/Aside/${posix.basename(path)}`] as const);
  for (const folder of new Set(moves.flatMap(([, to]) => [dirname(dirname(to)), dirname(to)])))
    await peer.use('create_directory', { path: root + folder });
  for (const [from, to] of moves) await peer.use('move_file', { source: root + from, destination: root + to });
}

async function measure(name: string, chore: Chore): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  const root = join(dir.path, 'files');
  for (const [path, bytes] of Object.entries(chore.before)) {
    mkdirSync(dirname(root + path), { recursive: true });
    writeFileSync(root + path, bytes);
  }
  await using server = await serve(join(dir.path, 'box'));
  await importInto(server, root);
  const { url, headers } = await lease(server);
  const [ours, theirs] = [1, 2].map(() => new Client({ name: 'bench', version: '1' })) as [Client, Client];
  await using end = new AsyncDisposableStack();
  end.defer(async () => void (await Promise.all([ours.close(), theirs.close()])));
  await ours.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit: { headers } }));
  const program = fileURLToPath(import.meta.resolve(`@modelcontextprotocol/${PEER}/dist/index.js`));
  await theirs.connect(
    new StdioClientTransport({ command: process.execPath, args: [program, root], stderr: 'ignore' }),
  );

  const rows: Row[] = [];
  const path = Object.keys(chore.before)
    .map((each) => dirname(each))
    .find((folder) => LISTED.test(folder));
  if (path) {
    const [box, peer] = [new Agent(ours), new Agent(theirs, root)];
    let cursor: unknown;
    do cursor = (JSON.parse(await box.use('nas_list', { path, cursor })) as { next_cursor?: string }).next_cursor;
    while (cursor);
    const { length } = (await peer.use('list_directory', { path: root + path })).split('\n');
    const ratio = box.tokens / peer.tokens;
    rows.push({
      what: `Listing ${length} files of ${path}`,
      figure: `${box.tokens} tokens`,
      peer: `${PEER}: ${peer.tokens} tokens`,
      result: `${ratio.toFixed(2)}× the tokens`,
      target: `≤ ${MOST.listing}×`,
      met: ratio <= MOST.listing,
    });
  }
  const [box, peer] = [new Agent(ours), new Agent(theirs, root)];
  const start = performance.now();
  for (const [tool, input] of chore.calls) await box.use(tool, input);
  await box.use('nas_propose', { intent: name, checks: chore.checks });
  const seconds = (performance.now() - start) / 1000;
  await byHand(peer, root, chore);
  rows.push({
    what: name,
    figure: `${box.calls} calls, ${box.tokens} tokens, ${seconds.toFixed(1)} s`,
    peer: `${PEER}: ${peer.calls} calls, ${peer.tokens} tokens`,
    result: `${(peer.tokens / box.tokens).toFixed(0)}× fewer tokens`,
    target: `≤ ${MOST.calls} calls, ${MOST.tokens} tokens`,
    met: box.calls <= MOST.calls && box.tokens <= MOST.tokens,
  });
  return rows;
}

export async function benchChores(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [name, chore] of Object.entries(CHORES)) rows.push(...(await measure(name, chore())));
  return rows;
}
