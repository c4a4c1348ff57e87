import ExifReader, { type ExpandedTags } from 'exifreader';
import type { Facts } from '../extract.ts';
import { cameraOf, known, placeOf, sizeOf, timeOf } from './facts.ts';
import { SparseView } from './sparse.ts';

type Tags = Record<string, { value?: unknown; description?: string } | undefined>;

const EXIF = [
  ...['Make', 'Model', 'Orientation', 'SubfileType', 'ImageWidth', 'ImageLength', 'PixelXDimension', 'PixelYDimension'],
  ...['DateTimeOriginal', 'OffsetTimeOriginal', 'DateTimeDigitized', 'OffsetTimeDigitized'],
];

function read(view: DataView): ExpandedTags {
  const includeTags = { exif: EXIF, gps: true, xmp: true, file: true, png: true, riff: true, gif: true } as const;
  return ExifReader.loadView(view, { expanded: true, includeTags });
}

async function sizeIn(view: DataView, tags: ExpandedTags): Promise<Facts> {
  const { exif = {}, file = {}, png, riff, gif } = tags as Record<string, Tags | undefined>;
  const type = String(file.FileType?.value);
  // HEIC and AVIF are cropped and turned by their container, whatever their Exif says. A plain WebP has no header.
  if (type === 'heic' || type === 'avif' || (type === 'webp' && !riff?.ImageWidth)) {
    const { default: sharp } = await import('sharp');
    // Its limits are for decoding, and refuse a phone's many tiles. A header that it cannot read loses only the size.
    const image = sharp(view.buffer as ArrayBuffer, { limitInputPixels: false, unlimited: true });
    const size = await image.metadata().catch(() => undefined);
    return sizeOf(size?.width, size?.height, false);
  }
  const header = { ...file, ...png, ...riff, ...gif };
  // The first picture in a camera's raw file is often its thumbnail.
  const first = exif.SubfileType?.value === 1 ? {} : exif;
  const width = header['Image Width'] ?? header.ImageWidth ?? first.ImageWidth ?? exif.PixelXDimension;
  const height = header['Image Height'] ?? header.ImageHeight ?? first.ImageLength ?? exif.PixelYDimension;
  return sizeOf(width?.value, height?.value, Number(exif.Orientation?.value) >= 5);
}

/** From a photo's first block, and whatever else of it holds metadata. No pixel is decoded. */
export async function photoFacts(size: number, head: Uint8Array): Promise<Facts> {
  const view = new SparseView(size, head);
  const tags = await view.settle(read);
  const { exif = {}, xmp = {} } = tags as Record<string, Tags | undefined>;
  return known({
    taken_at:
      timeOf(exif.DateTimeOriginal?.description, exif.OffsetTimeOriginal?.description) ??
      timeOf(xmp.DateTimeOriginal?.description) ??
      timeOf(exif.DateTimeDigitized?.description, exif.OffsetTimeDigitized?.description) ??
      timeOf(xmp.DateCreated?.description) ??
      timeOf(xmp.CreateDate?.description),
    ...(await sizeIn(view, tags)),
    camera: cameraOf(exif.Make?.description, exif.Model?.description),
    location: placeOf(tags.gps?.Latitude, tags.gps?.Longitude),
  });
}
