/** An idle box leaves its storage alone. What it asks of real disks is tested in the VM. */
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Bridge } from '../services/cli/bridge.ts';
import { sweeper } from '../services/core/upkeep.ts';
import { DAY, HOUR, startBox } from './support/box.ts';
import { checkoutIn } from './support/checkout.ts';

// Each test sweeps and ticks by itself, at the times of its own clock.
vi.mock('../services/plumbing/repeat.ts', () => ({ repeat: () => new AsyncDisposableStack() }));

const MINUTE = 60_000;
/** On the appliance these are on the system disk. */
const OFF_THE_POOL = ['running-time.json', 'sign-ins.json'];
const WRITING = ['create', 'fork', 'stage', 'stageFile', 'revise', 'apply', 'seal', 'rollback', 'pin', 'unpin'];
const ASKED = [...WRITING, 'destroySnapshot', 'destroyFork', 'inventory', 'read', 'inspect'];
const POLLED = [
  'box/status',
  'operator/gates/list',
  'operator/proposals/list',
  'operator/alerts/list',
  'operator/commits/unasked',
  'operator/shares/list',
  'operator/people/list',
  'operator/session/list',
];

/** It opens no database, since closing one would drop SQLite's locks. */
function stamps(dir) {
  const names = readdirSync(dir, { recursive: true }).filter((name) => !OFF_THE_POOL.includes(name));
  return Object.fromEntries(
    names.map((name) => {
      const { size, mtimeNs, ctimeNs } = statSync(join(dir, name), { bigint: true });
      return [name, `${size} ${mtimeNs} ${ctimeNs}`];
    }),
  );
}

/** Lets time go by under the sweep of a running box, with `meanwhile` at each step. */
function idling(box, meanwhile = () => {}) {
  const sweep = sweeper(box.core());
  return async (duration, step = HOUR) => {
    for (let passed = 0; passed < duration; passed += step) {
      box.advance(step);
      await meanwhile();
      // What one sweep writes is the occasion of the next, seconds later.
      for (let turn = 0; turn < 3; turn++) {
        await box.core().checkouts.tick();
        await sweep();
      }
    }
  };
}

/** Gives a check that nothing has been written, scanned or asked of the engine since. */
async function watch(box) {
  const core = box.core();
  await core.indexer.catchUp('home');
  await Promise.all([core.indexer.prune(), core.photos.tend(false)]);
  const spies = [
    ...ASKED.map((name) => vi.spyOn(core.engine, name)),
    vi.spyOn(core.indexer, 'prune'),
    vi.spyOn(core.transcripts, 'keepOnly'),
    vi.spyOn(core.photos.cache, 'prune'),
  ];
  const statements = vi.spyOn(core.ledger, 'run');
  const [before, changes] = [stamps(box.data), core.ledger.changes];
  return () => {
    const written = statements.mock.calls.filter((_, at) => statements.mock.results[at].value?.changes);
    expect([...new Set(written.map(([sql]) => sql))]).toEqual([]);
    expect(spies.filter(({ mock }) => mock.calls.length).map((spy) => spy.getMockName())).toEqual([]);
    expect([stamps(box.data), core.ledger.changes]).toEqual([before, changes]);
  };
}

async function household() {
  const box = await startBox({ files: { '/docs/a': 'a', '/docs/b': 'b' } });
  const ticking = setInterval(() => void box.core().checkouts.tick(), 50);
  const share = await checkoutIn(box).finally(() => clearInterval(ticking));
  await share.expectInStep();
  return { box, share };
}

test('days with a share, a connected agent, a mount and an open control room change nothing', async () => {
  const { box, share } = await household();
  share.save({ '/docs/c': 'c' });
  await share.expectInStep();
  const agent = await box.agent({ ttl: '90d' });
  const bridge = new Bridge(box.url(), agent.token, undefined, 50);
  onTestFinished(() => bridge.end());
  const write = (path) =>
    bridge.call({ name: 'nas_write', arguments: { path, content: 'x' } }, new AbortController().signal);
  await write('/draft');
  const { mount_id } = await agent.call('mounts/open', { branch: 'main' });
  const idle = idling(box, async () => {
    for (const name of POLLED) await box.owner.call(name);
    await agent.call('mounts/poll', { mount_id });
  });
  // Its scheduled snapshots, the ends of its branches and the trash window are work, and so must have passed.
  await idle(50 * DAY, DAY);
  const expectUntouched = await watch(box);
  await idle(4 * DAY, 3 * HOUR);
  expectUntouched();
  await agent.call('mounts/poll', { mount_id });
  share.save({ '/docs/d': 'd' });
  await share.expectInStep();
}, 180_000);

test("what falls due in the night waits for the box's next use, or for a day without any", async () => {
  const { box } = await household();
  await box.owner.call('operator/snapshots/retention', { daily: 0, weekly: 0, monthly: 0 });
  const remove = (path) => box.byOwner((on) => box.owner.call('files/delete', { path, ...on }));
  const idle = idling(box);
  await remove('/docs/a');
  await idle(HOUR);
  await idle(7 * DAY - 3 * HOUR, 7 * DAY - 3 * HOUR);
  await remove('/docs/b');
  await idle(10 * MINUTE, MINUTE);
  const expectUntouched = await watch(box);
  await idle(12 * HOUR);
  expectUntouched();
  expect(await box.trash()).toHaveLength(2);
  await box.agent({ ttl: '30d' });
  await idle(5000, 5000);
  expect(await box.trash()).toHaveLength(1);
  await idle(8 * DAY, 6 * HOUR);
  expect(await box.trash()).toHaveLength(0);
}, 120_000);

test.each([
  ['open while main has a newer version', ({ box }) => box.save({ '/docs/a': 'newer' }), false],
  ['open and half saved', ({ share }) => share.save({ '/docs/a': 'half' }), true],
  ['stuck on its name', ({ share }) => share.save({ '/docs/A': 'twin', '/.nas/x': 'reserved' }), undefined],
])(
  'a file in a share that is left %s keeps no disk awake',
  async (_, change, isWritable) => {
    const { box, share } = await household();
    if (isWritable !== undefined) share.open.push({ name: 'docs/a', isWritable });
    await change({ box, share });
    await share.pass();
    const idle = idling(box);
    await idle(HOUR, 2 * MINUTE);
    const expectUntouched = await watch(box);
    await idle(8 * HOUR, 20 * MINUTE);
    expectUntouched();
    expect(await share.state()).not.toMatchObject({ state: 'in_step' });
  },
  120_000,
);

test('a key is forgotten on time, though no sweep has freed it', async () => {
  const box = await startBox();
  const agent = await box.agent({ ttl: '30d' });
  await agent.write({ '/a': 'first' }, { idempotency_key: 'weekly' });
  box.advance(7 * DAY + HOUR);
  await agent.write({ '/a': 'second' }, { idempotency_key: 'weekly' });
  expect(await agent.read('/a')).toBe('second');
});

/** A box whose wall clock stands still, with a lease of three hours, after two idle ones. */
async function twoHoursOn(prepare = () => {}) {
  const box = await startBox();
  const agent = await box.agent({ ttl: '3h' });
  const note = join(box.data, 'running-time.json');
  prepare(note);
  await idling(box, () => box.setClock(-10 * MINUTE))(2 * HOUR, 10 * MINUTE);
  const cutPower = (meanwhile) => (vi.spyOn(box.core().clock, 'save').mockReturnValue(), box.restart(meanwhile));
  return { box, agent, note, cutPower };
}

test.each([
  ['in its note', undefined],
  ['in the ledger, if no note can be written', (note) => mkdirSync(note)],
])('idle time outlasts a power cut %s, so a clock that stands still extends no lease', async (_, prepare) => {
  const { box, agent, cutPower } = await twoHoursOn(prepare);
  await cutPower();
  await agent.names('/');
  box.advance(HOUR + 10 * MINUTE);
  box.setClock(-HOUR - 10 * MINUTE);
  await agent.fails('files/list', {}, 'lease_expired');
});

test.each([
  ['is lost', (note) => rmSync(note)],
  ['is damaged', (note) => writeFileSync(note, '{"fro')],
  [
    'is of other storage',
    (note) => writeFileSync(note, readFileSync(note, 'utf8').replace('{"age"', '{"id":"1","age"')),
  ],
  ['is of an earlier time', (note) => writeFileSync(note, JSON.stringify({ from: { age: 1 }, age: 99 * DAY }))],
])('a note that %s adds no running time, so it empties no trash', async (_, spoil) => {
  const { box, note, cutPower } = await twoHoursOn();
  await cutPower(() => spoil(note));
  expect(box.core().clock.age()).toBeLessThan(HOUR);
});

test('a merge does not wait for a snapshot to be destroyed, and thinning then gives way', async () => {
  const box = await startBox();
  await box.owner.call('operator/snapshots/retention', { daily: 0, weekly: 0, monthly: 0 });
  for (const name of 'abcde') await box.save({ [`/${name}`]: name });
  const { engine, mainline } = box.core();
  const main = mainline.snapshotOf(mainline.head('home')).volume;
  const kept = async () => (await engine.inventory()).find(({ volume }) => volume === main).snapshots.length;
  const destroy = engine.destroySnapshot.bind(engine);
  const [begun, slow] = [Promise.withResolvers(), Promise.withResolvers()];
  vi.spyOn(engine, 'destroySnapshot').mockImplementation(async (snapshot) => {
    if (snapshot.volume === main) await (begun.resolve(), slow.promise);
    return destroy(snapshot);
  });
  for (const time of [8 * DAY, 8 * DAY]) {
    box.core().runs.expireDue();
    box.advance(time);
  }
  const sweep = sweeper(box.core());
  const sweeping = sweep();
  await begun.promise;
  await box.save({ '/f': 'f' });
  await setTimeout(300);
  slow.resolve();
  await sweeping;
  expect(await kept()).toBe(6);
  await sweep();
  expect(await kept()).toBeLessThan(6);
  await box.owner.expectClean();
});
