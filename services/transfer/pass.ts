import { Client } from '../api/client.ts';
import type { Request } from '../api/table.ts';

/** A login lasts an hour. This gives a client that lasts for one transfer, and which `undo` signs out. */
export async function withPass(
  undo: AsyncDisposableStack,
  login: Client,
  request: Request<'operator/session/pass'>,
): Promise<Client> {
  const { token } = await login.call('operator/session/pass', request);
  if (!token) return login;
  const client = new Client(login.url);
  Object.assign(client.headers, login.headers, { authorization: `Bearer ${token}` });
  undo.defer(() => quietly(client.call('operator/session/close')));
  return client;
}

/** For clearing up, whose failure must not hide the transfer's own outcome. */
export async function quietly(work: Promise<unknown>): Promise<void> {
  await Promise.allSettled([work]);
}
