/** The composition root of `nas serve`. */
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Host } from '../api/operation.ts';
import { signInLink } from '../api/operations/accounts.ts';
import type { Box } from '../core/box.ts';
import { newToken } from '../core/ids.ts';
import { SYSTEM_TIME, type TimeSource } from '../core/ledger/clock.ts';
import type { SandboxLimits } from '../core/sandbox/sandbox.ts';
import { Sessions } from '../core/trust/sessions.ts';
import { EmbeddedEngine } from '../storage/embedded/embedded-engine.ts';
import type { Engine } from '../storage/engine.ts';
import { listen, type ListenSettings } from './listeners.ts';
import { repeat } from './repeat.ts';
import { shareFromHere } from './sharing.ts';
import { openStore } from './store.ts';
import { VERSION } from './version.ts';

const TEND_MS = 3000;

export interface Settings extends ListenSettings {
  name: string;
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
    ports: {},
    status: () => ({ name, version: VERSION, state: 'ready' }),
  };
  const { url, tend } = await listen(undo, host, settings);
  await tend().catch(box.report);
  repeat(undo, TEND_MS, tend);
  if (settings.smbPort) host.sharing = shareFromHere(undo, box, url, settings.host, settings.smbPort);
  const started = undo.move();
  return { url, tokenFile, box, link: url + signInLink(host), stop: () => started.disposeAsync() };
}
