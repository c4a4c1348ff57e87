import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { DAY, HOUR, startBox } from '../../../../test/support/box.ts';
import { smallDisk } from '../../../../test/support/small-disk.ts';
import { sha256 } from '../../base/ids.ts';

const password = 'a password of her own';

function bodyOf(files, terms = {}) {
  const entries = files.map(({ content = '', ...entry }) => ({ size: Buffer.byteLength(content), ...entry }));
  const line = `${JSON.stringify({ id: 'batch', entries, ...terms })}\n`;
  return Buffer.concat([line, ...files.map(({ content = '' }) => content)].map((part) => Buffer.from(part)));
}

async function send(person, files, terms) {
  const response = await person.client.send('/uploads/home', { method: 'PUT', body: bodyOf(files, terms) });
  return (await response.json()).results;
}

/** Sends all but the last bytes, and waits until the box has stored so many files of it. */
async function begin(box, files, { withheld, staged }) {
  const body = bodyOf(files);
  const stage = vi.spyOn(box.core().workspace, 'stage');
  const headers = { ...box.owner.client.headers, 'content-length': body.length };
  const request = httpRequest(`${box.url()}/uploads/home`, { method: 'PUT', headers }).on('error', () => undefined);
  request.write(body.subarray(0, -withheld));
  await expect.poll(() => stage.mock.calls.length).toBe(staged + 1);
  stage.mockRestore();
  return {
    cut: () => request.destroy(),
    async end() {
      const [response] = await once(request.end(body.subarray(-withheld)), 'response');
      return JSON.parse(await text(response)).results;
    },
  };
}

const piece = (person, offset, body, size) =>
  person.client.send(`/uploads/home/pieces?key=k&offset=${offset}&size=${size}`, { method: 'PUT', body });
const received = async (person) => (await person.call('operator/uploads/resume', { key: 'k' })).received;
const whole = (path, content) => ({ key: 'k', path, size: content.length, sha256: sha256(content) });
const check = async (person, entries, terms) =>
  (await person.call('operator/uploads/check', { entries, ...terms })).results;
const workingCopies = (box) =>
  box
    .core()
    .branches.inState('active', 'expired', 'discarded')
    .filter(({ kind }) => kind === 'personal')
    .filter(({ name }) => !name.startsWith('own/'));

async function member(box, folders = ['/ana']) {
  await box.owner.call('operator/people/add', { name: 'ana', folders, new_password: password });
  return box.signIn({ name: 'ana', password });
}

const FOUR = ['a', 'b', 'c', 'd'].map((name) => ({ path: `/in/${name}`, content: name.repeat(10) }));

test('a batch is one merge, with its folders and modified times, and leaves no working copy', async () => {
  const box = await startBox();
  const mtime = '2019-07-14T18:30:00.123Z';
  const files = [
    { path: '/trip/empty', type: 'directory' },
    { path: '/trip/day 1/a\nb.txt', content: 'one', mtime },
    { path: '/trip/nothing' },
    { path: '/trip/twin.txt', content: 'one' },
  ];
  expect((await send(box.owner, files, { intent: 'Holiday' })).map(({ status }) => status)).toEqual(
    Array(4).fill('accepted'),
  );
  expect(await box.main()).toEqual({
    '/trip/empty/': '',
    '/trip/day 1/a\nb.txt': 'one',
    '/trip/nothing': '',
    '/trip/twin.txt': 'one',
  });
  expect((await box.owner.stat(files[1].path)).mtime).toBe(mtime);
  expect((await box.owner.call('operator/commits/list')).commits).toMatchObject([{ intent: 'Holiday' }]);
  expect(workingCopies(box)).toEqual([]);
  await box.sweep();
  await box.owner.expectClean();
});

test.for(['closes', 'falls silent'])(
  'when the connection %s, whole files reach main and the half one does not',
  async (how) => {
    const box = await startBox();
    const upload = await begin(box, FOUR, { withheld: 15, staged: 2 });
    if (how === 'closes') {
      upload.cut();
      await expect.poll(() => workingCopies(box)).toEqual([]);
    }
    const { results } = await box.owner.call('operator/uploads/settle', { id: 'batch' });
    expect(results).toEqual(FOUR.slice(0, 2).map(({ path }) => ({ status: 'accepted', path })));
    expect(await box.main()).toEqual({ '/in/a': 'a'.repeat(10), '/in/b': 'b'.repeat(10) });
    expect(workingCopies(box)).toEqual([]);
    expect((await (await member(box)).call('operator/uploads/settle', { id: 'batch' })).results).toBeUndefined();
    await box.sweep();
    await box.owner.expectClean();
  },
);

test('the working copy of an upload that a crash cut off ends at the next start', async () => {
  const box = await startBox();
  const { branch } = await box.owner.call('branches/create', { name: 'personal/upload_run_1', kind: 'personal' });
  await box.owner.write({ '/half': 'half' }, { branch });
  await box.restart();
  expect(workingCopies(box)).toEqual([]);
  expect(await box.main()).toEqual({});
});

test('what cannot be stored is named with its reason, before and after it is sent, and stops no other file', async () => {
  const box = await startBox({ files: { '/docs/Plan.txt': 'plan', '/docs/sub/x': 'x' } });
  const refused = [
    ['/docs/~$pricing.txt', 'litter'],
    ['/docs/Thumbs.db', 'litter'],
    [`/docs/${'é'.repeat(128)}`, 'name_too_long'],
    ['/.nas/x', 'bad_name'],
    ['/docs/../x', 'bad_name'],
    ['/docs/plan.txt', 'case_clash', '/docs/Plan.txt'],
    ['/DOCS/new.txt', 'case_clash', '/docs'],
    ['/docs/sub', 'in_the_way', '/docs/sub'],
    ['/docs/Plan.txt/x', 'in_the_way', '/docs/Plan.txt'],
  ];
  const paths = [...refused.map(([path]) => path), '/docs/ok.txt'];
  const expected = [
    ...refused.map(([, reason, other]) => ({ status: 'refused', reason, other })),
    { status: 'accepted', path: '/docs/ok.txt' },
  ];
  expect(
    await check(
      box.owner,
      paths.map((path) => ({ path })),
    ),
  ).toEqual(expected);
  const files = [...paths, '/docs/OK.txt'].map((path) => ({ path, content: 'new' }));
  expect(await send(box.owner, files)).toEqual([
    ...expected,
    { status: 'refused', reason: 'case_clash', other: '/docs/ok.txt' },
  ]);
  expect(await box.main()).toEqual({ '/docs/Plan.txt': 'plan', '/docs/sub/x': 'x', '/docs/ok.txt': 'new' });
});

test('a file is present only by its hash, and is replaced only in the version that was agreed to', async () => {
  const box = await startBox({ files: { '/café.txt': 'old' } });
  const path = '/café.txt'.normalize('NFD');
  const offers = [{ size: 3 }, { size: 3, sha256: sha256('old') }, { size: 3, sha256: sha256('new') }, { size: 4 }];
  expect(
    (
      await check(
        box.owner,
        offers.map((offer) => ({ path, ...offer })),
      )
    ).map(({ status }) => status),
  ).toEqual(['needs_hash', 'present', 'taken', 'taken']);
  for (const replaces of [undefined, sha256('older')])
    expect(await send(box.owner, [{ path, content: 'new', replaces }])).toMatchObject([
      { status: 'taken', existing: { sha256: sha256('old'), size: 3 } },
    ]);
  for (const status of ['accepted', 'present'])
    expect(await send(box.owner, [{ path, content: 'both', keep_both: true }])).toMatchObject([{ status }]);
  await send(box.owner, [{ path, content: 'new', replaces: sha256('old') }]);
  expect(await box.main()).toEqual({ '/café.txt': 'new', ['/café (2).txt'.normalize('NFD')]: 'both' });
  expect((await box.owner.call('operator/commits/list')).commits).toHaveLength(3);
});

test('a file that appears or changes during the transfer is not overwritten', async () => {
  const box = await startBox({ files: { '/in/b': 'agreed' } });
  const files = FOUR.with(1, { ...FOUR[1], replaces: sha256('agreed') });
  const upload = await begin(box, files, { withheld: 5, staged: 3 });
  await box.save({ '/in/a': 'appeared', '/in/b': 'changed' });
  expect((await upload.end()).map(({ status }) => status)).toEqual(['taken', 'taken', 'accepted', 'accepted']);
  expect(await box.main()).toMatchObject({ '/in/a': 'appeared', '/in/b': 'changed', '/in/d': 'd'.repeat(10) });
  expect(workingCopies(box)).toEqual([]);
  await box.owner.expectClean();
});

test('a file that appears in the instant before the merge stays, and leaves no conflict to settle', async () => {
  const box = await startBox();
  const { review } = box.core();
  vi.spyOn(review, 'propose').mockImplementationOnce(async (...request) => {
    await box.save({ '/in/a': 'appeared' });
    return review.propose(...request);
  });
  await expect(send(box.owner, FOUR)).rejects.toMatchObject({ body: { details: { problem: 'upload_overtaken' } } });
  expect([await box.main(), workingCopies(box)]).toEqual([{ '/in/a': 'appeared' }, []]);
  expect((await box.owner.call('operator/proposals/list', { status: 'conflicted' })).proposals).toEqual([]);
});

test('of two uploads of one new name at once, one is stored and the other is told so', async () => {
  const box = await startBox();
  const both = await Promise.all(['one', 'two'].map((content) => send(box.owner, [{ path: '/a', content }])));
  expect(both.map(([{ status }]) => status).sort()).toEqual(['accepted', 'taken']);
});

test('a backup skips what the person has under any name, and tells nothing of what others have', async () => {
  const hidden = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`/secret/${at}.jpg`, 'shared']));
  const box = await startBox({ files: { ...hidden, '/secret/only.jpg': 'secret' } });
  await box.save({ '/ana/old/beach.jpg': 'shared', '/ana/Photos/IMG_1.JPG': 'first phone' });
  const ana = await member(box);
  const files = [
    ['IMG_7.JPG', 'shared'],
    ['IMG_8.JPG', 'secret'],
    ['img_1.jpg', 'second phone'],
    ['IMG_1.JPG', 'third phone'],
    ['again.jpg', 'third phone'],
  ].map(([name, content]) => ({ path: `/ana/Photos/${name}`, content, keep_both: true }));
  const offers = files.slice(0, 2).map(({ path, content }) => ({ path, sha256: sha256(content) }));
  const expected = [
    { status: 'present', path: '/ana/old/beach.jpg' },
    { status: 'accepted', path: '/ana/Photos/IMG_8.JPG' },
    { status: 'accepted', path: '/ana/Photos/img_1 (2).jpg' },
    { status: 'accepted', path: '/ana/Photos/IMG_1 (3).JPG' },
    { status: 'present', path: '/ana/Photos/IMG_1 (3).JPG' },
  ];
  expect(await check(ana, offers, { anywhere: true })).toEqual(expected.slice(0, 2));
  expect(await send(ana, files, { anywhere: true })).toEqual(expected);
  expect(await ana.read('/ana/Photos/IMG_1.JPG')).toBe('first phone');
});

test('outside her folders a member gets one answer whatever is there, and an agent gets none', async () => {
  const box = await startBox({ files: { '/secret/s': 's', '/ana/a': 'a' } });
  const ana = await member(box);
  const files = ['/secret/s', '/secret/S', '/secret/none', '/secret/s/x', '/secret', '/'].map((path) => ({
    path,
    content: 's',
    keep_both: true,
  }));
  const outside = files.map(() => ({ status: 'refused', reason: 'outside' }));
  expect(
    await check(
      ana,
      files.map(({ path }) => ({ path, size: 1 })),
    ),
  ).toEqual(outside);
  expect(await send(ana, [...files, { path: '/ana', keep_both: true }])).toEqual([...outside, outside[0]]);
  const agent = await box.agent();
  for (const attempt of [() => send(agent, FOUR), () => piece(agent, 0, 'x', 1)])
    await expect(attempt()).rejects.toMatchObject({ status: 403 });
  await piece(box.owner, 0, 'mine', 9);
  expect(await received(ana)).toBe(0);
});

test('a large file goes on after a restart, and main has it only when it is whole', async () => {
  const box = await startBox();
  await piece(box.owner, 0, 'first ', 12);
  await box.restart();
  expect(await received(box.owner)).toBe(6);
  await piece(box.owner, 6, 'second', 12);
  expect(await box.main()).toEqual({});
  await box.save({ '/film': 'appeared' });
  const film = whole('/film', 'first second');
  expect((await box.owner.call('operator/uploads/finish', film)).results).toMatchObject([{ status: 'taken' }]);
  await box.owner.call('operator/uploads/finish', { ...film, keep_both: true });
  expect(await box.main()).toEqual({ '/film': 'appeared', '/film (2)': 'first second' });
  expect(readdirSync(join(box.data, 'pieces'))).toEqual([]);
});

test.for([
  ['of two files', ['AAAA', 'bbbb']],
  ['that are too few', ['aaaa']],
])('pieces %s are never stored', async ([, pieces]) => {
  const box = await startBox();
  for (const [at, bytes] of pieces.entries()) await piece(box.owner, 4 * at, bytes, 8);
  const { details } = await box.owner.fails('operator/uploads/finish', whole('/film', 'aaaabbbb'), 'invalid_request');
  expect(details.problem).toBe('upload_damaged');
  expect([await box.main(), await received(box.owner), workingCopies(box)]).toEqual([{}, 0, []]);
});

test('pieces go when they are given up, or a day after the last one', async () => {
  const box = await startBox();
  await piece(box.owner, 0, 'a', 9);
  await box.owner.call('operator/uploads/abandon', { key: 'k' });
  expect(await received(box.owner)).toBe(0);
  for (const offset of [0, 1]) {
    await piece(box.owner, offset, 'a', 9);
    await box.wait(DAY - HOUR);
  }
  expect(await received(box.owner)).toBe(2);
  await box.wait(2 * HOUR);
  expect(readdirSync(join(box.data, 'pieces'))).toEqual([]);
});

test("a member's upload is bounded by the free space, and not by an agent's quota", async () => {
  const box = await startBox();
  const ana = await member(box);
  const usage = vi.spyOn(box.core().engine, 'usage').mockResolvedValue({ availableBytes: 40e9 });
  const create = vi.spyOn(box.core().branches, 'insert');
  await piece(ana, 0, 'start', 30e9);
  await send(ana, [{ path: '/ana/a', content: 'a' }]);
  expect(create.mock.calls[0][0].quota_bytes).toBeGreaterThan(30e9);
  usage.mockResolvedValue({ availableBytes: 5 });
  expect((await ana.call('operator/uploads/check', { entries: [] })).free_bytes).toBe(5);
  const full = {
    body: { code: 'quota_exceeded', details: { problem: 'upload_box_full', needed_bytes: 6, free_bytes: 5 } },
  };
  await expect(send(ana, [{ path: '/ana/b', content: 'sixsix' }])).rejects.toMatchObject(full);
  await expect(piece(ana, 5, 'x', 11)).rejects.toMatchObject(full);
  expect(await box.main()).toEqual({ '/ana/a': 'a' });
});

test('a file that fits on the disk only once is stored', { timeout: 60_000 }, async () => {
  const box = await startBox({ prepare: (data) => smallDisk(data, '200m') });
  const [size, step] = [56 * 2 ** 20, 8 * 2 ** 20];
  const film = Buffer.alloc(size, 'film');
  expect((await box.owner.call('operator/uploads/check', { entries: [] })).free_bytes).toBeLessThan(1.5 * size);
  for (let at = 0; at < size; at += step) await piece(box.owner, at, film.subarray(at, at + step), size);
  await box.owner.call('operator/uploads/finish', whole('/film', film));
  expect((await box.owner.stat('/film')).sha256).toBe(sha256(film));
});

test('a body that is not as announced is refused', async () => {
  const box = await startBox();
  const put = (route, body) => box.owner.client.send(route, { method: 'PUT', body });
  for (const [route, body] of [
    ['/uploads/home', 'no line'],
    ['/uploads/home', 'not JSON\n'],
    ['/uploads/home', '{"id":"a","entries":[{"path":"/a","size":-1}]}\n'],
    ['/uploads/home', bodyOf([{ path: '/a', content: 'abc', size: 4 }])],
    ['/uploads/home', bodyOf([{ path: '/a', content: 'abc', sha256: sha256('abd') }])],
    ['/uploads/home/pieces?key=k&offset=8&size=10', 'abc'],
    ['/uploads/home/pieces?key=k&offset=../x&size=10', 'abc'],
  ])
    await expect(put(route, body), String(body)).rejects.toMatchObject({ status: 400 });
  expect([await box.main(), workingCopies(box)]).toEqual([{}, []]);
});
