/** The composition root of `nas serve`. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stampOf } from '../api/account-of.ts';
import { signInLink } from '../api/operations/accounts.ts';
import type { Box } from '../core/box.ts';
import { newToken } from '../core/base/ids.ts';
import { SYSTEM_TIME, type TimeSource } from '../core/ledger/clock.ts';
import type { SandboxLimits } from '../core/formats/sandbox/sandbox.ts';
import { Sessions } from '../core/access/sessions.ts';
import { EmbeddedEngine } from '../storage/embedded/embedded-engine.ts';
import type { Engine } from '../storage/engine.ts';
import { listen, type ListenSettings } from './listeners.ts';
import { Migration } from './migration.ts';
import { repeat } from '../plumbing/repeat.ts';
import { writeWhole } from '../plumbing/write-whole.ts';
import { shareFromHere } from './sharing.ts';
import { openStore, RUNNING_TIME, type Store } from './store.ts';
import { VERSION } from './version.ts';
import type { Host } from '../api/host.ts';

const TEND_MS = 3000;

export interface Settings extends ListenSettings {
  name: string;
  smbPort?: number;
  time?: TimeSource;
  sandboxLimits?: SandboxLimits;
  openEngine?: () => Promise<Engine> | Engine;
  /** Ends a start that is waiting for the ledger's migration. */
  signal?: AbortSignal;
}

export interface Running {
  url: string;
  tokenFile?: string;
  /** Signs one browser in as the owner. */
  link?: string;
  stop(): Promise<void>;
}

/** Deleting the file and starting again replaces the token. */
export function operatorTokenIn(file: string): string {
  if (!existsSync(file)) writeWhole(file, `${newToken('nas_operator')}\n`, 0o600);
  const token = readFileSync(file, 'utf8').trim();
  if (!/^\S{32,}$/.test(token)) throw new Error(`${file} does not hold a token. Delete it, and a new one is made.`);
  return token;
}

/** The sign-ins of a host, which are looked after and saved until `undo` is disposed. */
export function keepSessions(
  undo: AsyncDisposableStack,
  data: string,
  time: TimeSource,
  stampOf: (name: string) => string | undefined,
): Sessions {
  const sessions = new Sessions({ time, file: join(data, 'sign-ins.json'), stampOf });
  undo.defer(() => sessions.flush());
  undo.use(repeat(TEND_MS, () => sessions.tend(), { waitFirst: true }));
  return sessions;
}

/** On the embedded engine. */
export async function startNasd(settings: Settings): Promise<Running & { box: Box }> {
  const { data, name, time = SYSTEM_TIME, openEngine = () => new EmbeddedEngine(join(data, 'store')) } = settings;
  await using undo = new AsyncDisposableStack();
  const stop = new AbortController();
  const migration = new Migration(AbortSignal.any([stop.signal, settings.signal ?? stop.signal]));
  const tokenFile = join(data, 'operator.token');
  const foundation = {
    time,
    runningTime: join(data, RUNNING_TIME),
    name: () => name,
    sandboxLimits: settings.sandboxLimits,
  };
  let store: Store | undefined;
  let operatorToken: string | undefined;
  const opening = openStore(data, openEngine, foundation, { migration }).then((opened) => {
    store = opened;
    operatorToken = operatorTokenIn(tokenFile);
    opened.box.trust.setOperatorToken(operatorToken);
    return opened;
  });
  undo.defer(async () => {
    stop.abort();
    await Promise.allSettled([opening]);
    await store?.close();
  });
  await migration.unlessLong(opening);

  const host: Host = {
    box: () => store?.box,
    sessions: keepSessions(undo, data, time, (person) => stampOf(host, person, operatorToken)),
    ports: {},
    status: () => ({
      name,
      version: VERSION,
      ...(store ? { state: 'ready' } : { state: 'migrating', migration: migration.status }),
    }),
  };
  const { url, tend } = await listen(undo, host, settings);
  if (!store) console.error(`The box opens when that is done. Follow it at ${url}`);
  const { box } = await opening;
  await tend().catch(box.report);
  undo.use(repeat(TEND_MS, tend));
  const sharing = settings.smbPort ? shareFromHere(undo, box, url, { ...settings, smb: settings.smbPort }) : undefined;
  host.sharing = sharing;
  box.checkouts.start(sharing);
  undo.defer(() => box.checkouts.stop());
  const started = undo.move();
  return { url, tokenFile, box, link: url + signInLink(host), stop: () => started.disposeAsync() };
}
