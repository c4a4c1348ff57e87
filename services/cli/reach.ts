/** Calls to a box that may be off, or may not be a box. */
import { ApiError, type Client } from '../api/client.ts';
import type { OperationName, Reply, Request } from '../api/table.ts';

export const PATIENCE_MS = 10_000;

/** `Client.call`, with a time limit. */
export async function callWithin<Name extends OperationName>(
  client: Client,
  name: Name,
  request?: Request<Name>,
  patience = PATIENCE_MS,
): Promise<Reply<Name>> {
  const response = await client.send(`/v1/${name}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(request ?? {}),
    signal: AbortSignal.timeout(patience),
  });
  if (response.headers.get('content-type')?.includes('json')) return (await response.json()) as Reply<Name>;
  await response.body?.cancel();
  throw new Error('The server there is not an Agent NAS box. Check its address.');
}

/** fetch and the MCP SDK both wrap what went wrong. */
export function rootCause(error: unknown): Error {
  const { cause, data } = error as { cause?: unknown; data?: { cause?: unknown } };
  const inner = cause ?? data?.cause;
  return inner instanceof Error && !(error instanceof ApiError) ? rootCause(inner) : (error as Error);
}

/** A few words for a failure, such as ECONNREFUSED. */
export function briefly(error: unknown): string {
  const { name, code, message } = rootCause(error) as NodeJS.ErrnoException;
  if (name === 'TimeoutError' || name === 'AbortError') return 'no answer in time';
  return typeof code === 'string' && /^[A-Z_]+$/.test(code) ? code : message.replace(/\.$/, '');
}
