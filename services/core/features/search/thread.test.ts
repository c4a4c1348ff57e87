import { once } from 'node:events';
import { deflateRawSync } from 'node:zlib';
import { rmSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { lines, startBox } from '../../../../test/support/box.ts';
import { Database } from '../../../storage/sqlite.ts';
import { sha256 } from '../../base/ids.ts';
import { MINUTE } from '../../base/limits.ts';
import { HEAD_BYTES } from '../../formats/kinds.ts';
import { FORMATS } from './index-formats.ts';

const FILES = 150;
const files = Object.fromEntries(Array.from({ length: FILES }, (_, at) => [`/d/f${at}`, `apple ${at}`]));
const status = (box) => box.owner.call('operator/search/status');

/** The threads that start from now on. */
function watchThreads() {
  const threads = [];
  const note = (worker) => threads.push(worker);
  process.on('worker', note);
  onTestFinished(() => void process.off('worker', note));
  return threads;
}

/** Rebuilds the index, and holds it at its hundredth file. */
async function stallIndexing(box) {
  const { engine } = box.core();
  const read = engine.read.bind(engine);
  const [reached, released] = [Promise.withResolvers(), Promise.withResolvers()];
  let reads = 0;
  vi.spyOn(engine, 'read').mockImplementation(async (...input) => {
    if (++reads === 100) await (reached.resolve(), released.promise);
    return read(...input);
  });
  await box.owner.call('operator/search/rebuild');
  await reached.promise;
  const { files: indexed, merges_waiting } = await status(box);
  expect([indexed > 0, indexed < FILES, merges_waiting]).toEqual([true, true, 1]);
  return released.resolve;
}

async function expectWhole(box) {
  expect(await box.owner.found('apple', { limit: 1000 })).toHaveLength(FILES);
  expect(await status(box)).toMatchObject({ files: FILES, merges_waiting: 0, unreadable: [] });
  await box.owner.expectClean();
}

test('when the worker dies in the middle, another finishes, and the search that waited is answered', async () => {
  const threads = watchThreads();
  const box = await startBox({ files });
  const release = await stallIndexing(box);
  const catchUp = vi.spyOn(box.core().indexer, 'catchUp');
  const waiting = box.owner.found('apple 149');
  await expect.poll(() => catchUp.mock.calls.length).toBeGreaterThan(0);
  await threads.at(-1).terminate();
  release();
  expect(await waiting).toEqual(['/d/f149']);
  await expectWhole(box);
});

test('a box that stops in the middle of indexing does not wait for it, and goes on after its start', async () => {
  const threads = watchThreads();
  const box = await startBox({ files });
  const release = await stallIndexing(box);
  await box.restart(() => {
    expect(threads.map(({ threadId }) => threadId)).toEqual(threads.map(() => -1));
    release();
  });
  await expectWhole(box);
});

test('a rebuild in the middle of indexing loses nothing', async () => {
  const box = await startBox({ files });
  const release = await stallIndexing(box);
  await box.owner.call('operator/search/rebuild');
  release();
  await expectWhole(box);
});

test('the worker starts only when there is work, and ends when it is idle', async () => {
  const box = await startBox({ files: { '/a': 'apple' } });
  await box.owner.found('apple');
  await box.restart();
  const threads = watchThreads();
  await box.sweep();
  await status(box);
  expect(threads).toEqual([]);

  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  await box.core().indexer.damage();
  const ended = once(threads[0], 'exit');
  vi.runOnlyPendingTimers();
  vi.useRealTimers();
  await ended;
  expect(await box.owner.found('apple')).toEqual(['/a']);
  expect(threads).toHaveLength(2);
});

test('a text is read across the pieces in which it is fetched', async () => {
  // The first piece ends between the two bytes of the ñ.
  const text = `${' '.repeat(HEAD_BYTES - 3)}señor ${lines(150_000)}mañana`;
  const { owner } = await startBox({ files: { '/long': text } });
  for (const word of ['señor', 'mañana']) expect(await owner.found(word), word).toEqual(['/long']);
});

test.each([2, 3])(
  'an index of format %i is read again, and a text that is the same keeps its vectors',
  async (format) => {
    const texts = { '/docs/same': 'the bytes', '/docs/other': 'Søren' };
    const box = await startBox({ files: texts });
    const file = `${box.data}/index.db`;
    const [same, other, gone] = [...Object.values(texts), 'deleted since'].map((text) => sha256(Buffer.from(text)));
    await box.restart(() => {
      rmSync(file);
      const old = new Database(file, FORMATS.slice(0, format));
      for (const [hash, text] of [
        [same, 'the bytes'],
        [other, 'extracted earlier'],
        [gone, 'deleted since'],
      ]) {
        old.insert('contents', { hash });
        const part = old.insert('parts', { hash, line: 1, packed: deflateRawSync(text) });
        old.insert('vectors', { hash, part, start: 0, end: text.length, embedding: Buffer.alloc(12) });
        const slot = format === 2 ? { key: '/docs/a' } : { parent: 'root', name: 'a' };
        old.insert('words', { rowid: old.insert('places', { ...slot, hash }), name: 'a', body: text });
      }
      old.insert('progress', { id: 'tree home', done: 1 });
      old.insert('progress', { id: 'vectors', done: 3 });
      old.close();
    });
    const { indexer } = box.core();
    vi.spyOn(indexer, 'follow').mockReturnValue();
    await box.wait(6 * MINUTE);
    await indexer.prune();
    expect(await box.owner.found('docs bytes')).toEqual(['/docs/same']);
    expect([await box.owner.found('søren'), await box.owner.found('extracted')]).toEqual([['/docs/other'], []]);
    expect(indexer.index.all('SELECT hash FROM vectors')).toEqual([{ hash: same }]);
    expect(await indexer.ask('countUnembedded')).toBe(1);
    expect(indexer.index.all(`SELECT name FROM sqlite_schema WHERE name LIKE 'retired%'`)).toEqual([]);
    expect(await status(box)).toMatchObject({ files: 2, merges_waiting: 0 });
    await box.owner.expectClean();
  },
);
