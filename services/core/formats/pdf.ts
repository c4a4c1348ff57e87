import { fileURLToPath } from 'node:url';
import { createCanvas, type Canvas } from '@napi-rs/canvas';
import {
  AnnotationMode,
  getDocument,
  OPS,
  type PDFDocumentProxy,
  type PDFPageProxy,
} from 'pdfjs-dist/legacy/build/pdf.mjs';
import type { Read } from './extract.ts';
import { notesOf } from './media/annotations.ts';
import { joinPages, MOST_SCANS, type Page } from './media/pages.ts';
import { scaleToFit, type Picture, type Size } from './picture.ts';

/** A page with less text than this, and pictures of that many pixels, may be a scan under a stamp or a page number. */
const STAMP_CHARACTERS = 400;
const SCAN_PIXELS = 200_000;
/** A4 at 300 dpi. */
const DRAWN_PIXELS = 8_700_000;
const MOST_DPI = 400;
const CAUSES: Record<string, string> = {
  PasswordException: 'it is locked with a password',
  InvalidPDFException: 'it is a damaged PDF, or was cut short',
};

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
    const { name, message } = error as Error;
    if (/encryption/i.test(message))
      throw new Error('it is encrypted in a way that the box cannot open', { cause: error });
    const cause = name === 'UnknownErrorException' ? `it is a damaged PDF (${message})` : CAUSES[name];
    throw cause ? new Error(cause, { cause: error }) : error;
  } finally {
    await task.destroy();
  }
}

async function textOf(page: PDFPageProxy): Promise<string> {
  const { items } = await page.getTextContent();
  return items
    .map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : ''))
    .join('')
    .trim();
}

async function hasLargePicture(page: PDFPageProxy): Promise<boolean> {
  const { fnArray, argsArray } = await page.getOperatorList({ annotationMode: AnnotationMode.DISABLE });
  const pixels = fnArray.map((operation, at) => {
    const [first, width, height] = (argsArray[at] ?? []) as [Size, number, number];
    if (operation === OPS.paintImageXObject) return width * height;
    const isInline = operation === OPS.paintImageMaskXObject || operation === OPS.paintInlineImageXObject;
    return isInline ? first.width * first.height : 0;
  });
  return pixels.reduce((sum, each) => sum + each, 0) >= SCAN_PIXELS;
}

async function draw(page: PDFPageProxy, scale: number, annotationMode?: number): Promise<Canvas> {
  const viewport = page.getViewport({ scale });
  const canvas = createCanvas(Math.max(1, Math.floor(viewport.width)), Math.max(1, Math.floor(viewport.height)));
  await page.render({ canvas: canvas as never, viewport, annotationMode }).promise;
  return canvas;
}

async function recognisePage(page: PDFPageProxy): Promise<string[] | null> {
  const [{ default: sharp }, { recognise }] = await Promise.all([import('sharp'), import('./media/recognise.ts')]);
  // Not by its size on paper, which a phone's scan often has wrong.
  const whole = page.getViewport({ scale: 1 });
  const scale = Math.min(Math.sqrt(DRAWN_PIXELS / (whole.width * whole.height)), MOST_DPI / 72);
  const canvas = await draw(page, scale, AnnotationMode.DISABLE);
  const raw = { width: canvas.width, height: canvas.height, channels: 4 } as const;
  const pixels = await sharp(canvas.data(), { raw }).removeAlpha().toColourspace('b-w').raw().toBuffer();
  // The collector does not know what a canvas weighs, and would let a long scan's pile up.
  canvas.width = canvas.height = 1;
  return recognise(() => sharp(pixels, { raw: { ...raw, channels: 1 } }), true);
}

export const readPdf: Read = (bytes, { recognising }) =>
  withPdf(bytes, async (pdf) => {
    const pages: Page[] = [];
    let scans = 0;
    for (let number = 1; number <= pdf.numPages; number++) {
      const page = await pdf.getPage(number);
      const text = await textOf(page);
      const typed = [text, ...notesOf(await page.getAnnotations())].filter(Boolean).join('\n');
      // Looking for a picture decodes it, so a quick reading stops looking at the first scan.
      const looks = text.length < STAMP_CHARACTERS && (recognising || scans === 0);
      const isScan = looks && (text === '' || (await hasLargePicture(page)));
      if (isScan) scans++;
      const seen = isScan && recognising ? (scans <= MOST_SCANS ? await recognisePage(page) : null) : undefined;
      pages.push({ typed, seen });
      page.cleanup();
    }
    const extract = joinPages(pages, (page) => `[Page ${page} has no text. To see it, read with page ${page}.]`);
    return scans > 0 && !recognising ? { ...extract, unrecognised: true } : extract;
  });

/** Of its first pages, as they are turned. */
export function pdfSizes(bytes: Uint8Array, most: number): Promise<{ sizes: Size[]; count: number }> {
  return withPdf(bytes, async (pdf) => {
    const sizes: Size[] = [];
    for (let number = 1; number <= Math.min(pdf.numPages, most); number++) {
      const { width, height } = (await pdf.getPage(number)).getViewport({ scale: 1 });
      sizes.push({ width: Math.ceil(width), height: Math.ceil(height) });
    }
    return { sizes, count: pdf.numPages };
  });
}

export function pdfPage(bytes: Uint8Array, number: number, pixels: number): Promise<Picture> {
  return pdfPageAt(bytes, number, (size) => scaleToFit(size, pixels));
}

export function pdfPageAt(bytes: Uint8Array, number: number, scaleOf: (size: Size) => number): Promise<Picture> {
  return withPdf(bytes, async (pdf) => {
    const page = await pdf.getPage(number);
    const canvas = await draw(page, scaleOf(page.getViewport({ scale: 1 })));
    const { width, height } = canvas;
    return { mediaType: 'image/jpeg', bytes: await canvas.encode('jpeg', 85), width, height };
  });
}

/** In RGBA, at the scale that is chosen for its size. */
export function firstPage(bytes: Uint8Array, scaleOf: (page: Size) => number): Promise<Size & { pixels: Buffer }> {
  return withPdf(bytes, async (pdf) => {
    const page = await pdf.getPage(1);
    const canvas = await draw(page, scaleOf(page.getViewport({ scale: 1 })));
    const drawn = { width: canvas.width, height: canvas.height, pixels: Buffer.from(canvas.data()) };
    canvas.width = canvas.height = 1;
    return drawn;
  });
}
