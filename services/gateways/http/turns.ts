/** Every request waits for its family's turn once its caller is known, and before its body is read. */
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Call } from '../../api/call.ts';

/** A guess, for a JSON body that does not announce its length. */
const UNANNOUNCED_BYTES = 4 * 2 ** 20;

/** Other bodies are streamed. */
function jsonBytes({ headers, routeOptions }: FastifyRequest): number {
  if (!/^\/(v1|mcp)\b/.test(routeOptions.url ?? '')) return 0;
  return headers['transfer-encoding'] ? UNANNOUNCED_BYTES : Number(headers['content-length'] ?? 0);
}

export function takeTurns(app: FastifyInstance): void {
  app.addHook('preParsing', (request, reply, _body, done) => {
    const call = request.call as Call | null;
    // A poll does nothing for as long as it lasts.
    const ticket = call?.mounted?.polling || reply.raw.closed ? undefined : call?.joinLine(jsonBytes(request));
    if (!call || !ticket) return done();
    const holding = new DisposableStack();
    holding.use(ticket);
    reply.raw.once('close', () => holding.dispose());
    // The reply to a pipelined request is not told that its connection has closed.
    request.raw.once('error', () => holding.dispose());
    if (!ticket.waiting) return ticket.run(done);
    ticket.waiting
      .then(() => {
        if (request.socket.destroyed) return holding.dispose();
        call.authenticateAgain();
        ticket.run(done);
      })
      .catch(done);
  });
}
