/** Tesseract's table of words, as lines without the noise that it makes of textures and edges. */

const LEAST_LINE = 50;
const LEAST_WORD = 30;
const SURE_WORD = 75;
/** Of letters in sure words. Less than this is a chance likeness. */
const LEAST_WEIGHT = 6;
const PROSE_WORDS = 5;

interface Word {
  text: string;
  confidence: number;
  letters: number;
  left: number;
  right: number;
  block: string;
}

interface Line {
  block: string;
  top: number;
  bottom: number;
  words: Word[];
}

export interface Reading {
  lines: string[];
  /** Out of 100, over all that was seen. */
  confidence: number;
  weight: number;
}

const lettersIn = (words: Word[]): number => words.reduce((sum, { letters }) => sum + letters, 0);
const isSure = ({ confidence, letters }: Word): boolean => confidence >= SURE_WORD && letters >= 3;

function confidenceOf(words: Word[]): number {
  return words.reduce((sum, { confidence, letters }) => sum + confidence * letters, 0) / (lettersIn(words) || 1);
}

/** A doubtful word inside a good line stays, since a line that lacks it would look whole. */
function trimmed({ words, ...line }: Line): Line[] {
  const isSolid = ({ confidence, letters, text }: Word): boolean =>
    letters >= 3 ? confidence >= LEAST_WORD || /\d\d/.test(text) : confidence >= (letters ? 60 : 85) && text !== '|';
  const kept = words.slice(Math.max(0, words.findIndex(isSolid)), words.findLastIndex(isSolid) + 1);
  const isGood = kept.some(isSure) || confidenceOf(kept) >= (lettersIn(kept) >= 4 ? LEAST_LINE : 90);
  return isGood ? [{ ...line, words: kept }] : [];
}

function parse(table: string): Line[] {
  const lines: Line[] = [];
  for (const row of table.split(/\r?\n/)) {
    const [level, , block = '', , , , left, top, width, height, confidence, word = ''] = row.split('\t');
    const text = word.trim();
    const letters = text.match(/[\p{L}\d]/gu)?.length ?? 0;
    if (level === '4') lines.push({ block, top: Number(top), bottom: Number(top) + Number(height), words: [] });
    if (level === '5' && text)
      lines.at(-1)?.words.push({
        text,
        letters,
        block,
        confidence: Number(confidence),
        left: Number(left),
        right: Number(left) + Number(width),
      });
  }
  return lines;
}

/** Tesseract gives a bill's amounts after all of its items. Only columns of prose are left one after the other. */
function inRows(lines: Line[]): Line[] {
  const blocks = Map.groupBy(lines, ({ block }) => block);
  const isProse = (block: Line[]): boolean =>
    block.length >= 3 && block.flatMap(({ words }) => words).length >= PROSE_WORDS * block.length;
  const prose = new Set([...blocks].filter(([, block]) => isProse(block)).map(([name]) => name));
  const spans = (one: Line, other: Line): boolean =>
    Math.abs(other.top + other.bottom - one.top - one.bottom) < one.bottom - one.top;
  const rows: Line[] = [];
  for (const line of lines) {
    const row = rows.find(
      (each) =>
        each.block !== line.block &&
        !(prose.has(each.block) && prose.has(line.block)) &&
        spans(each, line) &&
        spans(line, each),
    );
    if (row) row.words = [...row.words, ...line.words].sort((a, b) => a.left - b.left);
    else rows.push(line);
  }
  return rows;
}

/** The edge of a column of amounts can fall inside a longer amount, which must not come apart. */
function textOf({ words, top, bottom }: Line): string {
  const isOneNumber = (word: Word, before?: Word): boolean =>
    before !== undefined &&
    before.block !== word.block &&
    /\d$/.test(before.text) &&
    /^\d/.test(word.text) &&
    word.left - before.right < (bottom - top) / 3;
  return words.map((word, at) => (at === 0 || isOneNumber(word, words[at - 1]) ? '' : ' ') + word.text).join('');
}

export function linesOf(table: string): Reading {
  const seen = parse(table);
  const all = seen.flatMap(({ words }) => words);
  const weight = lettersIn(all.filter(isSure));
  // Digits are judged only once they are in their row, where they may be the start of an amount.
  const pieces = seen.flatMap((line) => (line.words.some(({ text }) => /\d/.test(text)) ? [line] : trimmed(line)));
  const lines = inRows(pieces).flatMap(trimmed).map(textOf);
  return { lines: weight < LEAST_WEIGHT ? [] : lines, confidence: confidenceOf(all), weight };
}
