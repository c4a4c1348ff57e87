/**
 * The start of a word that is still being typed. The index holds stems, and FTS5 stems a prefix too: it would take "pay"
 * for "pai", and find "paint" but not "payment". Nor does "runni" start the stem of "running".
 */
import { stemmer } from 'stemmer';
import type { IndexFile } from './index-file.ts';
import type { Term } from './words.ts';

/** Fewer letters start too many words to say anything. */
const SHORTEST = 3;
const MOST_STARTS = 200;
const AFTER_ALL = '\u{10ffff}';

/** What stemming takes off a word, so that what was typed may run on into one of these. */
const SUFFIXES =
  `ed ing ies ied ily ely ly al ally ance ancy ant ate ated ating ation ational ator able ably ability ence
  ency ent ently ement ment er ful fully fulness ible ibility ic ical ically ion ional ism ity ive ively iveness ize
  ized izing ization ness ous ously ousness`.split(/\s+/);

/** The whole words that it may become, and whose stems it does not start. */
export function completionsOf(typed: string): string[] {
  const words = SUFFIXES.flatMap((suffix) =>
    [...suffix].flatMap((_, length) =>
      length > 0 && typed.length - length >= SHORTEST && typed.endsWith(suffix.slice(0, length))
        ? typed + suffix.slice(length)
        : [],
    ),
  );
  return [...new Map(words.map((word) => [stemmer(word), word]))].flatMap(([stem, word]) =>
    stem.startsWith(typed) || stem === stemmer(typed) ? [] : word,
  );
}

const isOwnStem = (word: string): boolean => stemmer(word) === word;

/** Prefixes that stemming leaves alone, and whole words, which together cover the index's stems that start so. */
function stemsFrom(index: IndexFile, typed: string): { starts: string[]; words: string[] } {
  if (isOwnStem(typed)) return { starts: [typed], words: [] };
  index.run('CREATE VIRTUAL TABLE IF NOT EXISTS temp.vocabulary USING fts5vocab(main, words, instance)');
  const sql = 'SELECT term FROM vocabulary WHERE term >= @from AND term <= @last LIMIT 1';
  const [starts, words]: [string[], string[]] = [[], []];
  for (let from = typed; starts.length + words.length < MOST_STARTS;) {
    const stem = index.get<{ term: string }>(sql, { from, last: typed + AFTER_ALL })?.term;
    if (stem === undefined) break;
    const letters = [...stem];
    const start = letters
      .map((_, at) => letters.slice(0, at + 1).join(''))
      .find((part) => part.length > typed.length && isOwnStem(part));
    // A stem would be stemmed again, unless an "e" is there to be taken off instead.
    if (start) starts.push(start);
    else words.push(`${stem}e`);
    from = start ? start + AFTER_ALL : `${stem} `;
  }
  return { starts, words };
}

export function isLongEnough(typed: string): boolean {
  return [...typed].length >= SHORTEST;
}

/** The same term, which its last word now only has to start. */
export function begun(index: IndexFile, term: Term): Term {
  const spellings = [term.words, ...term.others].filter((words) => isLongEnough(words.at(-1) ?? ''));
  const result = { ...term, others: [...term.others], starts: [] as string[][] };
  for (const spelling of spellings) {
    const [head, typed = ''] = [spelling.slice(0, -1), spelling.at(-1)];
    const { starts, words } = stemsFrom(index, typed);
    result.starts.push(...starts.map((start) => [...head, start]));
    result.others.push(...[...words, ...completionsOf(typed)].map((word) => [...head, word]));
  }
  return result;
}
