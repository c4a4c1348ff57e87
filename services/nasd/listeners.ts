/** Everything that nasd listens on, for both engines. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createSecureServer, type Server as SecureServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { SshServer } from '../gateways/git/ssh.ts';
import { httpServer } from '../gateways/http/server.ts';
import { EVERYWHERE, Tls } from './tls.ts';
import type { Host } from '../api/host.ts';

export interface ListenSettings {
  data: string;
  host: string;
  port: number;
  allowHost?: string[];
  httpsPort?: number;
  s3Port?: number;
  s3HttpsPort?: number;
  sshPort?: number;
}

export interface Listeners {
  url: string;
  /** Renews the certificates, and brings OpenSSH in step with the leases. Call it now and then. */
  tend: () => Promise<void>;
}

const DRAIN_MS = 5000;
/** Connections that wait to be accepted. Past Node's 511, a crowd of agents would time out. Linux allows no more by default. */
const backlog = 4096;

/** Lets requests finish, then cuts off those that are still streaming. */
async function drain(server: Server, close: () => Promise<unknown>): Promise<void> {
  const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
  const idlers = setInterval(() => server.closeIdleConnections(), 50);
  await close();
  clearTimeout(deadline);
  clearInterval(idlers);
}

const portOf = (server: Server): number => (server.address() as AddressInfo).port;

/** Serves until `undo` is disposed, and fills in the host's ports. */
export async function listen(undo: AsyncDisposableStack, host: Host, settings: ListenSettings): Promise<Listeners> {
  const names = (): string[] => {
    const own = [host.status().name, hostname()].flatMap((each) => [each, `${each}.local`]);
    const { router = [], added = [], passing = [] } = host.system?.status().hostNames ?? {};
    return [own, router, added, passing, settings.host, settings.allowHost ?? []]
      .flat()
      .map((each) => each.toLowerCase());
  };
  const tls = new Tls(host, join(settings.data, 'tls'), settings.host);

  const api = async (port: number, https?: ServerOptions): Promise<Server> => {
    const app = httpServer(host, { names, https });
    undo.defer(() => drain(app.server, () => app.close()));
    await app.listen({ host: settings.host, port, backlog });
    return app.server;
  };
  const s3 = async (port: number, https?: ServerOptions): Promise<Server> => {
    const handle = (request: IncomingMessage, response: ServerResponse): void =>
      void import('../gateways/s3/server.ts')
        .then(({ serveS3 }) => serveS3(host, request, response))
        .catch((error: unknown) => (console.error(error), response.destroy()));
    const limits = { requestTimeout: 0, headersTimeout: 60_000, keepAliveTimeout: 72_000, highWaterMark: 2 ** 20 };
    const server = https ? createSecureServer({ ...https, ...limits }) : createServer(limits);
    await once(
      server.on('request', handle).on('checkContinue', handle).listen(port, settings.host, backlog),
      'listening',
    );
    undo.defer(() => drain(server, () => once(server.close(), 'close')));
    return server;
  };

  const { address, family, port } = (await api(settings.port)).address() as AddressInfo;
  const others = [
    ['https', settings.httpsPort, api, tls.options],
    ['s3', settings.s3Port, s3, undefined],
    ['s3Https', settings.s3HttpsPort, s3, tls.options],
  ] as const;
  for (const [name, wanted, start, https] of others) {
    if (wanted === undefined) continue;
    const server = await start(wanted, https);
    host.ports[name] = portOf(server);
    if (https) tls.serve(server as SecureServer);
  }
  if (settings.sshPort) host.ssh = undo.use(new SshServer(host, { ...settings, port: settings.sshPort }));

  const reachable = EVERYWHERE.includes(address) ? '127.0.0.1' : family === 'IPv6' ? `[${address}]` : address;
  return { url: `http://${reachable}:${port}`, tend: () => tls.renew().then(() => host.ssh?.sync()) };
}
