import type { ServerOptions } from 'node:https';
import cookie from '@fastify/cookie';
import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { Call } from '../../api/call.ts';
import { failure, invoke, isForOperator } from '../../api/invoke.ts';
import { OPERATION_NAMES, OPERATIONS } from '../../api/table.ts';
import { ERRORS, invalid, NasError } from '../../core/base/errors.ts';
import { newId } from '../../core/base/ids.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { JOB_TOKEN } from '../../core/access/sessions.ts';
import { requireOperator } from '../../core/trust/trust.ts';
import { discoveryRoutes } from '../discovery/routes.ts';
import { gitRoutes } from '../git/http.ts';
import { mcpRoute } from '../mcp/endpoint.ts';
import { DAV_METHODS, davRoutes } from '../webdav/routes.ts';
import { basicCall } from './basic.ts';
import { browserOf } from './browser.ts';
import { controlRoom } from './control-room.ts';
import { dataRoutes } from './data.ts';
import { parseBody } from './json.ts';
import { mediaRoutes } from './media.ts';
import { checkHostAndOrigin } from './origin.ts';
import { thumbnailRoutes } from './thumbnails.ts';
import { takeTurns } from './turns.ts';
import { upkeepRoutes } from './upkeep.ts';
import { uploadRoutes } from './uploads.ts';
import { zipRoutes } from './zip.ts';
import { followSignIns, originOf, routeOf } from './sign-ins.ts';
import type { Host } from '../../api/host.ts';
import { SHARE_TOKEN } from '../../core/access/authentication.ts';

declare module 'fastify' {
  interface FastifyRequest {
    call: Call;
  }
  interface FastifyContextConfig {
    /** It needs no token. */
    public?: boolean;
    /** Another site's page may read it. The Host is still checked. */
    anyOrigin?: boolean;
    /** It takes a Basic login and no cookie, and its errors are plain text. */
    basic?: true | 'or password';
  }
}

const PUBLIC_BODY_BYTES = 64 * 1024;

/** Enough to find the box, and to get the certificate that HTTPS needs. */
const OPEN_WITHOUT_TLS = ['/v1/box/status', '/v1/system/certificate'];

/** The keeper's mounts and imports. */
function isFromKeeper({ headers, ip }: FastifyRequest): boolean {
  return (
    ip.endsWith('127.0.0.1') &&
    [SHARE_TOKEN, JOB_TOKEN].some((prefix) => headers.authorization?.startsWith(`Bearer ${prefix}`))
  );
}

function asMount({ method, headers }: FastifyRequest, route: string): Call['mounted'] {
  const polling = route === '/v1/mounts/poll';
  const reads = polling || route === '/v1/files/list' || (route.startsWith('/data/') && method === 'GET');
  if (reads) return { id: headers['x-nas-mount']?.toString(), polling };
  return /^\/(v1\/mounts|data)\//.test(route) ? {} : undefined;
}

/** Where to go instead, if the owner has turned plain HTTP off. */
function httpsOnlyHome(host: Host, { hostname }: FastifyRequest): string | undefined {
  const port = host.system && host.ports.https;
  const isRequired = port && (host.box()?.transport.httpsOnly ?? host.system?.wasHttpsOnly());
  return isRequired ? new URL(`https://${hostname}:${port}`).href : undefined;
}

function fromFramework(error: FastifyError, request: FastifyRequest): unknown {
  if (error.code === 'FST_ERR_CTP_BODY_TOO_LARGE') {
    const limit = request.routeOptions.bodyLimit;
    return new NasError(
      'too_large',
      `A JSON body holds at most ${limit} bytes. Stream large files with PUT /data/TREE/PATH.`,
      { problem: 'request_too_large', limit_bytes: limit, limit },
    );
  }
  if (request.routeOptions.url === '/_app/*') return new NasError('not_found', 'The control room has no such file.');
  if (error.code === 'ECONNRESET')
    return invalid('body', 'the connection closed before its end.', { problem: 'cut_off' });
  return /^FST_ERR_(CTP|BAD_URL|MAX_PARAM)/.test(error.code ?? '') ? invalid('request', `${error.message}.`) : error;
}

function sendError(cause: FastifyError, request: FastifyRequest, reply: FastifyReply, host: Host): void {
  const call = (request.call as Call | null) ?? new Call(host, undefined);
  const error = failure(call, request.routeOptions.url ?? 'request', fromFramework(cause, request), request.id);
  const { status } = ERRORS[error.code];
  const { basic } = request.routeOptions.config;
  if (status === 401)
    void reply.header('www-authenticate', basic ? 'Basic realm="Agent NAS", charset="UTF-8"' : 'Bearer');
  if (error.code === 'rate_limited') void reply.header('retry-after', error.details.retry_after);
  // What is left of a refused body is dropped, so that the client gets to read the answer.
  request.raw.unpipe().resume();
  void reply
    .removeHeader('connection')
    .removeHeader('content-length')
    .code(reply.statusCode === 416 ? 416 : status);
  if (basic) void reply.type('text/plain; charset=utf-8').send(`${error.message}\n`);
  else void reply.type('application/json').send({ error: error.body(request.id) });
}

function budgetHeaders(call: Call): Record<string, number> {
  const { known } = call;
  if (known?.kind !== 'lease') return {};
  const { requests, read_bytes, write_bytes } = call.box.meter.remaining(known.lease);
  return {
    'x-nas-requests-remaining': requests,
    'x-nas-bytes-remaining': Math.min(read_bytes, write_bytes),
    'x-nas-read-bytes-remaining': read_bytes,
    'x-nas-write-bytes-remaining': write_bytes,
  };
}

export function httpServer(host: Host, options: { names: () => string[]; https?: ServerOptions }): FastifyInstance {
  const app = Fastify({
    https: options.https ?? null,
    bodyLimit: LIMITS.bodyBytes,
    genReqId: () => newId('req'),
    routerOptions: { maxParamLength: 4 * LIMITS.pathBytes },
    frameworkErrors: (error, request, reply) => sendError(error, request, reply, host),
  }) as unknown as FastifyInstance;
  void app.register(cookie, { hook: false });
  app.decorateRequest('call', null as unknown as Call);
  app.setErrorHandler((error: FastifyError, request, reply) => sendError(error, request, reply, host));
  app.setNotFoundHandler(({ method }) => {
    throw new NasError(
      'not_found',
      `There is no such ${method} route. Routes under /v1 take POST; see /openapi.json.`,
      { problem: 'page_outdated' },
    );
  });

  // The token is checked before the body is read, so a stranger cannot make the box hold one.
  app.addHook('onRequest', (request, reply, done) => {
    const { config } = request.routeOptions;
    const judged = config.anyOrigin ? { host: request.headers.host } : request.headers;
    checkHostAndOrigin(judged, options.names(), host.system?.status().appliance);
    const route = request.routeOptions.url ?? request.url;
    const secureHome =
      !options.https && !OPEN_WITHOUT_TLS.includes(route) && !isFromKeeper(request) && httpsOnlyHome(host, request);
    if (secureHome && route === '/' && ['GET', 'HEAD'].includes(request.method)) return void reply.redirect(secureHome);
    if (secureHome)
      throw new NasError('forbidden', `This box takes HTTPS only. Use ${secureHome}.`, {
        problem: 'use_https',
        address: secureHome,
      });
    if (config.basic) return done();
    const token = /^bearer +(\S+) *$/i.exec(request.headers.authorization ?? '')?.[1];
    const call = (request.call = new Call(host, token, route === '/mcp' ? undefined : browserOf(request, reply)));
    call.origin = originOf(request);
    call.route = routeOf(request);
    call.mounted = asMount(request, route);
    if (isForOperator(route.slice('/v1/'.length))) requireOperator(call.caller);
    else if (!request.is404 && !config.public) void call.caller;
    done();
  });
  takeTurns(app);
  followSignIns(app);
  app.addHook('onSend', (request, reply, _payload, done) => {
    void reply.header('x-content-type-options', 'nosniff');
    if (!reply.hasHeader('cache-control')) void reply.header('cache-control', 'no-store');
    if (request.call as Call | null) void reply.headers(budgetHeaders(request.call));
    done();
  });

  // `curl -d` calls its JSON a form, so the body is read as JSON whatever its type.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body: Buffer, done) => {
    try {
      done(null, parseBody(body));
    } catch (error) {
      done(error as Error);
    }
  });

  for (const name of OPERATION_NAMES) {
    const open = OPERATIONS[name].public;
    const settings = { config: { public: open }, bodyLimit: open ? PUBLIC_BODY_BYTES : LIMITS.bodyBytes };
    app.post(`/v1/${name}`, settings, (request) => invoke(request.call, name, request.body));
  }
  app.addHook('preClose', (done) => {
    host.box()?.mounts.drain();
    done();
  });
  discoveryRoutes(app, host);
  void app.register(controlRoom);
  mcpRoute(app, host, budgetHeaders);
  for (const method of DAV_METHODS) app.addHttpMethod(method, { hasBody: false });
  void app.register((scope, _options, done) => {
    // These handlers read the request's stream themselves, whatever type it claims.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', (_request, _body, parsed) => parsed(null));
    scope.addHook('onRequest', async (request) => {
      const { basic } = request.routeOptions.config;
      if (basic) void (request.call = await basicCall(host, request, basic === 'or password')).caller;
    });
    for (const routes of [
      dataRoutes,
      mediaRoutes,
      zipRoutes,
      thumbnailRoutes,
      gitRoutes,
      davRoutes,
      upkeepRoutes,
      uploadRoutes,
    ])
      routes(scope);
    done();
  });
  return app;
}
