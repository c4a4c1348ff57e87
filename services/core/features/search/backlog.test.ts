import { readFileSync } from 'node:fs';
import { zipSync } from 'fflate';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startBox } from '../../../../test/support/box.ts';
import { Documents } from '../../formats/documents.ts';

const sample = (name) => readFileSync(new URL(`../../../../test/samples/media/${name}`, import.meta.url));
const status = (box) => box.owner.call('operator/search/status');

function spy(method) {
  const watcher = vi.spyOn(Documents.prototype, method);
  onTestFinished(() => watcher.mockRestore());
  return watcher;
}

async function settle(box) {
  box.core().indexer.follow();
  await expect.poll(async () => (await status(box)).merges_waiting, { timeout: 60_000 }).toBe(0);
}

test('scans are recognised after all else and before pictures, through a restart and a time without Tesseract', async () => {
  const recognised = spy('recognised').mockReturnValue(new Promise(() => {}));
  const box = await startBox();
  const { owner } = box;
  await box.import({
    '/a.jpg': sample('photo.jpg'),
    '/b.png': sample('photo.png'),
    '/z.pdf': sample('water-bill.pdf'),
  });
  await owner.found('water');
  await expect
    .poll(() => recognised.mock.calls.map(([{ entry }]) => entry.path), { timeout: 30_000 })
    .toEqual(['/z.pdf']);
  await box.seed({ '/note.md': 'water the plants' });
  const reply = await owner.call('files/search', { query: 'water' });
  expect(reply).toMatchObject({ hits: [{ path: '/note.md' }], unsearched: { count: 3, waiting: 3 } });
  expect(reply.notice).toBeUndefined();
  expect(await status(box)).toMatchObject({ merges_waiting: 1, scans_waiting: 3 });

  await box.restart(() =>
    recognised.mockResolvedValue({ text: '', unrecognised: true, problem: 'it needs Tesseract' }),
  );
  await settle(box);
  expect((await owner.call('files/search', { query: 'water', path: '/z.pdf' })).unsearched).toEqual({
    count: 1,
    waiting: 0,
    examples: [{ path: '/z.pdf', problem: 'it needs Tesseract' }],
  });

  await box.restart(() => recognised.mockReset());
  await settle(box);
  for (const [query, match] of [
    ['water bill', 'words'],
    ['\\d+\\.20', 'regex'],
  ]) {
    const { hits, unsearched } = await owner.call('files/search', { query, match });
    expect([hits, unsearched]).toMatchObject([[{ path: '/z.pdf', recognised: true }], undefined]);
    expect((await owner.call('evidence/resolve', { pointer: hits[0].pointer })).content).toContain('83.20');
  }
  expect(await status(box)).toMatchObject({ files: 4, unreadable: [] });
  await owner.expectClean();
});

test("a branch's own files give their facts at once, each is worked out once, and its scans are recognised", async () => {
  const facts = spy('facts');
  const box = await startBox();
  const agent = await box.agent();
  await agent.write({
    '/a.heic': sample('photo.heic'),
    '/b.mov': sample('phone.mov'),
    '/cut.jpg': sample('photo.jpg').subarray(0, 30),
    '/same.csv': 'a,b',
    '/same.md': 'a,b',
    '/same.ts': 'a,b',
    '/scan.pdf': sample('water-bill.pdf'),
  });
  const described = async () => {
    const { views, search, leases, branches } = box.core();
    const reader = views.reader(leases.get(agent.lease.lease_id), branches.named('home', agent.lease.branch));
    const entries = [...reader.list('/')].map(({ entry }) => entry);
    const found = await search.facts(reader, entries);
    return entries.map(({ path }) => [found.get(path).mime, found.get(path).taken_at]);
  };
  const expected = [
    ['image/heic', '2024-07-14T18:32:05+02:00'],
    ['video/quicktime', '2025-01-01T00:30:00+01:00'],
    ['image/jpeg', undefined],
    ['text/csv', undefined],
    ['text/markdown', undefined],
    ['text/plain', undefined],
    ['application/pdf', undefined],
  ];
  expect(await described()).toEqual(expected);
  await expect.poll(() => agent.found('water'), { timeout: 30_000 }).toEqual(['/scan.pdf']);
  expect(await described()).toEqual(expected);
  expect(facts).toHaveBeenCalledTimes(3);
  expect(await box.owner.found('water')).toEqual([]);
});

test('a hit in an archive names no lines until its scans are recognised, since they will move', async () => {
  const recognised = spy('recognised').mockReturnValue(new Promise(() => {}));
  const box = await startBox();
  const members = { 'a.pdf': sample('wage-statement.pdf'), 'b.txt': Buffer.from('Boiler: 90.10\n') };
  await box.import({ '/papers.zip': Buffer.from(zipSync(members)) });
  const pointer = async () => (await box.owner.call('files/search', { query: 'boiler' })).hits[0].pointer;
  const early = await pointer();
  await box.restart(() => recognised.mockReset());
  await settle(box);
  expect([early.includes('#L'), (await pointer()).includes('#L')]).toEqual([false, true]);
  for (const each of [early, await pointer()])
    expect((await box.owner.call('evidence/resolve', { pointer: each })).content).toContain('90.10');
});
