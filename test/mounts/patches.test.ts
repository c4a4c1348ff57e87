/** The box's side of a change to part of a large file, with the requests that a mount makes. */
import { hash, randomBytes } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { LIMITS } from '../../services/core/base/limits.ts';
import { DAY, lines, startBox } from '../support/box.ts';
import { smallDisk } from '../support/small-disk.ts';

vi.setConfig({ testTimeout: 120_000 });

const MIB = 2 ** 20;
const big = randomBytes(2 * MIB);
const sha256 = (bytes) => hash('sha256', bytes);
const withText = (bytes, text, at = 5) => Buffer.from(bytes).fill(text, at, at + text.length);

/** A lease with a mount's record on the box, and no mount. */
async function patcher(box, lease) {
  const agent = lease?.token ? box.as(lease.token) : await box.agent(lease);
  const { mount_id } = await agent.call('mounts/open');
  let count = 0;
  const send = (steps, text = '') =>
    agent.put('/', `${JSON.stringify({ steps })}\n${text}`, { mount: mount_id }).then(
      ({ hashes }) => hashes[0],
      ({ body }) => body,
    );
  const step = (base, text, more = {}, path = '/big') => {
    const patch = { base, kept: big.length, ranges: [[5, text.length]], ...more };
    return { number: ++count, type: 'file', path, size: big.length, patch };
  };
  return {
    agent,
    send,
    step,
    patch: (base, text, more, path) => send([step(base, text, more, path)], text),
    spent: async () => {
      const { budgets, daily_budgets } = await agent.call('leases/show');
      return daily_budgets.write_bytes - budgets.write_bytes;
    },
  };
}

async function start(lease, settings) {
  const box = await startBox(settings);
  await box.import({ '/big': big });
  return { box, ...(await patcher(box, lease)) };
}

/** The bytes reach the volume, and the ledger is not told. */
function cutShortNextWrite(box) {
  const { engine } = box.core();
  const apply = engine.apply.bind(engine);
  vi.spyOn(console, 'error').mockImplementationOnce(() => undefined);
  vi.spyOn(engine, 'apply').mockImplementationOnce(async (...given) => {
    await apply(...given);
    throw Object.assign(new Error('The power went.'), { code: 'EIO' });
  });
}

test('a patch is charged for its new bytes, and counts as a reading of the file that it keeps', async () => {
  const { box, agent, patch, send, step, spent } = await start();
  await box.owner.call('operator/labels/set', { path: '/big', labels: ['external'] });
  const second = await patch(sha256(big), 'new');
  expect([second, await spent()]).toEqual([sha256(withText(big, 'new')), 3]);
  await send([{ ...step(second, 'end', { kept: MIB }), size: MIB + 1000 }], 'end');
  const expected = Buffer.concat([withText(big, 'end').subarray(0, MIB)], MIB + 1000);
  const stored = await box.owner.bytes('/big', { branch: agent.lease.branch });
  expect([sha256(stored), await spent()]).toEqual([sha256(expected), 1006]);
  const { proposal_id } = await agent.gated();
  expect((await agent.call('proposals/show', { proposal_id })).provenance).toMatchObject({
    reads: { paths: ['/big'], bytes: 0 },
    tainted: true,
  });
});

test('a bad patch is refused with its cause, and changes nothing', async () => {
  const { agent, patch, send, step, spent } = await start();
  const base = sha256(big);
  const pairs = (...numbers) => numbers.flatMap((start, at) => (at % 2 ? [] : [[start, numbers[at + 1]]]));
  const scattered = (length) => Array.from({ length }, (_, at) => [2 * at, 1]);
  for (const [more, words] of [
    [{ ranges: pairs(9, 1, 3, 1) }, /number 2 is .*out of order/],
    [{ ranges: pairs(3, 2, 4, 1) }, /number 2 is .*over another/],
    [{ ranges: pairs(3, 0) }, /number 1 is empty/],
    [{ ranges: pairs(big.length, 1) }, /past the size/],
    [{ ranges: pairs(-1, 2) }, /pairs of a start and a length/],
    [{ ranges: pairs(0.5, 2) }, /pairs of a start and a length/],
    [{ ranges: pairs(0, 100) }, /ends before/],
    [{ ranges: scattered(LIMITS.patchRanges) }, /ends before/],
    [{ ranges: scattered(LIMITS.patchRanges + 1) }, /at most 100000 ranges/],
    [{ kept: big.length + 1 }, /kept: it is past the file's size/],
    [{ base: undefined }, /must give the hash/],
  ])
    expect((await patch(base, 'new', more)).message).toMatch(words);
  const longer = { ...step(base, 'new', { kept: 3 * MIB }), size: 3 * MIB };
  expect((await send([longer], 'new')).message).toMatch(/past the size of its base/);
  expect((await send([step(base, 'a'), step(base, 'b')], 'ab')).message).toMatch(/only step/);
  expect((await send([{ ...step(base, 'a'), size: 2 ** 50 }], 'a')).code).toBe('budget_exhausted');
  expect([await agent.diff(), await spent()]).toEqual([[], 0]);
});

test("a hash opens no file but the one at the patch's path", async () => {
  const grants = [{ path: '/mine', actions: ['write'] }];
  const { box, agent, patch } = await start({ grants: [...grants, { path: '/big', actions: ['list'] }] });
  await agent.write({ '/mine/own': 'own' });
  const unknown = await patch(sha256('no such file'), 'x', {}, '/mine/own');
  expect(unknown).toMatchObject({ code: 'stale_read', details: { errno: 'ESTALE' } });
  expect(await patch(sha256(big), 'x', {}, '/mine/own')).toEqual({ ...unknown, request_id: expect.any(String) });
  expect((await patch(sha256(big), 'x', {}, '/mine/new')).code).toBe('stale_read');
  expect((await patch(sha256(big), 'x')).code).toBe('forbidden');

  await box.byOwner((on) => box.owner.call('files/delete', { path: '/big', ...on }));
  expect((await (await patcher(box)).patch(sha256(big), 'x')).code).toBe('stale_read');
});

test('a patch is applied once, and tells its hash again, after a lost reply, a restart or a crash', async () => {
  const { box, agent, send, step, spent } = await start();
  const first = step(sha256(big), 'one');
  const one = await send([first], 'one');
  await box.restart();
  expect([await send([first], 'one'), await spent()]).toEqual([one, 3]);

  cutShortNextWrite(box);
  const second = step(one, 'two');
  expect(await send([second], 'two')).toHaveProperty('code');
  await box.restart();
  expect([await send([second], 'two'), await spent()]).toEqual([sha256(withText(big, 'two')), 6]);
  expect(sha256(await agent.bytes('/big'))).toBe(sha256(withText(big, 'two')));
});

test("a small save that was cut short is taken when it comes again, and never hides main's later change", async () => {
  const box = await startBox({ files: { '/a': lines(20), '/b': 'b' } });
  const { agent, send } = await patcher(box);
  await box.seed({ '/a': lines(20, { 2: 'theirs' }) });
  await agent.call('branches/update');
  const saves = [
    ['/a', lines(20), lines(20, { 18: 'mine' })],
    ['/b', 'b', 'mine'],
  ];
  for (const [at, [path, read, text]] of saves.entries()) {
    const save = { number: at + 1, type: 'file', path, size: text.length, known: [sha256(read)] };
    cutShortNextWrite(box);
    expect(await send([save], text)).toHaveProperty('code');
    expect(await send([save], text), path).toBe(sha256(text));
  }
  await box.merge(agent);
  expect(await box.main()).toEqual({ '/a': lines(20, { 2: 'theirs', 18: 'mine' }), '/b': 'mine' });
});

test('moves that were cut short are applied once when they come again', async () => {
  const box = await startBox({ files: { '/a': 'a', '/log': 'new', '/log.1': 'old' } });
  const { agent, send } = await patcher(box);
  const move = (number, from, path) => ({ number, type: 'move', from, path });
  const rotation = [move(2, '/log.1', '/log.2'), move(3, '/log', '/log.1')];
  const backup = [move(4, '/b', '/b~'), { number: 5, type: 'file', path: '/b', size: 5 }];
  for (const [steps, text] of [[[move(1, '/a', '/b')]], [rotation], [backup, 'saved']]) {
    cutShortNextWrite(box);
    expect(await send(steps, text)).toHaveProperty('code');
    await box.restart();
    expect((await send(steps, text))?.code).toBeUndefined();
  }
  const expected = { '/b': 'saved', '/b~': 'a', '/log.1': 'new', '/log.2': 'old' };
  for (const [path, text] of Object.entries(expected)) expect(String(await agent.bytes(path)), path).toBe(text);
  for (const path of ['/a', '/log']) await expect(agent.bytes(path), path).rejects.toThrow();
  await box.owner.expectClean();
});

test('a patch to a version that main has replaced is a conflict, and to one that its branch has, ESTALE', async () => {
  const { box, agent, patch } = await start();
  await box.import({ '/big': withText(big, 'theirs', MIB) });
  await agent.call('branches/update');
  const mine = await patch(sha256(big), 'mine');
  expect(mine).toBe(sha256(withText(big, 'mine')));
  await box.resolve(await agent.conflicted(), '/big', 'main');
  expect(sha256(await box.owner.bytes('/big'))).toBe(sha256(withText(big, 'theirs', MIB)));

  const other = await patcher(box);
  const theirs = await other.agent.bytes('/big');
  await other.agent.put('/big', withText(theirs, 'a tool'));
  expect((await other.patch(sha256(theirs), 'late')).details.errno).toBe('ESTALE');
});

test("copies that stay are free up to one quota a day for a lease's family, and then paid for", async () => {
  const { box, agent, patch, spent } = await start({ quota_bytes: 7 * MIB });
  let [base, round] = [sha256(big), 10];
  const change = async () => (base = await patch(base, String(round++)));
  for (let times = 0; times < 8; times++) await change();
  expect(await spent()).toBe(16);
  await box.merge(agent);
  await change();
  await agent.call('checkpoints/create', { name: 'kept' });
  await change();
  expect(await spent()).toBe(20);
  await box.merge(agent);
  await change();
  await change();
  expect(await spent()).toBe(22 + big.length);

  await box.merge(agent);
  await box.owner.call('operator/leases/renew', { lease_id: agent.lease.lease_id, ttl: '3d' });
  await box.wait(DAY);
  await change();
  expect(await spent()).toBe(2);
});

test('tiny patches leave no copies behind, and never reach the space that is kept for people', async () => {
  const { box, agent, patch } = await start({}, { prepare: (data) => smallDisk(data, '160m') });
  const room = () => box.core().quota.roomOnBox(false);
  let base = sha256(big);
  for (let round = 10; round < 30; round++) base = await patch(base, String(round));
  expect(base).toBe(sha256(withText(big, '29')));
  for (let round = 30; typeof base === 'string' && round < 99; round++) {
    await agent.call('checkpoints/create', { name: `c${round}` });
    base = await patch(base, String(round));
  }
  expect([base.code, await room()]).toEqual(['quota_exceeded', expect.toSatisfy((bytes) => bytes < big.length)]);
  await box.byOwner((on) => box.owner.put('/photo', randomBytes(4 * MIB), on));
});
