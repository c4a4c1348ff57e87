import { once } from 'node:events';
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { errorOf, type Client } from '../api/client.ts';

/** `fetch` keeps a streamed request body in memory, so this uses Node's own client. The caller writes to `request`. */
export function put<Answer>(
  client: Client,
  route: string,
  headers: Record<string, string> = {},
): { request: ClientRequest; answer: Promise<Answer> } {
  const url = new URL(client.url + route);
  const options = { method: 'PUT', headers: { ...client.headers, ...headers }, agent: false };
  const request = (url.protocol === 'https:' ? https : http).request(url, options).on('error', () => undefined);
  const answer = async (): Promise<Answer> => {
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    const body = await text(response);
    if (response.statusCode !== 200) throw errorOf(response.statusCode ?? 0, body);
    return JSON.parse(body) as Answer;
  };
  return { request, answer: answer() };
}
