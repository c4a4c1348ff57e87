import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import sharp from 'sharp';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DAY, startBox } from '../../../../test/support/box.ts';
import { photograph } from '../../../../test/support/photographs.ts';
import { askThumbnail, sample, thumbnailOf } from '../../../../test/support/thumbnails.ts';
import { sha256 } from '../../base/ids.ts';
import { parsePath } from '../../base/paths.ts';
import { Parser } from '../../formats/sandbox/parser.ts';
import { OWNER } from '../../trust/trust.ts';

const TAKEN = '2024:07:14 18:30:00';
const plain = (background: string, width = 64, height = 48) =>
  sharp({ create: { width, height, channels: 3, background } });

async function sizeOf(webp: Buffer) {
  const { width, height } = await sharp(webp).metadata();
  return [width, height];
}

/** The files that have been handed to a process to be drawn, by hash. While `hold` is set, each waits for it. */
function watchDrawing() {
  const watch = { drawn: [], hold: undefined };
  const { run } = Parser.prototype;
  const spy = vi.spyOn(Parser.prototype, 'run').mockImplementation(async function (request, host) {
    if (request.name === 'thumbnail') {
      watch.drawn.push(sha256(request.input[0]));
      await watch.hold;
    }
    return run.call(this, request, host);
  });
  onTestFinished(() => spy.mockRestore());
  return watch;
}

/** The disk has this much room, less what the cache holds. */
function limitRoom(box, bytes: () => number) {
  const { engine, photos } = box.core();
  let held = 0;
  const { usage } = photos.cache;
  vi.spyOn(engine, 'usage').mockImplementation(async () => ({ availableBytes: Math.max(0, bytes() - held) }));
  vi.spyOn(photos.cache, 'usage').mockImplementation(async () => {
    held = (await usage.call(photos.cache)).bytes;
    return usage.call(photos.cache);
  });
}

const onDisk = (box): Buffer =>
  Buffer.concat(['photos.db', 'photos.db-wal'].map((name) => readFileSync(`${box.data}/${name}`)));

test('each kind of photo, and a PDF, gives an upright WebP that says nothing of its file', async () => {
  const sizes = {
    ...Object.fromEntries(['jpg', 'png', 'webp', 'tiff'].map((type) => [`photo.${type}`, [64, 96]])),
    'photo.heic': [96, 64],
    'photo.avif': [96, 64],
  };
  const box = await startBox({
    files: {
      ...Object.fromEntries([...Object.keys(sizes), 'form.pdf', 'fax.tiff'].map((name) => [`/${name}`, sample(name)])),
      '/Moving #1?.GIF': await plain('red').gif().toBuffer(),
      '/real.jpg': await photograph(0, TAKEN, 3000),
      '/panorama.jpg': await plain('blue', 9000, 900).jpeg().toBuffer(),
    },
  });
  for (const [name, size] of Object.entries({ ...sizes, 'Moving #1?.GIF': [64, 48], 'panorama.jpg': [720, 360] })) {
    const webp = await thumbnailOf(box.owner, `/${name}`);
    const { format, width, height, exif, xmp, orientation } = await sharp(webp).metadata();
    expect({ format, size: [width, height], exif, xmp, orientation }, name).toEqual({ format: 'webp', size });
  }
  for (const name of ['real.jpg', 'form.pdf', 'fax.tiff']) {
    const webp = await thumbnailOf(box.owner, `/${name}`);
    expect(Math.min(...(await sizeOf(webp))), name).toBeGreaterThanOrEqual(359);
    expect(webp.length, name).toBeLessThan(60_000);
    expect((await sharp(webp).stats()).channels[0].stdev, `${name} is not blank`).toBeGreaterThan(3);
  }
  expect((await sizeOf(await thumbnailOf(box.owner, '/real.jpg', { size: 'large' })))[0]).toBe(2048);
});

test('a file that gives no thumbnail is tried once, and again after a week', async () => {
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>';
  const bad = {
    '/cut.jpg': sample('receipt.jpg').subarray(0, 900),
    '/drawing.png': svg,
    '/a.pdf': sample('locked.pdf'),
  };
  const never = { '/empty.jpg': '', '/a.svg': svg, '/a.mp4': sample('clip.mp4') };
  const watch = watchDrawing();
  const box = await startBox({ files: { ...bad, ...never } });
  const askAll = async () => {
    for (const path of Object.keys({ ...bad, ...never }))
      expect((await askThumbnail(box.owner, path)).status, path).toBe(204);
  };
  await askAll();
  await box.restart();
  await box.core().photos.tend();
  await askAll();
  expect(watch.drawn).toHaveLength(3);
  await box.wait(8 * DAY);
  await box.core().photos.tend();
  expect(watch.drawn).toHaveLength(3);
  await askAll();
  expect(watch.drawn).toHaveLength(6);
});

test('a thumbnail has the rights of its path, in main, a branch and a commit, and counts as a read', async () => {
  const [red, green, blue] = await Promise.all(['red', 'lime', 'blue'].map((colour) => plain(colour).png().toBuffer()));
  const box = await startBox();
  const { commit } = await box.save({ '/open/a.png': red, '/secret/same.png': red, '/listed/b.png': red });
  const grants = [
    { path: '/open', actions: ['write'] },
    { path: '/listed', actions: ['list'] },
  ];
  const agent = await box.agent({ grants });
  await agent.write({ '/open/a.png': green });
  await box.save({ '/open/a.png': blue });
  const colourOf = async (user, query) => {
    const { channels } = await sharp(await thumbnailOf(user, '/open/a.png', query)).stats();
    return ['red', 'green', 'blue'][channels.findIndex(({ mean }) => mean > 200)];
  };
  expect(await colourOf(agent, {})).toBe('green');
  expect(await colourOf(agent, { branch: 'main' })).toBe('blue');
  expect(await colourOf(agent, { commit })).toBe('red');

  const refusal = (user, path, query = {}) =>
    askThumbnail(user, path, { hash: sha256(red), ...query }).then(
      () => 'given',
      ({ body }) => `${body.code}: ${body.message.replaceAll(path, 'PATH')}`,
    );
  expect(await refusal(agent, '/secret/same.png')).toMatch(/^not_found/);
  expect(await refusal(agent, '/secret/same.png')).toBe(await refusal(agent, '/secret/none.png'));
  expect(await refusal(agent, '/secret/same.png', { commit })).toMatch(/^not_found/);
  expect(await refusal(agent, '/listed/b.png')).toMatch(/^forbidden/);
  expect(await refusal(box.as(), '/open/a.png')).toMatch(/^unauthenticated/);
  expect(await refusal(await box.agent({ role: 'x' }), '/open/a.png', { branch: agent.lease.branch })).toMatch(
    /^not_f/,
  );
  expect(await refusal(agent, '/open/a.png', { size: 'huge' })).toMatch(/^invalid_request: size/);

  const frugal = await box.agent({ role: 'frugal', budgets: { read_bytes: 1000 } });
  const response = await askThumbnail(frugal, '/open/a.png');
  const left = Number(response.headers.get('x-nas-read-bytes-remaining'));
  expect(left).toBe(1000 - (await response.arrayBuffer()).byteLength);
  const poor = await box.agent({ role: 'poor', budgets: { read_bytes: 5 } });
  expect(await refusal(poor, '/open/a.png')).toMatch(/^budget_exhausted/);
});

test('only a thumbnail that is named by its content may be kept, and only by that browser', async () => {
  const photo = sample('photo.jpg');
  const box = await startBox({ files: { '/a.jpg': photo } });
  const headersOf = async (query) => Object.fromEntries((await askThumbnail(box.owner, '/a.jpg', query)).headers);
  expect(await headersOf({ hash: sha256(photo) })).toMatchObject({
    'content-type': 'image/webp',
    'cache-control': 'private, max-age=31536000, immutable',
    vary: 'cookie, authorization',
  });
  for (const query of [{}, { hash: sha256('an earlier version') }])
    expect((await headersOf(query))['cache-control']).toBe('no-store');
});

test('requests share one job, and one that is abandoned before its turn is dropped', async () => {
  const photos = await Promise.all(['red', 'lime', 'blue'].map((colour) => plain(colour).jpeg().toBuffer()));
  const box = await startBox({ files: { '/a.jpg': photos[0], '/copy.jpg': photos[0], '/b.jpg': photos[1] } });
  const agent = await (await box.agent()).write({ '/c.jpg': photos[2] });
  const { thumbnails } = box.core().photos;
  const [watch, gate] = [watchDrawing(), Promise.withResolvers()];
  watch.hold = gate.promise;
  const asked = vi.spyOn(thumbnails, 'of');
  const reach = (count) => vi.waitFor(() => expect(asked).toHaveBeenCalledTimes(count));

  const first = [thumbnailOf(agent, '/a.jpg')];
  await reach(1);
  first.push(thumbnailOf(agent, '/b.jpg'));
  await vi.waitFor(() => expect(watch.drawn).toHaveLength(2));
  const leaving = new AbortController();
  askThumbnail(agent, '/c.jpg', {}, { signal: leaving.signal }).catch(() => undefined);
  await reach(3);
  const copy = thumbnailOf(box.owner, '/copy.jpg');
  await reach(4);
  leaving.abort();
  await vi.waitFor(() => expect(asked.mock.calls[2][2].signal.aborted).toBe(true));
  gate.resolve();

  expect(await copy).toEqual((await Promise.all(first))[0]);
  await thumbnails.idle();
  expect(watch.drawn).toEqual(photos.slice(0, 2).map((photo) => sha256(photo)));
  expect(await sizeOf(await thumbnailOf(agent, '/c.jpg'))).toEqual([64, 48]);
});

test('a request whose file has gone fails no other that shares its job', async () => {
  const box = await startBox({ files: { '/a.jpg': sample('photo.jpg'), '/b.jpg': sample('photo.jpg') } });
  const { views, leases, photos } = box.core();
  const [unlucky, lucky] = [0, 1].map(() => views.reader(leases.owner('home', OWNER), undefined));
  const open = unlucky.open.bind(unlucky);
  vi.spyOn(unlucky, 'open').mockImplementationOnce(open).mockRejectedValue(new Error('gone'));
  const [, made] = await Promise.allSettled([
    photos.thumbnails.of(unlucky, parsePath('/a.jpg'), { size: 'large' }),
    photos.thumbnails.of(lucky, parsePath('/b.jpg'), { size: 'large' }),
  ]);
  expect(await sizeOf(made.value.webp)).toEqual([64, 96]);
});

test('the background makes the newest first, once, and stops short of a cache that is too small', async () => {
  const photos = await Promise.all([0, 1, 2, 3, 4, 5].map((at) => photograph(at, `2024:07:1${at} 10:00:00`, 500)));
  const watch = watchDrawing();
  const box = await startBox();
  let room = 300_000;
  limitRoom(box, () => room);
  await box.save(Object.fromEntries(photos.map((photo, at) => [`/p/${at}.jpg`, photo])));
  const { cache } = box.core().photos;
  const tend = () => box.core().photos.tend();
  await tend();
  const newestFirst = photos.map((photo) => sha256(photo)).reverse();
  const made = watch.drawn.length;
  expect(made).toBeGreaterThan(0);
  expect(made).toBeLessThan(6);
  await tend();
  expect(watch.drawn).toEqual(newestFirst.slice(0, made));

  for (const at of photos.keys()) expect(await thumbnailOf(box.owner, `/p/${at}.jpg`)).not.toHaveLength(0);
  expect((await cache.usage()).bytes).toBeLessThanOrEqual(30_000);
  watch.drawn.length = 0;
  await tend();
  await tend();
  expect(watch.drawn.length).toBeLessThanOrEqual(6 - made);

  room = 1e9;
  await tend();
  watch.drawn.length = 0;
  await tend();
  expect(watch.drawn).toEqual([]);

  room = 0;
  const { bytes } = await cache.usage();
  expect(await thumbnailOf(box.owner, '/p/0.jpg', { size: 'large' })).not.toHaveLength(0);
  expect(await cache.has(sha256(photos[0]), 'large')).toBe(false);
  await tend();
  expect((await cache.usage()).bytes).toBeLessThanOrEqual(bytes / 10);
});

test.each([
  ['lost', (file) => rmSync(file)],
  ['not a database', (file) => writeFileSync(file, 'rubbish'.repeat(999))],
  ['damaged within', (file) => writeFileSync(file, readFileSync(file).fill(7, 8192))],
])('a cache that is %s is made again', async (_, spoil) => {
  const box = await startBox({ files: { '/a.jpg': sample('photo.jpg') } });
  await box.core().photos.tend();
  const before = await thumbnailOf(box.owner, '/a.jpg');
  await box.restart(() => spoil(`${box.data}/photos.db`));
  await box.core().photos.tend();
  expect(await box.core().photos.cache.get(sha256(sample('photo.jpg')), 'small')).toEqual(before);
  expect((await box.owner.call('operator/photos/list')).photos).toHaveLength(1);
});

test('a thumbnail leaves the disk when its file is purged or forgotten', async () => {
  const note = '/agents/cleo/memory/notes/a.png';
  const box = await startBox();
  await box.save({ '/a.jpg': sample('photo.jpg'), '/stays.avif': sample('photo.avif') });
  await box.save({ [note]: await plain('teal').png().toBuffer() });
  const [deleted, forgotten, kept] = await Promise.all(
    ['/a.jpg', note, '/stays.avif'].map((path) => thumbnailOf(box.owner, path)),
  );
  await box.owner.call('operator/memory/forget', { path: note });
  expect(onDisk(box).includes(forgotten)).toBe(false);

  await box.byOwner((on) => box.owner.call('files/delete', { path: '/a.jpg', ...on }));
  await box.wait(DAY / 12);
  await box.core().photos.tend();
  expect(onDisk(box).includes(deleted)).toBe(true);
  for (const { branch } of (await box.owner.call('branches/list')).branches)
    await box.owner.call('branches/discard', { branch });
  await box.sweep();
  await box.owner.call('operator/trash/empty', {});
  await box.core().photos.tend();
  expect(onDisk(box).includes(deleted)).toBe(false);
  expect(onDisk(box).includes(kept)).toBe(true);
});

test('a box stops while it is making thumbnails, and takes them up again', async () => {
  const [watch, gate] = [watchDrawing(), Promise.withResolvers()];
  watch.hold = gate.promise;
  const errors = vi.spyOn(console, 'error');
  onTestFinished(() => errors.mockRestore());
  const box = await startBox({ files: { '/a.jpg': sample('photo.jpg') } });
  const { photos } = box.core();
  void photos.tend();
  await vi.waitFor(() => expect(watch.drawn).toHaveLength(1), 30_000);
  const { stop } = photos.thumbnails;
  vi.spyOn(photos.thumbnails, 'stop').mockImplementation(() => (stop.call(photos.thumbnails), gate.resolve()));
  await box.restart();
  await box.core().photos.tend();
  expect(await box.core().photos.cache.get(sha256(sample('photo.jpg')), 'small')).toBeInstanceOf(Buffer);
  expect(errors).not.toHaveBeenCalled();
});
