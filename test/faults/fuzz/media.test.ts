/** Files with damaged bytes, in a real sandbox. None may cost it its process, or get a program's words for an answer. */
import { readdirSync, readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { afterAll, expect, test } from 'vitest';
import { LIMITS } from '../../../services/core/base/limits.ts';
import { asWholes } from '../../../services/core/formats/loss/wholeness.ts';
import { rangesOf } from '../../../services/core/formats/media/ranges.ts';
import { JOBS } from '../../../services/core/formats/sandbox/jobs.ts';
import { Sandbox, Unreadable } from '../../../services/core/formats/sandbox/sandbox.ts';
import { outlook, sample } from '../../support/documents.ts';
import { damaged, fuzz, options } from './mangling.ts';

const sandbox = new Sandbox({ time: 10_000, memory: LIMITS.sandboxMemory });
afterAll(() => sandbox.stop());

const media = (name) => readFileSync(new URL(`../../samples/media/${name}`, import.meta.url));
const mail = () =>
  outlook({ '0037': 'Lease', 1000: 'Rent is due', '__attach_version1.0_#00000000/37010102': sample('receipts.zip') });

const document = (name, bytes, whole) => [
  ['extract', name, bytes, false],
  ['previewDocument', name, bytes],
  ['compare', { name, before: whole, after: bytes }],
];
const archive = (name, bytes, whole) => [...document(name, bytes, whole), ['listMembers', bytes.length]];
const pages = (type) => (_, bytes) => [
  ['listPages', bytes, type],
  ['drawPage', bytes, type, 1, 100],
];
const pdf = (name, bytes) => [
  ['extract', name, bytes, false],
  ['pdfPage', bytes, 1, 10_000],
  ...pages('application/pdf')(name, bytes),
];
const photo = (type) => (name, bytes, whole) => [
  ['photoFacts', bytes.length, bytes],
  ['picture', bytes, type, 10_000],
  ['thumbnail', bytes, 'small'],
  ['drawWhole', bytes, type],
  ['compare', { name, before: whole, after: bytes }],
];
const video = (_, bytes) => [['videoFacts', bytes.length]];

test.each([
  ['lease.docx', sample, document],
  ['lease.doc', sample, document],
  ['income-2025.xls', sample, document],
  ['lease.msg', mail, document],
  ['receipts.zip', sample, archive],
  ['water-bill.pdf', media, pdf],
  ['form.pdf', media, pdf],
  ['fax.tiff', media, pages('image/tiff')],
  ['photo.jpg', media, photo('image/jpeg')],
  ...['png', 'webp', 'tiff', 'avif', 'heic'].map((type) => [`photo.${type}`, media, photo(`image/${type}`)]),
  ...['clip.mp4', 'phone.mov', 'clip.mkv', 'clip.3gp'].map((name) => [name, media, video]),
])('%s', options, async (name, load, jobsFor) => {
  const whole = load(name);
  const run = async (bytes, refused) => {
    const open = async ({ start, end }) => Readable.from([bytes.subarray(start, end + 1)]);
    for (const [job, ...input] of jobsFor(name, bytes, whole))
      await sandbox.run(job, () => input, { host: { bytes: rangesOf(bytes.length, open) } }).catch(refused);
  };
  await run(whole, (error) => Promise.reject(error));
  const refused = (error) => {
    expect(error).toBeInstanceOf(Unreadable);
    expect(error.message).not.toMatch(
      /takes longer|needs over|crashed|Cannot read|undefined|not a function|call stack/,
    );
  };
  await fuzz(damaged(whole), (bytes) => run(bytes, refused), 3);
});

test("a video's boxes, which nasd walks itself, cost a few reads whatever their lengths say", options, () => {
  const whole = media('clip.mp4');
  return fuzz(
    damaged(whole),
    async (bytes) => {
      let reads = 0;
      const of = (all) => ({
        size: all.length,
        read: async (start, length) => (reads++, all.subarray(start, start + length)),
      });
      const { kept } = await asWholes('/a.mp4', of(whole), of(bytes), {
        alters: true,
        kept: 1,
        size: 1,
        amount: whole.length,
      });
      expect([kept >= 0 && kept <= 1, reads < 70]).toEqual([true, true]);
    },
    100,
  );
});

test("each of the sandbox's jobs is fuzzed", () => {
  const tests = readdirSync(import.meta.dirname).map((name) => readFileSync(new URL(name, import.meta.url), 'utf8'));
  expect(Object.keys(JOBS).filter((job) => !new RegExp(`(\\[|job\\()'${job}',`).test(tests.join()))).toEqual([]);
});
