/** The composition root of `nas serve`. */
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import type { ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import type { Host } from '../api/operation.ts';
import { signInLink } from '../api/operations/accounts.ts';
import type { Box } from '../core/box.ts';
import { newToken } from '../core/ids.ts';
import { SYSTEM_TIME, type TimeSource } from '../core/ledger/clock.ts';
import type { SandboxLimits } from '../core/sandbox/sandbox.ts';
import { Sessions } from '../core/trust/sessions.ts';
import { httpServer } from '../gateways/http/server.ts';
import { EmbeddedEngine } from '../storage/embedded/embedded-engine.ts';
import type { Engine } from '../storage/engine.ts';
import { shareFromHere } from './sharing.ts';
import { openStore } from './store.ts';
import { VERSION } from './version.ts';

const DRAIN_MS = 5000;

export interface Settings {
  data: string;
  host: string;
  port: number;
  name: string;
  allowHost?: string[];
  smbPort?: number;
  time?: TimeSource;
  sandboxLimits?: SandboxLimits;
  openEngine?: () => Promise<Engine> | Engine;
}

export interface Running {
  url: string;
  tokenFile?: string;
  /** Signs one browser in as the owner. */
  link?: string;
  stop(): Promise<void>;
}

/** Deleting the file and starting again replaces the token. */
export function ensureOperatorToken(box: Box, file: string): void {
  if (!existsSync(file)) {
    writeFileSync(`${file}.new`, `${newToken('nas_operator')}\n`, { mode: 0o600, flush: true });
    renameSync(`${file}.new`, file);
  }
  const token = readFileSync(file, 'utf8').trim();
  if (!/^\S{32,}$/.test(token)) throw new Error(`${file} does not hold a token. Delete it, and a new one is made.`);
  box.trust.setOperatorToken(token);
}

/** Lets requests finish, then cuts off those that are still streaming. */
async function drain(app: FastifyInstance): Promise<void> {
  const deadline = setTimeout(() => app.server.closeAllConnections(), DRAIN_MS);
  const idlers = setInterval(() => app.server.closeIdleConnections(), 50);
  await app.close();
  clearTimeout(deadline);
  clearInterval(idlers);
}

/** Serves the API until `undo` is disposed, and returns its address. */
export async function listen(
  undo: AsyncDisposableStack,
  host: Host,
  settings: Pick<Settings, 'host' | 'port' | 'allowHost'>,
  https?: ServerOptions,
): Promise<{ url: string; app: FastifyInstance }> {
  const names = (): string[] => {
    const own = [host.status().name, hostname()].flatMap((each) => [each, `${each}.local`]);
    return [...own, settings.host, ...(settings.allowHost ?? [])].map((each) => each.toLowerCase());
  };
  const app = undo.adopt(httpServer(host, { names, https }), drain);
  await app.listen({ host: settings.host, port: settings.port });
  const { address, family, port } = app.server.address() as AddressInfo;
  const reachable = ['0.0.0.0', '::'].includes(address) ? '127.0.0.1' : family === 'IPv6' ? `[${address}]` : address;
  return { url: `http://${reachable}:${port}`, app };
}

/** On the embedded engine. */
export async function startNasd(settings: Settings): Promise<Running & { box: Box }> {
  const { data, name, time = SYSTEM_TIME, openEngine = () => new EmbeddedEngine(join(data, 'store')) } = settings;
  await using undo = new AsyncDisposableStack();
  const { box } = undo.adopt(
    await openStore(data, openEngine, { time, name: () => name, sandboxLimits: settings.sandboxLimits }),
    (store) => store.close(),
  );
  const tokenFile = join(data, 'operator.token');
  ensureOperatorToken(box, tokenFile);

  const host: Host = {
    box: () => box,
    sessions: new Sessions(time),
    status: () => ({ name, version: VERSION, state: 'ready' }),
  };
  const { url } = await listen(undo, host, settings);
  if (settings.smbPort) host.sharing = shareFromHere(undo, box, url, settings.host, settings.smbPort);
  const started = undo.move();
  return { url, tokenFile, box, link: url + signInLink(host), stop: () => started.disposeAsync() };
}
