/** A household's files, made up and the same at every run. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { Document, ImageRun, Packer, Paragraph } from 'docx';
import { strToU8, zipSync } from 'fflate';
import { PDFDocument } from 'pdf-lib';
import sharp, { type Sharp } from 'sharp';

const SHOPS = ['Bäckerei Müller', 'City Power', 'Green Grocer', 'Pharmacy', 'Rail Pass', 'Bookshop', 'Water Board'];
const EVENTS = ['backup finished', 'disk checked', 'door opened', 'heating set', 'mail fetched', 'update skipped'];

export function noise(size: number, seed = 'noise'): Buffer {
  return createHash('shake256', { outputLength: size }).update(seed).digest();
}

const number = (seed: string, below: number): number => noise(4, seed).readUInt32BE() % below;

/** Real prose: a page of this project's manual. */
export function page(name: string): string {
  return readFileSync(join(import.meta.dirname, '../../docs', `${name}.md`), 'utf8');
}

export function logOf(lines: number): string {
  const line = (at: number): string =>
    `${new Date(1_750_000_000_000 + at * 3_601_000).toISOString().slice(0, 16)} ${EVENTS[at % EVENTS.length]} in ${(at * 7919) % 900} s\n`;
  return Array.from({ length: lines }, (_, at) => line(at)).join('');
}

export function statement(rows: number, month = '03'): string {
  const row = (at: number): string =>
    `2026-${month}-${String(1 + (at % 28)).padStart(2, '0')},${SHOPS[number(`${month} shop ${at}`, SHOPS.length)]},${number(`${month} ${at}`, 30_000) / 100},ref ${number(`${month} ref ${at}`, 1e8)}\n`;
  return `date,payee,amount,reference\n${Array.from({ length: rows }, (_, at) => row(at)).join('')}`;
}

export function contacts(count: number): string {
  const people = Array.from({ length: count }, (_, at) => ({
    name: `Contact ${noise(4, `name ${at}`).toString('hex')}`,
    phone: String(600_000_000 + number(`phone ${at}`, 1e8)),
    street: `${number(`street ${at}`, 200)} ${SHOPS[at % SHOPS.length]} Road`,
  }));
  return JSON.stringify({ people }, null, 2);
}

/** Patches of colour under grain, which compress as a photograph does. */
export async function scene(seed: string, width = 640, height = 480): Promise<Sharp> {
  const patches = await sharp(noise(8 * 6 * 3, seed), { raw: { width: 8, height: 6, channels: 3 } })
    .resize(width, height)
    .raw()
    .toBuffer();
  const grain = noise(patches.length, `grain ${seed}`);
  const pixels = patches.map((value, at) => 0.9 * value + 0.1 * (grain[at] ?? 0));
  return sharp(pixels, { raw: { width, height, channels: 3 } });
}

export async function snapshot(seed: string): Promise<Buffer> {
  return (await scene(seed))
    .withExif({ IFD0: { Make: 'Camera', DateTime: '2024:07:14 10:30:00' } })
    .jpeg({ quality: 90 })
    .toBuffer();
}

export function wordFile(text: string, picture?: Buffer): Promise<Buffer> {
  const image = picture && new ImageRun({ type: 'jpg', data: picture, transformation: { width: 320, height: 240 } });
  const children = [
    ...text.split('\n').map((line) => new Paragraph(line)),
    new Paragraph({ children: image ? [image] : [] }),
  ];
  return Packer.toBuffer(new Document({ sections: [{ children }] }));
}

/** A page is its text, or a JPEG. */
export async function pdfFile(pages: (string | Buffer)[]): Promise<Buffer> {
  const document = await PDFDocument.create({ updateMetadata: false });
  for (const content of pages) {
    const sheet = document.addPage();
    if (typeof content === 'string')
      sheet.drawText(content.replace(/[^ -~\n]/g, ''), { x: 20, y: 800, size: 6, lineHeight: 8 });
    else sheet.drawImage(await document.embedJpg(new Uint8Array(content)), sheet.getSize());
  }
  return Buffer.from(await document.save());
}

export function spreadsheet(csv: string): Buffer {
  const cell = (value: string): string => `<c t="inlineStr"><is><t>${value}</t></is></c>`;
  const rows = csv.split('\n').map((row) => `<row>${row.split(',').map(cell).join('')}</row>`);
  const type = 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml';
  const members = {
    '[Content_Types].xml': strToU8(`<Types><Override PartName="/xl/workbook.xml" ContentType="${type}"/></Types>`),
    'xl/worksheets/sheet1.xml': strToU8(`<worksheet><sheetData>${rows.join('')}</sheetData></worksheet>`),
  };
  return Buffer.from(zipSync(members, { mtime: '2026-01-01' }));
}

export function database(csv: string): Buffer {
  const db = new Sqlite(':memory:').exec('CREATE TABLE payments (line TEXT)');
  const insert = db.prepare('INSERT INTO payments VALUES (?)');
  for (const line of csv.split('\n')) insert.run(line);
  const bytes = db.serialize();
  db.close();
  return bytes;
}
