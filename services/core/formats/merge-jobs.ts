/** The parts of a merge that take time in proportion to the files, and so may have to run in a `Sandbox`. */
import { isAscii, isUtf8 } from 'node:buffer';
import { charsetOf, decodeText, encodeIfFits, guessCharset, isUtf16, lineFinder } from '../base/text.ts';
import type { Charset } from '../base/text.ts';
import type { Hunk, Joined, Picks } from './hunks.ts';
import { mergeJson } from './json.ts';

export type Sides = [base: Buffer, main: Buffer, branch: Buffer];

/** Stands in for a NUL, which git takes for the sign of a binary file. Unicode keeps it for such private use. */
const NUL = '\ufdd0';

/** Three versions as text, and the encoding that their merge is saved in. */
interface Texts {
  texts: [base: string, main: string, branch: string];
  charset: Charset;
}

/**
 * The versions in a legacy encoding share one guess. A guess for each could differ, and would make the same bytes
 * look changed, or save one side's letters as others.
 */
function decodeSides(sides: Sides): Texts | undefined {
  const isLegacy = (bytes: Buffer): boolean => !isUtf8(bytes) && !charsetOf(bytes).bom && !isUtf16(guessCharset(bytes));
  const model = [sides[1], sides[2], sides[0]].find(isLegacy);
  const legacy = model && guessCharset(model);
  const [base, main, branch] = sides.map((bytes) => decodeText(bytes, isLegacy(bytes) ? legacy : undefined));
  if (!base || !main || !branch || [base, main, branch].some(({ charset }) => charset.inexact)) return undefined;
  // Plain ASCII is at home in a legacy encoding too, so it is no change of one.
  const [was, ours, theirs] = [base, main, branch].map(({ charset }, at) =>
    legacy && charset.name === 'utf-8' && isAscii(sides[at] as Buffer) ? legacy : charset,
  ) as [Charset, Charset, Charset];
  const charset = theirs.name === was.name && theirs.bom === was.bom ? ours : theirs;
  return { texts: [base.text, main.text, branch.text], charset };
}

function encodeMerged(text: string, charset: Charset): Buffer {
  return encodeIfFits(text, charset) ?? Buffer.from(text);
}

export function mergeJsonFiles(...sides: Sides): Buffer | undefined {
  const decoded = decodeSides(sides);
  const merged = decoded?.texts.every(Boolean) && mergeJson(...decoded.texts);
  return decoded && merged ? encodeMerged(merged, decoded.charset) : undefined;
}

export function joinJsonFiles(picks: Picks, ...sides: Sides): Joined | undefined {
  const decoded = decodeSides(sides);
  if (!decoded?.texts.every(Boolean)) return undefined;
  const [hunks, lineAt]: [Hunk[], (offset: number) => number] = [[], lineFinder(decoded.texts[1])];
  const joined = mergeJson(...decoded.texts, (offset, ours, theirs) => {
    const pick = picks.hunks?.[hunks.length] ?? picks.rest;
    hunks.push({ line: lineAt(offset), main: ours, branch: theirs, joins: false });
    return pick === 'branch' ? pick : 'main';
  });
  return joined === undefined ? undefined : { bytes: encodeMerged(joined, decoded.charset), hunks };
}

/** How a merge of plain versions is saved. */
export interface Form {
  charset: Charset;
  /** Every line ends in a bare CR. */
  bareCr: boolean;
}

/** The versions as git merges them: in UTF-8, with lines that end in LF. Undefined unless all are text. */
function toPlain(sides: Sides): { files: Buffer[]; form: Form } | undefined {
  const decoded = decodeSides(sides);
  if (!decoded || decoded.texts.some((text) => text.includes(NUL))) return undefined;
  const { texts, charset } = decoded;
  const bareCr = texts.every((text) => !text.includes('\n')) && texts.some((text) => text.includes('\r'));
  const plain = texts.map((text) => Buffer.from((bareCr ? text.replaceAll('\r', '\n') : text).replaceAll('\0', NUL)));
  return { files: plain, form: { charset, bareCr } };
}

function fromPlain(bytes: Buffer, { charset, bareCr }: Form): Buffer {
  const text = bytes.toString().replaceAll(NUL, '\0');
  return encodeMerged(bareCr ? text.replaceAll('\n', '\r') : text, charset);
}

/** Three versions to plain text, or with the `form` that this gave, their merge back. */
export function recode(form: Form | null, ...files: Buffer[]): { files: Buffer[]; form: Form } | undefined {
  return form ? { files: files.map((bytes) => fromPlain(bytes, form)), form } : toPlain(files as Sides);
}
