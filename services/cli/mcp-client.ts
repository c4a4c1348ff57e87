import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { ApiError, errorOf } from '../api/client.ts';
import { VERSION } from '../nasd/version.ts';
import { PATIENCE_MS } from './reach.ts';

/** The SDK would reduce the box's refusals, such as an expired lease, to a status code. */
async function fetchOrRefusal(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  const error = response.ok ? undefined : errorOf(response.status, await response.clone().text());
  if (error instanceof ApiError) throw error;
  return response;
}

/** The endpoint keeps no session, so the client outlives a restart of the box. */
export async function openMcp(url: string, token: string, timeout = PATIENCE_MS): Promise<Client> {
  const client = new Client({ name: 'nas', version: VERSION }, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const transport = new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit, fetch: fetchOrRefusal });
  await client.connect(transport, { timeout });
  return client;
}
