import { EventEmitter, once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { ApiError, dataRoute, errorOf, type Client } from '../../api/client.ts';
import type { OperationName, Reply, Request } from '../../api/table.ts';
import { parsePath, type PathKey } from '../../core/base/paths.ts';
import { Scope, type Action } from '../../core/trust/scope.ts';
import { Errno } from './errno.ts';
import { RangeClient } from './range-client.ts';

export type State = Reply<'mounts/poll'>;
type Body = Buffer | AsyncIterable<Buffer>;
interface Sending {
  body: Body;
  timeout?: number;
}

/** How long an operation waits for a box that has gone, before it fails with EIO. */
const PATIENCE_MS = 10_000;
/** The box answers a poll within 10 seconds. */
const SILENCE_MS = 16_000;
const RETRY_MS = 250;

function isPassing(error: unknown): boolean {
  return error instanceof ApiError ? error.body.retryable : !(error instanceof Errno);
}

/** A mount's connection: requests that outlast a restart of the box, and the poll that keeps its state current. */
export class Link extends EventEmitter<{ state: [previous: State]; online: []; ended: [reason: string] }> {
  state!: State;
  scope!: Scope;
  frozen!: Set<string>;
  frozenFolders!: Set<string>;
  expiredAt: number | undefined;
  /** Why it has ended, once it has. */
  ended: string | undefined;
  readonly #client: Client;
  readonly #url: URL;
  readonly #agent: http.Agent;
  readonly #ranges: RangeClient;
  readonly #refused = new Map<string, { path: string; action: Action }>();
  #commit = false;
  #offlineSince: number | undefined;
  #reporting: NodeJS.Timeout | undefined;

  static async open(client: Client, branch: string | undefined): Promise<Link> {
    const link = new Link(client);
    link.#take(await client.call('mounts/open', { branch }));
    void link.#poll();
    return link;
  }

  private constructor(client: Client) {
    super();
    this.setMaxListeners(0);
    this.#client = client;
    this.#url = new URL(client.url);
    this.#agent = new (this.#url.protocol === 'https:' ? https : http).Agent({ keepAlive: true });
    this.#ranges = new RangeClient(client.url);
  }

  get isOnline(): boolean {
    return this.#offlineSince === undefined && this.ended === undefined;
  }

  /** Nothing is served from a cache while the box is away, since the lease may have been revoked meanwhile. */
  async reachable(): Promise<void> {
    while (!this.isOnline) {
      if (this.ended !== undefined) throw new Errno('ESTALE');
      const left = (this.#offlineSince ?? 0) + PATIENCE_MS - performance.now();
      if (left <= 0) throw new Errno('EIO');
      await once(this, 'online', { signal: AbortSignal.timeout(Math.min(Math.ceil(left), RETRY_MS)) }).catch(
        () => undefined,
      );
    }
  }

  /** Tries `work` again after a failure that may pass, for as long as an operation may wait. */
  async patiently<Result>(work: () => Promise<Result>): Promise<Result> {
    for (let failedAt: number | undefined; ; await setTimeout(RETRY_MS)) {
      await this.reachable();
      try {
        return await work();
      } catch (error) {
        if (!isPassing(error)) throw error;
        if (performance.now() - (failedAt ??= performance.now()) > PATIENCE_MS) throw new Errno('EIO');
      }
    }
  }

  call<Name extends OperationName>(name: Name, request: Request<Name>): Promise<Reply<Name>> {
    return this.patiently(() => this.#call(name, request));
  }

  /** Fills `into` with bytes of exactly the version that has this hash. */
  read(path: string, hash: string, start: number, into: Buffer): Promise<void> {
    const { tree, branch } = this.state;
    const headers = { ...this.#headers(), range: `bytes=${start}-${start + into.length - 1}`, 'if-match': `"${hash}"` };
    return this.patiently(() => this.#ranges.get(dataRoute(tree, path, { branch }), headers, into));
  }

  deliver(body: () => Body): Promise<unknown> {
    const route = dataRoute(this.state.tree, '/', { mount: this.state.mount_id });
    return this.patiently(() => this.#json('PUT', route, { body: body() }));
  }

  /** For the audit log. The box drops those that were merely missing. */
  refused(path: string, action: Action): void {
    if (this.#refused.size < 200) this.#refused.set(`${action} ${path}`, { path, action });
    this.reportSoon();
  }

  commitSoon(): void {
    this.#commit = true;
    this.reportSoon();
  }

  reportSoon(): void {
    this.#reporting ??= globalThis.setTimeout(() => void this.report().catch(() => undefined), 300);
  }

  async report(news: { settled?: number; wanted_bytes?: number } = {}): Promise<void> {
    clearTimeout(this.#reporting);
    this.#reporting = undefined;
    const refused = [...this.#refused.values()];
    this.#refused.clear();
    const request = { mount_id: this.state.mount_id, refused, commit: this.#commit, ...news };
    this.#commit = false;
    this.state.room_bytes = (await this.call('mounts/report', request)).room_bytes;
  }

  async close(): Promise<void> {
    const polite = this.isOnline;
    if (polite) await this.report().catch(() => undefined);
    this.ended ??= '';
    if (polite) await this.#call('mounts/close', { mount_id: this.state.mount_id }, 2000).catch(() => undefined);
    this.#disconnect();
  }

  #disconnect(): void {
    this.#agent.destroy();
    this.#ranges.disconnect();
  }

  #headers(): Record<string, string> {
    return { ...this.#client.headers, 'x-nas-mount': this.state.mount_id };
  }

  #take(state: State): void {
    const previous = this.state;
    this.state = state;
    this.scope = new Scope(
      state.grants.map(({ path, actions }) => ({ path: parsePath(path), actions })),
      [],
    );
    this.frozen = new Set(state.frozen as PathKey[]);
    this.frozenFolders = new Set(state.frozen_folders as PathKey[]);
    this.expiredAt = state.expired ? (this.expiredAt ?? performance.now()) : undefined;
    if (previous) this.emit('state', previous);
  }

  async #poll(): Promise<void> {
    while (this.ended === undefined) {
      try {
        const signature = this.isOnline ? this.state.signature : undefined;
        this.#take(await this.#call('mounts/poll', { mount_id: this.state.mount_id, signature }, SILENCE_MS));
        if (this.isOnline) continue;
        this.#offlineSince = undefined;
        this.emit('online');
        this.reportSoon();
      } catch (error) {
        if (this.ended !== undefined) return;
        if (!isPassing(error) && (error as ApiError).status < 500)
          return void this.emit('ended', (this.ended = (error as Error).message));
        this.#offlineSince ??= performance.now();
        // Requests that are under way would hang on a network that has gone silent.
        this.#disconnect();
        await setTimeout(RETRY_MS);
      }
    }
  }

  #call<Name extends OperationName>(name: Name, request: Request<Name>, timeout?: number): Promise<Reply<Name>> {
    const body = Buffer.from(JSON.stringify(request));
    return this.#json('POST', `/v1/${name}`, { body, timeout }) as Promise<Reply<Name>>;
  }

  /** Node's own client, since `fetch` keeps a streamed body in memory, and takes twice as long over a small one. */
  async #json(method: string, path: string, sending: Sending): Promise<unknown> {
    const { body, timeout = 600_000 } = sending;
    const headers = { ...this.#headers(), 'content-type': 'application/octet-stream' };
    const protocol = this.#url.protocol === 'https:' ? https : http;
    const request = protocol.request(this.#client.url + path, { method, headers, agent: this.#agent, timeout });
    request.on('timeout', () => request.destroy(new Error('The box is silent.'))).on('error', () => undefined);
    if (Buffer.isBuffer(body)) request.end(body);
    else pipeline(body, request).catch(() => undefined);
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    const status = response.statusCode ?? 0;
    const reply = await text(response);
    if (!request.writableFinished) request.destroy();
    if (status >= 300) throw errorOf(status, reply);
    return JSON.parse(reply);
  }
}
