/** Pages and pictures as a browser can show them. */
import type { Size } from '../picture.ts';
import { MOST, type Content } from './content.ts';

const PDF = 'application/pdf';
/** A till receipt is drawn narrower than was asked. */
const PAGE_PIXELS = 16_000_000;
const PICTURE_SIDE = 8192;
const JPEG_SIDE = 65_000;

export async function listPages(bytes: Uint8Array, mediaType: string): Promise<Content> {
  if (mediaType === PDF) {
    const { sizes, count } = await (await import('../pdf.ts')).pdfSizes(bytes, MOST.pages);
    return { kind: 'pages', pages: sizes, truncated: count > sizes.length };
  }
  const { default: sharp } = await import('sharp');
  const { pages: count = 1 } = await sharp(bytes).metadata();
  const pages: Size[] = [];
  for (let page = 0; page < Math.min(count, MOST.pages); page++)
    pages.push((await sharp(bytes, { page }).metadata()).autoOrient);
  return { kind: 'pages', pages, truncated: count > pages.length };
}

/** A JPEG of a page of a PDF or a TIFF, counted from 1. */
export async function drawPage(bytes: Uint8Array, mediaType: string, page: number, width: number): Promise<Uint8Array> {
  const scaleOf = (size: Size): number =>
    Math.min(width / size.width, Math.sqrt(PAGE_PIXELS / (size.width * size.height)), JPEG_SIDE / size.height);
  if (mediaType === PDF) return (await (await import('../pdf.ts')).pdfPageAt(bytes, page, scaleOf)).bytes;
  const { default: sharp } = await import('sharp');
  const image = sharp(bytes, { autoOrient: true, page: page - 1 });
  const { autoOrient: size } = await image.metadata();
  const shown = Math.max(1, Math.floor(size.width * Math.min(1, scaleOf(size))));
  return image.resize(shown).flatten({ background: 'white' }).jpeg({ quality: 85 }).toBuffer();
}

/** An upright JPEG of a HEIC or a TIFF, which few browsers decode. */
export async function drawWhole(bytes: Uint8Array, mediaType: string): Promise<Uint8Array> {
  const image = await (await import('../pictures.ts')).load(bytes, mediaType);
  const fitted = image.resize(PICTURE_SIDE, PICTURE_SIDE, { fit: 'inside', withoutEnlargement: true });
  return fitted.flatten({ background: 'white' }).jpeg({ quality: 90, optimiseCoding: false }).toBuffer();
}
