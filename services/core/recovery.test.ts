import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, test, vi } from 'vitest';
import { scratch, startBox } from '../../test/support/box.ts';
import { startNasd } from '../nasd/nasd.ts';
import { EmbeddedEngine } from '../storage/embedded/embedded-engine.ts';
import { StorageError } from '../storage/engine.ts';

const STEPS = ['fork', 'apply', 'seal', 'pin', 'rollback', 'inventory', 'inspect'];

/** From the armed step on, every storage call fails until a restart, as after a crash. */
async function fragileBox(files) {
  const fuse = { left: Infinity };
  const engine = (data) => () => {
    fuse.left = Infinity;
    const real = new EmbeddedEngine(join(data, 'store'));
    const burn = () => {
      if (fuse.left-- <= 0) throw new StorageError('unavailable', 'The power is off.');
    };
    for (const name of STEPS) {
      const step = real[name].bind(real);
      real[name] = async (...input) => {
        burn();
        const result = await step(...input);
        burn();
        return result;
      };
    }
    return real;
  };
  vi.spyOn(console, 'error').mockImplementation(() => undefined);
  return { fuse, box: await startBox({ files, engine }) };
}

const before = { '/a': 'a', '/d/b': 'b' };
const after = { '/a': 'new', '/c': 'c' };

async function changed(box) {
  const agent = await box.agent();
  await agent.call('checkpoints/create', { name: 'start' });
  await (await agent.write(after)).delete('/d');
  return agent;
}

describe.each([0, 1, 2, 3, 4, 5])('a crash at storage step %i', (step) => {
  test('of a merge leaves main wholly before or wholly after', async () => {
    const { box, fuse } = await fragileBox(before);
    const agent = await changed(box);
    const gate = await agent.gated();
    fuse.left = step;
    await expect(box.approve(gate)).rejects.toMatchObject({ body: { code: 'storage_unavailable' } });
    expect(await box.main()).toEqual(before);
    await box.restart();
    await box.restart();
    const sealed = step >= 3;
    expect(await box.main()).toEqual(sealed ? after : before);
    if (!sealed) await box.approve(gate);
    expect([await box.main(), await agent.diff(), (await box.trash()).length]).toEqual([after, [], 1]);
    await box.seed({ '/later': 'l' });
    expect(await box.main()).toEqual({ ...after, '/later': 'l' });
  });

  test('of an update leaves the branch as it was, and no volume behind', async () => {
    const { box, fuse } = await fragileBox(before);
    const agent = await changed(box);
    await box.seed({ '/m': 'm' });
    fuse.left = step;
    await agent.fails('branches/update', {}, 'storage_unavailable');
    await box.restart();
    await box.restart();
    await box.sweep();
    expect(await agent.tree()).toEqual(after);
    expect((await box.core().engine.inventory()).filter(({ fork }) => fork)).toHaveLength(1);
  });
});

test.each([
  [0, 'a'],
  [1, 'a'],
  [2, 'a'],
  [3, 'new'],
])('a write cut at step %i is reconciled with the volume', async (step, text) => {
  const { box, fuse } = await fragileBox(before);
  const agent = await box.agent();
  fuse.left = step;
  await agent.fails('files/write', { path: '/a', content: 'new' }, 'storage_unavailable');
  await box.restart();
  await agent.propose();
  expect(await box.main()).toEqual({ ...before, '/a': text });
});

test('a data folder takes one server, and a newer format is refused', async () => {
  const settings = { data: scratch(), host: '127.0.0.1', port: 0, name: 'box' };
  const first = await startNasd(settings);
  await expect(startNasd(settings)).rejects.toThrow(/Another server/);
  await first.stop();
  new Sqlite(join(settings.data, 'ledger.db')).exec('PRAGMA user_version = 999').close();
  await expect(startNasd(settings)).rejects.toThrow(/format 999.*newer release/);
});
