/** A merge while the box thins a main that has thousands of snapshots. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Client } from '../services/api/client.ts';
import { DAY } from '../services/core/base/limits.ts';
import { bootGuest, password, type Guest } from './guest-box.ts';
import { atMost, sampler, type Row } from './measure.ts';
import { indexed, lease } from './server.ts';

const [SNAPSHOTS, MERGED, ROUNDS] = [5000, 50, 7];
const TREE = '/srv/agent-nas/trees/t*';

/**
 * A snapshot takes a ZFS transaction of its own, and under emulation a process for each would cost ten times that. A
 * folder made in `.zfs/snapshot` needs none. Only ZFS knows these, so they stay, and thinning takes the merges before them.
 */
const padding = (count: number): string => `
  systemctl stop nasd nas-keeper zfs-zed
  echo 1 >/sys/module/zfs/parameters/zfs_admin_snapshot
  cd ${TREE}/.zfs/snapshot
  printf '%016x\\n' $(seq ${count}) | xargs mkdir`;

/** The trash window must pass in running time too. */
const AGEING = `
  date -s '+9 days'
  zfs set agent-nas:running=${9 * DAY} nas/agent-nas
  setpriv --reuid agent-nas --regid agent-nas --clear-groups node --no-warnings -e "
    new (require('node:sqlite').DatabaseSync)('/srv/agent-nas/ledger/ledger.db')
      .exec(\\"UPDATE settings SET value = '${9 * DAY}' WHERE id = 'age'\\")"
  systemctl start zfs-zed nas-keeper nasd`;

export async function benchZfsThinning(image: string): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  await using box = await bootGuest(dir.path, image);
  await fill(box);
  return await measure(box);
}

async function fill(box: Guest): Promise<void> {
  const { client, machine } = box;
  await client.call('operator/snapshots/retention', { daily: 0, weekly: 0, monthly: 0, trash_window: '30d', password });
  const first = await lease(box);
  await first.call('files/write', { path: '/note', content: 'A note' });
  await first.call('proposals/create');
  const commit = (await client.call('operator/commits/list')).commits[0]?.commit ?? '';
  for (let merge = 0; merge < MERGED; merge++)
    await client.call('operator/commits/restore', { commit, path: '/note', to: `/copy ${merge}` });
  await indexed(client);
  console.error(`Making ${SNAPSHOTS} snapshots.`);
  await machine.shell.run(padding(SNAPSHOTS));
  await machine.shell.run(AGEING);
  while ((await machine.answering()).state !== 'ready') await setTimeout(1000);
  const { token } = await new Client(machine.url).call('system/login', { password });
  client.headers.authorization = `Bearer ${token}`;
}

async function measure(box: Guest): Promise<Row[]> {
  const { client, machine } = box;
  const thinned = async (): Promise<number> =>
    (await client.call('operator/commits/list', { limit: 2 * MERGED })).commits.filter(({ kept }) => !kept).length;
  const agent = await lease(box);
  const { sample, of } = sampler();
  // The first round is not counted: in it the keeper lists the snapshots' names, once for as long as it runs.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [name, window] of Object.entries({ usual: '30d', thinning: '7d' })) {
      await agent.call('files/write', { path: `/${name} ${round}`, content: `Round ${round}` });
      // The branch is sealed, and a spare clone is made.
      await setTimeout(15_000);
      const before = await thinned();
      if (before > MERGED - 5) throw new Error('Thinning has run out of snapshots.');
      await client.call('operator/trash/window', { window, password });
      // The ledger lets go of a snapshot first, so the merge begins while one is being destroyed.
      while (name === 'thinning' && (await thinned()) === before) await setTimeout(100);
      await sample(round ? name : `first ${name}`, () => agent.call('proposals/create'));
      await client.call('operator/trash/window', { window: '30d' });
      await indexed(client);
    }
  }
  const count = await machine.shell.run('zfs list -Hr -t snapshot -o name nas/agent-nas/trees | wc -l');
  console.error(`${await thinned()} were thinned. The first such merge took ${Math.round(of('first thinning'))} ms.`);
  return [atMost(`ZFS: a merge during thinning, ${count} snapshots`, of('thinning'), 'With none', of('usual'), 1.5)];
}
