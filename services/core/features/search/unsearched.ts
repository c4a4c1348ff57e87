/** The files in a search's reach whose words the index lacks, in whole or in part. */
import { each } from '../../../storage/slices.ts';
import type { Entry } from '../../catalog/entry.ts';
import { UNREAD, UNSEARCHED } from './index-formats.ts';
import type { IndexFile } from './index-file.ts';
import { Outlook } from './outlook.ts';
import type { QueryParts, Request } from './ranking.ts';

/** Every search pays for the count. */
export const MOST_UNSEARCHED = 1000;
const EXAMPLES = 3;
const ADMITTED_AT_ONCE = 250;
const MOST_WALKED = 5000;

export interface Unsearched {
  count: number;
  /** Of these, those whose text is yet to be recognised. */
  waiting: number;
  examples: { entry: Entry; problem: string }[];
}

interface Gap {
  hash: string;
  mime: string;
  problem: string | null;
  todo: number | null;
  hindrance: string | null;
}

function causeOf({ mime, problem, todo, hindrance }: Gap): string {
  const waits = todo ? 'it waits for its text to be recognised' : `the box reads no words in ${mime}`;
  return hindrance || problem || waits;
}

/** Those that failed come first. With gaps. */
function* everywhere(index: IndexFile, outlook: Outlook): Generator<[Entry, Gap] | undefined> {
  for (const [name, condition] of [
    ['contents_unread', `${UNREAD} AND ${UNSEARCHED}`],
    ['contents_unsearched', `${UNSEARCHED} AND ${UNREAD} IS NOT TRUE`],
  ]) {
    const sql = `SELECT * FROM contents INDEXED BY ${name} WHERE ${condition} AND hash > @hash ORDER BY hash LIMIT @limit`;
    for (const gap of index.pages<Gap>(sql, {}, { hash: '' })) {
      yield undefined;
      for (const place of index.firstPlaces(gap.hash)) {
        const file = outlook.reaches(place) ? outlook.fileAt(place) : undefined;
        yield file && [file, gap];
      }
    }
  }
}

function* among(index: IndexFile, files: Entry[]): Generator<[Entry, Gap] | undefined> {
  for (const file of files) {
    const gap = index.get<Gap>(`SELECT * FROM contents WHERE hash = @hash AND ${UNSEARCHED}`, { hash: file.hash });
    yield gap && [file, gap];
  }
}

export async function unsearched({ index, catalog, host }: QueryParts, request: Request): Promise<Unsearched> {
  const outlook = new Outlook(catalog.stateAt(request.views[0]), request);
  const sql = `SELECT 1 FROM contents INDEXED BY contents_unsearched WHERE ${UNSEARCHED} LIMIT 1 OFFSET ${MOST_WALKED}`;
  const few = index.get(sql) ? await outlook.fewFiles(MOST_WALKED) : undefined;
  const found: [Entry, Gap][] = [];
  const offered: [Entry, Gap][] = [];
  const offer = async (): Promise<void> => {
    const files = offered.map(([{ key, node }, { hash }]) => ({ key, node, hash }));
    const verdicts = await host('admit', request.search, files);
    found.push(...offered.splice(0).filter((_, at) => verdicts[at]));
  };
  const gaps = few ? among(index, few) : everywhere(index, outlook);
  await each(gaps, (gap) => {
    if (found.length >= MOST_UNSEARCHED) return gaps.return(undefined);
    return gap && offered.push(gap) >= ADMITTED_AT_ONCE ? offer() : undefined;
  });
  if (offered.length) await offer();
  const counted = found.slice(0, MOST_UNSEARCHED);
  const rank = ({ problem, hindrance }: Gap): number => (problem ? 0 : hindrance ? 1 : 2);
  return {
    count: counted.length,
    waiting: counted.filter(([, { todo, hindrance }]) => todo && !hindrance).length,
    examples: counted
      .sort(([a, ofA], [b, ofB]) => rank(ofA) - rank(ofB) || (a.key < b.key ? -1 : 1))
      .slice(0, EXAMPLES)
      .map(([entry, gap]) => ({ entry, problem: causeOf(gap) })),
  };
}
