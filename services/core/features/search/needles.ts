/** What an exact or a regular-expression search looks for, and how it finds the lines that have it. */
import { RE2JS } from 're2js';
import { invalid } from '../../base/errors.ts';
import { compilePattern } from '../../base/patterns.ts';
import { countLineEnds } from '../../base/text.ts';
import type { Part } from './content.ts';
import { namesLineEnd, sieveOf } from './sieve.ts';
import { excerpt, type Snippet } from './snippets.ts';

export interface Sought {
  match: 'exact' | 'regex';
  text: string;
}

/** The time for each character grows with this. */
const MOST_INSTRUCTIONS = 2500;

/** Throws for a pattern that is wrong or too large. Exact text is found whether its accents are composed or not. */
export function patternOf({ match, text }: Sought): RE2JS {
  if (match === 'exact') {
    const typed = text.replace(/\r\n?/g, '\n').toWellFormed();
    const forms = new Set([typed, typed.normalize('NFC'), typed.normalize('NFD')]);
    return RE2JS.compile([...forms].map((form) => RE2JS.quote(form)).join('|'));
  }
  const pattern = compilePattern(text, 'query');
  if (pattern.programSize() > MOST_INSTRUCTIONS)
    throw invalid(
      'query',
      `with its repeats written out it has over ${MOST_INSTRUCTIONS} steps. Use + or * for them.`,
      { problem: 'bad_pattern' },
    );
  return pattern;
}

export class Needle {
  readonly #pattern: RE2JS;
  readonly #sieve: RegExp;
  readonly #spansLines: boolean;

  constructor(sought: Sought) {
    this.#pattern = patternOf(sought);
    this.#sieve = sieveOf(this.#pattern);
    this.#spansLines = namesLineEnd(this.#pattern);
  }

  /** Quick, and wrong only in saying yes. */
  mayBeIn(text: string): boolean {
    return text.search(this.#sieve) >= 0;
  }

  /** Each matching line, with a gap for each that was tried in vain, so that no step is long. A snippet costs a second match. */
  *linesIn({ text, line: firstLine }: Part): Generator<(() => Required<Snippet>) | undefined, void> {
    if (this.#spansLines) return yield* this.#stretchesIn(text.replaceAll('\r\n', '\n'), firstLine);
    const numberOf = lineCounter(text, firstLine);
    for (let from = 0; from < text.length;) {
      this.#sieve.lastIndex = from;
      const at = this.#sieve.exec(text)?.index;
      if (at === undefined) return;
      const start = at && text.lastIndexOf('\n', at - 1) + 1;
      from = text.indexOf('\n', at) + 1 || text.length;
      const line = text.slice(start, from).replace(/\r?\n$/, '');
      const snippet = (): Required<Snippet> => {
        const [first, matcher] = [numberOf(start), this.#pattern.matcher(line)];
        return { text: excerpt(line, () => (matcher.find() ? matcher.start() : 0)), lines: { first, last: first } };
      };
      yield this.#pattern.test(line) ? snippet : undefined;
    }
  }

  *#stretchesIn(text: string, firstLine: number): Generator<() => Required<Snippet>, void> {
    const [matcher, numberOf] = [this.#pattern.matcher(text), lineCounter(text, firstLine)];
    for (let from = 0; from < text.length && matcher.find(from);) {
      const at = matcher.start();
      const start = at && text.lastIndexOf('\n', at - 1) + 1;
      from = text.indexOf('\n', Math.max(at, matcher.end() - 1)) + 1 || text.length;
      const stretch = text.slice(start, from).replace(/\n$/, '');
      yield () => {
        const first = numberOf(start);
        return { text: excerpt(stretch, () => at - start), lines: { first, last: first + countLineEnds(stretch) } };
      };
    }
  }
}

/** For offsets that ascend. */
function lineCounter(text: string, line: number): (offset: number) => number {
  let counted = 0;
  return (offset) => {
    line += countLineEnds(text.slice(counted, offset));
    counted = offset;
    return line;
  };
}
