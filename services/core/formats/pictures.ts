import { fileTypeFromBuffer } from 'file-type';
import sharp, { type Sharp } from 'sharp';
import type { Extract, Read } from './extract.ts';
import { joinPages, MARKER, MOST_SCANS, PAST_LIMIT, type Page } from './media/pages.ts';
import { greyOf, imageOf, recognise } from './media/recognise.ts';
import { scaleToFit, type Picture, type Size } from './picture.ts';
import { host } from './sandbox/host.ts';

const EVERY_CLIENT_SHOWS = ['image/jpeg', 'image/png', 'image/gif', 'image/webp'];
const HEIC = /heic|heif/;
/** These are decoded whole, whatever size is wanted: some 20 bytes for each pixel. */
const DECODED_WHOLE = /heic|heif|avif/;
const AS_IT_IS_BYTES = 2 ** 20;

sharp.cache(false);

/** The prebuilt libvips has no HEVC decoder, which an iPhone's photos need. */
export async function load(bytes: Uint8Array, mediaType: string): Promise<Sharp> {
  if (DECODED_WHOLE.test(mediaType)) await host.room();
  if (!HEIC.test(mediaType)) return sharp(bytes, { autoOrient: true, failOn: 'error' });
  const { data, width, height } = await (await import('heic-decode')).default({ buffer: bytes });
  return sharp(data, { raw: { width, height, channels: 4 } });
}

/** An image's upright size and, given room, the image itself in at most that many pixels. */
export async function picture(
  bytes: Uint8Array,
  mediaType: string,
  pixels: number,
): Promise<{ size: Size; shown?: Picture }> {
  const image = await load(bytes, mediaType);
  const { autoOrient: size, orientation = 1 } = await image.metadata();
  if (pixels === 0) return { size };
  const scale = Math.min(1, scaleToFit(size, pixels));
  const [width, height] = [Math.max(1, Math.floor(size.width * scale)), Math.max(1, Math.floor(size.height * scale))];
  // Decoded even where the original is sent, since a client's model refuses a whole request over one damaged image.
  const jpeg = await image.resize(width, height).flatten({ background: 'white' }).jpeg({ quality: 85 }).toBuffer();
  const usable =
    scale === 1 && orientation === 1 && bytes.length <= AS_IT_IS_BYTES && EVERY_CLIENT_SHOWS.includes(mediaType);
  return {
    size,
    shown: { width, height, ...(usable ? { mediaType, bytes } : { mediaType: 'image/jpeg', bytes: jpeg }) },
  };
}

async function readFax(bytes: Uint8Array, count: number): Promise<Extract> {
  const scans: Page[] = [];
  for (let page = 0; page < count; page++) {
    const seen = page < MOST_SCANS ? await recognise(() => sharp(bytes, { autoOrient: true, page }), true) : null;
    scans.push({ typed: '', seen });
  }
  const { pages = [], ...extract } = joinPages(scans, () => '[No text]');
  return { ...extract, sections: pages.map(({ first, last }, at) => ({ title: `Page ${at + 1}`, first, last })) };
}

/** What is decoded whole is decoded once, and kept in grey, since a phone's is 100 MB in colour. */
async function sourceOf(bytes: Uint8Array, mediaType: string): Promise<() => Sharp> {
  if (!DECODED_WHOLE.test(mediaType)) return () => sharp(bytes, { autoOrient: true, failOn: 'error' });
  const grey = await greyOf(await load(bytes, mediaType));
  return () => imageOf(grey);
}

export const readPicture: Read = async (bytes, { recognising }) => {
  if (!recognising) return { text: '', unrecognised: true };
  const mediaType = (await fileTypeFromBuffer(bytes))?.mime ?? '';
  const tiff = mediaType === 'image/tiff' ? await sharp(bytes).metadata() : undefined;
  if (tiff?.pages && tiff.pages > 1) return readFax(bytes, tiff.pages);
  // A TIFF without colour comes from a scanner.
  const seen = await recognise(await sourceOf(bytes, mediaType), tiff !== undefined && tiff.channels < 3);
  if (!seen) return { text: '', problem: PAST_LIMIT };
  return seen.length > 0 ? { text: `${[MARKER, ...seen].join('\n')}\n`, recognised: true } : { text: '' };
};
