import type { FastifyInstance } from 'fastify';
import { Call } from '../../api/call.ts';
import type { mcpHandler } from './handler.ts';
import type { Host } from '../../api/host.ts';

export function mcpRoute(app: FastifyInstance, host: Host, headersOf: (call: Call) => Record<string, number>): void {
  let handler: Promise<ReturnType<typeof mcpHandler>> | undefined;
  app.all('/mcp', async (request, reply) => {
    // The SDK is loaded at first use, which keeps start-up quick.
    handler ??= import('./handler.ts').then((module) => module.mcpHandler(host.status().version));
    const handle = await handler;
    const { id, token } = request.call.caller;
    const calls = [request.call];
    const auth = { token, clientId: id, scopes: [], extra: { newCall: () => calls.pop() ?? new Call(host, token) } };
    for (const [name, value] of Object.entries(headersOf(request.call))) reply.raw.setHeader(name, value);
    void reply.hijack();
    await handle(Object.assign(request.raw, { auth }), reply.raw, request.body);
  });
}
