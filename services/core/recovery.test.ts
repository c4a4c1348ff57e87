import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import Sqlite from 'better-sqlite3';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { scratch, startBox } from '../../test/support/box.ts';
import { startNasd } from '../nasd/nasd.ts';
import { EmbeddedEngine } from '../storage/embedded/embedded-engine.ts';
import { StorageError } from '../storage/engine.ts';
import { Database } from '../storage/sqlite.ts';
import { MIGRATIONS } from './ledger/migrations.ts';

const STEPS = ['create', 'fork', 'apply', 'seal', 'pin', 'rollback', 'inventory', 'inspect'];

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
    await box.owner.expectClean();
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
    await box.owner.expectClean();
  });
});

/** Each prepares a box, and gives the action, what to look at, and how that must be once the action is done. */
const ACTIONS = {
  async 'restoring from the trash'(box) {
    await box.change((agent) => agent.delete('/d'));
    return [() => box.owner.call('operator/trash/restore', { path: '/d' }), box.main, before];
  },
  async 'restoring a snapshot'(box) {
    await box.owner.call('operator/snapshots/create', { name: 'then' });
    await box.merge(await changed(box));
    return [() => box.owner.call('operator/snapshots/restore', { name: 'then', path: '/' }), box.main, before];
  },
  async 'restoring a checkpoint'(box) {
    const agent = await (await box.agent()).write({ '/own': 'own' });
    await agent.call('checkpoints/create', { name: 'start' });
    await (await agent.write(after)).delete('/d');
    return [
      () => agent.call('checkpoints/restore', { name: 'start' }),
      () => agent.tree(),
      { ...before, '/own': 'own' },
    ];
  },
  async 'making a branch and writing to it'(box) {
    const agent = await box.agent();
    const act = async () => {
      await agent.call('branches/create', { name: `cleo/${crypto.randomUUID()}` });
      await agent.write({ '/a': 'new' });
    };
    return [act, () => agent.tree(), { ...before, '/a': 'new' }];
  },
  async 'making a tree'(box) {
    const trees = async () => (await box.owner.call('operator/trees/list')).trees.map(({ tree }) => tree);
    return [() => box.owner.call('operator/trees/create', { name: 'work' }), trees, ['home', 'work']];
  },
};

test.each(Object.keys(ACTIONS))('%s, cut at each step in turn, is done wholly or not at all', async (name) => {
  let step = 0;
  for (let finished = false; !finished; step++) {
    const { box, fuse } = await fragileBox(before);
    const [act, look, done] = await ACTIONS[name](box);
    const untouched = await look();
    fuse.left = step;
    finished = await act().then(
      () => true,
      (error) => void expect(error.body.code).toBe('storage_unavailable'),
    );
    await box.restart();
    await box.restart();
    expect(finished ? [done] : [untouched, done]).toContainEqual(await look());
    await box.owner.expectClean();
    if (!isDeepStrictEqual(await look(), done)) await act();
    expect(await look()).toEqual(done);
  }
  expect(step).toBeGreaterThan(2);
});

test('a migration that fails at any statement leaves the format before it, and is finished later', () => {
  const schema = (database) => [database.all('SELECT sql FROM sqlite_schema'), database.get('PRAGMA user_version')];
  const opened = (file, migrations) => {
    const database = new Database(file, migrations);
    onTestFinished(() => database.close());
    return schema(database);
  };
  const whole = opened(':memory:', MIGRATIONS);
  for (const [format, migration] of MIGRATIONS.entries()) {
    const earlier = MIGRATIONS.slice(0, format);
    for (const { index } of `${migration};\n`.matchAll(/;\n/g)) {
      const file = join(scratch(), 'ledger.db');
      const cut = `${migration.slice(0, index)}; SELECT * FROM power_cut`;
      expect(() => new Database(file, [...earlier, cut])).toThrow('power_cut');
      expect(opened(file, earlier)).toEqual(opened(':memory:', earlier));
      expect([opened(file, MIGRATIONS), opened(file, MIGRATIONS)]).toEqual([whole, whole]);
    }
  }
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
