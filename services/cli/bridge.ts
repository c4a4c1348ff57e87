/**
 * One process's link to a box. Tool calls go out under a run of its own, so the model never meets the lasting token.
 * A run that has ended is never replaced: a new one would be clean of whatever the model has already read.
 */
import { setTimeout } from 'node:timers/promises';
import {
  ProtocolError,
  SERVER_INFO_META_KEY,
  type CallToolRequest,
  type CallToolResult,
  type Client as McpClient,
  type Tool,
} from '@modelcontextprotocol/client';
import { ApiError, Client } from '../api/client.ts';
import { newId } from '../core/base/ids.ts';
import { HOUR, MINUTE } from '../core/base/limits.ts';
import { openMcp } from './mcp-client.ts';
import { briefly, callWithin, PATIENCE_MS, rootCause } from './reach.ts';

/** Clients give a server only a few seconds to start, and to stop. */
const START_MS = 3000;
const END_MS = 2000;

/** A run that the box does not hear from is taken for dead, and its work is offered to the next. */
const HEARTBEAT_MS = MINUTE;

const RENEW =
  'Tell the user to renew it on the agent\'s page in the control room, or with "nas lease renew", and then try again: ' +
  'your work is kept, and nothing needs restarting. Otherwise "nas connect" asks for a new lease.';
const RECONNECT = 'Tell the user to run "nas connect" for a new lease, and then to restart this MCP server.';
const NEW_RUN =
  "This conversation's run is over, and its unmerged work is kept. Tell the user to restart this MCP server " +
  'for a new run; if that is refused too, to run "nas connect" for a new lease.';

/** For the routes that a run's first notice names. The gateway's table would bring the whole box into a bundle. */
const TOOL_OF: Record<string, string> = {
  'branches/switch': 'nas_branch (action "switch")',
  'files/history': 'nas_branch (action "history")',
  'leases/show': 'nas_lease (action "show")',
};

/** Concurrent callers share one attempt, and only a failed one is made again. */
function onceItWorks<Value>(attempt: () => Promise<Value>): { (): Promise<Value>; started?: Promise<Value> } {
  const get: ReturnType<typeof onceItWorks<Value>> = () =>
    (get.started ??= attempt().catch((error: unknown) => {
      get.started = undefined;
      throw error;
    }));
  return get;
}

/** The SDK names the server in each result, and does so again for those of our clients that expect it. */
function withoutStamp({ _meta = {}, ...result }: CallToolResult): CallToolResult {
  const rest = Object.entries(_meta).filter(([key]) => key !== SERVER_INFO_META_KEY);
  return rest.length ? { ...result, _meta: Object.fromEntries(rest) } : result;
}

/** Some clients show their model only the text, and others only the structured content, so both get it. */
function withNotice(result: CallToolResult, news: string): CallToolResult {
  const [first, ...rest] = result.content;
  if (first?.type !== 'text') return { ...result, content: [...result.content, { type: 'text', text: news }] };
  const reply = JSON.parse(first.text) as { notice?: string };
  const told = { ...reply, notice: reply.notice ? `${reply.notice} ${news}` : news };
  const content = [{ ...first, text: JSON.stringify(told) }, ...rest];
  return { ...result, content, ...(result.structuredContent !== undefined && { structuredContent: told }) };
}

export class Bridge {
  readonly #url: string;
  readonly #token: string;
  readonly #patience: number;
  /** If the reply to the start is lost, asking again gives the same run. */
  readonly #startKey = newId('start');
  readonly #lister = onceItWorks(() => openMcp(this.#url, this.#token, START_MS));
  readonly #run = onceItWorks(() =>
    callWithin(
      new Client(this.#url, this.#token),
      'leases/start_run',
      { idempotency_key: this.#startKey },
      this.#patience,
    ),
  );
  readonly #caller = onceItWorks(async (): Promise<McpClient> =>
    openMcp(this.#url, (await this.#run()).token, this.#patience),
  );

  readonly #heartbeat: NodeJS.Timeout;
  #hasBriefed = false;

  constructor(url: string, token: string, patience = PATIENCE_MS, heartbeat = HEARTBEAT_MS) {
    this.#heartbeat = setInterval(() => void this.#beat().catch(() => undefined), heartbeat).unref();
    this.#url = url;
    this.#token = token;
    this.#patience = patience;
  }

  async instructions(): Promise<string | undefined> {
    try {
      return (await this.#lister()).getInstructions();
    } catch (error) {
      return (await this.#ownTools(error)).INSTRUCTIONS;
    }
  }

  async tools(): Promise<Tool[]> {
    try {
      return (await (await this.#lister()).listTools(undefined, { timeout: START_MS })).tools;
    } catch (error) {
      return (await this.#ownTools(error)).toolListing() as Tool[];
    }
  }

  async call({ name, arguments: input }: CallToolRequest['params'], cancelled: AbortSignal): Promise<CallToolResult> {
    const over = new AbortController();
    let sent = false;
    try {
      const client = await this.#caller();
      sent = true;
      const options = { signal: AbortSignal.any([cancelled, over.signal]), timeout: HOUR };
      const reply = client.request({ method: 'tools/call', params: { name, arguments: input } }, options);
      return await this.#briefed(withoutStamp(await Promise.race([reply, this.#silence(over.signal)])));
    } catch (error) {
      if (error instanceof ProtocolError) throw error;
      const reply = { error: this.#explain(error, sent) };
      return { isError: true, content: [{ type: 'text', text: JSON.stringify(reply) }], structuredContent: reply };
    } finally {
      over.abort();
    }
  }

  /** Ends the run, if one was started. */
  async end(): Promise<void> {
    clearInterval(this.#heartbeat);
    try {
      const run = await this.#run.started;
      if (!run) return;
      await callWithin(new Client(this.#url, run.token), 'leases/end_run', {}, END_MS).catch((error: unknown) => {
        if (!(error instanceof ApiError && error.body.details.renewable)) throw error;
        return callWithin(new Client(this.#url), 'leases/end_expired_run', { run_token: run.token }, END_MS);
      });
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 401))
        console.error(`nas: the run could not be ended (${briefly(error)}). Its work stays on the box.`);
    }
  }

  /** Greeting the endpoint shows the run's token, and spends none of its budget. */
  async #beat(): Promise<void> {
    const run = await this.#run.started;
    if (run) await (await openMcp(this.#url, run.token, this.#patience)).close();
  }

  /** The first result, be it an error, carries what the box said as the run started. */
  async #briefed(result: CallToolResult): Promise<CallToolResult> {
    const { notice } = await this.#run();
    if (!notice || this.#hasBriefed) return result;
    this.#hasBriefed = true;
    return withNotice(
      result,
      notice.replace(/[a-z]+\/[a-z_]+/g, (route) => TOOL_OF[route] ?? route),
    );
  }

  /** A long merge and a box that lost power look alike to a waiting call, so the box is asked whether it is there. */
  async #silence(signal: AbortSignal): Promise<never> {
    for (;;) {
      await setTimeout(this.#patience, undefined, { signal });
      await callWithin(new Client(this.#url), 'box/status', {}, 3 * this.#patience);
    }
  }

  /** A client drops a server that cannot list its tools, and then its model would never be told what is wrong. */
  #ownTools(error: unknown): Promise<typeof import('../gateways/mcp/tools.ts')> {
    console.error(`nas: ${this.#explain(error, false).message}`);
    return import('../gateways/mcp/tools.ts');
  }

  #explain(error: unknown, sent: boolean): { code: string; message: string; retryable: boolean } {
    const cause = rootCause(error);
    if (cause instanceof ApiError) {
      if (cause.status !== 401) return cause.body;
      if (cause.body.details.renewable) return { ...cause.body, message: `This lease has expired. ${RENEW}` };
      return { ...cause.body, message: `${cause.message} ${this.#run.started ? NEW_RUN : RECONNECT}` };
    }
    const reason = briefly(cause);
    const unsure =
      sent && reason !== 'ECONNREFUSED' ? ' The call may have taken effect, so check before repeating it.' : '';
    const message =
      `Cannot reach the box at ${this.#url} (${reason}).${unsure} Try again in a minute. ` +
      'If it goes on, tell the user to check that the box is on, and to run "nas doctor".';
    return { code: 'unreachable', message, retryable: true };
  }
}
