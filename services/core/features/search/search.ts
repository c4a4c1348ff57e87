import { setTimeout } from 'node:timers/promises';
import { gather } from '../../../storage/slices.ts';
import { NasError } from '../../base/errors.ts';
import { matcherOf } from '../../base/glob.ts';
import { isWithin, type PathKey } from '../../base/paths.ts';
import type { Commit } from '../../catalog/catalog.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Reader } from '../../view/reader.ts';
import { factsOf, type FileFacts } from './facts.ts';
import { takenAt, type Filters } from './filters.ts';
import { momentOf, type Admit, type Indexer } from './indexer.ts';
import { nameTestOf } from './naming.ts';
import { patternOf } from './needles.ts';
import type { Match, Request, Results } from './ranking.ts';
import { MATCHING_SECONDS } from './scanning.ts';
import type { Snippet } from './snippets.ts';
import type { Unsearched } from './unsearched.ts';
import { Loading, type Vectors } from './vectors.ts';
import { union } from './wording.ts';

/** How long a search waits for an index that is behind. */
const PATIENCE_MS = 15_000;
/** Once it is known to be far behind, and for embeddings. */
const SHORT_PATIENCE_MS = 2000;
/** For a person who is typing, and whose page asks again. */
const HURRIED_PATIENCE_MS = 500;
/** The usual constant of reciprocal rank fusion. */
const FUSION = 60;
/** What reading taints a lease for. */
const FROM_OUTSIDE = ['external', 'quarantine'];

export interface Query {
  text: string;
  match?: 'words' | 'exact' | 'regex' | 'name';
  under: PathKey;
  glob?: string;
  /** The version that the caller has at a path, if it wants that path at all. */
  lookUp: (key: PathKey) => Entry | undefined;
  /** The commit of main that `lookUp` reads, if it is not the reader's own state. */
  past?: Commit;
  /** Whether `lookUp` also gives what main's head has. */
  withMain?: boolean;
  quarantine: boolean;
  most: number;
  /** Gives each file once, and counts those beyond `most` too. */
  counting?: boolean;
  /** For notes: content alone counts, and if no file has all the words, some of them do. */
  loosely?: boolean;
  filters?: Filters;
  /** For a person who is typing: the last word need only start one, and little is waited for. */
  hurried?: boolean;
}

export interface Found {
  entry: Entry;
  snippet: () => Promise<Snippet>;
  /** It has only some of the words. */
  partial: boolean;
  recognised: boolean;
}

export interface Findings {
  found: Found[];
  /** When `counting`: all the files that match, and those of them that came from outside. */
  count: number;
  fromOutside: PathKey[];
  /** Those whose names match, for a search by name. */
  folders: Entry[];
  unsearched?: Unsearched;
  mode: 'text' | 'hybrid';
  /** Whether the index is still being built. */
  isBehind: boolean;
  notices: string[];
}

type Matches = Results & { terms?: string[][]; folders?: PathKey[]; isHybrid?: boolean };

async function within(time: number, work: Promise<unknown>): Promise<boolean> {
  const timer = new AbortController();
  try {
    return await Promise.race([work.then(() => true), setTimeout(time, false, timer)]);
  } finally {
    timer.abort();
  }
}

/** An error keeps its kind only on this thread, so what the worker will compile is tried here first. */
function requireWellFormed({ match, text, glob }: Query): void {
  if (glob !== undefined) matcherOf(glob);
  if (match === 'regex') patternOf({ match, text });
  if (match === 'name') nameTestOf(text);
}

/** In the past, a person's folders go by the names that they had then. */
function sightOf(reader: Reader, { past }: Query, action: 'list' | 'read'): Admit {
  const { scope } = reader.leaseAt(past);
  return ({ key }) => scope.allows(action, key);
}

/** Finds what a lease may read or, by name, list. Nothing is charged here: the caller accounts for what it hands on. */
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
  facts(reader: Reader, entries: Entry[]): Promise<Map<string, FileFacts>> {
    return factsOf(this.#indexer, reader, entries);
  }

  /** As far as the index knows yet. */
  takenAt(entry: Entry): string | undefined {
    return takenAt(this.#indexer.index, entry);
  }

  /** Files and folders, best first. Without words, all that the filters leave. */
  bestNames(reader: Reader, query: Query): Promise<Entry[]> {
    requireWellFormed({ ...query, match: 'name' });
    const request = this.#requestOf(reader, query);
    return this.#indexer.searching(sightOf(reader, query, 'read'), (search) =>
      this.#indexer.ask('byBestNames', { ...request, search }, query.text),
    );
  }

  async find(reader: Reader, query: Query): Promise<Findings> {
    requireWellFormed(query);
    const indexer = this.#indexer;
    const isByName = query.match === 'name';
    const isBehind = !isByName && (await this.#isBehind(reader, query));
    const notices = isBehind ? ['The index is still being built, so files may be missing. Search again later.'] : [];
    const request = this.#requestOf(reader, query);
    if (!isByName && !query.loosely && request.roots.length === 0)
      notices.push('This lease may read nothing there. Search with match "name", or ask for read with leases/request.');
    const labelsOf = reader.labelReader();
    const isFromOutside = (file: Pick<Entry, 'key' | 'node'>): boolean =>
      labelsOf(file).some((label) => FROM_OUTSIDE.includes(label));
    const isInSight = sightOf(reader, query, isByName ? 'list' : 'read');
    const mayBeShown: Admit = (file) =>
      isInSight(file) &&
      (!query.withMain || query.lookUp(file.key)?.hash === file.hash) &&
      (query.quarantine || !labelsOf(file).includes('quarantine'));
    const fromOutside = new Set<PathKey>();
    const admit: Admit = (file) => {
      if (!mayBeShown(file)) return false;
      if (query.counting && isFromOutside(file)) fromOutside.add(file.key);
      return true;
    };

    const results = await indexer.searching(admit, (search) => this.#match({ ...request, search }, query, notices));
    const unsearched =
      isByName || query.loosely || (query.hurried && results.matches.length > 0)
        ? undefined
        : await indexer.searching(mayBeShown, (search) => indexer.ask('unsearched', { ...request, search }));
    // A cause may quote the file, and telling of it is no read.
    for (const example of unsearched?.examples ?? [])
      if (isFromOutside(example.entry)) example.problem = 'read it to learn why';

    const found = await gather(results.matches, (match): Found | undefined => {
      const entry = query.lookUp(match.key);
      if (!entry || (entry.hash ?? '') !== match.hash) return undefined;
      const snippet = async (): Promise<Snippet> => {
        const isProvisional = indexer.index.isProvisional(match.hash);
        const made =
          match.snippet ?? (results.terms ? await indexer.ask('snippet', match, results.terms) : { text: '' });
        return isProvisional ? { text: made.text } : made;
      };
      const recognised = !isByName && indexer.index.isRecognised(match.hash);
      return { entry, snippet, partial: match.partial ?? false, recognised };
    });
    return {
      found,
      count: results.count,
      fromOutside: [...fromOutside],
      folders: (results.folders ?? []).flatMap((key) => query.lookUp(key) ?? []),
      unsearched: unsearched?.count ? unsearched : undefined,
      mode: results.isHybrid ? 'hybrid' : 'text',
      isBehind,
      notices,
    };
  }

  /** After waiting a while for it to catch up. */
  async #isBehind({ lease, branch }: Reader, { past, hurried }: Query): Promise<boolean> {
    const patience = hurried ? HURRIED_PATIENCE_MS : this.#farBehind ? SHORT_PATIENCE_MS : PATIENCE_MS;
    const isLate = !(await within(patience, this.#indexer.catchUp(lease.tree, branch, past)));
    if (!hurried) this.#farBehind = isLate;
    return isLate || this.#indexer.waiting(lease.tree) > 0;
  }

  #requestOf(reader: Reader, query: Query): Omit<Request, 'search'> {
    const { scope, tree } = reader.leaseAt(query.past);
    const { under, glob, most, filters, hurried, counting = false } = query;
    const roots = scope
      .roots(query.match === 'name' ? 'list' : 'read')
      .flatMap((root) => (isWithin(root, under) ? root : isWithin(under, root) ? under : []));
    const main = query.withMain && reader.branch ? [momentOf(this.#mainline.head(tree))] : [];
    const views: Request['views'] = [momentOf(query.past ?? reader.state()), ...main];
    return { views, roots, excluded: scope.exclusionsIn(under), under, glob, most, counting, filters, hurried };
  }

  async #match(request: Request, { match = 'words', text, loosely }: Query, notices: string[]): Promise<Matches> {
    const { ask } = this.#indexer;
    if (match === 'name') return ask('byName', request, text);
    if (match !== 'words') {
      const results = await ask('byPattern', request, { match, text });
      if (results) return results;
      const message = `Matching took over ${MATCHING_SECONDS} seconds. Narrow path or glob, or put some plain text in the pattern.`;
      throw new NasError('too_large', message, { problem: 'search_slow' });
    }
    const results = await ask('byWording', request, text, loosely);
    // Anything is near to something, so a count of such files would mean nothing.
    if (request.counting) return results;
    const near = await this.#byMeaning(request, text).catch((error: unknown) => {
      const state = error instanceof Loading ? 'is still loading its model' : 'failed';
      notices.push(`The embeddings endpoint ${state}, so these results are text only.`);
    });
    return near ? { ...results, matches: fuse(results.matches, near).slice(0, request.most), isHybrid: true } : results;
  }

  /** Undefined without an endpoint. */
  async #byMeaning(request: Request, text: string): Promise<Match[] | undefined> {
    const endpoint = this.#vectors.endpoint();
    if (!endpoint) return undefined;
    await within(SHORT_PATIENCE_MS, this.#vectors.catchUp());
    return this.#indexer.ask('byMeaning', request, await this.#vectors.ofQuery(endpoint, text));
  }
}

function fuse(byWords: Match[], byMeaning: Match[]): Match[] {
  const scores = new Map<PathKey, number>();
  for (const ranking of [byWords, byMeaning])
    ranking.forEach(({ key }, place) => scores.set(key, (scores.get(key) ?? 0) + 1 / (FUSION + place)));
  const score = ({ key }: Match): number => scores.get(key) ?? 0;
  return union(byWords, byMeaning).sort((a, b) => score(b) - score(a));
}
