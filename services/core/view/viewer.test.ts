import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startBox } from '../../../test/support/box.ts';
import { budgetOf } from './budget.ts';
import { Reader } from './reader.ts';
import { Viewer } from './viewer.ts';

const samples = (...names) =>
  Object.fromEntries(
    names.map((name) => [
      `/${name.split('/')[1]}`,
      readFileSync(new URL(`../../../test/samples/${name}`, import.meta.url)),
    ]),
  );
const resolved = (user, { evidence }) => user.call('evidence/resolve', { pointer: evidence[0].pointer });

test("a sheet, a slide or an attachment is read by its outline's range", async () => {
  const files = samples('documents/income-2025.xlsx', 'documents/trip.pptx', 'documents/donation.eml');
  const { owner } = await startBox({ files: { ...files, ...samples('documents/partly-locked.zip') } });
  for (const path of Object.keys(files)) {
    const [, first, last] = /\(L(\d+)-L(\d+)\)$/.exec(await owner.read(path, { view: 'outline' })).map(Number);
    const part = await owner.call('files/read', { path, range: { start_line: first, end_line: last } });
    const whole = (await owner.read(path)).split(/(?<=\n)/);
    expect([first > 1, part.content], path).toEqual([true, whole.slice(first - 1, last).join('')]);
    expect((await resolved(owner, part)).content).toBe(part.content);
    await owner.fails('files/read', { path, charset: 'latin1' }, 'invalid_request');
  }
  expect((await owner.call('files/read', { path: '/partly-locked.zip' })).notice).toMatch(
    /could not be read.*password/,
  );
});

test('recognised text is read, marked and cited, and the picture can still be seen', async () => {
  const box = await startBox({ files: samples('media/receipt.jpg', 'media/water-bill.pdf', 'media/photo.jpg') });
  const agent = await box.agent();
  const read = (path, more) => agent.call('files/read', { path, images: true, budget_tokens: 1000, ...more });
  const receipt = await read('/receipt.jpg');
  expect(receipt).toMatchObject({ view: 'full', generated: false, recognised: true, images: [{}] });
  expect([receipt.content, receipt.notice]).toEqual([
    expect.stringContaining('42.75'),
    expect.stringContaining('recognised'),
  ]);
  expect(await resolved(agent, receipt)).toMatchObject({ content: receipt.content, recognised: true, verified: true });

  const [bill, page] = [await read('/water-bill.pdf'), await read('/water-bill.pdf', { page: 1 })];
  expect([bill.content, bill.recognised, bill.images]).toEqual([expect.stringMatching(/water/i), true, undefined]);
  expect(page).toMatchObject({ content: bill.content, images: [{}] });
  expect(await read('/photo.jpg')).toMatchObject({ view: 'meta', generated: true, images: [{}] });
  const { files, notice } = await agent.call('files/read', { paths: ['/receipt.jpg', '/photo.jpg'], images: true });
  expect([files[0].content, files[1].view, notice]).toEqual([
    receipt.content,
    'meta',
    expect.stringContaining('only with path'),
  ]);
});

test('where and when a photo was taken counts as a read, and a size does not', async () => {
  const box = await startBox({ files: { ...samples('media/photo.jpg', 'media/undated.mp4'), '/a': 'a' } });
  const agent = await box.agent();
  const account = vi.spyOn(Reader.prototype, 'account');
  onTestFinished(() => account.mockRestore());
  const [photo] = await Promise.all(
    ['/photo.jpg', '/undated.mp4', '/a'].map((path) => agent.read(path, { view: 'meta' })),
  );
  expect(JSON.parse(photo)).toMatchObject({
    taken_at: '2024-07-14T18:32:05+02:00',
    width: 64,
    height: 96,
    location: {},
  });
  expect(account.mock.calls.map(([{ path }]) => path)).toEqual(['/photo.jpg']);
});

test('a read that cannot wait for recognition says so, and cites no lines', async () => {
  const extract = { text: 'Typed page\n', unrecognised: true };
  const documents = { text: async () => extract, recognised: () => new Promise(() => {}) };
  const request = { view: 'full', budget: budgetOf(), deadline: 0 };
  const shown = await new Viewer(documents, {}, { path: '/a.pdf' }, { kind: 'document' }, request).show();
  expect(shown).toMatchObject({
    content: extract.text,
    lines: undefined,
    notices: [expect.stringContaining('still being')],
  });
});

test('a scan that has been recognised can still be seen as it looks', async () => {
  const box = await startBox();
  await box.import({
    '/bill.pdf': readFileSync(new URL('../../../test/samples/media/water-bill.pdf', import.meta.url)),
  });
  const read = (request) => box.owner.call('files/read', { path: '/bill.pdf', images: true, ...request });
  await expect.poll(async () => (await read()).recognised, { timeout: 50_000 }).toBe(true);
  expect(await read({ recognise: false })).toMatchObject({
    content: 'Page 1 of 1, a scan.',
    images: [{ media_type: 'image/jpeg' }],
  });
});
