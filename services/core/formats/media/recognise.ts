/** From a scan or a photo to its lines of text. It runs in a `Sandbox`, and asks the box to run Tesseract. */
import sharp, { type Sharp } from 'sharp';
import { host, type Grey } from '../sandbox/host.ts';
import { letteringIn, type Lettering } from './lettering.ts';
import { evenlyLit, negative } from './lighting.ts';
import { linesOf, type Reading } from './words.ts';

const SMALL_PIXELS = 2_500_000;
const LARGE_PIXELS = 16_000_000;
/** Tesseract reads best when small letters are about this many pixels high. */
const LETTER_PIXELS = 22;
const MOST_ENLARGED = 3;
/** A reading that is this sure is the right way up. */
const SURE = 75;
/** One that is this unsure, either way up, may lie on its side. */
const LOST = 50;
/** A gain and an offset that darken faint ink and whiten paper's grain, which would pass for parts of commas. */
const CONTRAST = [1.5, -87] as const;

export const imageOf = ({ pixels, width, height }: Grey): Sharp =>
  sharp(pixels, { raw: { width, height, channels: 1 } });

export async function greyOf(image: Sharp): Promise<Grey> {
  const grey = image.flatten({ background: 'white' }).toColourspace('b-w');
  const { data, info } = await grey.raw({ depth: 'uchar' }).toBuffer({ resolveWithObject: true });
  return { width: info.width, height: info.height, pixels: data };
}

function scaled(image: Sharp, { width, height }: { width: number; height: number }, scale: number): Promise<Grey> {
  const side = (length: number): number => Math.max(1, Math.round(length * scale));
  return greyOf(image.resize(side(width), side(height), { fit: 'fill' }));
}

/** Dark letters on light, unless there are far more of the other kind, as on a screen. */
function look(small: Grey): (Lettering & { light: boolean }) | undefined {
  const [dark, light] = [small, negative(small)].map((grey) => letteringIn(grey));
  if (light && light.letters > 2 * (dark?.letters ?? 0)) return { ...light, light: true };
  return dark && { ...dark, light: false };
}

const turned = (grey: Grey, angle: number): Promise<Grey> =>
  greyOf(imageOf(grey).rotate(angle, { background: 'white' }));

async function read(grey: Grey, angles: number[], page: boolean): Promise<string[] | null> {
  let best: Reading | undefined;
  for (const angle of angles) {
    if (best && best.confidence >= (angle === 90 ? LOST : SURE)) break;
    const table = await host.words(await turned(grey, angle), page);
    if (table === null) return best?.lines ?? null;
    const reading = linesOf(table);
    if (!best || reading.weight > best.weight) best = reading;
  }
  return best?.lines ?? [];
}

/**
 * A `page` is read unless it is blank. Anything else is read only if a small copy of it shows lettering.
 * Null if it is past a limit.
 */
export async function recognise(source: () => Sharp, page: boolean): Promise<string[] | null> {
  const { autoOrient: size } = await source().metadata();
  const fit = (pixels: number): number => Math.sqrt(pixels / (size.width * size.height));
  const shrink = Math.min(1, fit(SMALL_PIXELS));
  const small = await scaled(source(), size, shrink);
  const found = look(small);
  if (!found) {
    const lit = page ? evenlyLit(small, LETTER_PIXELS / 2) : undefined;
    return lit?.pixels.some((value) => value < 128) ? read(lit, [0], page) : [];
  }

  const letter = found.size / shrink;
  const scale = Math.min(LETTER_PIXELS / letter, MOST_ENLARGED, fit(LARGE_PIXELS));
  const large = await scaled(source(), size, scale);
  const lit = evenlyLit(found.light ? negative(large) : large, Math.max(4, Math.round((letter * scale) / 2)));
  const level = await turned(await greyOf(imageOf(lit).linear(...CONTRAST)), -found.angle);
  return read(level, page ? [0, 180, 90, 270] : [0, 180], page);
}
