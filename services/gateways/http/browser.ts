import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Browser } from '../../api/call.ts';
import { DAY, LIMITS } from '../../core/base/limits.ts';

/** The longest that browsers keep a cookie. */
const MARK_LASTS = 400 * DAY;

/** A cookie is shared by every port of a host, so two boxes on one computer need two names. */
export function browserOf(request: FastifyRequest, reply: FastifyReply): Browser {
  const secure = request.protocol === 'https';
  const nameOf = (kind: string): string => `nas_${kind}_${request.port ?? request.protocol}`;
  const { cookie, 'x-nas-csrf': csrfToken } = request.headers;
  const cookies = request.server.parseCookie(cookie ?? '');
  const set = (kind: string, value: string, lasts: number): void => {
    const options = { path: '/', httpOnly: true, sameSite: 'strict', secure, maxAge: lasts / 1000 } as const;
    void reply.header('set-cookie', request.server.serializeCookie(nameOf(kind), value, options));
  };
  return {
    cookie: cookies[nameOf('session')],
    mark: cookies[nameOf('browser')],
    csrfToken: typeof csrfToken === 'string' ? csrfToken : undefined,
    safe: ['GET', 'HEAD'].includes(request.method),
    secure,
    hostname: request.hostname,
    keep: (token) => set('session', token ?? '', token ? LIMITS.browserSession : 0),
    keepMark: (mark) => set('browser', mark, MARK_LASTS),
  };
}
