import { createHash, randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import sharp from 'sharp';
import { afterAll, expect, test } from 'vitest';
import { Documents } from '../documents.ts';
import { kindOf } from '../kinds.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import { cameraOf, timeOf } from './facts.ts';
import { Recogniser } from './recogniser.ts';
import { Transcripts } from './transcripts.ts';

const sandbox = new Sandbox({ time: 50_000, memory: 2 ** 29 });
const documents = new Documents(sandbox, new Recogniser(new Transcripts(':memory:'), {}, { processes: 0 }));
afterAll(() => sandbox.stop());

const sample = (name) => readFileSync(new URL(`../../../../test/samples/media/${name}`, import.meta.url));
const noise = (width, height) => sharp(randomBytes(width * height * 3), { raw: { width, height, channels: 3 } });

/** The file is `head`, then `gap` zeros, then `tail`. */
async function factsOf(path, head, gap = 0, tail = Buffer.of()) {
  const size = head.length + gap + tail.length;
  let read = 0;
  const open = async ({ start, end }) => {
    const part = Buffer.alloc(end + 1 - start);
    const tailAt = head.length + gap;
    if (start < head.length) head.copy(part, 0, start);
    if (end >= tailAt) tail.copy(part, Math.max(0, tailAt - start), Math.max(0, start - tailAt));
    read += part.length;
    return Readable.from([part]);
  };
  const entry = { path, size, hash: createHash('sha256').update(head).digest('hex') };
  const file = { entry, open, load: () => expect.unreachable('The whole file was loaded.') };
  return { facts: await documents.facts(file, await kindOf(path, head.subarray(0, 8192))), read };
}

const shot = {
  taken_at: '2024-07-14T18:32:05+02:00',
  camera: 'Apple iPhone 15',
  location: { latitude: -33.8568, longitude: -70.6483 },
};
const clip = { duration: 1, width: 176, height: 144 };

test.each([
  ...['jpg', 'png', 'webp', 'tiff'].map((type) => [`photo.${type}`, { ...shot, width: 64, height: 96 }]),
  ...['heic', 'avif'].map((type) => [`photo.${type}`, { ...shot, width: 96, height: 64 }]),
  [
    'phone.mov',
    {
      taken_at: '2025-01-01T00:30:00+01:00',
      duration: 1,
      width: 144,
      height: 176,
      camera: 'Apple iPhone 15',
      location: { latitude: 40.4168, longitude: -3.7038 },
    },
  ],
  ['clip.mp4', { ...clip, taken_at: '2023-05-06T07:08:09Z', location: { latitude: 48.858398, longitude: 2.294495 } }],
  ['clip.3gp', { ...clip, taken_at: '2009-02-03T04:05:06Z' }],
  ['clip.mkv', { ...clip, taken_at: '2021-10-11T12:13:14Z' }],
  ['undated.mp4', clip],
])('%s says when, with what and where it was taken', async (name, expected) => {
  expect((await factsOf(`/${name}`, sample(name))).facts).toStrictEqual(expected);
});

test.each(['jpeg', 'png', 'webp', 'tiff', 'gif', 'avif'])('a %s with no metadata has only a size', async (type) => {
  const { facts } = await factsOf('/plain', await noise(30, 20).toFormat(type).toBuffer());
  expect(facts).toStrictEqual({ width: 30, height: 20 });
});

test('a picture that its container turns has its upright size', async () => {
  const turned = await noise(30, 20).withMetadata({ orientation: 6 }).avif().toBuffer();
  expect((await factsOf('/turned.avif', turned)).facts).toStrictEqual({ width: 20, height: 30 });
});

test.each([
  ['jpeg', { quality: 100 }],
  ['webp', { lossless: true, effort: 0 }],
  ['tiff', { compression: 'none' }],
])('little of a large %s is read, wherever its metadata is', async (type, options) => {
  const exif = { IFD0: { Make: 'Canon', Model: 'Canon EOS R6' }, IFD2: { DateTimeOriginal: '2020:02:29 10:00:00' } };
  const bytes = await noise(1000, 900).withExif(exif).toFormat(type, options).toBuffer();
  const { facts, read } = await factsOf('/large', bytes);
  const tagged = type === 'tiff' ? {} : { taken_at: '2020-02-29T10:00:00', camera: 'Canon EOS R6' };
  expect(facts).toStrictEqual({ width: 1000, height: 900, ...tagged });
  expect(read).toBeLessThan(bytes.length / 4);
});

test('a video of 4 GB is dated from the index at its end', async () => {
  const bytes = sample('clip.mp4');
  const [data, index] = [bytes.indexOf('mdat') - 4, bytes.lastIndexOf('moov') - 4];
  const gap = 4_200_000_000;
  bytes.writeUInt32BE(index - data + gap, data);
  const { facts, read } = await factsOf('/long.mp4', bytes.subarray(0, index), gap, bytes.subarray(index));
  expect(facts).toMatchObject({ ...clip, taken_at: '2023-05-06T07:08:09Z' });
  expect(read).toBeLessThan(4 * 2 ** 20);
});

test.each([
  ['0000:00:00 00:00:00', undefined],
  ['    :  :     :  :  ', undefined],
  ['2023:02:30 10:00:00', undefined],
  ['1904-01-01 00:00:00 UTC', undefined],
  ['1970:01:01 00:00:07', undefined],
  ['1965:08:01 12:00:00\0', '1965-08-01T12:00:00'],
  ['2024-03-01T09:15:00.25-0500', '2024-03-01T09:15:00-05:00'],
])('the time %j is %s', (written, expected) => expect(timeOf(written)).toBe(expected));

test.each([
  ['NIKON CORPORATION', 'NIKON D750', 'NIKON D750'],
  ['EASTMAN KODAK COMPANY', 'KODAK EASYSHARE C195', 'KODAK EASYSHARE C195'],
  ['SONY ', 'ILCE-7M3\0\0', 'SONY ILCE-7M3'],
  ['Google', undefined, 'Google'],
  [undefined, 'Pixel 8', 'Pixel 8'],
])('a camera by %j called %j is %s', (make, model, expected) => expect(cameraOf(make, model)).toBe(expected));
