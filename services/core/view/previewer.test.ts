import { readFileSync } from 'node:fs';
import * as XLSX from '@e965/xlsx';
import { degrees, PDFDocument } from 'pdf-lib';
import sharp from 'sharp';
import { expect, test, vi } from 'vitest';
import { startBox } from '../../../test/support/box.ts';
import { docx, pdf, photo, sample, zip } from '../../../test/support/documents.ts';
import { dataRoute } from '../../api/client.ts';
import { LIMITS } from '../base/limits.ts';

vi.setConfig({ testTimeout: 120_000 });

const media = (name) => readFileSync(new URL(`../../../test/samples/media/${name}`, import.meta.url));
const samples = (read, ...names) => Object.fromEntries(names.map((name) => [`/${name}`, read(name)]));
const words = (spans) => spans.map(({ text }) => text).join('');
/** One line for each block. */
const outline = (blocks) =>
  blocks.map(({ type, level = '', label, spans, rows }) =>
    [type + level, label, words(spans), rows?.map((row) => row.map(words).join('|')).join('/')]
      .filter(Boolean)
      .join(' '),
  );

async function holding(files) {
  const box = await startBox();
  await box.byOwner(async (on) => {
    for (const [path, content] of Object.entries(files)) await box.owner.put(path, content, on);
  });
  const preview = (path, more) => box.owner.call('operator/files/preview', { path, ...more });
  const get = (path, query = {}, headers = {}, user = box.owner) =>
    fetch(box.url() + dataRoute('home', path, query).replace('/data/', '/media/'), {
      headers: { ...user.client.headers, ...headers },
    });
  const drawn = async (path, query) => sharp(Buffer.from(await (await get(path, query)).arrayBuffer()));
  return { box, preview, get, drawn };
}

test('documents and slides come as headings, lists and tables, without the labels that agents read', async () => {
  const names = ['docx', 'odt', 'rtf', 'doc', 'epub'].map((type) => `lease.${type}`);
  const { preview } = await holding({
    ...samples(sample, ...names, 'trip.pptx', 'trip.odp'),
    '/marks.docx': await docx('Marks', '2 * 3 <b>is</b> _six_ [sic]', ['a | b', '']),
  });
  for (const name of ['docx', 'odt', 'rtf']) {
    const { kind, blocks } = await preview(`/lease.${name}`);
    expect(kind).toBe('document');
    expect(outline(blocks), name).toEqual(
      expect.arrayContaining(['heading1 Lease', 'item2 (a) It is due monthly.', 'table Keys|3/Chairs|4']),
    );
    expect(blocks.flatMap(({ spans }) => spans)).toEqual(
      expect.arrayContaining([
        { text: 'Ask about the tortoise', note: 'comment', by: 'Ben' },
        expect.objectContaining({ text: '900', note: 'deleted' }),
        { text: 'Reference QX-4471', note: 'footer' },
      ]),
    );
  }
  expect(outline((await preview('/lease.doc')).blocks).slice(0, 8)).toEqual([
    'heading1 Lease',
    'paragraph The flat in Cádiz is let to Ольга and 山田.',
    'item1 The rent is 950 €.',
    'item2 It is due monthly.',
    'item1 No pets.',
    'heading1 Inventory',
    'table Keys|3/Chairs|4',
    'paragraph Signed',
  ]);
  expect(outline((await preview('/lease.epub')).blocks)).toContain('table Keys|3/Chairs|4');
  for (const path of ['/trip.pptx', '/trip.odp'])
    expect(outline((await preview(path)).blocks)).toEqual([
      'slide Summer trip',
      'paragraph Ferry to Tangier',
      'paragraph Mention the passports',
      'slide Budget',
      'paragraph Hotels cost 640',
    ]);
  expect(outline((await preview('/marks.docx')).blocks).slice(1)).toEqual([
    'paragraph 2 * 3 <b>is</b> _six_ [sic]',
    'table a | b|',
  ]);
});

test('workbooks and tables of text come as rows, and a large one is cut and says so', async () => {
  const large = XLSX.utils.book_new();
  const rows = Array.from({ length: 2100 }, (_, row) => Array.from({ length: row ? 1 : 120 }, () => row));
  XLSX.utils.book_append_sheet(large, XLSX.utils.aoa_to_sheet(rows), 'Large');
  const { preview } = await holding({
    ...samples(sample, 'income-2025.xlsx', 'income-2025.xls', 'income-2025.ods'),
    '/large.xlsx': XLSX.write(large, { type: 'buffer' }),
    '/bank.CSV': Buffer.from(
      'Cuenta de Íñigo\r\n\r\nFecha;Concepto;Importe\r\n1/3;"Café; té\r\ny más";-3,50\r\n',
      'latin1',
    ),
    '/declared.csv': '\ufeffsep=|\na,b|c\n',
    '/list.csv': 'Milk\nEggs\n',
    '/tabs.xls': Buffer.from('\ufeffa\tb\r\n1\t2\r\n', 'utf16le'),
    '/page.xls': '<html><table><tr><th>Date<th>Sum<tr><td>1 May<td>9</table>',
    '/long.csv': `id,name\n${'1234567,name\n'.repeat(100_000)}`,
  });
  for (const type of ['xlsx', 'xls', 'ods']) {
    const { sheets } = await preview(`/income-2025.${type}`);
    expect(sheets).toMatchObject([
      { name: 'Income', hidden: false, columns: ['A', 'B'], truncated: false },
      { name: 'Años anteriores', hidden: true },
    ]);
    expect(sheets[0].rows).toContainEqual({ number: 5, cells: ['Tax withheld', '9,167.50 €'] });
    expect(outline(sheets[0].blocks)).toEqual(['item1 A5 From the payslips']);
  }
  const cells = async (path) => (await preview(path)).sheets[0].rows.map((row) => row.cells.join('¦'));
  expect(await cells('/bank.CSV')).toEqual([
    'Cuenta de Íñigo¦¦',
    'Fecha¦Concepto¦Importe',
    '1/3¦Café; té\ny más¦-3,50',
  ]);
  expect(await cells('/declared.csv')).toEqual(['a,b¦c']);
  expect(await cells('/list.csv')).toEqual(['Milk', 'Eggs']);
  expect(await cells('/tabs.xls')).toEqual(['a¦b', '1¦2']);
  expect(outline((await preview('/page.xls')).blocks)).toEqual(['table Date|Sum/1 May|9']);
  const [sheet] = (await preview('/large.xlsx')).sheets;
  expect([sheet.rows.length, sheet.columns.length, sheet.truncated]).toEqual([2000, 100, true]);
  expect(await preview('/long.csv')).toMatchObject({ kind: 'sheets', truncated: true, problem: 'text_too_large' });
});

test("Markdown's tags stay words, and it links only to the web, to mail and to the tree", async () => {
  const note = `---\ntags: a\n---\n# Plan\n\n<script>alert(1)</script>\n\n3. **one**\n   - [x] two\n\n> said\n
[a](javascript:alert(1)) [b](file:///etc/passwd) [c](ssh://host) [d](https://example.org/x) [e](../My%20list.md#top)
![far](https://example.org/p.png) ![near](p.png) ![inline](data:image/png;base64,AAAA) [f](//example.org)`;
  const { preview } = await holding({ '/notes/plan.md': note, '/long.md': 'A line.\n\n'.repeat(100_000) });
  const { blocks, text } = await preview('/notes/plan.md');
  expect(text).toBe(note);
  expect(outline(blocks).slice(0, 6)).toEqual([
    'code tags: a',
    'heading1 Plan',
    'paragraph <script>alert(1)</script>',
    'item1 3. one',
    'item2 ☑ two',
    'paragraph said',
  ]);
  expect(blocks.at(-1).spans.filter(({ href, path, picture }) => href ?? path ?? picture)).toEqual([
    { text: 'd', href: 'https://example.org/x' },
    { text: 'e', path: '/My list.md' },
    { text: 'far', href: 'https://example.org/p.png' },
    { text: 'near', picture: '/notes/p.png' },
  ]);
  expect((await preview('/long.md')).truncated).toBe(true);
});

test("a mail gives its headers, its words and its attachments' names, and nothing to load", async () => {
  const html = `<table><tr><td><h1>Offer</h1><img src="https://example.org/seen.gif"><script>alert(1)</script>
    <a href="javascript:alert(1)">Now</a> <a href="/docs/a">here</a><td>Aside<tr><td>End</table>`;
  const { preview } = await holding({
    ...samples(sample, 'donation.eml'),
    '/offer.eml': `From: shop@example.org\r\nContent-Type: text/html\r\n\r\n${html}`,
  });
  const { mail, blocks } = await preview('/donation.eml');
  expect(mail).toMatchObject({ subject: 'Your donation in 2025', attachments: [{ name: 'receipt.pdf' }] });
  expect(mail.headers).toContainEqual({ name: 'from', value: 'Fundación Ejemplo <gifts@example.org>' });
  expect(outline(blocks).join()).toContain('Your receipt is attached.');
  const offer = (await preview('/offer.eml')).blocks;
  expect(outline(offer)).toEqual(['heading1 Offer', 'paragraph Now here', 'paragraph Aside', 'paragraph End']);
  expect(JSON.stringify(offer)).not.toMatch(/href|path|picture/);
});

test('a ZIP lists what it holds without being unpacked', async () => {
  const many = Object.fromEntries(Array.from({ length: 10_001 }, (_, at) => [`${'d'.repeat(100)}/${at}`, '']));
  const { preview } = await holding({
    ...samples(sample, 'partly-locked.zip'),
    '/mac.zip': Buffer.concat([zip({ 'año/a.txt': 'four', 'año/': '', '__MACOSX/._a': 'x' }), Buffer.from('\r\n')]),
    '/many.zip': zip(many, { level: 0 }),
    '/unnamed': zip({ a: 'a' }),
  });
  expect((await preview('/mac.zip')).members).toEqual([{ name: 'año/a.txt', size: 4, locked: false }]);
  expect((await preview('/unnamed')).members).toHaveLength(1);
  expect((await preview('/partly-locked.zip')).members).toContainEqual(
    expect.objectContaining({ name: 'childcare.txt', locked: true }),
  );
  const { members, truncated } = await preview('/many.zip');
  expect([members.length, truncated]).toEqual([10_000, true]);
});

test('pages are drawn as they are turned, and a HEIC or a TIFF whole and upright', async () => {
  const turned = await PDFDocument.load(await pdf('One', await photo(60, 80, 'blue').jpeg().toBuffer()));
  turned.getPage(1).setRotation(degrees(90));
  const { preview, get, drawn } = await holding({
    '/two.pdf': Buffer.from(await turned.save()),
    ...samples(media, 'fax.tiff', 'photo.tiff', 'photo.heic'),
  });
  expect((await preview('/two.pdf')).pages).toEqual([
    { width: 596, height: 842 },
    { width: 842, height: 596 },
  ]);
  const second = await drawn('/two.pdf', { page: '2', width: '400' });
  expect(await second.metadata()).toMatchObject({ format: 'jpeg', width: 400, height: 282 });
  expect((await second.stats()).dominant).toMatchObject({ r: 8, b: 248 });
  for (const query of [{ page: '3' }, { page: '0' }, { page: '1', width: '100000' }, {}])
    expect((await get('/two.pdf', query)).status).toBe(400);
  expect((await preview('/fax.tiff')).pages).toHaveLength(2);
  expect(await (await drawn('/fax.tiff', { page: '2', width: '300' })).metadata()).toMatchObject({ width: 300 });
  // A HEIC is turned by its container, whatever its Exif says.
  for (const [path, width, height] of [
    ['/photo.tiff', 64, 96],
    ['/photo.heic', 96, 64],
  ]) {
    expect((await preview(path)).kind).toBe('picture');
    expect(await (await drawn(path)).metadata(), path).toMatchObject({ format: 'jpeg', width, height });
  }
});

test('a file with no preview says why', async () => {
  const why = {
    file_locked: {
      ...samples(sample, 'locked.docx', 'locked.doc', 'locked.odt', 'locked.xls'),
      ...samples(media, 'locked.pdf'),
    },
    file_damaged: {
      '/cut.docx': sample('lease.docx').subarray(0, 2000),
      '/cut.zip': sample('receipts.zip').subarray(0, 500),
      '/cut.pdf': '%PDF-1.7\n\0',
    },
    file_unsupported: { '/disk.img': Buffer.alloc(100) },
    media_unplayable: { '/old.avi': Buffer.from('RIFF\0\0\0\0AVI LIST\0\0\0\0') },
  };
  const { preview } = await holding(Object.assign({}, ...Object.values(why)));
  for (const [problem, files] of Object.entries(why))
    for (const path of Object.keys(files)) expect(await preview(path), path).toMatchObject({ kind: 'none', problem });
});

test('media is sent in ranges, under the type that its bytes show, and never as a page', async () => {
  const script = '<script>alert(1)</script>';
  const svg = `<svg xmlns="http://www.w3.org/2000/svg">${script}</svg>`;
  const { get, preview } = await holding({
    '/clip.html': media('clip.mp4'),
    '/page.mp4': `<!doctype html>${script}`,
    '/drawing.svg': svg,
    '/drawing.png': svg,
  });
  const part = await get('/clip.html', {}, { range: 'bytes=100-199' });
  expect(part.status).toBe(206);
  expect(Buffer.from(await part.arrayBuffer())).toEqual(media('clip.mp4').subarray(100, 200));
  expect(Object.fromEntries(part.headers)).toMatchObject({
    'content-type': 'video/mp4',
    'content-disposition': 'attachment',
    'content-security-policy': "sandbox; default-src 'none'",
    'x-content-type-options': 'nosniff',
  });
  for (const path of ['/page.mp4', '/drawing.svg', '/drawing.png']) {
    for (const query of [{}, { page: '1' }]) expect((await get(path, query)).status).toBe(400);
    expect(await preview(path)).toMatchObject({ kind: 'text', text: expect.stringContaining(script) });
  }
});

test('a preview is of the branch or commit that is named, and only main is writable', async () => {
  const { box, preview } = await holding({
    '/a.txt': 'first',
    '/big.log': `${'é'.repeat(LIMITS.previewTextBytes / 2 - 1)}a€`,
  });
  const [{ commit }] = (await box.owner.call('operator/commits/list')).commits;
  await box.save({ '/a.txt': 'second' });
  const { lease } = await (await box.agent()).write({ '/a.txt': 'proposed' });
  expect(await preview('/a.txt')).toMatchObject({ text: 'second', writable: true });
  expect(await preview('/a.txt', { commit })).toMatchObject({ text: 'first', writable: false });
  expect(await preview('/a.txt', { branch: lease.branch })).toMatchObject({ text: 'proposed', writable: false });
  const { text, truncated, problem } = await preview('/big.log');
  expect([text.slice(-2), truncated, problem]).toEqual(['éa', true, 'text_too_large']);
});

test('a member previews only her own folders, and an agent nothing', async () => {
  const clip = media('clip.mp4');
  const { box, get } = await holding({ '/ana/a.mp4': clip, '/secret/s.mp4': clip, '/secret/s.pdf': await pdf('Will') });
  const [{ commit }] = (await box.owner.call('operator/commits/list')).commits;
  const password = 'a password of her own';
  await box.owner.call('operator/people/add', { name: 'Ana', folders: ['/ana'], new_password: password });
  const ana = await box.signIn({ name: 'Ana', password });
  expect((await ana.call('operator/files/preview', { path: '/ana/a.mp4' })).kind).toBe('video');
  expect((await get('/ana/a.mp4', {}, {}, ana)).status).toBe(200);
  for (const more of [{}, { commit }]) {
    await ana.fails('operator/files/preview', { path: '/secret/s.mp4', ...more }, 'not_found');
    expect((await get('/secret/s.mp4', more, {}, ana)).status).toBe(404);
    expect((await get('/secret/s.pdf', { ...more, page: '1' }, {}, ana)).status).toBe(404);
  }
  expect((await get('/ana/a.mp4', {}, {}, await box.agent())).status).toBe(403);
  expect((await get('/ana/a.mp4', {}, {}, box.as())).status).toBe(401);
});
