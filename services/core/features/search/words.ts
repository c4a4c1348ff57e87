/** How text and queries become the same words. A change here needs a new index format. */

/** Scripts that put no spaces between words, and pictographs. Each character is a word, and a run of them a phrase. */
const UNSPACED = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}\p{So}]/gu;
const WORD = /[\p{L}\p{N}\p{M}\p{Co}\p{So}]+/gu;
const BETWEEN_TERMS = /[\s，。、；：！？]+/;
const MOST_TERMS = 32;

export const TOKENIZER = `porter unicode61 remove_diacritics 0 categories 'L* N* M* Co So'`;

/** Blind to case, accents, ligatures and width. Line ends stay where they are. */
export function fold(text: string): string {
  if (/^[\0-\x7f]*$/.test(text)) return text.toLowerCase();
  const bare = text.normalize('NFKD').replace(/[\u0300-\u036f]|\u00ad|\ufe0f/g, '');
  return bare.normalize('NFC').toLowerCase().replaceAll('ς', 'σ').replaceAll('ß', 'ss');
}

export function indexable(text: string): string {
  return fold(text).replace(UNSPACED, ' $& ');
}

/** "TaxReturn2024" is also "tax return 2024". */
export function indexableName(name: string): string {
  const split = name.replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{L})(?=\p{N})|(?<=\p{N})(?=\p{L})/gu, ' ');
  return indexable(split === name ? name : `${name} ${split}`);
}

/** Each term is a run of words that must stand together. `loosely` takes a question word by word. */
export function termsOf(query: string, loosely = false): string[][] {
  const parts = loosely
    ? [...new Intl.Segmenter(undefined, { granularity: 'word' }).segment(query)].map(({ segment }) => segment)
    : query.split(BETWEEN_TERMS);
  const terms = parts.map((part) => indexable(part).match(WORD) ?? []).filter((words) => words.length);
  return terms.slice(0, MOST_TERMS);
}

/** The terms of a query whose slashes part the names of a path. Undefined if no term has a slash within it. */
export function pathTermsOf(query: string): { words: string[]; isName: boolean }[] | undefined {
  const terms = query.split(BETWEEN_TERMS).flatMap((part) => {
    const names = termsOf(part.replaceAll('/', ' '));
    return names.map((words) => ({ words, isName: names.length > 1 }));
  });
  return terms.some(({ isName }) => isName) ? terms.slice(0, MOST_TERMS) : undefined;
}

/** Words hold no punctuation, and are quoted, so nothing that was typed can be FTS syntax. */
export function phraseOf(words: string[]): string {
  return `"${words.join(' ')}"`;
}
