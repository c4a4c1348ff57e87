/** `nas mcp`: the bridge on standard input and output. Anything that is not protocol goes to stderr. */
import { PassThrough } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { Server, type JSONRPCMessage } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { LIMITS } from '../core/base/limits.ts';
import { LEASE_TOKEN } from '../core/trust/leases.ts';
import { VERSION } from '../nasd/version.ts';
import { Bridge } from './bridge.ts';
import { boxUrl, givenToken, missingToken, type GlobalOptions } from './connection.ts';
import { plain } from './render.ts';

const DRAIN_MS = 10_000;

/** The SDK's transport drops unanswered requests when its input ends, which would lose a last write. */
class DrainingTransport extends StdioServerTransport {
  readonly #unanswered = new Set<unknown>();

  constructor() {
    // Past its buffer the transport closes, so the box must be the one to refuse what is too large.
    const maxBufferSize = 2 * LIMITS.bodyBytes;
    super(process.stdin.pipe(new PassThrough(), { end: false }), process.stdout, { maxBufferSize });
  }

  override start(): Promise<void> {
    const { onmessage } = this;
    this.onmessage = (message) => {
      if ('method' in message && 'id' in message) this.#unanswered.add(message.id);
      else if ('method' in message && message.method === 'notifications/cancelled')
        this.#unanswered.delete(message.params?.requestId);
      onmessage?.(message);
    };
    return super.start();
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    await super.send(message);
    if (!('method' in message)) this.#unanswered.delete(message.id);
  }

  /** Resolves when the client is gone, or has closed its end and been answered. */
  async done(): Promise<void> {
    const closed = new Promise<void>((resolve) => {
      const { onclose } = this;
      this.onclose = () => (onclose?.(), resolve());
    });
    const drained = async (): Promise<void> => {
      await finished(process.stdin).catch(() => undefined);
      const deadline = performance.now() + DRAIN_MS;
      do await setTimeout(10);
      while (this.#unanswered.size && performance.now() < deadline);
    };
    await Promise.race([closed, drained()]);
  }
}

function leaseToken(options: GlobalOptions): string {
  const token = givenToken(options);
  if (!token) throw new Error(`The bridge needs a lease token. ${missingToken()}`);
  if (token.startsWith(`${LEASE_TOKEN}_`)) return token;
  throw new Error(
    "That is not a lease token, and an agent must never hold the operator's. Run nas connect, or nas lease create.",
  );
}

export async function runBridge(options: GlobalOptions): Promise<never> {
  const bridge = new Bridge(boxUrl(options), leaseToken(options));
  // Other commands exit at once on a closed pipe. This one has a run to end first.
  process.stdout.removeAllListeners('error');
  process.stderr.on('error', () => undefined);
  const signalled = new Promise((stop) => ['SIGINT', 'SIGTERM', 'SIGHUP'].forEach((name) => process.on(name, stop)));

  const transport = new DrainingTransport();
  const serving = serveStdio(
    async () => {
      const instructions = await bridge.instructions();
      const server = new Server({ name: 'agent-nas', version: VERSION }, { capabilities: { tools: {} }, instructions });
      server.setRequestHandler('tools/list', async () => ({ tools: await bridge.tools() }));
      server.setRequestHandler('tools/call', ({ params }, { mcpReq }) => bridge.call(params, mcpReq.signal));
      return server;
    },
    { transport, onerror: ({ message }) => console.error(`nas: ${plain(message)}`) },
  );
  await Promise.race([signalled, transport.done()]);
  await serving.close();
  await bridge.end();
  return process.exit(0);
}
