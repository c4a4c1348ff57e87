/** How much of one text another keeps, blind to order, white space, case and line ends. Linear in both. */
import { withoutPiledMarks } from '../../base/text.ts';
import type { Comparison } from './comparison.ts';

/** Scripts that put no space between words count by the character. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const WORD = String.raw`[[\p{L}\p{M}\p{N}]--[${UNSPACED}]]+|[${UNSPACED}\p{So}]`;
const WORDS = new RegExp(String.raw`${WORD}|[\r\n]`, 'gv');
/** All that a replacement could change: words, marks, and the start of each line with its indent. */
const MARKS = new RegExp(String.raw`${WORD}|\S|\n[ \t]*(?=\S)`, 'gv');

const MOST_MISSING = 256;
const EXCERPT = { lines: 6, characters: 160 };
/** With nearly all of its words, a text has only been put in another order. */
const REORDERED = 0.97;
const TINY = { lines: 2, amount: 200, anyway: 40 };

interface Words {
  hashes: number[];
  lengths: number[];
  /** Of each line that has a word: the index after its last. */
  lineEnds: number[];
  amount: number;
}

/** 30 bits, which V8 keeps without a box. */
function mix(hash: number, value: number): number {
  const mixed = Math.imul(hash ^ value, 0x9e3779b1);
  return (mixed ^ (mixed >>> 15)) & 0x3fffffff;
}

/**
 * As `wordsOf`, without a match for each word. It walks bytes, since optimised code may build a string anew for each
 * character that it reads of it, and a large file then takes minutes.
 */
function asciiWordsOf(text: string): Words {
  const words: Words = { hashes: [], lengths: [], lineEnds: [], amount: 0 };
  const bytes = Buffer.from(`${text.toLowerCase()}\n`, 'latin1');
  for (let at = 0, start = 0; at < bytes.length; at++) {
    const code = bytes[at] ?? 0;
    if ((code >= 0x61 && code <= 0x7a) || (code >= 0x30 && code <= 0x39)) continue;
    let hash = at - start;
    for (let letter = start; letter < at; letter++) hash = mix(hash, bytes[letter] ?? 0);
    if (at > start) addWord(words, hash, at - start);
    if (code === 0x0a || code === 0x0d) endLine(words);
    start = at + 1;
  }
  return words;
}

function hashOf(word: string): number {
  let hash = word.length;
  for (let at = 0; at < word.length; at++) hash = mix(hash, word.charCodeAt(at));
  return hash;
}

function addWord(words: Words, hash: number, length: number): void {
  words.hashes.push(hash);
  words.lengths.push(length);
  words.amount += length;
}

function endLine({ hashes, lineEnds }: Words): void {
  if (hashes.length > (lineEnds.at(-1) ?? 0)) lineEnds.push(hashes.length);
}

function wordsOf(text: string): Words {
  if (!/[\x80-\uffff]/.test(text)) return asciiWordsOf(text);
  const words: Words = { hashes: [], lengths: [], lineEnds: [], amount: 0 };
  for (const [word] of `${withoutPiledMarks(text).normalize().toLowerCase()}\n`.matchAll(WORDS)) {
    if (word === '\n' || word === '\r') endLine(words);
    else addWord(words, hashOf(word), word.length);
  }
  return words;
}

function countsOf({ hashes }: Words): Map<number, number> {
  const counts = new Map<number, number>();
  for (const hash of hashes) counts.set(hash, (counts.get(hash) ?? 0) + 1);
  return counts;
}

/** The run of three words that starts at each word. */
function runsOf({ hashes }: Words): number[] {
  return hashes.slice(2).map((third, at) => mix(mix(mix(3, hashes[at] ?? 0), hashes[at + 1] ?? 0), third));
}

function linesOf({ hashes, lineEnds }: Words): number[] {
  return lineEnds.map((end, at) => hashes.slice(lineEnds[at - 1] ?? 0, end).reduce(mix, 1));
}

function spread(values: number[], most: number): number[] {
  const step = Math.max(1, values.length / most);
  return Array.from({ length: Math.min(most, values.length) }, (_, at) => values[Math.floor(at * step)] ?? 0);
}

/** Whether `after` is `before` with nothing but insertions. */
export function onlyAdds(before: string, after: string): boolean {
  const marksOf = (text: string): RegExpStringIterator<RegExpExecArray> =>
    withoutPiledMarks(text).normalize().replace(/\r\n?/g, '\n').trimStart().matchAll(MARKS);
  const wanted = marksOf(before);
  let next = wanted.next();
  for (const [mark] of marksOf(after)) {
    if (next.done) break;
    if (mark === next.value[0]) next = wanted.next();
  }
  return next.done === true;
}

function removedLines(before: string, after: string): string[] {
  const linesIn = (text: string): string[] => text.split(/[\r\n]+/).map((line) => line.trim());
  const staying = new Set(linesIn(after));
  const gone = linesIn(before)
    .values()
    .filter((line) => line && !staying.has(line));
  return gone
    .take(EXCERPT.lines)
    .map((line) => line.slice(0, EXCERPT.characters).toWellFormed())
    .toArray();
}

export function compareWords(before: string, after: string): Omit<Comparison, 'alters'> {
  const [old, now] = [wordsOf(before), wordsOf(after)];
  const { amount } = old;
  if (amount === 0) return { kept: 1, size: 1, amount, isTiny: true };

  const stock = countsOf(now);
  const [runs, lines] = [new Set(runsOf(now)), new Set(linesOf(now))];
  const inContext = new Uint8Array(old.hashes.length);
  const missing = runsOf(old).filter((run, at) => !runs.has(run) || !inContext.fill(1, at, at + 3));
  linesOf(old).forEach((line, at) => lines.has(line) && inContext.fill(1, old.lineEnds[at - 1] ?? 0, old.lineEnds[at]));

  // What a text repeats is its boilerplate, which another of its sort would have too.
  const counts = countsOf(old);
  const weights = old.hashes.map((hash, at) => (old.lengths[at] ?? 0) / Math.sqrt(counts.get(hash) ?? 1));
  const whole = weights.reduce((sum, weight) => sum + weight);

  // Each word of the new text stands for one of the old, first for one that is still among its neighbours.
  const claim = (wanted: number): number =>
    old.hashes.reduce((sum, hash, at) => {
      const left = inContext[at] === wanted ? (stock.get(hash) ?? 0) : 0;
      if (left) stock.set(hash, left - 1);
      return left ? sum + (weights[at] ?? 0) : sum;
    }, 0) / whole;
  const [together, apart] = [claim(1), claim(0)];
  return {
    // Any two texts of one language or one table share many words, so a word without its neighbours says little.
    kept: together + (together + apart >= REORDERED ? apart : apart / 4),
    size: now.amount / amount,
    amount,
    isTiny: amount < TINY.anyway || (amount < TINY.amount && old.lineEnds.length <= TINY.lines),
    missing: spread(missing, MOST_MISSING),
    removed: removedLines(before, after),
  };
}

/** A sample of a text's runs, by which to know a copy of it. */
export function sampleRuns(text: string): number[] {
  return spread([...new Set(runsOf(wordsOf(text)))], MOST_MISSING);
}

/** Those of the wanted runs that `after` has, and `before` had not. */
export function gainedRuns(before: string, after: string, wanted: Set<number>): number[] {
  const found = new Set(runsOf(wordsOf(after)).filter((run) => wanted.has(run)));
  if (found.size) for (const run of runsOf(wordsOf(before))) found.delete(run);
  return [...found];
}
