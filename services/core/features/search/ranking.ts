import { each, gather, Pace, sorted } from '../../../storage/slices.ts';
import type { PathKey } from '../../base/paths.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import { idOf, type Entry, type Slot } from '../../catalog/entry.ts';
import type { Ask } from './channel.ts';
import { datingOf, isInDates } from './filters.ts';
import type { Host, Moment, Sighting } from './host.ts';
import type { IndexFile, Place, Stretch } from './index-file.ts';
import { Outlook, type Reach } from './outlook.ts';
import { begun } from './prefixes.ts';
import { FOLDER_SCORE, presenceOf, scoresOf } from './scores.ts';
import type { Snippet } from './snippets.ts';
import { phrasesOf, type Term } from './words.ts';

export interface QueryParts {
  index: IndexFile;
  catalog: Catalog;
  host: Ask<Host>;
}

export interface Request extends Reach {
  /** By which the host knows whose search it is. */
  search: number;
  views: [Moment, ...Moment[]];
  most: number;
  /** Gives each file once, and counts those beyond `most` too. */
  counting: boolean;
  /** For a person who is typing: very many matches are not weighed, and come latest first. */
  hurried?: boolean;
}

/** One that is `partial` has only some of the words. */
export type Match = Stretch & Sighting & { partial?: boolean; snippet?: Snippet };

export interface Results {
  matches: Match[];
  /** Of all that match, when `counting`. */
  count: number;
}

/** There may be one for every file, so it is kept small. */
interface Candidate {
  id: number;
  outlook: Outlook;
  score: number;
  stretch?: Stretch;
}

const PAGE_PLACES = 1000;
const MOST_PAGES = 64;
const MOST_WEIGHED_IN_A_HURRY = 2000;
const ADMITTED_AT_ONCE = 100;
/** What a term scores by being there at all, so that having more of the words counts above repeating a few. */
const HELD = 2;
/** The index of names' pieces holds every three letters in a row. */
const SHORTEST_PIECE = 3;
/** By cosine distance. Anything is nearest to something, so what is farther than this is no hit. */
const FARTHEST = 0.75;

const expressionOf = (term: Term): string => (term.only ? `${term.only}: ${phrasesOf(term)}` : phrasesOf(term));
const bestFirst = (a: Candidate, b: Candidate): number => b.score - a.score || b.id - a.id;
const withFolders = (outlook: Outlook, parent: string, own: number[]): number[] =>
  outlook.termsIn(parent).map((isAbove, at) => (own[at] ?? 0) + (isAbove ? FOLDER_SCORE : 0));

/** Answers queries: best first, one match a file, and only what the host admits. No score rests on any other file. */
export class Ranking {
  readonly #parts: QueryParts;
  #extension: Promise<void> | undefined;

  constructor(parts: QueryParts) {
    this.#parts = parts;
  }

  /** The last word need only start one. */
  begun(terms: Term[]): Term[] {
    return terms.map((term, at) => (at === terms.length - 1 ? begun(this.#parts.index, term) : term));
  }

  /** The files that have every term, in themselves or in the folders above them. */
  async byWords(request: Request, terms: Term[]): Promise<Match[]> {
    const named = await this.#foldersOf(terms);
    const outlooks = this.#outlooks(request, named);
    const needed = terms.filter((_, at) => named[at]?.size === 0).map(expressionOf);
    const expression = needed.length ? needed.join(' AND ') : terms.map(expressionOf).join(' OR ');
    const candidates: Candidate[] = [];
    await this.#score(request, expression, terms, outlooks, ({ id, parent }, outlook, own) => {
      const scores = withFolders(outlook, parent, own);
      if (scores.every(Boolean)) candidates.push({ id, outlook, score: scores.reduce((a, b) => a + b) });
    });
    const ranked = await sorted(candidates, bestFirst);
    // The files that match by their folders alone all score the same, so they are listed only as far as they are wanted.
    const worse = ranked.findIndex(({ score }) => score < terms.length * FOLDER_SCORE);
    const last = worse < 0 ? [] : ranked.splice(worse);
    const byFolders = (needed.length ? [] : outlooks)
      .values()
      .flatMap((outlook) => outlook.filesByFolders())
      .map((file) => file && { key: file.key, node: file.node, hash: file.hash ?? '', part: null });
    return this.#admitted(request, this.#matches(ranked), byFolders, this.#matches(last));
  }

  /** The files whose names hold every term, even within a word. The shortest name is first. */
  async byPiecesOfNames(request: Request, terms: Term[]): Promise<Match[]> {
    if (terms.some(({ words }) => words.length > 1 || [...words.join('')].length < SHORTEST_PIECE)) return [];
    const sql = `SELECT id, parent, places.name FROM name_pieces CROSS JOIN places ON id = name_pieces.rowid
      WHERE name_pieces MATCH @pieces AND name_pieces.rowid > CAST(@id AS INTEGER) ORDER BY name_pieces.rowid LIMIT @limit`;
    const pieces = terms.map(phrasesOf).join(' AND ');
    const outlooks = this.#outlooks(request);
    const candidates: Candidate[] = [];
    await each(this.#parts.index.pages<Slot & { id: number }>(sql, { pieces }, { id: 0 }), (place) => {
      for (const outlook of outlooks.filter((one) => one.reaches(place)))
        candidates.push({ id: place.id, outlook, score: -place.name.length });
    });
    return this.#admitted(request, this.#matches(await sorted(candidates, bestFirst)));
  }

  /** The files that have any term. A term weighs more the fewer of the admitted files have it. */
  async bySomeWords(request: Request, terms: Term[]): Promise<Match[]> {
    let candidates: (Candidate & { own: number[] })[] = [];
    const outlooks = this.#outlooks(request, await this.#foldersOf(terms));
    await this.#score(request, terms.map(expressionOf).join(' OR '), terms, outlooks, ({ id, parent }, outlook, own) =>
      candidates.push({ id, outlook, score: 0, own: withFolders(outlook, parent, own) }),
    );
    if (request.hurried) {
      const held = ({ own }: { own: number[] }): number => own.filter(Boolean).length;
      candidates = (await sorted(candidates, (a, b) => held(b) - held(a))).slice(0, MOST_WEIGHED_IN_A_HURRY);
    }
    const all = await this.#admitted({ ...request, most: Infinity }, this.#matches(candidates));
    const files = new Map(all.map(({ key, hash }) => [key, hash]));
    const holders = terms.map(() => new Set<PathKey>());
    const admitted = await gather(candidates, (candidate) => {
      const match = this.#match(candidate);
      if (!match || files.get(match.key) !== match.hash) return undefined;
      candidate.own.forEach((score, at) => score && holders[at]?.add(match.key));
      return { ...candidate, match };
    });
    const weights = holders.map(({ size }) => Math.log(1 + (files.size - size + 0.5) / (size + 0.5)));
    await each(
      admitted,
      (one) => (one.score = one.own.reduce((sum, score, at) => sum + (score && HELD + score) * (weights[at] ?? 0), 0)),
    );
    return this.#admitted(
      request,
      (await sorted(admitted, bestFirst)).map(({ match }) => match),
    );
  }

  /** The files with a passage whose vector is near this one. */
  async byMeaning(request: Request, vector: Uint8Array): Promise<Match[]> {
    const { index } = this.#parts;
    await (this.#extension ??= import('sqlite-vec').then(({ getLoadablePath }) =>
      index.loadExtension(getLoadablePath()),
    ));
    const outlooks = this.#outlooks(request);
    const places = 'SELECT * FROM places WHERE id > @id AND part IS NULL ORDER BY id LIMIT @limit';
    const nearest = `SELECT hash, part, start, end, min(vec_distance_cosine(embedding, @vector)) AS distance
                     FROM vectors WHERE hash = @hash`;
    const candidates: Candidate[] = [];
    await each(index.pages<Place>(places, {}, { id: 0 }), ({ id, hash, ...slot }) => {
      for (const outlook of outlooks.filter((one) => one.reaches(slot))) {
        const stretch = index.get<Stretch & { distance: number | null }>(nearest, { hash, vector });
        const distance = stretch?.distance ?? Infinity;
        if (distance < FARTHEST) candidates.push({ id, outlook, score: -distance, stretch });
      }
    });
    return this.#admitted(request, this.#matches(await sorted(candidates, bestFirst)));
  }

  #outlooks(request: Request, named?: Map<string, Slot>[]): Outlook[] {
    const { catalog, index } = this.#parts;
    const { filters = {} } = request;
    const isDated = filters.since ?? filters.before;
    const test = isDated && ((file: Entry): boolean => isInDates(filters, datingOf(index, file)));
    return request.views.map((view) => new Outlook(catalog.stateAt(view), request, named, test));
  }

  async #foldersOf(terms: Term[]): Promise<Map<string, Slot>[]> {
    const named: Map<string, Slot>[] = [];
    for (const term of terms) named.push(await this.#foldersWith(term));
    return named;
  }

  async #foldersWith(term: Term): Promise<Map<string, Slot>> {
    const slots = new Map<string, Slot>();
    if (term.only === 'body') return slots;
    const sql = `SELECT id, parent, folders.name FROM folder_words CROSS JOIN folders ON id = folder_words.rowid
      WHERE folder_words MATCH @phrase AND folder_words.rowid > CAST(@id AS INTEGER) ORDER BY folder_words.rowid LIMIT @limit`;
    const folders = this.#parts.index.pages<Slot & { id: number }>(sql, { phrase: phrasesOf(term) }, { id: 0 });
    await each(folders, (slot) => slots.set(idOf(slot), slot));
    return slots;
  }

  /** Gives `take` each place within reach that matches the expression, with its own score for each term. */
  async #score(
    { hurried }: Request,
    expression: string,
    terms: Term[],
    outlooks: Outlook[],
    take: (place: Slot & { id: number }, outlook: Outlook, own: number[]) => void,
  ): Promise<void> {
    const { index } = this.#parts;
    const sql = `SELECT id, parent, places.name FROM words CROSS JOIN places ON id = words.rowid
      WHERE words MATCH @expression AND words.rowid > CAST(@after AS INTEGER) ORDER BY words.rowid LIMIT @limit`;
    // For each page FTS5 counts all that have the term, so pages of one size would cost the square of the index.
    // A prefix is gathered anew for each page, and so has only one.
    const limit = hurried ? 2 ** 31 : Math.max(PAGE_PLACES, Math.ceil(index.progress('files') / MOST_PAGES));
    const pace = new Pace();
    for (let after: number | undefined = 0; after !== undefined;) {
      const page: (Slot & { id: number })[] = index.all(sql, { expression, after, limit });
      const places = await gather(page, (place) => (outlooks.some((one) => one.reaches(place)) ? place : undefined));
      const ids = places.map(({ id }) => id);
      const weigh = hurried && ids.length > MOST_WEIGHED_IN_A_HURRY ? presenceOf : scoresOf;
      const scores = await gather(ids.length ? terms : [], (term) => weigh(index, expressionOf(term), ids));
      await each(places, (place) => {
        const own = scores.map((ofTerm) => ofTerm.get(place.id) ?? 0);
        for (const outlook of outlooks) if (outlooks.length === 1 || outlook.reaches(place)) take(place, outlook, own);
      });
      after = page[limit - 1]?.id;
      if (pace.isDue) await pace.rest();
    }
  }

  #match({ id, outlook, stretch }: Candidate): Match | undefined {
    const place = this.#parts.index.get<Place>('SELECT * FROM places WHERE id = @id', { id });
    const file = place && outlook.fileAt(place);
    return file && { key: file.key, node: file.node, ...(stretch ?? { hash: place.hash, part: place.part }) };
  }

  #matches(candidates: Candidate[]): Iterable<Match | undefined> {
    return candidates.values().map((candidate) => this.#match(candidate));
  }

  /** The host is shown a few at a time, until it has admitted enough. */
  async #admitted({ search, most }: Request, ...groups: Iterable<Match | undefined>[]): Promise<Match[]> {
    const found = new Map<PathKey, Match>();
    const pace = new Pace();
    let [offered, size] = [[] as Match[], Math.min(most, ADMITTED_AT_ONCE)];
    const offer = async (): Promise<void> => {
      const verdicts = await this.#parts.host('admit', search, offered);
      for (const [at, match] of offered.entries())
        if (verdicts[at] && !found.has(match.key)) found.set(match.key, match);
      [offered, size] = [[], ADMITTED_AT_ONCE];
    };
    for (const match of groups.values().flatMap((group) => group)) {
      if (match && !found.has(match.key) && offered.push(match) >= size) await offer();
      if (found.size >= most) break;
      if (pace.isDue) await pace.rest();
    }
    if (offered.length) await offer();
    return [...found.values()].slice(0, most);
  }
}
