/** Ties a request to the sign-in that makes it. */
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Call } from '../../api/call.ts';
import { plainAddress } from '../../core/access/guessers.ts';
import { requireFields } from '../../core/access/passes.ts';
import type { Origin } from '../../core/access/sessions.ts';
import { unknownToken } from '../../core/trust/trust.ts';

export function originOf({ socket, headers }: FastifyRequest): Origin {
  return { address: plainAddress(socket.remoteAddress ?? ''), userAgent: headers['user-agent'] ?? '' };
}

export function routeOf({ method, routeOptions }: FastifyRequest): string {
  return `${method} ${routeOptions.url}`;
}

/**
 * A request is held to its pass once its body has come, and is cut off when its sign-in ends. An operation that has
 * begun is left to answer, as signing out must.
 */
export function followSignIns(app: FastifyInstance): void {
  app.addHook('preHandler', (request, reply, done) => {
    const call = request.call as Call | null;
    if (call?.known?.kind !== 'operator' || call.known.via === 'token') return done();
    const { sessions } = call.host;
    const { token } = call.known;
    const session = sessions.find(token);
    if (!session) throw unknownToken();
    const isOperation = request.routeOptions.url?.startsWith('/v1/');
    const fields = isOperation ? request.body : { ...(request.query as object), ...(request.params as object) };
    if (session.pass) requireFields(session.pass, routeOf(request), fields ?? {});
    if (!isOperation && !reply.raw.closed)
      reply.raw.once(
        'close',
        sessions.onEnd(token, () => request.socket.destroy()),
      );
    done();
  });
}
