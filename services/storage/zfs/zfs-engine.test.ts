/** When spare clones are made. What the engine does on a pool is tested in the VM. */
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ZfsEngine } from './zfs-engine.ts';

const head = { volume: 't1', snapshot: 'a' };
let clones, engine;

beforeEach(() => {
  vi.useFakeTimers();
  clones = [];
  const slowKeeper = {
    async ask(verb, input) {
      if (verb === 'fork') clones.push(input);
      await new Promise((resolve) => setTimeout(resolve, 3000));
    },
  };
  engine = new ZfsEngine(slowKeeper, '/pool');
});
afterEach(() => vi.useRealTimers());

async function finished(work) {
  await vi.advanceTimersByTimeAsync(3000);
  return work;
}

test('back-to-back runs on a slow pool make one clone each, and the spare comes after them', async () => {
  await finished(engine.seal(head));
  let origin = head;
  for (const snapshot of ['b', 'c', 'd']) {
    const volume = await finished(engine.fork(origin, undefined));
    await finished(engine.seal({ volume, snapshot: 'draft' }));
    origin = { ...head, snapshot };
    await finished(engine.seal(origin));
  }
  expect(clones.map((clone) => clone.origin.snapshot)).toEqual(['a', 'b', 'c']);

  await vi.advanceTimersByTimeAsync(60_000);
  expect(clones.slice(3).map((clone) => clone.origin)).toEqual([origin]);
});

test('a branch takes the spare without waiting, and another is made', async () => {
  await finished(engine.seal(head));
  await vi.advanceTimersByTimeAsync(60_000);
  expect(await engine.fork(head, undefined)).toBe(clones[0].volume);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(clones.map((clone) => clone.origin)).toEqual([head, head]);
});

test('work that ends after closing makes no spare', async () => {
  const sealed = engine.seal(head);
  await engine.close();
  await finished(sealed);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(clones).toEqual([]);
});
