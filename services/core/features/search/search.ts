import { setTimeout } from 'node:timers/promises';
import { present } from '../../base/errors.ts';
import { isWithin, type PathKey } from '../../base/paths.ts';
import type { Commit } from '../../catalog/catalog.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Reader } from '../../view/reader.ts';
import { factsOf, type FileFacts } from './facts.ts';
import { momentOf, type Admit, type Indexer } from './indexer.ts';
import type { Match, Request, Term } from './ranking.ts';
import type { Snippet } from './snippets.ts';
import type { Vectors } from './vectors.ts';
import { pathTermsOf, termsOf } from './words.ts';

/** How long a search waits for an index that is behind. */
const PATIENCE_MS = 15_000;
/** Once it is known to be far behind, and for embeddings. */
const SHORT_PATIENCE_MS = 2000;
/** The usual constant of reciprocal rank fusion. */
const FUSION = 60;

export interface Query {
  text: string;
  under: PathKey;
  /** The version that the caller has at a path, if it wants that path at all. */
  lookUp: (key: PathKey) => Entry | undefined;
  /** The commit of main that `lookUp` reads, if it is not the reader's own state. */
  past?: Commit;
  /** Whether `lookUp` also gives what main's head has. */
  withMain?: boolean;
  quarantine: boolean;
  most: number;
  /** For a question: content alone counts, and if no file has all the words, some of them do. */
  loosely?: boolean;
}

export interface Findings {
  found: { entry: Entry; snippet: () => Promise<Snippet> }[];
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
  readonly #mainline: Mainline;
  readonly #indexer: Indexer;
  readonly #vectors: Vectors;
  #farBehind = false;

  constructor(mainline: Mainline, indexer: Indexer, vectors: Vectors) {
    this.#mainline = mainline;
    this.#indexer = indexer;
    this.#vectors = vectors;
  }

  /**
   * The type of each file, and what a photo or a video says of itself, by path and by hash. The caller has checked `read`,
   * and is not inside the branch's queue.
   */
  facts({ lease, branch }: Reader, entries: Entry[]): Promise<Map<string, FileFacts>> {
    return factsOf(this.#indexer, { tree: lease.tree, branch: branch?.id }, entries);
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
    const views = [
      query.past ?? reader.state(),
      ...(query.withMain && branch ? [this.#mainline.head(lease.tree)] : []),
    ];
    const labelsOf = reader.labelReader();
    const entries = new Map<string, Entry>();
    const admit: Admit = ({ key, hash }) => {
      const entry = lease.scope.allows('read', key) ? query.lookUp(key) : undefined;
      if (entry?.hash !== hash || (!query.quarantine && labelsOf(entry).includes('quarantine'))) return false;
      entries.set(hash + key, entry);
      return true;
    };

    return this.#indexer.searching(admit, async (search) => {
      const request = { search, views: views.map(momentOf), roots, most: query.most };
      const { terms, matches } = await this.#byWords(request, query);
      const near = await this.#byMeaning(request, query.text).catch(() => {
        notices.push('The embeddings endpoint failed, so these results are text only.');
      });
      const found = (near ? fuse(matches, near) : matches).slice(0, query.most).map((match) => ({
        entry: present(entries.get(match.hash + match.key), 'match'),
        snippet: () => this.#indexer.ask('snippet', match, terms),
      }));
      return { found, mode: near ? 'hybrid' : 'text', notices };
    });
  }

  async #byWords(request: Request, { text, loosely }: Query): Promise<{ terms: string[][]; matches: Match[] }> {
    const { ask } = this.#indexer;
    const asTerms = (terms: string[][]): Term[] =>
      terms.map((words) => ({ words, only: loosely ? 'body' : undefined }));
    const terms = termsOf(text);
    if (terms.length === 0) return { terms, matches: [] };
    const matches = await ask('byWords', request, asTerms(terms));
    if (loosely && matches.length === 0) {
      const words = termsOf(text, true);
      return { terms: words, matches: words.length ? await ask('bySomeWords', request, asTerms(words)) : [] };
    }
    const pathTerms = loosely || matches.length >= request.most ? undefined : pathTermsOf(text);
    if (!pathTerms) return { terms, matches };
    const names = pathTerms.map(({ words, isName }): Term => ({ words, only: isName ? 'name' : undefined }));
    return { terms, matches: union(matches, await ask('byWords', request, names)) };
  }

  /** Undefined without an endpoint. */
  async #byMeaning(request: Request, text: string): Promise<Match[] | undefined> {
    const endpoint = this.#vectors.endpoint();
    if (!endpoint) return undefined;
    await within(SHORT_PATIENCE_MS, this.#vectors.catchUp());
    return this.#indexer.ask('byMeaning', request, await this.#vectors.ofQuery(endpoint, text));
  }
}

/** One match a file, and the first list's where both have one. */
function union(first: Match[], second: Match[]): Match[] {
  const keys = new Set(first.map(({ key }) => key));
  return [...first, ...second.filter(({ key }) => !keys.has(key))];
}

function fuse(byWords: Match[], byMeaning: Match[]): Match[] {
  const scores = new Map<PathKey, number>();
  for (const ranking of [byWords, byMeaning])
    ranking.forEach(({ key }, place) => scores.set(key, (scores.get(key) ?? 0) + 1 / (FUSION + place)));
  const score = ({ key }: Match): number => scores.get(key) ?? 0;
  return union(byWords, byMeaning).sort((a, b) => score(b) - score(a));
}
