/** Agents who read, write and merge, and remember each line that the box told them is in main. */
import { ApiError, dataRoute, type Client } from '../../services/api/client.ts';
import { setTimeout } from 'node:timers/promises';

export interface Tally {
  merges: number;
  conflicts: number;
  retries: number;
  /** Those that the box did not call retryable. */
  errors: string[];
  /** By file, the lines that it must have. */
  lines: Map<string, string[]>;
}

export const SHARED_FILES = 10;
export const sharedFile = (index: number): string => `/shared/${index % SHARED_FILES}`;

const codeOf = (error: unknown): string | undefined => (error instanceof ApiError ? error.body.code : undefined);

export function expectLine({ lines }: Tally, path: string, line: string): void {
  lines.set(path, [...(lines.get(path) ?? []), line]);
}

/** Empty if there is no such file. */
export async function textOf(client: Client, path: string, branch?: string): Promise<string> {
  try {
    return await (await client.send(dataRoute('home', path, { branch }))).text();
  } catch (error) {
    if (codeOf(error) === 'not_found') return '';
    throw error;
  }
}

async function patiently<Reply>(tally: Tally, call: (idempotency_key: string) => Promise<Reply>): Promise<Reply> {
  for (const key = crypto.randomUUID(); ; tally.retries++) {
    try {
      return await call(key);
    } catch (error) {
      if (!(error instanceof ApiError) || !error.body.retryable) throw error;
      await setTimeout(1000 * Number(error.body.details.retry_after ?? 1));
    }
  }
}

/** Adds a line to a file, and merges that. Where others add to the file too, it takes main's side of a conflict. */
export async function addLine(agent: Client, path: string, line: string, tally: Tally): Promise<void> {
  if (path.startsWith('/shared/'))
    await patiently(tally, (idempotency_key) => agent.call('branches/update', { idempotency_key }));
  const content = (await patiently(tally, () => textOf(agent, path))) + line;
  await patiently(tally, (idempotency_key) => agent.call('files/write', { path, content, idempotency_key }));
  try {
    await patiently(tally, (idempotency_key) => agent.call('proposals/create', { idempotency_key }));
    tally.merges++;
    expectLine(tally, path, line);
  } catch (error) {
    if (codeOf(error) !== 'merge_conflict') throw error;
    tally.conflicts++;
    const resolve = [{ path, take: 'main' as const }];
    await patiently(tally, (idempotency_key) => agent.call('branches/update', { resolve, idempotency_key }));
  }
}
