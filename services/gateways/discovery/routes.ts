import type { FastifyInstance, FastifyRequest } from 'fastify';
import { openApi } from '../http/openapi.ts';
import { CARD_TYPE, catalog, CATALOG_TYPE, llmsText, serverCard, type Identity } from './documents.ts';
import { powershellInstaller, shellInstaller } from './installers.ts';
import { PACKAGE_ROUTE, packageTarball } from './package.ts';
import type { Host } from '../../api/host.ts';

const TEXT = 'text/plain; charset=utf-8';

const CORS = {
  'access-control-allow-origin': '*',
  'access-control-allow-methods': 'GET, HEAD',
  'access-control-allow-headers': '*',
};

/** Only the name in a Host header has been checked, so whatever else it holds is dropped. */
function originOf({ protocol, headers }: FastifyRequest): string {
  const scheme = headers['x-forwarded-proto'] === 'https' ? 'https' : protocol;
  return new URL(`${scheme}://${headers.host}`).origin;
}

export function discoveryRoutes(app: FastifyInstance, host: Host): void {
  const documents: Record<string, [type: string, make: (box: Identity) => unknown]> = {
    '/.well-known/ai-catalog.json': [CATALOG_TYPE, catalog],
    '/mcp/server-card': [CARD_TYPE, serverCard],
    '/llms.txt': [TEXT, llmsText],
    '/openapi.json': ['application/json', ({ version }) => openApi(version)],
  };
  for (const [route, [type, make]] of Object.entries(documents)) {
    const settings = { config: { public: true, anyOrigin: true } };
    app.options(route, settings, (_request, reply) => reply.code(204).headers(CORS).send());
    app.get(route, settings, async (request, reply) => {
      const document = await make({ ...host.status(), origin: originOf(request) });
      return reply.headers(CORS).type(type).send(document);
    });
  }

  const settings = { config: { public: true } };
  app.get('/install.sh', settings, (request, reply) => reply.type(TEXT).send(shellInstaller(originOf(request))));
  app.get('/install.ps1', settings, (request, reply) => reply.type(TEXT).send(powershellInstaller(originOf(request))));

  // Anybody may ask for it, so it is made once.
  let tarball: Promise<Buffer> | undefined;
  app.get(PACKAGE_ROUTE, settings, async (_request, reply) => {
    tarball ??= packageTarball().catch((error: unknown) => {
      tarball = undefined;
      throw error;
    });
    const bytes = await tarball;
    return reply.type('application/gzip').send(bytes);
  });
}
