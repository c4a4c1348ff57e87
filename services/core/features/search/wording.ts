/** What a query in words means: whole matches, then matches by path and by pieces of names, then partial ones. */
import type { Match, Ranking, Request, Results } from './ranking.ts';
import { pathTermsOf, termsOf, type Term } from './words.ts';

const ASKING = `how what when where which who whom whose why did does
  como cual cuales cuando cuanta cuantas cuanto cuantos donde que quien quienes`.split(/\s+/);
/** In English and Spanish, as they are once folded. */
const FILLERS = new Set([
  ...ASKING,
  ...`a about am an and any are as at be been by can could do for from had has have i in is it its many me much my
    of on or our should that the their there this to was we were will with would you your
    al con de del el en era es esta estan este fue fueron ha han hay he la las le lo los mi mis nos nuestra nuestro
    o para por se su sus tengo tiene un una y yo`.split(/\s+/),
]);
/** With fewer words that is no question, a file that has only some of them is no answer. */
const FEWEST_FOR_PARTIAL = 3;

/** "what's" is judged by its first half. */
const isFiller = ({ words }: Term): boolean => FILLERS.has(words[0] ?? '') && words.slice(1).join('').length <= 2;

function isQuestion(text: string, terms: Term[]): boolean {
  return terms.length > 1 && (/[?¿？]/.test(text) || ASKING.includes(terms[0]?.words[0] ?? ''));
}

/** One match a file, and the first list's where both have one. */
export function union(first: Match[], second: Match[]): Match[] {
  const keys = new Set(first.map(({ key }) => key));
  return [...first, ...second.filter(({ key }) => !keys.has(key))];
}

/** `loosely` is for notes: content alone counts, and if no file has all the words, some of them do. */
export async function byWording(
  ranking: Ranking,
  given: Request,
  text: string,
  loosely = false,
): Promise<Results & { terms: string[][] }> {
  const request = given.counting ? { ...given, most: Infinity } : given;
  const within = (terms: Term[]): Term[] => (loosely ? terms.map((term) => ({ ...term, only: 'body' })) : terms);
  let terms = termsOf(text);
  const sought = request.hurried ? ranking.begun(terms) : terms;
  let matches = terms.length ? await ranking.byWords(request, within(sought)) : [];
  const hasRoom = (): boolean => !loosely && matches.length < request.most;

  const pathTerms = pathTermsOf(text);
  if (pathTerms && hasRoom()) matches = union(matches, await ranking.byWords(request, pathTerms));
  // In a hurry, the names have been searched already.
  if (terms.length && !request.hurried && hasRoom())
    matches = union(matches, await ranking.byPiecesOfNames(request, terms));

  const isAsked = isQuestion(text, terms);
  const isWordy = !given.counting && terms.length >= FEWEST_FOR_PARTIAL;
  // A long book has every word of a question, so a whole match does not end the search for its answer.
  if (matches.length === 0 ? loosely || isAsked || isWordy : isAsked && !given.counting && hasRoom()) {
    const words = termsOf(text, true);
    const telling = words.filter((term) => !isFiller(term));
    terms = telling.length ? telling : words;
    const some = terms.length ? await ranking.bySomeWords(request, within(terms)) : [];
    matches = union(
      matches,
      some.map((match) => ({ ...match, partial: true })),
    );
  }
  return { matches: matches.slice(0, given.most), count: matches.length, terms: terms.map(({ words }) => words) };
}
