/** When spare clones are made and destroyed. What the engine does on a pool is tested in the VM. */
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Spares } from './spares.ts';

const COMMAND_MS = 500;
const at = (snapshot) => ({ volume: 't1', snapshot });
let asked, clones, spares, refused;

beforeEach(() => {
  vi.useFakeTimers();
  [asked, clones, refused] = [[], new Map(), undefined];
  const keeper = {
    async ask(verb, { volume, origin }) {
      asked.push(verb);
      await new Promise((resolve) => setTimeout(resolve, COMMAND_MS));
      if (verb === refused) throw new Error('The pool is full.');
      if (verb === 'fork') clones.set(volume, origin.snapshot);
      if (verb === 'destroyFork') clones.delete(volume);
    },
  };
  spares = new Spares(keeper, { warm: async () => {}, forget() {} }, 100);
});
afterEach(() => vi.useRealTimers());

const pass = (time) => vi.advanceTimersByTimeAsync(time);
const merge = (snapshot) => spares.after(Promise.resolve(spares.noteHead(at(snapshot))));
const fork = (snapshot, quota = 100) => spares.after(spares.fork(at(snapshot), quota));
const origins = () => [...clones.values()].join('');

async function finished(work) {
  await pass(COMMAND_MS);
  return work;
}

test('back-to-back runs make one clone each, and the spares come after them', async () => {
  for (const snapshot of 'abc') await merge(snapshot).then(() => finished(fork(snapshot)));
  await merge('d');
  await pass(5000);
  expect(origins()).toBe('abcd');
  await pass(60_000);
  expect(origins()).toBe('abcdddddddd');
});

test('eight branches take the spares and ask nothing of the pool, and a box at rest asks nothing either', async () => {
  await merge('a');
  await pass(60_000);
  asked = [];
  await spares.after(Promise.resolve());
  await pass(86_400_000);
  const volumes = await Promise.all(Array.from({ length: 8 }, () => fork('a')));
  expect([volumes, asked]).toEqual([[...clones.keys()], []]);
});

test('work that comes while spares are made stops that after one command', async () => {
  await merge('a');
  await pass(10_100);
  const before = asked.length;
  void spares.after(new Promise(() => {}));
  await pass(60_000);
  expect([before, asked.length]).toEqual([2, 2]);
});

test('spares of an earlier head serve its branches, stay few, and go once the box rests', async () => {
  await merge('a');
  await pass(60_000);
  await merge('b');
  expect(clones.get(await fork('a'))).toBe('a');
  for (const snapshot of 'cdefghijklmn') await merge(snapshot).then(() => pass(4000));
  expect(origins()).toBe('afghijklmn');
  await pass(60_000);
  expect(origins()).toBe('annnnnnnn');
});

test('no spare keeps a snapshot from being destroyed, not even one on its way out', async () => {
  await merge('a');
  await pass(60_000);
  await merge('b');
  while (!asked.includes('destroyFork')) await pass(100);
  await finished(spares.after(spares.dropFrom(at('a'))));
  expect(origins()).toBe('bbbbbbbb');
});

test('a pool that refuses clones is not asked for ever, and a branch then makes its own', async () => {
  refused = 'fork';
  await merge('a');
  await pass(86_400_000);
  expect(asked).toHaveLength(8);
  refused = undefined;
  expect(await finished(fork('a'))).toBe([...clones.keys()][0]);
});

test('work that ends after closing makes no spare', async () => {
  const merged = merge('a');
  spares.stop();
  await merged;
  await pass(60_000);
  expect(asked).toEqual([]);
});
