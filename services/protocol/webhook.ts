/** A message to the owner's notification endpoint. nasd sends those of gates and shares, and the keeper its own. */
import type { Word } from './outbox.ts';

export interface Channel {
  endpoint: string;
  format: 'ntfy' | 'webhook';
  /** The control room's address, as the owner's devices reach it. */
  link: string;
}

export interface Posting {
  event: string;
  text: string;
  page?: string;
}

const SEND_MS = 10_000;

class Refusal extends Error {
  readonly status: number;

  constructor(status: number) {
    super(`it answered ${status}`);
    this.status = status;
  }
}

export interface Undelivered {
  cause: string;
  status?: number;
}

export function failureOf(error: unknown): Undelivered {
  const { message, cause } = error as Error & { cause?: { code?: string } };
  return { cause: cause?.code ?? message, status: error instanceof Refusal ? error.status : undefined };
}

export function postingOf({ alert: { message }, clearedAt }: Word, page: string): Posting {
  return clearedAt === undefined
    ? { event: 'alert', text: message, page }
    : { event: 'alert_cleared', text: `Cleared: ${message}`, page };
}

/** Gives the response of a service that took the request. A login in the address goes as Basic authentication. */
export async function request(
  address: string,
  init: RequestInit & { headers?: Record<string, string> },
): Promise<Response> {
  const { origin, pathname, search, username, password } = new URL(address);
  const login = (username || password) && { authorization: `Basic ${btoa(unescape(`${username}:${password}`))}` };
  const response = await fetch(origin + pathname + search, {
    ...init,
    headers: { ...login, ...init.headers },
    redirect: 'manual',
    signal: AbortSignal.any([...(init.signal ? [init.signal] : []), AbortSignal.timeout(SEND_MS)]),
  });
  if (response.ok) return response;
  await response.body?.cancel();
  throw new Refusal(response.status);
}

export async function post(
  { endpoint, format, link }: Channel,
  box: string,
  { event, text, page = '' }: Posting,
  signal?: AbortSignal,
): Promise<void> {
  const url = new URL(`/#/${page}`, link).href;
  const response = await request(endpoint, {
    method: 'POST',
    headers: format === 'ntfy' ? { title: box, click: url } : { 'content-type': 'application/json' },
    body: format === 'ntfy' ? text : JSON.stringify({ event, box, url, text: `${text} ${url}` }),
    signal,
  });
  await response.body?.cancel();
}
