/** The parts of a merge that take time in proportion to the files, and so may have to run in a `Sandbox`. */
import { charsetOf, decodeText, encodeText, lineFinder, type Charset } from '../base/text.ts';
import type { Hunk, Joined, Picks } from './hunks.ts';
import { mergeJson } from './json.ts';

export type Sides = [base: Buffer, main: Buffer, branch: Buffer];

/** Main's, unless the branch changed it. */
export function mergedCharset([base, main, branch]: Sides): Charset {
  const [was, theirs] = [charsetOf(base), charsetOf(branch)];
  return theirs.name === was.name && theirs.bom === was.bom ? charsetOf(main) : theirs;
}

export function mergeJsonFiles(...sides: Sides): Buffer | undefined {
  const [base, main, branch] = sides.map((bytes) => decodeText(bytes)?.text);
  const merged = base && main && branch && mergeJson(base, main, branch);
  return merged ? encodeText(merged, mergedCharset(sides)) : undefined;
}

export function joinJsonFiles(picks: Picks, ...sides: Sides): Joined | undefined {
  const [base, main, branch] = sides.map((bytes) => decodeText(bytes)?.text);
  if (!base || !main || !branch) return undefined;
  const [hunks, lineAt]: [Hunk[], (offset: number) => number] = [[], lineFinder(main)];
  const joined = mergeJson(base, main, branch, (offset, ours, theirs) => {
    const pick = picks.hunks?.[hunks.length] ?? picks.rest;
    hunks.push({ line: lineAt(offset), main: ours, branch: theirs, joins: false });
    return pick === 'branch' ? pick : 'main';
  });
  return joined === undefined ? undefined : { bytes: encodeText(joined, mergedCharset(sides)), hunks };
}

/** Undefined for bytes that are not text. */
export function recode(bytes: Buffer, charset: Charset): Buffer | undefined {
  const decoded = decodeText(bytes);
  return decoded && encodeText(decoded.text, charset);
}
