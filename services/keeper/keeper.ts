/** The only root process. It wires its parts to the verbs, and is where each verb's password is checked. */
import { existsSync, mkdirSync } from 'node:fs';
import { uptime } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { Account, type Secrets } from '../protocol/account.ts';
import { accountFacts, accountHandlers } from './account-verbs.ts';
import { openAppliance, type ApplianceVerb } from './appliance.ts';
import { poolStatus } from './care/pool-status.ts';
import { zfsProperty } from './command.ts';
import { topOf } from './datasets.ts';
import { withSettle } from './hung-nasd.ts';
import { repeat } from '../plumbing/repeat.ts';
import { SAVE_EVERY_MS } from '../plumbing/running-time.ts';
import type { Importer } from './intake/import.ts';
import { Pool } from './pool.ts';
import type { Guesser, Handlers, Status } from '../protocol/verbs.ts';
import { RecordFile } from './record.ts';
import { freeReplaced, measurePool } from './space.ts';
import { serveKeeper } from '../protocol/socket.ts';

export interface KeeperSettings {
  socket: string;
  state: string;
  root: string;
  user: string;
  /** On an ordinary host, the imported pool to serve. Without it, the keeper runs the appliance. */
  pool?: string;
}

export async function runKeeper(settings: KeeperSettings, importer: Importer): Promise<void> {
  const { socket, state, root, user } = settings;
  if (process.getuid?.() !== 0) throw new Error('The keeper must run as root.');
  const [uid = 0, gid = 0] = await Promise.all(
    ['-u', '-g'].map(async (flag) => Number((await execa('id', [flag, '--', user])).stdout)),
  );
  const snapshotMounts = join(dirname(socket), 'snapshots');
  mkdirSync(snapshotMounts, { recursive: true });
  await execa('install', ['-d', '-m', '0750', '-g', String(gid), snapshotMounts]);
  mkdirSync(state, { recursive: true, mode: 0o700 });

  const isAppliance = !settings.pool;
  const identity = new RecordFile(join(state, 'identity.json'), { name: 'home-box' });
  const secrets = new RecordFile<Secrets>(join(state, 'owner.json'), {});
  const owner = new Account(secrets, { uptime: () => uptime() * 1000, now: Date.now, openClaim: isAppliance });
  const runningTime = join(state, 'running-time.json');
  const pool = new Pool(join(state, 'pool.json'), { root, snapshotMounts, runningTime, uid, gid });

  const asOwner = async (
    password: string | undefined,
    from: Guesser,
    work: () => Promise<void> | void,
  ): Promise<void> => {
    await owner.check(password, from);
    await work();
  };
  const status = (): Status => ({
    appliance: isAppliance,
    name: identity.value.name,
    pool: pool.state,
    holdup: pool.holdup,
    suspension: pool.suspension,
    root,
    ...accountFacts(owner),
    ...(appliance?.facts() ?? { onTrial: false, alerts: [], jobs: [] }),
    storageId: pool.state === 'online' ? pool.datasets.id : undefined,
    clockSynchronized: !isAppliance || existsSync('/run/systemd/timesync/synchronized'),
  });
  const appliance = isAppliance
    ? await openAppliance({ state, root, user: { uid, gid }, pool, owner, identity, status, importer })
    : undefined;

  const handlers: Omit<Handlers, ApplianceVerb | 'settle'> = {
    status,
    ...accountHandlers(owner, (name) => identity.update({ name })),
    forgetPool: ({ password }, from) => asOwner(password, from, () => pool.forget()),
    poolHealth: async () => ({
      ...(await (appliance?.poolHealth() ?? poolStatus(pool.name))),
      encrypted: (await zfsProperty(topOf(pool.name), 'encryption')) !== 'off',
    }),
    space: () => measurePool(pool.datasets.pool),
    freeReplaced: ({ second, password }, from) =>
      asOwner(password, from, () => freeReplaced(pool.datasets.pool, second)),
    setWindow: ({ window, password }, from) =>
      window >= pool.datasets.window
        ? pool.datasets.setWindow(window)
        : asOwner(password, from, () => pool.datasets.setWindow(window)),
    inventory: () => pool.datasets.inventory(),
    create: (input) => pool.datasets.create(input),
    fork: (input) => pool.datasets.fork(input),
    setQuota: (input) => pool.datasets.setQuota(input),
    mount: (input) => pool.datasets.mount(input),
    sync: () => pool.datasets.sync().then(() => pool.witness()),
    seal: (input) => pool.datasets.seal(input).then(() => pool.witness()),
    rollback: (input) => pool.datasets.rollback(input),
    reclaim: (input) => pool.datasets.reclaim(input),
    pin: (input) => pool.datasets.pin(input),
    unpin: (input, from) =>
      input.pin === 'owner'
        ? asOwner(input.password, from, () => pool.datasets.unpin(input))
        : pool.datasets.unpin(input),
    destroySnapshot: (input, from) =>
      input.password === undefined
        ? pool.datasets.destroySnapshot(input, false)
        : asOwner(input.password, from, () => pool.datasets.destroySnapshot(input, true)),
    destroyFork: (input) => pool.datasets.destroyFork(input),
    makeFolder: (input) => pool.datasets.served.make(input),
    mountFolder: (input) => pool.datasets.served.mount(input),
    limitFolder: (input) => pool.datasets.served.limit(input),
    destroyFolder: (input) => pool.datasets.served.destroy(input),
    versions: (input) => pool.datasets.served.versions(input),
    keepVersion: (input) => pool.datasets.served.keepVersion(input),
    dropVersion: (input) => pool.datasets.served.dropVersion(input),
  };

  if (settings.pool) await pool.adopt(settings.pool);
  await serveKeeper(socket, uid, withSettle({ ...handlers, ...appliance?.handlers }));
  repeat(SAVE_EVERY_MS, () => (pool.state === 'online' ? pool.datasets.noteTime() : undefined));
  if (appliance) return appliance.tend();
  console.log(`The keeper serves ${settings.pool} at ${socket}.`);
  if (!owner.claimed) console.log(`To set the owner's password: nas system claim --code ${owner.setupCode}`);
}
