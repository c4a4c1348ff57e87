/** The composition root of `nas serve --engine zfs`. It serves from the start, and opens storage when the keeper has it. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import { execa } from 'execa';
import { stampOf } from '../api/account-of.ts';
import { Client } from '../api/client.ts';
import { signInLink } from '../api/operations/accounts.ts';
import { DEFAULTS } from '../core/base/limits.ts';
import type { Box } from '../core/box.ts';
import { storageQuota } from '../core/branches/workspace.ts';
import type { ShareServer } from '../core/features/checkouts/opens.ts';
import { SYSTEM_TIME } from '../core/ledger/clock.ts';
import { OWNER } from '../core/trust/trust.ts';
import { SHARE_PORTS, type Door, type Status, type Suspension } from '../protocol/verbs.ts';
import { KeeperClient } from '../protocol/socket.ts';
import { ZfsEngine } from '../storage/zfs/zfs-engine.ts';
import { listen } from './listeners.ts';
import { Migration } from './migration.ts';
import { keepSessions, operatorTokenIn, type Running, type Settings } from './nasd.ts';
import { HttpsOnlyCopy, markPoolInUse, suspensionAfter } from './outage.ts';
import { repeat } from '../plumbing/repeat.ts';
import { openStore, RUNNING_TIME, type Store } from './store.ts';
import { VERSION } from './version.ts';
import type { BoxState, Host } from '../api/host.ts';

const POLL_MS = 3000;
/** A nasd that keeps dying sooner than this counts as down. */
const STEADY_SECONDS = 60;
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
    const reassure = (): void => void execa('systemd-notify', ['WATCHDOG=1'], { reject: false });
    // Loading may have used up most of systemd's patience, which would then end a nasd that has just begun to answer.
    reassure();
    const watchdog = setInterval(reassure, WATCHDOG_MS);
    undo.defer(() => clearInterval(watchdog));
  }
  mkdirSync(settings.data, { recursive: true, mode: 0o700 });
  const keeper = new KeeperClient(settings.keeper);
  let status = await firstStatus(keeper);
  let store: Store | undefined;
  let suspension: Suspension | undefined;
  const httpsOnly = new HttpsOnlyCopy(settings.data);
  const { appliance } = status;
  const tokenFile = appliance ? undefined : join(settings.data, 'operator.token');
  const operatorToken = tokenFile && operatorTokenIn(tokenFile);
  const name = (): string => (appliance ? status.name : settings.name);

  /** Set once the box answers. */
  let address: string | undefined = undefined;
  /** An update is healthy when the box answers, and can read each main. No caller gets the ledger before it is kept. */
  const passTrial = async (box?: Box): Promise<void> => {
    if (!status.onTrial) return;
    await new Client(address ?? '').call('box/status');
    for (const { id } of box?.mainline.trees() ?? []) {
      await box?.engine.inspect({ ...box.mainline.snapshotOf(box.mainline.head(id)), path: '/' });
    }
    await keeper.ask('keepUpdate', { hasLedger: !!box });
  };

  const report = (error: Error): void => console.error(error.message);
  const stop = new AbortController();
  const migration = new Migration(stop.signal, () => {
    if (status.onTrial) keeper.ask('extendTrial', {}).catch(report);
  });
  const syncShares = async (): Promise<void> => {
    if (appliance && store) await keeper.ask('syncShares', { port: settings.port, shares: store.box.shares.specs() });
  };
  const shareServer: ShareServer = {
    sync: syncShares,
    openFiles: (volume) => keeper.ask('openFiles', { volume }),
    recall: (volume, names) => keeper.ask('recallFiles', { volume, names }),
  };
  const open = async (root: string, storageId: string | undefined): Promise<void> => {
    const engine = (): ZfsEngine => new ZfsEngine(keeper, root, storageQuota({ quota_bytes: DEFAULTS.quotaBytes }));
    const foundation = { time: SYSTEM_TIME, runningTime: join(settings.data, RUNNING_TIME), name };
    const options = { migration, storageId, beforeUse: passTrial };
    markPoolInUse();
    await keeper.ask('settle', {});
    store = await openStore(join(root, 'ledger'), engine, foundation, options);
    suspension = undefined;
    store.box.trust.setOperatorToken(operatorToken);
    store.box.checkouts.start(appliance ? shareServer : undefined);
  };
  /** It outlasts the `refresh` that began it if the ledger needs a long migration. */
  let opening: Promise<void> | undefined;

  const changes = new Mutex();
  undo.defer(() => {
    stop.abort();
    return changes.runExclusive(async () => {
      await opening;
      await store?.box.checkouts.stop();
      await store?.close();
    });
  });
  /** Set once there is one. Until then no sign-in is judged. */
  let served: Host | undefined = undefined;
  const sessions = keepSessions(
    undo,
    settings.data,
    SYSTEM_TIME,
    (person) => served && stampOf(served, person, operatorToken),
  );
  const refresh = (): Promise<Status> =>
    changes.runExclusive(async () => {
      status = await keeper.ask('status', {});
      const { root, pool, storageId, onTrial, jobs } = status;
      suspension = suspensionAfter(suspension, status, !!(store ?? migration.status));
      if (pool === 'none') httpsOnly.keep(false);
      if (store && pool === 'online') httpsOnly.keep(store.box.transport.httpsOnly);
      if (!jobs.some(({ kind, state }) => ['import', 'restore'].includes(kind) && state === 'running'))
        sessions.endKind('job');
      if (store || opening || (onTrial && !address)) return status;
      if (pool !== 'online') return passTrial().then(() => status);
      const opened = open(root, storageId).finally(() => (opening = undefined));
      // A failure before the migration is under way is the caller's to tell.
      let isAwaited = true;
      opening = opened.catch((error: Error) => void (isAwaited || stop.signal.aborted || report(error)));
      await migration.unlessLong(opened);
      isAwaited = false;
      return status;
    });
  if (!appliance) await refresh();
  const withDoor = (start: (door: Door) => Promise<void>): Promise<void> =>
    changes.runExclusive(() => start({ port: settings.port, token: sessions.open('job', OWNER).token }));

  const state = (): BoxState => {
    if (appliance && !status.claimed) return 'unclaimed';
    if (suspension) return 'storage_suspended';
    if (store) return 'ready';
    if (migration.status) return 'migrating';
    return status.pool === 'locked' ? 'locked' : 'storage_missing';
  };
  const host: Host = {
    box: () => store?.box,
    status: () => ({
      name: name(),
      version: VERSION,
      state: state(),
      migration: migration.status,
    }),
    sessions,
    ports: {},
    system: {
      keeper,
      status: () => status,
      refresh,
      withDoor,
      suspension: () => suspension,
      wasHttpsOnly: () => httpsOnly.value,
    },
  };
  served = host;
  let named = 0;
  const nameTrees = async (): Promise<void> => {
    const mainline = store?.box.mainline;
    const trees = mainline
      ?.trees()
      .map(({ id }) => ({ name: id, volume: mainline.snapshotOf(mainline.head(id)).volume }));
    if (!appliance || !trees || trees.length === named) return;
    await keeper.ask('nameTrees', { trees });
    named = trees.length;
  };
  const checkIn = async (): Promise<void> => {
    const isAtWork = Boolean(store) || migration.status?.failed === false || status.pool !== 'online';
    const isWell = isAtWork && process.uptime() > STEADY_SECONDS;
    if (appliance) await keeper.ask('checkIn', { isWell, ledger: store?.box.notifier.forKeeper() });
  };
  if (appliance) host.sharing = { ports: () => SHARE_PORTS, sync: syncShares };
  await refresh().catch(report);
  const { url, tend } = await listen(undo, host, settings);
  address = url;
  undo.use(
    repeat(POLL_MS, async () => {
      for (const step of [refresh, checkIn, tend, syncShares, nameTrees]) await step().catch(report);
    }),
  );
  const started = undo.move();
  return { url, tokenFile, link: tokenFile && url + signInLink(host), stop: () => started.disposeAsync() };
}
