/** /git/TREE.git: Git's smart HTTP protocol. */
import { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { invalid } from '../../core/base/errors.ts';
import { packetLine, runService, SERVICES, withErrorLine, type Session } from './service.ts';

/** Nothing is unpacked before it is read, since a stream that fails with nobody listening ends the process. */
async function* gunzipped(body: Readable): AsyncGenerator<Buffer> {
  const gunzip = createGunzip();
  body.once('error', (error) => gunzip.destroy(error)).pipe(gunzip);
  try {
    yield* gunzip as AsyncIterable<Buffer>;
  } catch (error) {
    throw invalid('body', `it is not whole gzip (${(error as Error).message}).`);
  }
}

async function serve(request: FastifyRequest, reply: FastifyReply, service: Session['service']): Promise<FastifyReply> {
  const { call, raw, headers } = request;
  const isAdvertisement = request.method === 'GET';
  const protocol = headers['git-protocol']?.toString();
  const gone = new AbortController();
  reply.raw.once('close', () => gone.abort());
  call.tree = (request.params as { tree: string }).tree.replace(/\.git$/, '');
  const body = headers['content-encoding']?.includes('gzip')
    ? gunzipped(raw)
    : (raw.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>);
  const output = await runService(call, {
    service,
    protocol,
    signal: gone.signal,
    input: isAdvertisement ? [] : body,
    flags: ['--stateless-rpc', ...(isAdvertisement ? ['--advertise-refs'] : [])],
  });
  const isVersion2 = protocol === 'version=2' && service === 'git-upload-pack';
  async function* answer(): AsyncGenerator<Buffer | string> {
    if (isAdvertisement && !isVersion2) yield `${packetLine(`# service=${service}\n`)}0000`;
    yield* withErrorLine(call, output);
    raw.resume();
  }
  return reply
    .type(`application/x-${service}-${isAdvertisement ? 'advertisement' : 'result'}`)
    .send(Readable.from(answer(), { objectMode: false }));
}

export function gitRoutes(app: FastifyInstance): void {
  const settings = { config: { basic: true } } as const;
  app.get('/git/:tree/info/refs', settings, (request, reply) => {
    const service = SERVICES.find((each) => each === (request.query as { service?: string }).service);
    if (!service) throw invalid('service', "only Git's smart protocol is served. Use git 1.7 or later.");
    return serve(request, reply, service);
  });
  for (const service of SERVICES)
    app.post(`/git/:tree/${service}`, settings, (request, reply) => serve(request, reply, service));
}
