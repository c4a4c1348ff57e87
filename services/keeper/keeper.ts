/** The only root process. It wires its parts to the verbs, and is where each verb's password is checked. */
import { existsSync, mkdirSync } from 'node:fs';
import { uptime } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { Bus } from './bus.ts';
import { banner, show } from './console.ts';
import { Account } from './account.ts';
import { Pool } from './pool.ts';
import { KeeperError, SHARE_PORTS, type Handlers, type Status } from './protocol.ts';
import { RecordFile } from './record.ts';
import { ShareHost } from './shares/host.ts';
import { serveKeeper } from './socket.ts';

export interface KeeperSettings {
  socket: string;
  state: string;
  root: string;
  user: string;
  /** On an ordinary host, the imported pool to serve. Without it, the keeper runs the appliance. */
  pool?: string;
}

function every(interval: number, work: () => Promise<void> | void): void {
  void (async () => {
    for (;;) {
      await Promise.try(work).catch((error: Error) => console.error(error.message));
      await setTimeout(interval);
    }
  })();
}

export async function runKeeper(settings: KeeperSettings): Promise<void> {
  const { socket, state, root, user } = settings;
  if (process.getuid?.() !== 0) throw new Error('The keeper must run as root.');
  const [uid = 0, gid = 0] = await Promise.all(
    ['-u', '-g'].map(async (flag) => Number((await execa('id', [flag, '--', user])).stdout)),
  );
  const snapshotMounts = join(dirname(socket), 'snapshots');
  mkdirSync(snapshotMounts, { recursive: true });
  await execa('install', ['-d', '-m', '0750', '-g', String(gid), snapshotMounts]);
  mkdirSync(state, { recursive: true, mode: 0o700 });

  const bus = settings.pool ? undefined : new Bus();
  const identity = new RecordFile(join(state, 'identity.json'), { name: 'home-box' });
  const owner = new Account(join(state, 'owner.json'), { uptime: () => uptime() * 1000, openClaim: bus !== undefined });
  const pool = new Pool(join(state, 'pool.json'), { root, snapshotMounts, uid, gid });

  const shares = new ShareHost({
    ...{ dir: '/run/agent-nas-shares', spool: join(root, 'spool'), ports: SHARE_PORTS },
    name: () => identity.value.name,
  });

  const appliance = (): Bus => {
    if (!bus) throw new KeeperError('invalid', "This needs the appliance. On this host, use the system's own tools.");
    return bus;
  };
  const asOwner = async (password: string | undefined, work: () => Promise<void> | void): Promise<void> => {
    await owner.check(password);
    await work();
  };
  const status = (): Status => ({
    ...{ appliance: bus !== undefined, name: identity.value.name, pool: pool.state, root },
    ...{ claimed: owner.claimed, claimNeedsCode: owner.claimNeedsCode },
    clockSynchronized: !bus || existsSync('/run/systemd/timesync/synchronized'),
  });

  const handlers: Handlers = {
    status,
    async claim({ name, password, code }) {
      const recoveryCode = await owner.claim(password, code);
      identity.update({ name });
      return { recoveryCode };
    },
    checkPassword: ({ password }) => owner.check(password),
    changePassword: ({ password, newPassword }) => owner.change(password, newPassword),
    recover: async ({ recoveryCode, newPassword }) => ({
      recoveryCode: await owner.recover(recoveryCode, newPassword),
    }),
    rename: ({ name }) => appliance() && identity.update({ name }),
    power: ({ action }) => appliance().power(action),
    disks: () => appliance() && pool.disks(),
    createPool: (input) => appliance() && asOwner(input.password, () => pool.create(input)),
    importPool: ({ guid, password }) => appliance() && asOwner(password, () => pool.import(guid)),
    forgetPool: ({ password }) => asOwner(password, () => pool.forget()),
    syncShares: (input) =>
      appliance() && shares.sync(`http://127.0.0.1:${input.port}`, pool.state === 'online' ? input.shares : []),
    poolHealth: () => pool.health(),
    setWindow: ({ window, password }) =>
      window >= pool.datasets.window ? pool.datasets.save(window) : asOwner(password, () => pool.datasets.save(window)),
    inventory: () => pool.datasets.inventory(),
    create: (input) => pool.datasets.create(input),
    fork: (input) => pool.datasets.fork(input),
    setQuota: (input) => pool.datasets.setQuota(input),
    mount: (input) => pool.datasets.mount(input),
    sync: () => pool.datasets.sync(),
    seal: (input) => pool.datasets.seal(input),
    rollback: (input) => pool.datasets.rollback(input),
    pin: (input) => pool.datasets.pin(input),
    unpin: (input) =>
      input.pin === 'owner' ? asOwner(input.password, () => pool.datasets.unpin(input)) : pool.datasets.unpin(input),
    destroySnapshot: (input) =>
      input.password === undefined
        ? pool.datasets.destroySnapshot(input, false)
        : asOwner(input.password, () => pool.datasets.destroySnapshot(input, true)),
    destroyFork: (input) => pool.datasets.destroyFork(input),
  };

  if (settings.pool) await pool.adopt(settings.pool);
  else await pool.reattach().catch((error: Error) => console.error(error.message));
  await serveKeeper(socket, uid, handlers);
  every(10 * 60_000, () => (pool.state === 'online' ? pool.datasets.save() : undefined));
  if (!bus) {
    console.log(`The keeper serves ${settings.pool} at ${socket}.`);
    if (!owner.claimed) console.log(`To set the owner's password: nas system claim --code ${owner.setupCode}`);
    return;
  }

  every(10_000, () => pool.reattach());
  // The name that the network accepted is kept, so two boxes keep their own whichever starts first.
  every(3000, async () => {
    const wanted = identity.value.name;
    const name = await bus.announce(wanted, shares.hasPersonalShare);
    if (name && name !== wanted && identity.value.name === wanted) identity.update({ name });
  });
  let shown = '';
  every(3000, () => {
    const text = banner(status(), owner.setupCode);
    if (text !== shown) show((shown = text));
  });
}
