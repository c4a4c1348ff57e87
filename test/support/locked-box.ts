/** nasd as it runs on the appliance, with the keeper's own account behind a real socket, and a pool that stays locked
 * unless a test changes `facts`. */
import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { accountFacts, accountHandlers } from '../../services/keeper/account-verbs.ts';
import { RecordFile } from '../../services/keeper/record.ts';
import { startOnZfs } from '../../services/nasd/on-zfs.ts';
import { Account } from '../../services/protocol/account.ts';
import { serveKeeper } from '../../services/protocol/socket.ts';
import { scratch, User } from './box.ts';

export async function startLockedBox(more = {}, handlersFor = () => ({})) {
  const dir = scratch();
  const keeper = join(dir, 'keeper.sock');
  const settings = { uptime: () => performance.now(), now: Date.now, openClaim: false };
  const account = new Account(new RecordFile(join(dir, 'owner.json'), {}), settings);
  const facts = { appliance: true, name: 'home-box', pool: 'locked', root: dir, onTrial: false, alerts: [], jobs: [] };
  const powered = [];
  const server = await serveKeeper(keeper, process.getuid(), {
    ...accountHandlers(account, () => undefined),
    status: () => ({ ...facts, clockSynchronized: true, ...accountFacts(account) }),
    forgetPool: ({ password }, from) => account.check(password, from),
    disks: () => [],
    checkIn: () => undefined,
    power: ({ action }) => void powered.push(action),
    ...handlersFor({ dir, account, facts }),
  });
  const start = (port) =>
    startOnZfs({ data: join(dir, 'nasd'), host: '127.0.0.1', port, name: 'home-box', keeper, ...more });
  let running = await start(0);
  onTestFinished(async () => {
    await running.stop();
    await once(server.close(), 'close');
  });
  const url = () => running.url;
  const as = (token) => new User(url, token);
  return {
    account,
    facts,
    powered,
    data: join(dir, 'nasd'),
    url,
    as,
    async restart(meanwhile) {
      await running.stop();
      await meanwhile?.();
      running = await start(Number(new URL(url()).port));
      await vi.waitFor(() => as().call('box/status'), 10_000);
    },
  };
}
