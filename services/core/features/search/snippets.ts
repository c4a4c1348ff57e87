import type { Lines } from '../../view/pages.ts';
import { fold } from './words.ts';

const SNIPPET_CHARACTERS = 240;
const BETWEEN_WORDS = String.raw`[^\p{L}\p{N}]{0,8}`;

export interface Snippet {
  text: string;
  lines?: Lines;
}

/** The index matches by stem, so where a term is not there as typed, its last word loses letters until it is. */
function finder(words: string[], folded: string): RegExp | undefined {
  const last = words.at(-1) ?? '';
  const boundary = /^[a-z\d]/.test(words[0] ?? '') ? String.raw`(?<![a-z\d])` : '';
  const endings = [`${last}(?![a-z\\d])`];
  for (let length = last.length; length >= Math.min(3, last.length); length--) endings.push(last.slice(0, length));
  return endings
    .filter((ending) => ending.isWellFormed())
    .map((ending) => new RegExp(boundary + [...words.slice(0, -1), ending].join(BETWEEN_WORDS), 'u'))
    .find((expression) => expression.test(folded));
}

/** The line that holds the most terms, or the first line, with those after it as far as they fit. */
export function snippetOf(text: string, firstLine: number, terms: string[][]): Snippet {
  const folded = fold(text);
  const finders = terms.flatMap((words) => finder(words, folded) ?? []);
  let best = { at: -1, score: -1, column: 0 };
  for (const [at, line] of folded.split('\n').entries()) {
    const columns = finders.map((expression) => line.search(expression)).filter((column) => column >= 0);
    if (line.trim() && columns.length > best.score) best = { at, score: columns.length, column: columns[0] ?? 0 };
    if (best.score === finders.length) break;
  }
  const lines = text.split('\n');
  const line = lines[best.at];
  if (line === undefined) return { text: '' };
  let last = best.at;
  let snippet = line;
  if (line.length > SNIPPET_CHARACTERS) {
    // Folding changes lengths, so the column is found again in the original.
    let column = 0;
    for (let step = 2 ** 18; step >= 16; step /= 2)
      if (column + step <= line.length && fold(line.slice(0, column + step)).length <= best.column) column += step;
    const start = Math.max(0, column - SNIPPET_CHARACTERS / 3);
    snippet = line.slice(start, start + SNIPPET_CHARACTERS).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');
  }
  for (let next; (next = lines[last + 1])?.trim() && last < best.at + 2; last++) {
    if (snippet.length + (next?.length ?? 0) >= SNIPPET_CHARACTERS) break;
    snippet += `\n${next}`;
  }
  return { text: snippet.trim(), lines: { first: firstLine + best.at, last: firstLine + last } };
}
