import { Document, HeadingLevel, Packer, Paragraph, Table, TableCell, TableRow } from 'docx';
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

export function utf16(text) {
  return Buffer.from(`\ufeff${text}`, 'utf16le');
}
