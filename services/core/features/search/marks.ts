/** Where a query is in a name or a snippet, so that a page can mark it. */
import { stemmer } from 'stemmer';
import { completionsOf, isLongEnough } from './prefixes.ts';
import { fold, spelledOut, termsOf } from './words.ts';

/** From and up to, in UTF-16 units. */
export type Mark = [number, number];

const LETTER = /\P{M}\p{M}*/gsu;
const SPACED_WORD = /[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{N}]+/gu;

/** Gives `find` the text as it is folded, in each spelling, and carries what that finds back to the text as it is. */
function marksBy(text: string, find: (folded: string) => Mark[]): Mark[] {
  const found = [String, spelledOut].flatMap((spell) => {
    const letters = Array.from(text.matchAll(LETTER), ({ 0: letter, index }) => ({
      folded: fold(spell(letter)),
      span: [index, index + letter.length] as Mark,
    }));
    const spans = letters.flatMap(({ folded, span }) => Array<Mark>(folded.length).fill(span));
    return find(letters.map(({ folded }) => folded).join('')).map(([from, to]): Mark => [
      spans[from]?.[0] ?? 0,
      spans[to - 1]?.[1] ?? 0,
    ]);
  });
  const joined: Mark[] = [];
  for (const [from, to] of found.sort((a, b) => a[0] - b[0])) {
    const last = joined.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else joined.push([from, to]);
  }
  return joined;
}

const spansOf = (folded: string, pattern: RegExp): Mark[] =>
  Array.from(folded.matchAll(pattern), ({ 0: found, index }) => [index, index + found.length]);

const placesOf = (folded: string, piece: string): Mark[] => spansOf(folded, new RegExp(piece, 'gu'));

export class Marker {
  /** They hold no punctuation, so each is a pattern for itself. */
  readonly #words: string[];
  readonly #stems: Set<string>;
  readonly #begun: string[];

  constructor(query: string) {
    const spellings = termsOf(query).map(({ words, others }) => [words, ...others]);
    this.#words = [...new Set(spellings.flat(2))];
    this.#begun = (spellings.at(-1) ?? []).flatMap((words) => words.slice(-1)).filter(isLongEnough);
    this.#stems = new Set([...this.#words, ...this.#begun.flatMap(completionsOf)].map(stemmer));
  }

  /** Within words too. */
  inName(name: string): Mark[] {
    return marksBy(name, (folded) => [
      ...this.#words.flatMap((word) => placesOf(folded, word)),
      ...this.#wordsIn(folded).filter((span) => !this.#words.some((word) => folded.slice(...span).includes(word))),
    ]);
  }

  inText(text: string): Mark[] {
    const unspaced = this.#words.filter((word) => word.search(SPACED_WORD) < 0);
    return marksBy(text, (folded) => [...this.#wordsIn(folded), ...unspaced.flatMap((word) => placesOf(folded, word))]);
  }

  #wordsIn(folded: string): Mark[] {
    return spansOf(folded, SPACED_WORD).filter((span) => {
      const word = folded.slice(...span);
      return this.#stems.has(stemmer(word)) || this.#begun.some((start) => word.startsWith(start));
    });
  }
}
