/** Whether a picture is still the same one, and as good. */
import sharp from 'sharp';
import { load } from '../pictures.ts';
import type { Damage } from './comparison.ts';

const SIDE = 24;
const SAME_PICTURE = 0.8;
/** Of 255. Below it a picture is one colour, and has no pattern to correlate. */
const FLAT = 1;
/** Of 255. Turning a picture moves no point of its thumbnail further. */
const ROUNDING = 8;

export interface Look {
  pixels: number;
  hasExif: boolean;
  /** Its colour profile. */
  icc: string | undefined;
  /** Red, green and blue, `SIDE` by `SIDE`. */
  thumbnail: Buffer;
}

/** Throws if any part of it does not decode. */
export async function lookAt(bytes: Uint8Array, mediaType: string): Promise<Look> {
  const image = await load(bytes, mediaType);
  const { width, height, pages = 1, exif, icc } = await image.metadata();
  const thumbnail = await image
    .resize(SIDE, SIDE, { fit: 'fill' })
    .flatten({ background: 'white' })
    .toColourspace('srgb')
    .raw({ depth: 'uchar' })
    .toBuffer();
  return { pixels: width * height * pages, hasExif: exif !== undefined, icc: icc?.toString('latin1'), thumbnail };
}

const mean = (values: number[]): number => values.reduce((sum, value) => sum + value) / values.length;

function isAlike(a: number[], b: number[]): boolean {
  const [x, y] = [a, b].map((values) => {
    const middle = mean(values);
    return values.map((value) => value - middle);
  }) as [number[], number[]];
  const [spreadX, spreadY] = [x, y].map((values) => Math.sqrt(mean(values.map((value) => value ** 2)))) as [
    number,
    number,
  ];
  if (spreadX < FLAT) return mean(a.map((value, at) => Math.abs(value - (b[at] ?? 0)))) < 8 * FLAT;
  return mean(x.map((value, at) => value * (y[at] ?? 0))) / (spreadX * spreadY) >= SAME_PICTURE;
}

function colourOf(thumbnail: Buffer): number {
  return mean(Array.from(thumbnail, (value, at) => Math.abs(value - (thumbnail[at - (at % 3)] ?? 0))));
}

/** Turning or mirroring it loses nothing. */
async function isSamePicture(before: Buffer, after: Buffer, matches = isAlike): Promise<boolean> {
  const raw = { width: SIDE, height: SIDE, channels: 3 } as const;
  for (const isMirrored of [false, true]) {
    for (const angle of [0, 90, 180, 270]) {
      const turned = await sharp(after, { raw }).flop(isMirrored).rotate(angle).raw().toBuffer();
      if (matches([...before], [...turned])) return true;
    }
  }
  return false;
}

/** Whether it is drawn differently, by more than a turn or a new profile explains. */
export async function isRedrawn(before: Look, after: Look): Promise<boolean> {
  const isEqual = (a: number[], b: number[]): boolean =>
    a.every((value, at) => Math.abs(value - (b[at] ?? 0)) <= ROUNDING);
  return before.icc === after.icc && !(await isSamePicture(before.thumbnail, after.thumbnail, isEqual));
}

/** `shrinkage` is the new file's size as a share of the old, where both are in one lossy format. */
export async function damageTo(before: Look, after: Look, shrinkage: number): Promise<Damage | undefined> {
  if (!(await isSamePicture(before.thumbnail, after.thumbnail))) return 'picture';
  const lostColour = colourOf(before.thumbnail) > 4 * FLAT && colourOf(after.thumbnail) < FLAT;
  if (after.pixels < before.pixels / 2 || shrinkage < 1 / 4 || lostColour) return 'quality';
  return before.hasExif && !after.hasExif ? 'metadata' : undefined;
}
