/** How text and queries become the same words. A change here needs a new index format. */
import { withoutPiledMarks } from '../../base/text.ts';

/** Scripts that put no spaces between words, and pictographs. Each character is a word, and a run of them a phrase. */
const UNSPACED = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}\p{So}]/gu;
const WORD = /[\p{L}\p{N}\p{M}\p{Co}\p{So}]+/gu;
const BETWEEN_TERMS = /[\s，。、；：！？]+/;
const MOST_TERMS = 32;
const ASCII = /^[\0-\x7f]*$/;

/** Accents, the vowel marks of Hebrew and Arabic, Arabic's stretching stroke, and all that is invisible. */
const MARKS = /(?=\p{M})[\u0300-\u036f\u0591-\u05c7\u0610-\u06ed]|\u0640|\p{Default_Ignorable_Code_Point}/gu;
/** Letters that Unicode does not take apart, and the ways to write one letter or one sign. */
const PLAIN: Record<string, string> = Object.fromEntries(
  "ß:ss æ:ae œ:oe ø:o ł:l đ:d ð:d þ:th ħ:h ŧ:t ı:i ς:σ ٱ:ا ى:ي ی:ي ک:ك ة:ه ’:' ‘:' ʼ:' ʻ:' ‐:-"
    .split(' ')
    .map((pair) => pair.split(':') as [string, string]),
);
const NOT_PLAIN = new RegExp(`[${Object.keys(PLAIN).join('')}]`, 'g');
const ARABIC_DIGIT = /[\u0660-\u0669\u06f0-\u06f9]/g;

/** How these are typed on a keyboard that lacks them. */
const SPELLED_OUT: Record<string, string> = { ä: 'ae', ö: 'oe', ü: 'ue', ø: 'oe', å: 'aa', đ: 'dj' };
const SPELLED = /[äöüøåđ]/giu;
const WITH_SPELLED = /(?<!\p{L})\p{L}{0,40}[äöüøåđ]\p{L}{0,40}/giu;
/** The two halves at a hyphen or an apostrophe, which may end a line. The mark comes first, so that the search is quick. */
const JOINT = /['-](?<=(\p{L}{1,40}).)(?:[ \t\r]{0,8}\n\s{0,40})?(?=(\p{L}{1,40}))/gu;
const UNSEEN_GAP = /[\u200b\u200c](?<=(\p{L}{1,40}).)(?=(\p{L}{1,40}))/gu;

export const TOKENIZER = `porter unicode61 remove_diacritics 0 categories 'L* N* M* Co So'`;

/** A run of words that must stand together, to be found `only` in a path or in a file's text, or else in either. */
export interface Term {
  words: string[];
  /** Other ways to write the same. */
  others: string[][];
  /** Spellings whose last word need only start one. */
  starts?: string[][];
  only?: 'name' | 'body';
}

/** Blind to case, accents, ligatures, width and what is invisible. Line ends stay where they are. */
export function fold(text: string): string {
  if (ASCII.test(text)) return text.toLowerCase();
  return withoutPiledMarks(text)
    .replace(/\u00ad(?=[ \t\r]{0,8}\n)/g, '-')
    .replace(/[™℠]/g, ' $&')
    .replaceAll('´', "'")
    .normalize('NFKD')
    .replace(MARKS, '')
    .normalize('NFC')
    .toLowerCase()
    .replace(NOT_PLAIN, (letter) => PLAIN[letter] ?? letter)
    .replace(ARABIC_DIGIT, (digit) => String(digit.charCodeAt(0) % 16));
}

/** "Müller" as "Mueller". */
export function spelledOut(text: string): string {
  return withoutPiledMarks(text)
    .normalize()
    .replace(SPELLED, (letter) => SPELLED_OUT[letter.toLowerCase()] ?? letter);
}

const spaced = (folded: string): string => folded.replace(UNSPACED, ' $& ');
const wordsIn = (text: string): string[] => spaced(fold(text)).match(WORD) ?? [];

/** Other spellings follow the text as words of their own, so "Mueller" finds "Müller" though "poet" never finds "pot". */
export function indexable(text: string): string {
  const folded = fold(text);
  const joined = Array.from(folded.matchAll(JOINT), ([, before = '', after = '']) => before + after);
  if (ASCII.test(text)) return `${folded} ${joined.join(' ')}`;
  const composed = withoutPiledMarks(text).normalize();
  const others = [
    ...(composed.search(SPELLED) < 0 ? [] : (composed.match(WITH_SPELLED) ?? [])),
    ...Array.from(composed.matchAll(UNSEEN_GAP), (halves) => halves.slice(1).join(' ')),
  ];
  return spaced(`${folded} ${joined.join(' ')} ${fold(spelledOut(others.join(' ')))}`);
}

/** "IRSTaxReturn2024" is also "irs tax return 2024". */
export function indexableName(name: string): string {
  const split = name.replace(
    /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L})(?=\p{N})|(?<=\p{N})(?=\p{L})/gu,
    ' ',
  );
  return indexable(split === name ? name : `${name} ${split}`);
}

function termOf(typed: string): Term[] {
  const words = wordsIn(typed);
  const spellings = [wordsIn(spelledOut(typed)), wordsIn(fold(typed).replace(/(?<=\p{L})['-](?=\p{L})/gu, ''))];
  return words.length ? [{ words, others: spellings.filter((other) => other.join(' ') !== words.join(' ')) }] : [];
}

/** `loosely` takes a question word by word. */
export function termsOf(query: string, loosely = false): Term[] {
  const parts = loosely
    ? [...new Intl.Segmenter(undefined, { granularity: 'word' }).segment(query)].map(({ segment }) => segment)
    : query.replaceAll('\ufeff', '').split(BETWEEN_TERMS);
  return parts.flatMap(termOf).slice(0, MOST_TERMS);
}

/** The terms of a query whose slashes part the names of a path. Undefined if no term has a slash within it. */
export function pathTermsOf(query: string): Term[] | undefined {
  const terms = query.split(BETWEEN_TERMS).flatMap((part) => {
    const names = termsOf(part.replaceAll('/', ' '));
    return names.map((term): Term => ({ ...term, only: names.length > 1 ? 'name' : undefined }));
  });
  return terms.some(({ only }) => only) ? terms.slice(0, MOST_TERMS) : undefined;
}

/** Words hold no punctuation, and are quoted, so nothing that was typed can be FTS syntax. */
export function phrasesOf({ words, others, starts = [] }: Term): string {
  const quoted = (spelling: string[]): string => `"${spelling.join(' ')}"`;
  return `(${[...[words, ...others].map(quoted), ...starts.map((start) => `${quoted(start)} *`)].join(' OR ')})`;
}
