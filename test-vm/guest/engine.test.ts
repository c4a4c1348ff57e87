/** Runs inside the guest, as nasd's user, against a keeper that serves a scratch pool as on an ordinary host. */
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { MOST_SNAPSHOT_MOUNTS } from '/opt/agent-nas/dist/keeper/snapshot-mounts.js';
import { KeeperClient } from '/opt/agent-nas/dist/protocol/socket.js';
import { ZfsEngine } from '/opt/agent-nas/dist/storage/zfs/zfs-engine.js';
import { engineContract } from './engine-contract.ts';

const keeper = new KeeperClient(process.env.KEEPER);
const { root } = await keeper.ask('status', {});
const id = () => randomBytes(8).toString('hex');

engineContract((name, work) => test(name, () => work(() => new ZfsEngine(keeper, root))));

test('the keeper protects snapshots of main from whoever can reach its socket, and bounds their mounts', async () => {
  const volume = `t${id()}`;
  const engine = new ZfsEngine(keeper, root);
  await engine.create(volume);
  const snapshots = Array.from({ length: MOST_SNAPSHOT_MOUNTS + 2 }, () => ({ volume, snapshot: id() }));
  const rootOf = (snapshot) => engine.inspect({ ...snapshot, path: '/' });
  for (const snapshot of snapshots) await keeper.ask('seal', snapshot).then(() => rootOf(snapshot));
  assert.deepEqual(await rootOf(snapshots[0]), { type: 'directory' }, 'one that made way is mounted again');
  const mounts = readFileSync('/proc/self/mounts', 'utf8').split('\n');
  assert.equal(mounts.filter((line) => line.includes(`${volume}@`)).length, MOST_SNAPSHOT_MOUNTS);

  const [old] = snapshots;
  await assert.rejects(keeper.ask('destroySnapshot', old), /within the trash window/);
  await assert.rejects(keeper.ask('destroySnapshot', snapshots.at(-1)), /main's head/);
  await assert.rejects(keeper.ask('rollback', old), { fault: 'protected' });
  await keeper.ask('pin', { ...old, pin: 'owner' });
  await assert.rejects(keeper.ask('unpin', { ...old, pin: 'owner' }), { fault: 'denied' });
  await assert.rejects(keeper.ask('setWindow', { window: 86_400_000 }), { fault: 'denied' });
  for (const [verb, input] of [
    ['destroySnapshot', { ...old, password: 'a guess' }],
    ['destroySnapshot', { volume, snapshot: '%' }],
    ['destroyFork', { volume: `../trees/${volume}` }],
    ['constructor', {}],
  ]) {
    await assert.rejects(keeper.ask(verb, input), { fault: 'invalid' });
  }
  assert.equal(
    (await keeper.ask('inventory', {})).find((each) => each.volume === volume).snapshots.length,
    snapshots.length,
  );
});
