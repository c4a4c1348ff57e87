import { lineFinder } from '../../base/text.ts';
import type { Lines } from '../../view/pages.ts';
import { fold } from './words.ts';

const SNIPPET_CHARACTERS = 240;
/** It takes nothing that a word may hold, or a row of emoji could be matched in ways without number. */
const BETWEEN_WORDS = String.raw`[^\p{L}\p{N}\p{M}\p{Co}\p{So}]{0,8}`;
/** Each "a" before another doubles the ways in which `anySpelling` can match. */
const MOST_DOUBLED = 4;
const WITHIN_WORD = String.raw`(?:['\-]\s{0,48})?`;

export interface Snippet {
  text: string;
  lines?: Lines;
}

/** A line, or the part of a long one around a column. */
export function excerpt(line: string, column: () => number): string {
  const start = line.length > SNIPPET_CHARACTERS ? Math.max(0, column() - SNIPPET_CHARACTERS / 3) : 0;
  const part = line.slice(start, start + SNIPPET_CHARACTERS).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');
  // A slice would keep the whole text in memory.
  return Buffer.from(part).toString();
}

/** A word with a hyphen or an apostrophe anywhere, and with "ue" for "ü" or the reverse. */
function anySpelling(word: string): string {
  const letters = [...word.replace(/([aou])e|(a)a|(d)j/g, '$1$2$3')];
  return letters.map((letter) => letter + ({ a: '[ea]?', o: 'e?', u: 'e?', d: 'j?' }[letter] ?? '')).join(WITHIN_WORD);
}

/** The index matches by stem, so where a term is not there as typed, its last word loses letters until it is. */
function finder(words: string[], folded: string): RegExp | undefined {
  const last = words.at(-1) ?? '';
  const boundary = /^[a-z\d]/.test(words[0] ?? '') ? String.raw`(?<![a-z\d])` : '';
  const endings = [[last, String.raw`(?![a-z\d])`]];
  for (let length = last.length; length >= Math.min(3, last.length); length -= length > 40 ? length - 40 : 1)
    endings.push([last.slice(0, length), '']);
  const spellings = words.join('').split(/a(?=a)/).length > MOST_DOUBLED ? [String] : [String, anySpelling];
  const sources = endings
    .filter(([ending]) => ending?.isWellFormed())
    .flatMap(([ending = '', after = '']) =>
      spellings.map((spell) => [...words.slice(0, -1), ending].map(spell).join(BETWEEN_WORDS) + after),
    );
  // Folding takes out a zero-width space, which may have been all that came before the word.
  return [...sources.map((source) => boundary + source), words.join(BETWEEN_WORDS)]
    .values()
    .map((source) => new RegExp(source, 'gu'))
    .find((expression) => folded.search(expression) >= 0);
}

/** The first line that holds the most terms, where the first of them starts, and the line on which they end. */
function bestLine(folded: string, terms: string[][]): { at: number; column: number; until: number } | undefined {
  const lineOf = lineFinder(folded);
  const lines = new Map<number, { at: number; offset: number; until: number; terms: number }>();
  for (const expression of terms.flatMap((words) => finder(words, folded) ?? [])) {
    let previous = -1;
    for (const { index, 0: found } of folded.matchAll(expression)) {
      const at = lineOf(index) - 1;
      if (at === previous) continue;
      const line = lines.get((previous = at)) ?? { at, offset: index, until: at, terms: 0 };
      lines.set(at, {
        ...line,
        until: Math.max(line.until, lineOf(index + found.length - 1) - 1),
        terms: line.terms + 1,
      });
    }
  }
  const [best] = [...lines.values()].sort((a, b) => b.terms - a.terms || a.at - b.at);
  return best && { ...best, column: best.offset - (folded.lastIndexOf('\n', best.offset) + 1) };
}

/** The line that holds the most terms, or the first line, with those after it as far as they fit. */
export function snippetOf(text: string, firstLine: number, terms: string[][]): Snippet {
  const lines = text.split('\n');
  const first = lines.findIndex((line) => line.trim());
  const best = bestLine(fold(text), terms) ?? { at: first, column: 0, until: first };
  const line = lines[best.at];
  if (line === undefined) return { text: '' };
  let last = best.until;
  let snippet = excerpt(lines.slice(best.at, last + 1).join('\n'), () => {
    // Folding changes lengths, so the column is found again in the original.
    let column = 0;
    for (let step = 2 ** 18; step >= 16; step /= 2)
      if (column + step <= line.length && fold(line.slice(0, column + step)).length <= best.column) column += step;
    return column;
  });
  const isWhole = lines.slice(best.at, last + 1).join('\n') === snippet;
  for (let next; isWhole && (next = lines[last + 1])?.trim() && last < best.at + 2; last++) {
    if (snippet.length + (next?.length ?? 0) >= SNIPPET_CHARACTERS) break;
    snippet += `\n${next}`;
  }
  return { text: snippet.trim(), lines: { first: firstLine + best.at, last: firstLine + last } };
}
