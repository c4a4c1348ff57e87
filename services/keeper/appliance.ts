/** What the keeper does only on a box of its own: it wires those parts to their verbs, and tends them. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Account } from '../protocol/account.ts';
import { openWatch, type WatchVerb } from './alerting/watch.ts';
import { Alerts } from './alerts.ts';
import { Backups } from './backup/backups.ts';
import { Bus } from './bus.ts';
import { Care } from './care/care.ts';
import { banner, obey, show } from './console.ts';
import { topOf } from './datasets.ts';
import { confirmed } from './disks.ts';
import { changePassphrase } from './encryption.ts';
import { openHealth, type HealthVerb } from './health/health.ts';
import { replaceHungNasd } from './hung-nasd.ts';
import { repeat } from '../plumbing/repeat.ts';
import { runImport, type Importer } from './intake/import.ts';
import { listSources, openSource } from './intake/sources.ts';
import { Jobs } from './jobs.ts';
import { setHostId } from './members/zpool.ts';
import { Avahi } from './network/avahi.ts';
import { Network } from './network/network.ts';
import type { Pool } from './pool.ts';
import {
  KeeperError,
  SHARE_PORTS,
  type BACKUP_VERBS,
  type Guesser,
  type Handlers,
  type POOL_VERBS,
  type PoolHealth,
  type Status,
  type UPKEEP_VERBS,
} from '../protocol/verbs.ts';
import type { RecordFile } from './record.ts';
import { ShareHost } from './shares/host.ts';
import { SHARES_DIR, Unit } from './shares/unit.ts';
import { Settings } from './system/settings.ts';
import { supportBundle } from './system/support.ts';
import { cardOnly, copySystem, partitionTheRest, requireMovable, requireRoomForSystem } from './system/system-disk.ts';
import { Updates } from './system/updates.ts';

export type ApplianceVerb =
  | keyof typeof UPKEEP_VERBS
  | WatchVerb
  | keyof typeof BACKUP_VERBS
  | 'rename'
  | 'addHostName'
  | 'removeHostName'
  | 'power'
  | keyof typeof POOL_VERBS
  | 'disks'
  | 'createPool'
  | 'importPool'
  | HealthVerb
  | 'syncShares'
  | 'openFiles'
  | 'recallFiles';

export interface Appliance {
  handlers: Pick<Handlers, ApplianceVerb>;
  facts(): Pick<Status, 'onTrial' | 'cardOnly' | 'alerts' | 'jobs' | 'hostNames'>;
  poolHealth(): Promise<PoolHealth & { scrubInterval: number }>;
  /** Call it once the socket is served. */
  tend(): void;
}

interface Parts {
  state: string;
  root: string;
  /** That nasd runs as. */
  user: { uid: number; gid: number };
  pool: Pool;
  owner: Account;
  identity: RecordFile<{ name: string }>;
  status: () => Status;
  importer: Importer;
}

const MINUTE = 60_000;
/** Long enough for the owner to learn that the job has ended. */
const BEFORE_RESTART_MS = 5000;

const report = (error: Error): void => console.error(error.message);

export async function openAppliance({
  state,
  root,
  user,
  pool,
  owner,
  identity,
  status,
  importer,
}: Parts): Promise<Appliance> {
  show('Agent NAS is starting.');
  const name = (): string => identity.value.name;
  const bus = new Bus();
  const reboot = (): void => void setTimeout(() => void bus.power('reboot').catch(report), BEFORE_RESTART_MS);
  const jobs = new Jobs();
  const alerts = new Alerts(join(state, 'alerts.json'));
  const settings = new Settings(state, alerts);
  const watch = openWatch({ state, alerts, owner, name, zone: () => settings.describe().zone, pool: () => pool.state });
  const updates = new Updates(state, pool, alerts);
  const care = new Care(join(state, 'care.json'), pool, alerts);
  const backups = new Backups({ state, pool, jobs, alerts, name, reboot, importer, isOnTrial: () => updates.onTrial });
  const health = openHealth({ state, pool, alerts, jobs, status });
  const shares = new ShareHost({
    dir: SHARES_DIR,
    spool: join(root, 'spool'),
    folders: { ...user, hasVersions: true, mount: (volume) => pool.datasets.served.mount({ volume }) },
    smb: { daemon: new Unit('nas-smb'), port: SHARE_PORTS.smb },
    nfs: { daemon: new Unit('nas-nfs'), port: SHARE_PORTS.nfs },
    discovery: { daemon: new Unit('nas-wsdd'), name },
  });
  const avahi = new Avahi(bus, () => shares.announced);
  const network = new Network({ state, avahi, identity, alerts, hasOwner: () => owner.claimed });

  const asOwner =
    <Input extends { password: string }, Result>(work: (input: Input) => Result) =>
    async (input: Input, from: Guesser): Promise<Awaited<Result>> => {
      await owner.check(input.password, from);
      return await work(input);
    };
  const requireSettled = (): void => {
    jobs.requireIdle('update', 'install', 'restore');
    if (updates.onTrial)
      throw new KeeperError('busy', 'An update is still being tried. Unlock the box, or wait.', {
        problem: 'update_on_trial',
      });
  };

  const handlers: Appliance['handlers'] = {
    rename: (input) => network.rename(input.name),
    addHostName: asOwner((input) => network.add(input.name)),
    removeHostName: asOwner((input) => network.remove(input.name)),
    power: ({ action }) => bus.power(action),
    disks: () => pool.disks(),
    createPool: asOwner((input) => (jobs.requireIdle('install'), pool.create(input))),
    importPool: asOwner(({ guid }) => pool.import(guid)),
    // Shares wait out a suspension as they are, with what their clients have sent.
    syncShares: (input) =>
      pool.state === 'suspended'
        ? undefined
        : shares.sync(`http://127.0.0.1:${input.port}`, pool.state === 'online' ? input.shares : []),
    openFiles: ({ volume }) => shares.openFiles(volume),
    recallFiles: ({ volume, names }) => shares.recall(volume, names),
    ...watch.handlers,
    dismissAlert: ({ id }) => alerts.dismiss(id),
    unlock: ({ passphrase }) => pool.unlock(passphrase),
    changePassphrase: (input) => changePassphrase(topOf(pool.name), input.passphrase, input.newPassphrase),

    scrub: () => care.scrub(),
    setScrubInterval: ({ interval }) => care.setScrubInterval(interval),
    clearErrors: () => care.clearErrors(),
    startPool: asOwner(({ despite }) => pool.startAnyway(despite)),
    replaceDisk: asOwner((input) => care.replace(input)),
    addDisks: asOwner((input) => care.add(input)),

    ...health.handlers,

    updates: () => updates.describe(),
    setUpdateUrl: asOwner(({ url }) => updates.setUrl(url)),
    installUpdate: asOwner(({ from, url }) => {
      requireSettled();
      const install = updates.installer(from, url);
      if (url) updates.setUrl(url);
      jobs.start('update', (progress) => install(progress).then((outcome) => (reboot(), outcome)));
    }),
    extendTrial: () => updates.extendTrial(),
    keepUpdate: ({ hasLedger }) => updates.keep(hasLedger),

    nameTrees: (input) => pool.datasets.nameTrees(input),
    backups: () => backups.list(),
    addBackup: asOwner((input) => backups.add(input)),
    removeBackup: asOwner(({ id }) => backups.remove(id)),
    runBackup: (input) => (requireSettled(), backups.run(input)),
    backupVersions: ({ id }) => backups.versions(id),
    restoreBackup: asOwner((input) => (requireSettled(), backups.restores.restore(input))),
    browseBackup: asOwner((input) => backups.restores.browse(input)),
    fetchBackup: asOwner((input) => (requireSettled(), backups.restores.fetch(input))),
    bringBack: asOwner((input) => (requireSettled(), backups.restores.bringBack(input))),

    sources: listSources,
    importFrom: asOwner(({ source, folder, tree, into, door }) =>
      jobs.start('import', async (progress) => {
        await using undo = new AsyncDisposableStack();
        const order = { door, folder: await openSource(undo, source, folder), tree, into };
        return await runImport(importer, order, progress);
      }),
    ),
    installSystem: asOwner(async ({ disks, confirmations }) => {
      requireMovable();
      const chosen = confirmed(await pool.disks(), disks, confirmations, requireRoomForSystem);
      requireSettled();
      for (const disk of chosen) jobs.start('install', (progress) => copySystem(disk, progress));
    }),

    settings: () => settings.describe(),
    setAddress: asOwner(({ fixed }) => settings.address.set(fixed)),
    setTimeZone: ({ zone }) => settings.setZone(zone),
    setSshKeys: asOwner(({ keys }) => settings.setKeys(keys)),
    supportBundle: () => supportBundle({ ...status(), ...updates.describe(), url: undefined, stamp: undefined }),
    resetSystem: asOwner(async () => {
      requireSettled();
      await backups.forgetAll();
      writeFileSync('/var/reset-wanted', '', { flush: true });
      reboot();
    }),
  };

  await settings.apply().catch(report);
  // A pool can take minutes to appear, and the battery may not have them.
  watch.start();
  await partitionTheRest().catch(report);
  await Promise.try(setHostId).catch(report);
  await pool.reattach().catch(report);
  return {
    handlers,
    facts: () => ({
      onTrial: updates.onTrial,
      cardOnly,
      alerts: alerts.list(),
      jobs: jobs.list(),
      hostNames: network.hostNames,
    }),
    poolHealth: async () => ({ ...(await care.health()), scrubInterval: care.scrubInterval }),
    tend() {
      repeat(1000, () => replaceHungNasd(pool.state));
      repeat(3000, () => pool.reattach());
      repeat(1000, () => care.watch());
      repeat(2000, () => care.mend());
      repeat(MINUTE, () => care.tend(settings.localHour));
      repeat(MINUTE, () => care.follow());
      health.tend(() => settings.localHour);
      repeat(MINUTE, () => backups.tend());
      network.tend();
      repeat(10_000, () => settings.address.watch());
      let shown = '';
      repeat(3000, () => {
        const text = banner(status(), owner.setupCode);
        if (text !== shown) show((shown = text));
      });
      obey({
        'reset password': async () =>
          `Recovery code: ${await owner.replaceRecoveryCode()}\r\n  Enter it in the control room, under "Forgot the password?".`,
        'reset network': () =>
          settings.address.set(undefined).then(() => 'The box now asks the router for an address.'),
      });
    },
  };
}
