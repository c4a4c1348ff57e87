import { readFileSync } from 'node:fs';
import { CFB } from '@e965/xlsx';
import { Document, HeadingLevel, Packer, Paragraph, Table, TableCell, TableRow } from 'docx';
import { unzipSync, zipSync } from 'fflate';
import { PDFDocument } from 'pdf-lib';
import sharp from 'sharp';

export function photo(width, height, background = 'red') {
  return sharp({ create: { width, height, channels: 3, background } });
}

/** A page is its text, or a JPEG, as a scanner makes. */
export async function pdf(...pages) {
  const document = await PDFDocument.create();
  for (const content of pages) {
    const page = document.addPage();
    if (typeof content === 'string') page.drawText(content, { x: 50, y: 700, size: 12 });
    else page.drawImage(await document.embedJpg(new Uint8Array(content)), page.getSize());
  }
  return Buffer.from(await document.save());
}

export function docx(heading, text, cells = ['a', 'b']) {
  const row = new TableRow({ children: cells.map((cell) => new TableCell({ children: [new Paragraph(cell)] })) });
  const children = [
    new Paragraph({ text: heading, heading: HeadingLevel.HEADING_1 }),
    new Paragraph(text),
    new Table({ rows: [row] }),
  ];
  return Packer.toBuffer(new Document({ sections: [{ children }] }));
}

/** Of those that test/samples/documents/make made. */
export function sample(name) {
  return readFileSync(new URL(`../samples/documents/${name}`, import.meta.url));
}

export function zip(members, options = {}) {
  const entries = Object.entries(members).map(([name, content]) => [name, Buffer.from(content)]);
  return Buffer.from(zipSync(Object.fromEntries(entries), options));
}

/** A sample with some parts changed, each by a function of its text. */
export function revised(name, changes) {
  const parts = unzipSync(sample(name));
  for (const [part, change] of Object.entries(changes)) parts[part] = change(Buffer.from(parts[part] ?? '').toString());
  return zip(parts);
}

export function mail(subject, body, attachments = {}) {
  const part = (type, content) =>
    `--cut\r\nContent-Type: ${type}\r\nContent-Transfer-Encoding: base64\r\n\r\n${Buffer.from(content).toString('base64')}\r\n`;
  const files = Object.entries(attachments).map(([name, bytes]) =>
    part(`application/octet-stream; name="${name}"`, bytes),
  );
  const headers = `From: ana@example.com\r\nSubject: ${subject}\r\nMIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=cut`;
  return Buffer.from(`${headers}\r\n\r\n${part('text/plain; charset=utf-8', body)}${files.join('')}--cut--\r\n`);
}

/** Laid out as [MS-OXMSG] says, since no free program writes one. */
export function outlook(streams) {
  const file = CFB.utils.cfb_new();
  for (const [path, value] of Object.entries(streams)) {
    const name = path.replace(/([\dA-F]{4})([\dA-F]{4})?$/, (_, tag, type = '001F') => `__substg1.0_${tag}${type}`);
    CFB.utils.cfb_add(file, `/${name}`, typeof value === 'string' ? Buffer.from(value, 'utf16le') : value);
  }
  return CFB.write(file, { type: 'buffer' });
}

export function utf16(text) {
  return Buffer.from(`\ufeff${text}`, 'utf16le');
}
