/** The composition root of `nas serve --engine zfs`. It serves from the start, and opens storage when the keeper has it. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import { execa } from 'execa';
import type { Host } from '../api/operation.ts';
import { signInLink } from '../api/operations/accounts.ts';
import { SYSTEM_TIME } from '../core/ledger/clock.ts';
import { Sessions } from '../core/trust/sessions.ts';
import { SHARE_PORTS, type Status } from '../keeper/protocol.ts';
import { KeeperClient } from '../keeper/socket.ts';
import { ZfsEngine } from '../storage/zfs/zfs-engine.ts';
import { listen } from './listeners.ts';
import { ensureOperatorToken, type Running, type Settings } from './nasd.ts';
import { repeat } from './repeat.ts';
import { openStore, type Store } from './store.ts';
import { VERSION } from './version.ts';

const POLL_MS = 3000;
const WATCHDOG_MS = 30_000;

/** Under systemd the keeper may still be importing the pool. */
async function firstStatus(keeper: KeeperClient): Promise<Status> {
  for (;;) {
    try {
      return await keeper.ask('status', {});
    } catch (error) {
      if (!process.env.NOTIFY_SOCKET)
        throw new Error(`${(error as Error).message}. Start "nas keeper" as root first.`, { cause: error });
      await setTimeout(500);
    }
  }
}

export async function startOnZfs(settings: Settings & { keeper: string }): Promise<Running> {
  await using undo = new AsyncDisposableStack();
  if (process.env.NOTIFY_SOCKET) {
    const watchdog = setInterval(() => void execa('systemd-notify', ['WATCHDOG=1'], { reject: false }), WATCHDOG_MS);
    undo.defer(() => clearInterval(watchdog));
  }
  mkdirSync(settings.data, { recursive: true, mode: 0o700 });
  const keeper = new KeeperClient(settings.keeper);
  let status = await firstStatus(keeper);
  let store: Store | undefined;
  const { appliance } = status;
  const tokenFile = appliance ? undefined : join(settings.data, 'operator.token');
  const name = (): string => (appliance ? status.name : settings.name);

  const changes = new Mutex();
  undo.defer(() => changes.runExclusive(() => store?.close()));
  const refresh = (): Promise<Status> =>
    changes.runExclusive(async () => {
      status = await keeper.ask('status', {});
      if (status.pool !== 'online' || store) return status;
      const { root } = status;
      store = await openStore(join(root, 'ledger'), () => new ZfsEngine(keeper, root), { time: SYSTEM_TIME, name });
      if (tokenFile) ensureOperatorToken(store.box, tokenFile);
      else store.box.trust.setOperatorToken(undefined);
      return status;
    });
  if (!appliance) await refresh();

  const host: Host = {
    box: () => store?.box,
    status: () => ({
      name: name(),
      version: VERSION,
      state: appliance && !status.claimed ? 'unclaimed' : store ? 'ready' : 'storage_missing',
    }),
    sessions: new Sessions(),
    ports: {},
    system: { keeper, status: () => status, refresh },
  };
  const syncShares = async (): Promise<void> => {
    if (appliance && store) await keeper.ask('syncShares', { port: settings.port, shares: store.box.shares.specs() });
  };
  if (appliance) host.sharing = { ports: () => SHARE_PORTS, sync: syncShares };
  const report = (error: Error): void => console.error(error.message);
  await refresh().catch(report);
  const { url, tend } = await listen(undo, host, settings);
  repeat(undo, POLL_MS, () => refresh().catch(report).then(tend).catch(report).then(syncShares));
  const started = undo.move();
  return { url, tokenFile, link: tokenFile && url + signInLink(host), stop: () => started.disposeAsync() };
}
