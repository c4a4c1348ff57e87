/** /dav/: the activity view. It offers class 1 only, which Finder takes to mean read-only. */
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { invalid, NasError } from '../../core/base/errors.ts';
import type { Place } from '../../core/features/activity/activity.ts';
import { sendFile } from '../http/data.ts';

const VIEW = 'dav';
const READING = ['OPTIONS', 'PROPFIND', 'GET', 'HEAD'];
export const DAV_METHODS = ['PROPFIND', 'PROPPATCH', 'MKCOL', 'COPY', 'MOVE', 'LOCK', 'UNLOCK'];
const BODY_BYTES = 64 * 1024;

async function find(request: FastifyRequest): Promise<{ place: Place; names: string[] }> {
  const { call } = request;
  call.admit();
  const names = ((request.params as { '*'?: string })['*'] ?? '').split('/').filter(Boolean);
  const place = await call.box.activity.find(call.lease, names);
  if (!place) throw new NasError('not_found', 'There is no such file or folder.');
  if (request.routeOptions.url !== '/') return { place, names: [VIEW, ...names] };
  const children = (): Promise<Place[]> => Promise.resolve([{ ...place, name: VIEW }]);
  return { place: { kind: 'folder', name: '', mtime: place.mtime, children }, names };
}

function options(_request: FastifyRequest, reply: FastifyReply): FastifyReply {
  return reply.headers({ dav: '1', allow: READING.join(', '), 'ms-author-via': 'DAV' }).send();
}

async function list(request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
  const { multistatus, FINITE_DEPTH } = await import('./properties.ts');
  const { depth = 'infinity', 'content-length': length = 0 } = request.headers;
  const { place, names } = await find(request);
  void reply.type('application/xml; charset=utf-8');
  if (depth !== '0' && depth !== '1' && place.kind === 'folder') return reply.code(403).send(FINITE_DEPTH);
  let size = 0;
  const chunks = request.raw.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>;
  const body = await buffer(
    (async function* () {
      for await (const chunk of chunks) {
        if (Math.max(Number(length), (size += chunk.length)) > BODY_BYTES)
          throw new NasError('too_large', `A PROPFIND holds at most ${BODY_BYTES} bytes.`);
        yield chunk;
      }
    })(),
  );
  const children = depth === '1' && place.kind === 'folder' ? await place.children() : [];
  const document = multistatus(body, [
    { place, names },
    ...children.map((child) => ({ place: child, names: [...names, child.name] })),
  ]);
  if (!document) throw invalid('body', 'it is not a well-formed propfind.');
  return reply.code(207).send(Readable.from(document, { objectMode: false }));
}

async function handle(request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
  if (!READING.includes(request.method))
    throw new NasError('forbidden', 'This view is read-only. Change files through a share or a mount.');
  if (request.method === 'OPTIONS') return options(request, reply);
  if (request.method === 'PROPFIND') return list(request, reply);
  const { place } = await find(request);
  if (place.kind === 'file') return sendFile(request, reply, place.reader, place.entry.path, place.commit);
  const text = place.kind === 'text' ? place.text : (await place.children()).map(({ name }) => `${name}\n`).join('');
  return reply.type('text/plain; charset=utf-8').send(text);
}

export function davRoutes(app: FastifyInstance): void {
  const method = [...READING, ...DAV_METHODS.slice(1), 'PUT', 'POST', 'PATCH', 'DELETE'];
  const config = { basic: 'or password' } as const;
  for (const url of [`/${VIEW}`, `/${VIEW}/*`]) app.route({ method, url, config, handler: handle });
  // Windows Explorer asks the server's root whether it speaks WebDAV, before any login, and then walks down from it.
  app.options('/', { config: { public: true } }, options);
  app.route({ method: 'PROPFIND', url: '/', config, handler: list });
}
