import { readFileSync } from 'node:fs';
import { deflateSync } from 'node:zlib';
import { PDFDocument, PDFName, PDFRawStream } from 'pdf-lib';
import sharp from 'sharp';
import { expect, onTestFinished, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';
import { docx, pdf, photo } from '../../../test/support/documents.ts';
import { connectMcp } from '../../../test/support/mcp.ts';

async function viewer(box) {
  const { client } = await connectMcp(box.url(), (await box.agent()).token, 'initialize');
  onTestFinished(() => client.close());
  return async (input) => {
    const { content, structuredContent } = await client.callTool({ name: 'nas_read', arguments: input });
    const bytes = content[1] && Buffer.from(content[1].data, 'base64');
    const colour = bytes && (await sharp(bytes).stats()).channels.findIndex(({ mean }) => mean > 120);
    const { width, height } = bytes ? await sharp(bytes).metadata() : {};
    return {
      ...JSON.parse(content[0].text),
      structuredContent,
      bytes,
      width,
      height,
      colour: ['red', 'green', 'blue'][colour],
    };
  };
}

test('PDF and DOCX are read, outlined, searched and cited as text', async () => {
  const files = {
    '/bill.pdf': await pdf('Water bill', 'Total due in Cádiz'),
    '/will.docx': await docx('Estate', 'All to the cat', ['Flat', '90']),
  };
  const { owner } = await startBox({ files });
  expect(await owner.call('files/read', { path: '/bill.pdf' })).toMatchObject({
    content: 'Water bill\n\nTotal due in Cádiz\n',
    media_type: 'application/pdf',
    generated: false,
  });
  expect(await owner.read('/bill.pdf', { page: 2 })).toBe('Total due in Cádiz\n');
  expect(await owner.read('/bill.pdf', { view: 'outline' })).toBe(
    'Page 1: Water bill (L1-L1)\nPage 2: Total due in Cádiz (L3-L3)',
  );
  expect(JSON.parse(await owner.read('/bill.pdf', { view: 'meta' }))).toMatchObject({ pages: 2 });
  expect(await owner.read('/will.docx')).toBe('# Estate\n\nAll to the cat\n\n| Flat | 90 |\n');
  expect(await owner.read('/will.docx', { view: 'outline' })).toBe('# Estate (L1-L5)');
  expect(await owner.found('cat flat')).toEqual(['/will.docx']);
  const [{ pointer }] = (await owner.call('files/search', { query: 'cadiz' })).hits;
  expect(await owner.call('evidence/resolve', { pointer })).toMatchObject({
    verified: true,
    content: 'Total due in Cádiz\n',
  });
  expect(Buffer.from(await owner.read('/bill.pdf', { encoding: 'base64' }), 'base64')).toEqual(files['/bill.pdf']);
});

test('images and scanned pages reach an MCP client as images, and other binaries as metadata', async () => {
  const [red, blue] = await Promise.all(['red', 'blue'].map((colour) => photo(60, 80, colour).jpeg().toBuffer()));
  const files = {
    '/small.png': await photo(20, 10, 'blue').png().toBuffer(),
    '/sideways.jpg': await photo(4000, 3000).withMetadata({ orientation: 6 }).jpeg().toBuffer(),
    '/phone.HEIC': readFileSync(new URL('../../../test/support/blue.heic', import.meta.url)),
    '/scan.pdf': await pdf(red, blue),
    '/mixed.pdf': await pdf('Cover letter', blue),
    '/data.bin': Buffer.from([1, 0, 2, 255]),
  };
  const see = await viewer(await startBox({ files }));
  expect(await see({ path: '/small.png' })).toMatchObject({ bytes: files['/small.png'], structuredContent: undefined });
  expect(await see({ path: '/sideways.jpg' })).toMatchObject({ width: 1176, height: 1568, colour: 'red' });
  const cheap = await see({ path: '/sideways.jpg', budget_tokens: 300 });
  expect((cheap.width * cheap.height) / 750 + cheap.tokens).toBeLessThanOrEqual(300);
  expect(await see({ path: '/phone.HEIC' })).toMatchObject({ colour: 'blue', width: 64 });
  const first = await see({ path: '/scan.pdf' });
  expect(first).toMatchObject({ colour: 'red', truncated: true, generated: true });
  expect(await see({ path: '/scan.pdf', cursor: first.next_cursor })).toMatchObject({
    colour: 'blue',
    truncated: false,
  });
  expect((await see({ path: '/mixed.pdf' })).content).toContain('read with page 2');
  expect(await see({ path: '/mixed.pdf', page: 2 })).toMatchObject({ colour: 'blue' });
  const binary = await see({ path: '/data.bin' });
  expect([binary.generated, JSON.parse(binary.content).size, binary.notice]).toEqual([
    true,
    4,
    expect.stringContaining('base64'),
  ]);
});

/** A small PDF whose one page unpacks to 400 MB of drawing. */
async function enormous() {
  const document = await PDFDocument.create();
  const { context } = document;
  const stream = PDFRawStream.of(context.obj({ Filter: 'FlateDecode' }), deflateSync(Buffer.alloc(4e8, '0 0 m ')));
  document.addPage().node.set(PDFName.of('Contents'), context.register(stream));
  return Buffer.from(await document.save());
}

test('a corrupt or enormous document gives an error that names it, and stops nothing else', async () => {
  const good = await pdf('Sound walnut');
  const files = {
    '/bad.pdf': '%PDF-1.7\nwalnut, and nothing more',
    '/bad.docx': (await docx('a', 'b')).subarray(0, 900),
    '/bad.png': (await photo(300, 300).png().toBuffer()).subarray(0, 200),
    '/huge.pdf': await enormous(),
    '/z.pdf': good,
  };
  const { owner } = await startBox({ files, sandboxLimits: { time: 50_000, memory: 320 * 2 ** 20 } });
  for (const path of ['/bad.pdf', '/bad.docx', '/bad.png'])
    expect((await owner.fails('files/read', { path, images: true }, 'invalid_request')).message).toContain(
      `${path} could not be read`,
    );
  expect((await owner.fails('files/read', { path: '/huge.pdf' }, 'too_large')).message).toContain('320 MiB of memory');
  expect(await owner.read('/z.pdf')).toBe('Sound walnut\n');
  expect(JSON.parse(await owner.read('/bad.pdf', { view: 'meta' })).problem).toMatch(/PDF/);
  await expect.poll(() => owner.found('walnut'), { timeout: 40_000 }).toEqual(['/z.pdf']);
  expect(await owner.found('huge')).toEqual(['/huge.pdf']);
  const status = () => owner.call('operator/search/status');
  await expect.poll(async () => (await status()).merges_waiting, { timeout: 40_000 }).toBe(0);
  const { unreadable } = await status();
  expect(unreadable.map(({ path }) => path).sort()).toEqual(['/bad.docx', '/bad.pdf', '/bad.png', '/huge.pdf']);
});

test('a parser that takes too long is stopped', async () => {
  const { owner } = await startBox({
    files: { '/a.pdf': await pdf('Slow') },
    sandboxLimits: { time: 1, memory: 2 ** 30 },
  });
  expect((await owner.fails('files/read', { path: '/a.pdf' }, 'too_large')).message).toContain('longer than 0.001 s');
});
