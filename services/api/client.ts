import type { ErrorBody } from '../core/base/errors.ts';
import type { OperationName, Reply, Request } from './table.ts';

export class ApiError extends Error {
  readonly status: number;
  readonly body: ErrorBody;

  constructor(status: number, body: ErrorBody) {
    super(body.message);
    this.status = status;
    this.body = body;
  }
}

/** The typed client of the operation table. It needs nothing but `fetch`. */
export class Client {
  readonly url: string;
  readonly headers: Record<string, string>;

  constructor(url: string, token?: string) {
    this.url = url.replace(/\/+$/, '');
    this.headers = token ? { authorization: `Bearer ${token}` } : {};
  }

  async call<Name extends OperationName>(name: Name, request?: Request<Name>): Promise<Reply<Name>> {
    const headers = { 'content-type': 'application/json' };
    const response = await this.send(`/v1/${name}`, { method: 'POST', headers, body: JSON.stringify(request ?? {}) });
    return (await response.json()) as Reply<Name>;
  }

  /** Every page of a list. */
  async *pages<Name extends OperationName>(name: Name, request?: Request<Name>): AsyncGenerator<Reply<Name>> {
    let cursor: string | undefined;
    do {
      const reply = await this.call(name, { ...request, ...(cursor && { cursor }) } as Request<Name>);
      yield reply;
      cursor = (reply as { next_cursor?: string }).next_cursor;
    } while (cursor);
  }

  /** Throws the API's error for anything but success. */
  async send(route: string, init: RequestInit & { headers?: Record<string, string> } = {}): Promise<Response> {
    const response = await fetch(this.url + route, { ...init, headers: { ...this.headers, ...init.headers } });
    if (response.ok) return response;
    throw errorOf(response.status, await response.text());
  }
}

export function errorOf(status: number, body: string): Error {
  return body.startsWith('{"error":{')
    ? new ApiError(status, (JSON.parse(body) as { error: ErrorBody }).error)
    : new Error(`The server answered ${status}, and is not an Agent NAS box. Check its address.`);
}

/** The route of a file's bytes. */
export function dataRoute(tree: string, path: string, query: Record<string, string | undefined> = {}): string {
  const given = Object.entries(query).filter((pair): pair is [string, string] => pair[1] !== undefined);
  return `/data/${[tree, ...path.replace(/^\//, '').split('/')].map(encodeURIComponent).join('/')}?${new URLSearchParams(given).toString()}`;
}
