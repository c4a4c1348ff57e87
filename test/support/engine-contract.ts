/** What every engine must do. It uses no test framework of its own, so that it also runs inside the VM. */
import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';

const id = () => randomBytes(8).toString('hex');
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const directory = (path) => ({ path, type: 'directory', mode: 0o755, mtime: 0 });
const file = (path, source) => ({ path, type: 'file', mode: 0o644, mtime: 1_300_000_000_000, source });
const absent = (path) => ({ path, type: 'absent' });

/** `open` gives an engine on the same storage each time that one test calls it. */
export function engineContract(test) {
  const withTree = (name, work) =>
    test(name, async (open) => {
      let engine = await open();
      const main = `t${id()}`;
      const tools = {
        main,
        engine,
        async write(volume, files) {
          const edits = [];
          for (const [path, bytes] of Object.entries(files)) {
            edits.push(file(path, { staged: await engine.stage(volume, [Buffer.from(bytes)]) }));
          }
          await engine.apply(volume, edits);
          for (const { source } of edits) await source.staged.release();
        },
        async seal(volume) {
          const snapshot = { volume, snapshot: id() };
          await engine.seal(snapshot);
          return snapshot;
        },
        text: async (where, path, range) => (await buffer(await engine.read({ ...where, path }, range))).toString(),
        async reopen() {
          await engine.close();
          return (engine = await open());
        },
      };
      await engine.create(main);
      await engine.apply(main, [directory('/d')]);
      await tools.write(main, { '/a': 'one', '/d/b': 'two' });
      try {
        await work({ ...tools, first: await tools.seal(main) });
      } finally {
        await engine.close();
      }
    });

  withTree(
    'a fork starts as its origin, and neither sees the other change',
    async ({ engine, main, first, write, text }) => {
      const volume = await engine.fork(first, undefined);
      await write(volume, { '/a': 'forked' });
      await write(main, { '/d/b': 'main' });
      await engine.apply(volume, [directory('/e')]);
      assert.deepEqual([await text({ volume }, '/a'), await text({ volume }, '/d/b')], ['forked', 'two']);
      assert.deepEqual([await text({ volume: main }, '/a'), await text(first, '/d/b')], ['one', 'two']);
      assert.equal(await engine.inspect({ volume: main, path: '/e' }), undefined);
    },
  );

  withTree('a folder moves with what it holds, and a rollback takes that back', async (tools) => {
    const { engine, main, write, seal, text } = tools;
    await engine.apply(main, [directory('/d/sub'), directory('/e')]);
    await write(main, { '/d/sub/c': 'three', '/d/gone': 'gone', '/d/out': 'out', '/e/f': 'four' });
    const before = await seal(main);
    for (const volume of [await engine.fork(before, undefined), main]) {
      const start = volume === main ? before : await seal(volume);
      // /d and /e swap, /d/sub moves out and above its parent's new place, and files leave and enter on the way.
      await engine.apply(volume, [
        { ...directory('/d'), from: '/e' },
        { ...directory('/e'), from: '/d/sub' },
        { ...directory('/e/old'), from: '/d' },
        absent('/d/gone'),
        absent('/d/out'),
        absent('/a'),
        file('/out', { moved: '/d/out' }),
        file('/e/old/a', { moved: '/a' }),
      ]);
      const paths = ['/d/f', '/e/c', '/e/old/b', '/e/old/a', '/out'];
      assert.deepEqual(await Promise.all(paths.map((path) => text({ volume }, path))), [
        'four',
        'three',
        'two',
        'one',
        'out',
      ]);
      for (const path of ['/a', '/d/b', '/e/f', '/e/old/sub', '/e/old/gone', '/e/old/out'])
        assert.equal(await engine.inspect({ volume, path }), undefined, path);
      assert.equal(await text(start, '/d/sub/c'), 'three');
      await engine.rollback(start);
      assert.deepEqual([await text({ volume }, '/d/sub/c'), await text({ volume }, '/e/f')], ['three', 'four']);
      assert.equal(await engine.inspect({ volume, path: '/e/old' }), undefined);
    }
  });

  withTree('large and odd files keep their bytes, names and ranges', async ({ engine, main, write, seal, text }) => {
    const big = randomBytes(3_000_000);
    const odd = '/ -rf @#%\\\n\u00e9e\u0301🧾';
    await write(main, { '/big': big, '/empty': '', [odd]: '0123456789', '/.zfs': 'z' });
    const snapshot = await seal(main);
    assert.deepEqual(await engine.inspect({ ...snapshot, path: '/big' }), {
      type: 'file',
      hash: sha256(big),
      size: big.length,
    });
    assert.deepEqual(
      await buffer(await engine.read({ ...snapshot, path: '/big' }, { start: 2_999_990 })),
      big.subarray(-10),
    );
    const lent = { start: 7, end: 2_500_006, into: Buffer.alloc(2_500_000) };
    assert.ok(
      (await buffer(await engine.read({ ...snapshot, path: '/big' }, lent))).equals(big.subarray(7, 2_500_007)),
    );
    assert.equal(await text(snapshot, odd, { start: 2, end: 4 }), '234');
    assert.deepEqual([await text(snapshot, '/empty'), await text(snapshot, '/.zfs')], ['', 'z']);
  });

  withTree(
    'one batch swaps, moves, retypes and copies, in any order',
    async ({ engine, main, first, write, seal, text }) => {
      const volume = await engine.fork(first, undefined);
      await write(volume, { '/c': 'three' });
      const source = await seal(volume);
      await engine.apply(main, [
        file('/a/inner', { moved: '/d/b' }),
        absent('/d/b'),
        file('/d', { moved: '/a' }),
        directory('/a'),
        file('/c', { copy: { ...source, path: '/c' } }),
      ]);
      const now = { volume: main };
      assert.deepEqual(
        [await text(now, '/d'), await text(now, '/a/inner'), await text(now, '/c')],
        ['one', 'two', 'three'],
      );
      await engine.apply(main, [
        file('/c', { moved: '/d' }),
        file('/d', { moved: '/c' }),
        absent('/a'),
        absent('/a/inner'),
      ]);
      await engine.apply(main, [{ ...file('/c', { moved: '/c' }), mode: 0 }]);
      assert.deepEqual([await text(now, '/c'), await text(now, '/d')], ['one', 'three']);
      assert.equal(await engine.inspect({ ...now, path: '/a' }), undefined);
    },
  );

  withTree('a revision is its base with a patch, and leaves the base alone', async (tools) => {
    const { engine, main, write, seal } = tools;
    const big = randomBytes(17 * 2 ** 20);
    await write(main, { '/big': big });
    const origin = await seal(main);
    const volume = await engine.fork(origin, undefined);
    const revise = async (base, path, old, kept, size, starts) => {
      const writes = starts.map((start) => ({ start, bytes: randomBytes(3) }));
      const expected = Buffer.concat([old.subarray(0, kept)], size);
      for (const { start, bytes } of writes) bytes.copy(expected, start);
      const revision = await engine.revise(volume, base);
      await revision.apply({ kept, size, writes });
      const staged = await revision.stage();
      await revision[Symbol.asyncDispose]();
      assert.deepEqual([staged.hash, staged.size], [sha256(expected), size]);
      await engine.apply(volume, [file(path, { staged })]);
      await staged.release();
      assert.equal(sha256(await buffer(await engine.read({ volume, path }))), staged.hash);
      return expected;
    };
    const live = { volume, path: '/big' };
    const second = await revise(live, '/big', big, big.length, big.length + 3, [0, 131_071, big.length]);
    const third = await revise(live, '/big', second, 100_000, 300_000, [99_999, 200_000]);
    await revise(live, '/big', third, 10, 10, [7]);
    await revise({ ...origin, path: '/big' }, '/earlier', big, 200_000, 200_000, [5]);
    await revise({ volume, path: '/a' }, '/a', Buffer.from('one'), 3, 100_000, [50_000]);
    await revise(undefined, '/sparse', Buffer.alloc(0), 0, 400_000, [200_000]);

    const abandoned = await engine.revise(volume, { volume, path: '/d/b' });
    await abandoned.apply({ kept: 0, size: 3, writes: [] });
    await abandoned[Symbol.asyncDispose]();
    assert.equal(await tools.text({ volume }, '/d/b'), 'two');
    assert.equal((await engine.inspect({ ...origin, path: '/big' })).hash, sha256(big));
  });

  withTree('a large batch adds, replaces, retypes and copies what it replaces', async (tools) => {
    const { engine, main, first, seal, text } = tools;
    const volume = await engine.fork(first, undefined);
    await seal(volume);
    const stage = async (path, bytes) => file(path, { staged: await engine.stage(volume, [Buffer.from(bytes)]) });
    const reading = await engine.read({ volume, path: '/d/b' });
    const [large, many] = ['x'.repeat(100_000), Array.from({ length: 450 }, (_, at) => `/a/new/${at}`)];
    const folders = [directory('/a'), directory('/a/new')];
    const edits = [await stage('/d/b', 'replaced'), await stage('/large', large)];
    for (const path of many) edits.push(await stage(path, path));
    await engine.apply(volume, [...folders, ...edits, file('/was-b', { copy: { volume, path: '/d/b' } })]);
    for (const { source } of edits) await source.staged.release();
    const paths = ['/d/b', '/large', '/was-b', ...many];
    await engine.apply(main, [...folders, ...paths.map((path) => file(path, { copy: { volume, path } }))]);
    const merged = await seal(main);
    const texts = [];
    for (const path of paths) texts.push(await text(merged, path));
    assert.deepEqual(texts, ['replaced', large, 'two', ...many]);
    assert.equal((await buffer(reading)).toString(), 'two');
  });

  withTree('a link is stored and never followed', async ({ engine, main, write, text }) => {
    await engine.apply(main, [directory('/e')]);
    await write(main, { '/e/b': 'kept' });
    await engine.apply(main, [{ path: '/d', type: 'symlink', target: 'e', mode: 0o777, mtime: 0 }, absent('/d/b')]);
    assert.deepEqual(await engine.inspect({ volume: main, path: '/d' }), { type: 'symlink', target: 'e' });
    assert.equal(await text({ volume: main }, '/e/b'), 'kept');
    await assert.rejects(engine.read({ volume: main, path: '/d' }), { fault: 'missing' });
  });

  withTree(
    'an open stream outlives a rewrite, and a failed upload leaves nothing',
    async ({ engine, main, write, text }) => {
      const stream = await engine.read({ volume: main, path: '/a' });
      await write(main, { '/a': 'new' });
      assert.equal((await buffer(stream)).toString(), 'one');
      const broken = async function* () {
        yield randomBytes(100_000);
        throw new Error('cut');
      };
      await assert.rejects(engine.stage(main, broken()), /cut/);
      assert.equal(await text({ volume: main }, '/a'), 'new');
    },
  );

  withTree('rollback returns to the newest snapshot, twice over', async ({ engine, main, first, write, text }) => {
    await write(main, { '/a': 'half', '/new': 'half' });
    await engine.apply(main, [absent('/d/b')]);
    await engine.rollback(first);
    await engine.rollback(first);
    assert.deepEqual([await text({ volume: main }, '/a'), await text({ volume: main }, '/d/b')], ['one', 'two']);
    assert.equal(await engine.inspect({ volume: main, path: '/new' }), undefined);
  });

  withTree(
    'main, and a pinned or forked snapshot, cannot be destroyed',
    async ({ engine, main, first, write, seal, text }) => {
      await write(main, { '/a': 'second' });
      const second = await seal(main);
      await engine.pin(first, 'trash');
      await engine.pin(first, 'trash');
      await assert.rejects(engine.destroySnapshot(first), { fault: 'protected' });
      await engine.unpin(first, 'trash');
      await engine.unpin(first, 'trash');
      const fork = await engine.fork(first, undefined);
      await assert.rejects(engine.destroySnapshot(first), { fault: 'protected' });
      await assert.rejects(engine.destroyFork(main), { fault: 'protected' });
      await engine.destroyFork(fork);
      assert.deepEqual([await text(first, '/a'), await text(second, '/a')], ['one', 'second']);
    },
  );

  withTree("destroying a fork's snapshot spares the others, and all survives reopening", async (tools) => {
    const { first, write, seal, text } = tools;
    const volume = await tools.engine.fork(first, 2 ** 30);
    const snapshots = [];
    for (const version of ['x', 'y', 'z']) {
      await write(volume, { '/a': version.repeat(50_000), [`/${version}`]: version });
      snapshots.push(await seal(volume));
    }
    await tools.engine.destroySnapshot(snapshots[1]);
    await tools.engine.destroySnapshot(snapshots[1]);
    const engine = await tools.reopen();
    const listed = async () => (await engine.inventory()).find((each) => each.volume === volume);
    assert.deepEqual(await listed(), { volume, fork: true, snapshots: [snapshots[0].snapshot, snapshots[2].snapshot] });
    assert.deepEqual([await text(snapshots[0], '/a'), await text(snapshots[2], '/y')], ['x'.repeat(50_000), 'y']);
    await assert.rejects(engine.read({ ...snapshots[1], path: '/a' }), { fault: 'missing' });
    await engine.destroyFork(volume);
    await engine.destroyFork(volume);
    assert.equal(await listed(), undefined);
    assert.ok((await engine.usage()).availableBytes > 0);
  });
}
