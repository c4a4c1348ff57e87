import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Browser } from '../../api/call.ts';
import { LIMITS } from '../../core/base/limits.ts';

/** A cookie is shared by every port of a host, so two boxes on one computer need two names. */
export function browserOf(request: FastifyRequest, reply: FastifyReply): Browser {
  const secure = request.protocol === 'https';
  const name = `nas_session_${request.port ?? request.protocol}`;
  const options = { path: '/', httpOnly: true, sameSite: 'strict', secure } as const;
  const { cookie, 'x-nas-csrf': csrfToken } = request.headers;
  return {
    cookie: cookie && request.server.parseCookie(cookie)[name],
    csrfToken: typeof csrfToken === 'string' ? csrfToken : undefined,
    safe: ['GET', 'HEAD'].includes(request.method),
    secure,
    hostname: request.hostname,
    keep(token) {
      const maxAge = token ? LIMITS.browserSession / 1000 : 0;
      void reply.header('set-cookie', request.server.serializeCookie(name, token ?? '', { ...options, maxAge }));
    },
  };
}
