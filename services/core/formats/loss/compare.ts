/** Compares two versions of a file by what they are: text, a document, a picture, or just bytes. It runs in a `Sandbox`. */
import { posix } from 'node:path';
import { formatOf, HEAD_BYTES, type Format, type Kind } from '../kinds.ts';
import { MAY_LINK, withTargets } from '../link-targets.ts';
import { compareBytes } from './chunks.ts';
import { UNALTERED, type Comparison, type Damage } from './comparison.ts';
import { BULK_BYTES, contentOf, textOf, textsOf, type Content } from './content.ts';
import { excerptsOf } from './excerpts.ts';
import { compareWords, gainedRuns, onlyAdds, sampleRuns } from './words.ts';

export interface Pair {
  /** In lower case. */
  name: string;
  before: Buffer;
  after: Buffer;
  /** They are samples of larger files, from their starts on. */
  sampled?: boolean;
  /** The names that files gave up in the same change, with their new ones. Both are as `stemOf` gives them. */
  renames?: Map<string, string>;
}

export const DATA = /\.(jsonc?|geojson|ipynb|ya?ml|toml|xml|svg|plist|gpx|kml)$/;
/** The unchanged text that is read on each side of an edit, in characters and in times its length, and how much must be kept. */
const CONTEXT = { least: 80, times: 10, kept: 0.9 };
/** A picture is worn when it keeps less than this of its pixels or, in a lossy format, of its bytes. */
const UNWORN = { pixels: 0.75, bytes: 0.5 };
/** An editor packs a lossy picture anew. One that looks different with this much of the same bytes was scribbled on. */
const SAME_BYTES = 0.9;

export function stemOf(path: string): string {
  return posix.basename(path).replace(/\.md$/i, '').normalize().toLowerCase();
}

const formatOfBytes = (name: string, bytes: Buffer): Promise<Format & Kind> =>
  formatOf(name, bytes.subarray(0, HEAD_BYTES));

async function parses(name: string, text: string): Promise<boolean> {
  return (await import('./syntax.ts')).parses(name, text);
}

/** A link that leads to the same file as before, by another way, reads as it did. */
async function withLinksMended(text: string, renames = new Map<string, string>()): Promise<string> {
  const { linksIn } = await import('../links.ts');
  return withTargets(text, linksIn(text), ({ target }) => renames.get(stemOf(target)) ?? stemOf(target));
}

async function damageToText({ name, sampled }: Pair, before: string, after: string): Promise<Damage | undefined> {
  if (sampled) return undefined;
  const unknown = (text: string): number => text.split('\ufffd').length - 1;
  if (unknown(before) === 0 && unknown(after) >= 3 && !onlyAdds(before, after)) return 'garbled';
  return DATA.test(name) && !(await parses(name, after)) && (await parses(name, before)) ? 'broken' : undefined;
}

async function compareTexts(pair: Pair): Promise<Comparison> {
  const [before, after] = textsOf(pair.before, pair.after, pair.sampled);
  const damage = await damageToText(pair, before, after);
  const { changed, around } = excerptsOf(before, after);
  const [old, now] = around(CONTEXT.least);
  // Of the whole text, since a link's meaning depends on the lines around it.
  const mendsLinks = async (): Promise<boolean> =>
    /\.(md|markdown|mdx)$/.test(pair.name) &&
    MAY_LINK.test(old) &&
    onlyAdds(await withLinksMended(before, pair.renames), await withLinksMended(after));
  if (onlyAdds(old, now) || (await mendsLinks())) return { ...UNALTERED, alters: damage !== undefined, damage };
  const slight = damage ? undefined : asSlightEdit(around(CONTEXT.least + CONTEXT.times * changed), before.length);
  return { ...(slight ?? compareWords(before, after)), alters: true, damage };
}

/** An edit that leaves nearly all of the lines around it leaves even more of the whole. Otherwise only the whole can tell. */
function asSlightEdit([old, now]: [string, string], length: number): Omit<Comparison, 'alters'> | undefined {
  const share = old.length / length;
  const near = share < 0.5 ? compareWords(old, now) : undefined;
  if (!near || near.isTiny || near.kept < CONTEXT.kept) return undefined;
  return { kept: 1 - (1 - near.kept) * share, size: 1 - (1 - near.size) * share, amount: near.amount / share };
}

function compareDocuments(pair: Pair, before: Content, after: Content): Comparison {
  const words = onlyAdds(before.text, after.text) ? UNALTERED : compareWords(before.text, after.text);
  const others: Comparison[] = [];
  if (before.bulk && before.bulk.length >= BULK_BYTES)
    others.push(compareBytes(before.bulk, after.bulk ?? Buffer.alloc(0)));
  if (before.isMostlyBytes) others.push(compareBytes(pair.before, pair.after));
  const least = others.reduce((worst, other) => (other.kept < worst.kept ? other : worst), words);
  // Its layout and styles are not compared, so any change may have altered them. And no document is a mere line or two.
  return { ...least, alters: true, isTiny: false };
}

async function comparePictures(pair: Pair, was: Kind, is: Kind): Promise<Comparison | undefined> {
  const { lookAt, damageTo, isRedrawn } = await import('./likeness.ts');
  const before = await lookAt(pair.before, was.mediaType).catch(() => undefined);
  if (!before) return undefined;
  const after = await lookAt(pair.after, is.mediaType).catch(() => undefined);
  const size = pair.after.length / pair.before.length;
  const isLossy = was.mediaType === is.mediaType && !/png|gif|tiff/.test(was.mediaType);
  const whole = { alters: true, kept: 1, size: 1, amount: pair.before.length };
  if (!after) return { ...whole, kept: 0, damage: 'broken' };
  const pixels = after.pixels / before.pixels;
  const share = Math.min(size, pixels, 1);
  const damage = await damageTo(before, after, isLossy ? size : 1);
  if (damage) return { ...whole, kept: damage === 'picture' ? 0 : damage === 'quality' ? share : 1, damage };
  if (pixels < UNWORN.pixels || (isLossy && size < UNWORN.bytes))
    return { ...whole, kept: share, size: share, severity: 'worn' };
  const isScribbled =
    isLossy && (await isRedrawn(before, after)) && compareBytes(pair.before, pair.after).kept >= SAME_BYTES;
  return isScribbled ? { ...whole, damage: 'quality' } : whole;
}

/** Undefined where only the bytes can tell. */
async function compareParsed(pair: Pair, was: Format & Kind, is: Format & Kind): Promise<Comparison | undefined> {
  if (was.bulk === 'picture') return comparePictures(pair, was, is);
  const before = await contentOf(pair.name, pair.before, was).catch(() => undefined);
  if (!before) return undefined;
  const after = await contentOf(pair.name, pair.after, is).catch(() => undefined);
  return after ? compareDocuments(pair, before, after) : { ...compareBytes(pair.before, pair.after), damage: 'broken' };
}

export async function compare(pair: Pair): Promise<Comparison> {
  const { name, before, after, sampled } = pair;
  const [was, is] = [await formatOfBytes(name, before), await formatOfBytes(name, after)];
  if (was.kind === 'text' && is.kind === 'text') return compareTexts(pair);
  const isUnknown = was.mediaType === 'application/octet-stream';
  // One picture may take another's place, and so may one ZIP container.
  const isSameKind = was.mediaType === is.mediaType || (was.bulk === is.bulk && /picture|members/.test(was.bulk ?? ''));
  if (isSameKind || isUnknown) return (!sampled && (await compareParsed(pair, was, is))) || compareBytes(before, after);
  const bytes = compareBytes(before, after);
  const isTiny = was.kind === 'text' && compareWords(textOf(before, sampled), '').isTiny;
  return { ...bytes, alters: true, isTiny, damage: isTiny ? undefined : 'kind' };
}

async function wordsIn(name: string, bytes: Buffer): Promise<string> {
  return (await contentOf(name, bytes, await formatOfBytes(name, bytes)).catch(() => undefined))?.text ?? '';
}

/** For each pair, those of the wanted runs of words that it gained. */
export async function runsGained(pairs: Pair[], wanted: number[]): Promise<number[][]> {
  const [found, runs]: [number[][], Set<number>] = [[], new Set(wanted)];
  for (const { name, before, after } of pairs)
    found.push(gainedRuns(await wordsIn(name, before), await wordsIn(name, after), runs));
  return found;
}

export async function runsIn(name: string, bytes: Buffer): Promise<number[]> {
  return sampleRuns(await wordsIn(name, bytes));
}
