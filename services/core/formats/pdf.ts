import { fileURLToPath } from 'node:url';
import { createCanvas } from '@napi-rs/canvas';
import { getDocument, type PDFDocumentProxy } from 'pdfjs-dist/legacy/build/pdf.mjs';
import { countLines } from '../base/text.ts';
import type { Extract, Read } from './extract.ts';
import { scaleToFit, type Picture } from './picture.ts';

function resource(folder: string): string {
  return `${fileURLToPath(new URL(folder, import.meta.resolve('pdfjs-dist/package.json')))}/`;
}

async function withPdf<Result>(bytes: Uint8Array, work: (pdf: PDFDocumentProxy) => Promise<Result>): Promise<Result> {
  const task = getDocument({
    data: new Uint8Array(bytes),
    cMapUrl: resource('cmaps'),
    standardFontDataUrl: resource('standard_fonts'),
    wasmUrl: resource('wasm'),
    verbosity: 0,
  });
  try {
    return await work(await task.promise);
  } catch (error) {
    throw (error as Error).name === 'PasswordException' ? new Error('it is locked with a password') : error;
  } finally {
    await task.destroy();
  }
}

/** The text of each page; that of a scan is empty. */
export function pdfText(bytes: Uint8Array): Promise<string[]> {
  return withPdf(bytes, async (pdf) => {
    const pages: string[] = [];
    for (let number = 1; number <= pdf.numPages; number++) {
      const page = await pdf.getPage(number);
      const { items } = await page.getTextContent();
      const runs = items.map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : ''));
      pages.push(runs.join('').trim());
      page.cleanup();
    }
    return pages;
  });
}

function joinPages(texts: string[]): Extract {
  let line = 1;
  const blocks = texts.map(
    (text, at) => `${text || `[Page ${at + 1} has no text. To see it, read with page ${at + 1}.]`}\n`,
  );
  const pages = blocks.map((block, at) => {
    const page = { first: line, last: line + countLines(block) - 1, scanned: texts[at] === '' };
    line = page.last + 2;
    return page;
  });
  return { text: blocks.join('\n'), pages };
}

export const readPdf: Read = async (bytes) => joinPages(await pdfText(bytes));

export function pdfPage(bytes: Uint8Array, number: number, pixels: number): Promise<Picture> {
  return withPdf(bytes, async (pdf) => {
    const page = await pdf.getPage(number);
    const viewport = page.getViewport({ scale: scaleToFit(page.getViewport({ scale: 1 }), pixels) });
    const [width, height] = [Math.max(1, Math.floor(viewport.width)), Math.max(1, Math.floor(viewport.height))];
    const canvas = createCanvas(width, height);
    await page.render({ canvas: canvas as never, viewport }).promise;
    return { mediaType: 'image/jpeg', bytes: await canvas.encode('jpeg', 85), width, height };
  });
}
