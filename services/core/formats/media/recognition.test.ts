import { hash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { degrees, PDFDocument } from 'pdf-lib';
import sharp from 'sharp';
import { afterAll, afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { scratch } from '../../../../test/support/box.ts';
import { Documents, SCAN_NOTE } from '../documents.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import { recognise } from './recognise.ts';
import { Recogniser } from './recogniser.ts';
import { Transcripts } from './transcripts.ts';

const LIMITS = { time: 50_000, memory: 768 * 2 ** 20 };
const MARKER = '[Recognised text, which may have errors]';
const sandbox = new Sandbox(LIMITS);
const shared = new Recogniser(new Transcripts(':memory:'), LIMITS, { processes: 1, nice: 0 });
const documents = new Documents(sandbox, shared);
afterAll(() => [sandbox, shared].forEach((each) => each.stop()));
afterEach(() => vi.unstubAllEnvs());

const sample = (name) => readFileSync(new URL(`../../../../test/samples/media/${name}`, import.meta.url));

function version(path, content = sample(path)) {
  const bytes = Buffer.from(content);
  return { entry: { path, size: bytes.length, hash: hash('sha256', bytes) }, load: vi.fn(async () => bytes) };
}

function documentsOn(transcripts) {
  const recogniser = new Recogniser(transcripts, LIMITS, { processes: 1, nice: 0 });
  onTestFinished(() => {
    recogniser.stop();
    transcripts.close();
  });
  return new Documents(sandbox, recogniser);
}

test('a scan has no text until it is recognised, and has it from then on', async () => {
  const file = version('wage-statement.pdf');
  expect(await documents.text(file)).toMatchObject({ unrecognised: true, pages: [{ scanned: true }] });
  const extract = await documents.recognised(file);
  expect(extract).toMatchObject({ recognised: true, pages: [{ first: 1, last: 5, scanned: true }] });
  expect(extract.unrecognised).toBeUndefined();
  expect(extract.text.replace(SCAN_NOTE, '')).toBe(
    '\nWage statement 2025\nEmployer: Example Orchards Ltd\nGross wages: 48,250.00\nIncome tax withheld: 7,412.80\n',
  );
  expect(await documents.text(file)).toEqual(extract);
});

test.each(['receipt.jpg', 'receipt.heic'])('%s is read sideways, askew and in shadow, row by row', async (name) => {
  const { text, recognised } = await documents.recognised(version(name));
  expect(recognised).toBe(true);
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([MARKER, 'CORNER HARDWARE', 'Wood screws 6.35', 'TOTAL 42.75']),
  );
});

test('light letters on dark are read, in Spanish too', async () => {
  const screen = await sharp(sample('carta.png')).negate().png().toBuffer();
  expect((await documents.recognised(version('screen.png', screen))).text).toContain(
    'Estimada señora:\nLa próxima revisión de la caldera será el miércoles',
  );
});

test('every page of a fax is read', async () => {
  const { text, sections } = await documents.recognised(version('fax.tiff'));
  const pages = sections.map(({ first, last }) => text.split('\n').slice(first - 1, last));
  expect(pages.map((lines) => lines.at(-1))).toEqual([
    expect.stringContaining('Income tax withheld: 7,412.80'),
    expect.stringContaining('El importe del año es de 96,40 euros'),
  ]);
});

test('a stamped scan that is upside down is read, and the lines of typed pages stay where they were', async () => {
  const pdf = await PDFDocument.create();
  const picture = await pdf.embedPng(sample('carta.png'));
  const scan = pdf.addPage([420, 160]);
  scan.drawImage(picture, { x: 420, y: 160, width: 420, height: 126, rotate: degrees(180) });
  scan.drawText('Received', { x: 10, y: 8, size: 8 });
  pdf.addPage().drawText('A typed page');
  const file = version('mixed.pdf', await pdf.save());
  const [before, after] = [await documents.text(file), await documents.recognised(file)];
  expect(before).toMatchObject({ text: 'Received\n\nA typed page\n', unrecognised: true });
  expect(after.text).toMatch(/^Received \[Recognised.*\| El importe del año es de 96,40 euros\.\n\nA typed page\n$/);
  expect(after.pages).toEqual(before.pages);
});

test('a picture with no text in it never reaches Tesseract', async () => {
  const gravel = await sharp(randomBytes(200 * 150), { raw: { width: 200, height: 150, channels: 1 } })
    .resize(1600)
    .jpeg()
    .toBuffer();
  // Outside a sandbox, asking for Tesseract throws.
  await expect(recognise(() => sharp(sample('carta.png')), false)).rejects.toThrow('Only a job in a sandbox');
  for (const bytes of [gravel, sample('photo.jpg')]) expect(await recognise(() => sharp(bytes), false)).toEqual([]);
  expect(await documents.recognised(version('gravel.jpg', gravel))).toEqual({ text: '' });
});

test('a version is recognised once, whoever asks and across a restart, until it is erased without trace', async () => {
  const path = join(scratch(), 'recognised.db');
  writeFileSync(path, 'rubbish'.repeat(999));
  const onDisk = () => ['', '-wal'].map((end) => (existsSync(path + end) ? readFileSync(path + end) : '')).join();
  const first = new Transcripts(path);
  const [reader, indexer] = [documentsOn(first), documentsOn(first)];
  const file = version('water-bill.pdf');
  await Promise.all([reader.text(file), indexer.text(file)]);
  file.load.mockClear();
  const [extract, same] = await Promise.all([reader.recognised(file), indexer.recognised(file)]);
  expect([extract.text, same]).toEqual([`${MARKER}\nWater bill total: 83.20\n`, extract]);
  first.close();

  const restarted = documentsOn(new Transcripts(path));
  expect(await restarted.text(file)).toEqual(extract);
  expect(file.load).toHaveBeenCalledTimes(1);
  expect(onDisk()).toContain('Water bill');
  restarted.erase([file.entry.hash]);
  expect(onDisk()).not.toContain('Water bill');
  expect(await restarted.text(file)).toMatchObject({ unrecognised: true });
});

test('without Tesseract a scan says how to install it, and is read once that is done', async () => {
  const own = documentsOn(new Transcripts(':memory:'));
  const file = version('water-bill.pdf');
  await own.text(file);
  vi.stubEnv('PATH', scratch());
  expect(await own.recognised(file)).toMatchObject({
    unrecognised: true,
    problem: expect.stringContaining('apt install tesseract-ocr tesseract-ocr-spa'),
  });
  vi.unstubAllEnvs();
  expect((await own.recognised(file)).text).toContain('83.20');
});

test("a PDF's columns, table, ligatures, filled fields and comments are in its text, on their pages", async () => {
  const { text, pages, unrecognised } = await documents.text(version('form.pdf'));
  const [first, second] = pages.map(({ first, last }) => text.split('\n').slice(first - 1, last));
  expect(first.join(' ')).toContain('The first office filed a difficult affidavit about the flooded floor, and the');
  expect(first.slice(-2)).toEqual(['Carpet 640.00', 'Labour 215.50']);
  expect(second).toEqual([
    'Your claim',
    expect.stringMatching(/^\[Comment by Ana.*\] Ask about the excess$/),
    '[Field] Policy number: HH-20417',
    '[Field] Police told: checked',
  ]);
  expect(unrecognised).toBeUndefined();
});

test('of radio buttons and lists, only what was chosen is in the text', async () => {
  const pdf = await PDFDocument.create();
  const [page, form] = [pdf.addPage(), pdf.getForm()];
  const status = form.createRadioGroup('Status');
  for (const [at, option] of ['Single', 'Married'].entries())
    status.addOptionToPage(option, page, { y: 400 + at * 60 });
  status.select('Married');
  const county = form.createDropdown('County');
  county.addOptions(['Kent', 'Devon']);
  county.select('Devon');
  county.addToPage(page, { y: 100 });
  expect((await documents.text(version('choices.pdf', await pdf.save()))).text).toBe(
    '[Field] Status: checked (Married)\n[Field] County: Devon\n',
  );
});

test.each([
  ['locked.pdf', sample('locked.pdf'), 'it is locked with a password'],
  ['cut.pdf', sample('form.pdf').subarray(0, 5000), 'it is a damaged PDF, or was cut short'],
])('%s names the cause', async (name, bytes, cause) => {
  await expect(documents.text(version(name, bytes))).rejects.toThrow(`${name} could not be read: ${cause}.`);
});
