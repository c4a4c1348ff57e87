/** The limits inside one document, and those of previews, in a sandbox with the box's own time and memory. */
import { Readable } from 'node:stream';
import * as XLSX from '@e965/xlsx';
import { PDFDocument } from 'pdf-lib';
import sharp from 'sharp';
import { afterAll, expect, test } from 'vitest';
import { LIMITS } from '../../../services/core/base/limits.ts';
import { rangesOf } from '../../../services/core/formats/media/ranges.ts';
import { Sandbox } from '../../../services/core/formats/sandbox/sandbox.ts';
import { startBox } from '../../support/box.ts';
import { photo, revised, zip } from '../../support/documents.ts';
import { costly, MiB, text, times } from './trying.ts';

const sandbox = new Sandbox({ time: LIMITS.sandboxTime, memory: LIMITS.sandboxMemory });
afterAll(() => sandbox.stop());

const run = (job, ...input) => sandbox.run(job, () => input);
const read = (name, bytes) => run('extract', name, bytes, false);
const members = (count, name, content = '') =>
  zip(Object.fromEntries(times(count, (at) => [`${at}${name}`, content])), { level: 0 });
const word = (body) =>
  revised('lease.docx', { 'word/document.xml': () => `<document><body>${body}</body></document>` });
const rtf = (words) => `{\\rtf1 ${words}}`;
/** A Word file whose body has this many bytes, and one word. */
const padded = (size) => word('<p><r><t>Rent</t></r></p><!---->'.replace('--', `--${' '.repeat(size - 66)}`));

test('A document or image that is parsed: one that is sent to its parser in pieces arrives whole', async () => {
  const bytes = Buffer.alloc(17 * MiB + 1, 'seven b');
  const { files } = await run('recode', { charset: { name: 'utf-8' } }, bytes);
  expect(files[0].equals(bytes)).toBe(true);
});

costly('One member or part, unpacked', async () => {
  expect((await read('a.docx', padded(128 * MiB))).text).toContain('Rent');
  await expect(read('a.docx', padded(128 * MiB + 1))).rejects.toThrow('unpacks to over 128 MiB');
});

costly('All of them, unpacked', async () => {
  const { text: words, problem } = await read('a.zip', members(9, '.docx', padded(63 * MiB)));
  expect(words.match(/^Rent$/gm)).toHaveLength(8);
  expect(problem).toBe('8.docx could not be read: the file unpacks to over 512 MiB');
});

costly('Text: of a member', async () => {
  const ofLength = (length) => read('a.zip', zip({ 'a.txt': Buffer.alloc(length, 'word ') }, { level: 1 }));
  expect((await ofLength(32_000_000)).problem).toBeUndefined();
  expect((await ofLength(32_000_001)).problem).toContain('over 32,000,000 characters');
});

costly('Paragraphs, or different texts in cells', async () => {
  const ofCount = (count) => read('a.docx', word('<p><r><t>a</t></r></p>'.repeat(count)));
  expect((await ofCount(1_000_000)).text.length).toBeGreaterThan(3_000_000);
  await expect(ofCount(1_000_001)).rejects.toThrow('over 1,000,000 paragraphs');
});

costly('Members of a ZIP', async () => {
  expect((await read('a.zip', members(50_000, '.txt'))).sections).toHaveLength(50_000);
  await expect(read('a.zip', members(50_001, '.txt'))).rejects.toThrow('over 50000 members');
});

test('Attachments and members that are documents or pictures', async () => {
  const { text: words, problem } = await read('a.zip', members(501, '.rtf', rtf('Rent')));
  expect(words.match(/^Rent$/gm)).toHaveLength(500);
  expect(problem).toBe('500.rtf could not be read: the file holds over 500 documents and pictures');
});

test('Parts of a mail', async () => {
  const mail = (count) =>
    Buffer.from(`Subject: a\nContent-Type: multipart/mixed; boundary=b\n\n${'--b\n\nRent\n'.repeat(count - 1)}--b--\n`);
  expect((await read('a.eml', mail(10_000))).text.match(/Rent/g)).toHaveLength(9999);
  await expect(read('a.eml', mail(10_001))).rejects.toMatchObject({ pastLimit: true });
});

test('Patches: of 50 versions in one call', async () => {
  const agent = await (await startBox()).agent();
  await agent.call('files/batch', { steps: times(51, (at) => ({ path: `/${at}.rtf`, content: rtf(at) })) });
  const { changes } = await agent.call('branches/diff', { patch: true });
  expect([changes.length, changes.filter(({ patch }) => patch).length]).toEqual([51, 50]);
});

/** How many are shown at the limit and past it, and whether the preview says that there are more. */
async function expectCutAt(limit, preview, shownIn) {
  for (const more of [0, 1]) {
    const content = await preview(limit + more);
    expect([shownIn(content), content.truncated]).toEqual([limit, more > 0]);
  }
}

costly("A preview: a PDF's pages", () => {
  const preview = async (count) => {
    const document = await PDFDocument.create();
    times(count, () => document.addPage());
    return run('listPages', await document.save(), 'application/pdf');
  };
  return expectCutAt(2000, preview, ({ pages }) => pages.length);
});

test("A preview: an archive's files", () => {
  const preview = (count) => {
    const bytes = members(count, '.txt');
    const open = async ({ start, end }) => Readable.from([bytes.subarray(start, end + 1)]);
    return sandbox.run('listMembers', () => [bytes.length], { host: { bytes: rangesOf(bytes.length, open) } });
  };
  return expectCutAt(10_000, preview, (content) => content.members.length);
});

test("A preview: a workbook's sheets, rows and columns", async () => {
  const book = (count) => {
    const sheets = XLSX.utils.book_new();
    times(count, () => XLSX.utils.book_append_sheet(sheets, XLSX.utils.aoa_to_sheet([[1]])));
    return run('previewDocument', 'a.xlsx', XLSX.write(sheets, { type: 'buffer' }));
  };
  await expectCutAt(100, book, ({ sheets }) => sheets.length);
  const table = async (rows, columns) =>
    (await run('previewTable', `${times(columns, String).join()}\n`.repeat(rows), false)).sheets[0];
  await expectCutAt(
    2000,
    (rows) => table(rows, 100),
    ({ rows }) => rows.length,
  );
  await expectCutAt(
    100,
    (columns) => table(3, columns),
    ({ columns }) => columns.length,
  );
});

test("A preview: a document's characters", async () => {
  const preview = (length) => run('previewDocument', 'a.rtf', Buffer.from(rtf(text(length))));
  expect((await preview(1_999_900)).truncated).toBe(false);
  const { blocks, truncated } = await preview(2_000_001);
  expect([blocks[0].spans[0].text.length, truncated]).toEqual([2_000_000, true]);
});

test("A preview: a zoomed picture's side", async () => {
  for (const width of [8192, 8193]) {
    const drawn = await run('drawWhole', await photo(width, 8).tiff().toBuffer(), 'image/tiff');
    expect((await sharp(drawn).metadata()).width).toBe(8192);
  }
});

costly('Pages of one file that are recognised', async () => {
  const pixels = { width: 16, height: 16 * 501, pageHeight: 16, channels: 3, background: 'white' };
  const fax = await sharp({ create: pixels }).tiff().toBuffer();
  const last = await sharp({ create: { ...pixels, height: 16 * 500 } })
    .tiff()
    .toBuffer();
  const recognised = (bytes) =>
    sandbox.run('extract', () => ['a.tiff', bytes, true], { host: { words: async () => '' } });
  const { sections, problem } = await recognised(last);
  expect([sections.length, problem]).toEqual([500, undefined]);
  expect((await recognised(fax)).problem).toContain('past the limits');
});
