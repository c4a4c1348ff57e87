import { fileTypeFromBuffer } from 'file-type';
import sharp, { type Sharp } from 'sharp';
import { isTiff } from './kinds.ts';
import type { Size, ThumbnailSize } from './picture.ts';
import { load } from './pictures.ts';

/** Not whatever else libvips would draw, such as an SVG under a photo's name. */
const DRAWN = /^image\/(jpeg|png|apng|gif|webp|avif|tiff|heic|heif)/;
/** A small one fills a square tile, so its shorter side counts, and a panorama loses its ends. */
const SMALL = { shorter: 360, longer: 720 };
const LARGE = 2048;

function scaleOf({ width, height }: Size, size: ThumbnailSize): number {
  const longer = Math.max(width, height);
  return size === 'small' ? SMALL.shorter / Math.min(width, height) : LARGE / longer;
}

async function open(bytes: Uint8Array, size: ThumbnailSize): Promise<Sharp> {
  const start = Buffer.from(bytes.subarray(0, 1024)).toString('latin1');
  const mediaType = isTiff(start) ? 'image/tiff' : ((await fileTypeFromBuffer(bytes))?.mime ?? '');
  if (DRAWN.test(mediaType)) return load(bytes, mediaType);
  if (!start.includes('%PDF-')) throw new Error('it is neither a picture nor a PDF');
  const { firstPage } = await import('./pdf.ts');
  const { pixels, width, height } = await firstPage(bytes, (page) =>
    Math.min(scaleOf(page, size), scaleOf(page, 'large')),
  );
  return sharp(pixels, { raw: { width, height, channels: 4 } });
}

/** A picture, or a PDF's first page, as an upright WebP in sRGB that holds none of the file's metadata. */
export async function thumbnail(bytes: Uint8Array, size: ThumbnailSize): Promise<Uint8Array> {
  const image = await open(bytes, size);
  const { autoOrient: whole } = await image.metadata();
  const scale = Math.min(1, scaleOf(whole, size));
  const side = (length: number): number =>
    Math.min(size === 'small' ? SMALL.longer : LARGE, Math.max(1, Math.round(length * scale)));
  return image
    .resize(side(whole.width), side(whole.height))
    .webp({ quality: size === 'small' ? 72 : 82, effort: 2 })
    .toBuffer();
}
