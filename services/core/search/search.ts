import { setImmediate, setTimeout } from 'node:timers/promises';
import type { Commit } from '../catalog/catalog.ts';
import type { Entry } from '../catalog/entry.ts';
import { isWithin, type PathKey } from '../paths.ts';
import { countLineEnds } from '../text.ts';
import type { Reader } from '../view/reader.ts';
import type { Match } from './index-file.ts';
import type { Indexer } from './indexer.ts';
import { snippetOf, type Snippet } from './snippets.ts';
import type { Vectors } from './vectors.ts';
import { expressionOf, termsOf } from './words.ts';

/** How long a search waits for an index that is behind. */
const PATIENCE_MS = 15_000;
/** Once it is known to be far behind, and for embeddings. */
const SHORT_PATIENCE_MS = 2000;
const VECTOR_MATCHES = 500;
/** The usual constant of reciprocal rank fusion. */
const FUSION = 60;

export interface Query {
  text: string;
  under: PathKey;
  /** The version that the caller has at a path, if it wants that path at all. */
  lookUp: (key: PathKey) => Entry | undefined;
  /** The commit of main that `lookUp` reads, if it is not the reader's own state. */
  past?: Commit;
  quarantine: boolean;
  most: number;
  /** For a question: content alone counts, and if no file has all the words, some of them do. */
  loosely?: boolean;
}

export interface Findings {
  found: { entry: Entry; snippet: () => Snippet }[];
  mode: 'text' | 'hybrid';
  notices: string[];
}

async function within(time: number, work: Promise<unknown>): Promise<boolean> {
  const timer = new AbortController();
  try {
    return await Promise.race([work.then(() => true), setTimeout(time, false, timer)]);
  } finally {
    timer.abort();
  }
}

/** Ranks what a lease may read. Nothing is charged here: the caller accounts for what it hands on. */
export class Search {
  readonly #indexer: Indexer;
  readonly #vectors: Vectors;
  #farBehind = false;

  constructor(indexer: Indexer, vectors: Vectors) {
    this.#indexer = indexer;
    this.#vectors = vectors;
  }

  async find(reader: Reader, query: Query): Promise<Findings> {
    const { lease, branch } = reader;
    const notices: string[] = [];
    const patience = this.#farBehind ? SHORT_PATIENCE_MS : PATIENCE_MS;
    this.#farBehind = !(await within(patience, this.#indexer.catchUp(lease.tree, branch, query.past)));
    if (this.#farBehind || this.#indexer.waiting(lease.tree) > 0)
      notices.push('The index is still being built, so files may be missing. Search again later.');
    const roots = lease.scope
      .roots('read')
      .flatMap((root) => (isWithin(root, query.under) ? root : isWithin(query.under, root) ? query.under : []));
    const labelsOf = reader.labelReader();
    const admit = ({ key, hash }: Match): Entry | undefined => {
      const entry = lease.scope.allows('read', key) ? query.lookUp(key) : undefined;
      return entry?.hash === hash && (query.quarantine || !labelsOf(entry).includes('quarantine')) ? entry : undefined;
    };

    let terms = termsOf(query.text);
    const byWords = (operator: 'AND' | 'OR'): Promise<Ranking> => {
      const expression = `${query.loosely ? 'body: ' : ''}(${expressionOf(terms, operator)})`;
      return rank(
        (limit) => (terms.length ? this.#indexer.index.matches(expression, roots, limit) : []),
        admit,
        query.most,
      );
    };
    let ranking = await byWords('AND');
    if (ranking.size === 0 && query.loosely) {
      terms = termsOf(query.text, true);
      ranking = await byWords('OR');
    }

    let mode: Findings['mode'] = 'text';
    const endpoint = this.#vectors.endpoint();
    if (endpoint) {
      try {
        await within(SHORT_PATIENCE_MS, this.#vectors.catchUp());
        const near = await this.#vectors.matches(endpoint, query.text, roots, VECTOR_MATCHES);
        ranking = fuse(ranking, await rank(() => near, admit, query.most));
        mode = 'hybrid';
      } catch {
        notices.push('The embeddings endpoint failed, so these results are text only.');
      }
    }
    const found = [...ranking.values()].slice(0, query.most);
    return {
      found: found.map(({ entry, match }) => ({ entry, snippet: () => this.#snippet(match, terms) })),
      mode,
      notices,
    };
  }

  #snippet(match: Match, terms: string[][]): Snippet {
    const { text = '', line = 1 } = this.#indexer.index.textOf(match) ?? {};
    const { start = 0, end } = match;
    return snippetOf(text.slice(start, end), line + countLineEnds(text.slice(0, start)), terms);
  }
}

/** Best first, one match a file. */
type Ranking = Map<PathKey, { entry: Entry; match: Match }>;

/** Most matches may be versions that the caller does not have, so more are fetched until enough are its own. */
async function rank(
  fetch: (limit: number) => Match[],
  admit: (match: Match) => Entry | undefined,
  most: number,
): Promise<Ranking> {
  for (let limit = 4 * most + 100; ; limit *= 32) {
    const ranking: Ranking = new Map();
    const matches = fetch(limit);
    for (const [at, match] of matches.entries()) {
      const entry = ranking.has(match.key) ? undefined : admit(match);
      if (entry && ranking.set(match.key, { entry, match }).size >= most) return ranking;
      if (at % 500 === 499) await setImmediate();
    }
    if (matches.length < limit) return ranking;
  }
}

function fuse(byWords: Ranking, byMeaning: Ranking): Ranking {
  const scores = new Map<PathKey, number>();
  for (const ranking of [byWords, byMeaning])
    [...ranking.keys()].forEach((key, place) => scores.set(key, (scores.get(key) ?? 0) + 1 / (FUSION + place)));
  const score = ([key]: [PathKey, unknown]): number => scores.get(key) ?? 0;
  const all = [...byWords, ...[...byMeaning].filter(([key]) => !byWords.has(key))];
  return new Map(all.sort((a, b) => score(b) - score(a)));
}
