/** Exact and regular-expression search: one pass over the stored texts, which asks the catalog only where the sieve catches. */
import { Pace } from '../../../storage/slices.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { Part } from './content.ts';
import type { IndexFile, Place } from './index-file.ts';
import { Needle, type Sought } from './needles.ts';
import { Outlook } from './outlook.ts';
import type { QueryParts, Request, Results } from './ranking.ts';
import { Shortlist } from './shortlist.ts';

/** For matching the files in the caller's reach. What others hold takes none of it. */
export const MATCHING_SECONDS = 20;
/** A row may have 768 kB. */
const ROWS_AT_ONCE = 32;
/** Walking to a file costs several times as much as passing over its text. */
const WALK_SHARE = 1 / 10;
/** HTML's source comes first, so that it is what a hit shows. */
const TABLES = ['markup', 'parts'];

type Row = Part & { id: number; hash: string };

function* rowsOf(index: IndexFile, files: Entry[] | undefined): Generator<Row> {
  for (const table of TABLES) {
    const select = `SELECT id, hash, line, coalesce(text, '') AS text FROM ${table} WHERE id > @after`;
    const sql = `${select} ${files ? 'AND hash = @hash' : ''} ORDER BY id LIMIT ${ROWS_AT_ONCE}`;
    for (const hash of files ? new Set(files.map((file) => file.hash)) : [null]) {
      for (let after: number | undefined = 0; after !== undefined;) {
        const rows: Row[] = index.all(sql, { after, hash });
        yield* rows;
        after = rows[ROWS_AT_ONCE - 1]?.id;
      }
    }
  }
}

/** Each matching line or, when `counting`, each file that has one. Undefined if that takes too long. */
export async function byPattern(parts: QueryParts, request: Request, sought: Sought): Promise<Results | undefined> {
  const { index, catalog, host } = parts;
  const outlook = new Outlook(catalog.stateAt(request.views[0]), request);
  const [needle, shortlist, pace] = [new Needle(sought), new Shortlist(host, request), new Pace()];
  const counted = new Set<number>();
  let spent = 0;

  const search = async (row: Row, files: { id: number; file: Entry }[]): Promise<void> => {
    let [since, found] = [performance.now(), 0];
    const pause = async (work: Promise<void>): Promise<void> => {
      spent += performance.now() - since;
      await work;
      since = performance.now();
    };
    for (const line of needle.linesIn(row)) {
      const snippet = request.counting ? undefined : line?.();
      for (const { id, file } of line ? files : []) {
        if (request.counting) counted.add(id);
        if (!shortlist.wants(file.key, snippet?.lines.first)) continue;
        const adding = shortlist.add({ key: file.key, node: file.node, hash: row.hash, part: null, snippet });
        if (adding) await pause(adding);
      }
      if (line && (request.counting || ++found >= request.most)) break;
      if (pace.isDue) await pause(pace.rest());
      if (spent > MATCHING_SECONDS * 1000) break;
    }
    spent += performance.now() - since;
  };

  for (const row of rowsOf(index, await outlook.fewFiles(index.progress('files') * WALK_SHARE))) {
    if (needle.mayBeIn(row.text)) {
      const files: { id: number; file: Entry }[] = [];
      for (const place of index.firstPlaces(row.hash)) {
        const file = isWanted(place) ? outlook.fileAt(place) : undefined;
        if (file) files.push({ id: place.id, file });
        if (pace.isDue) await pace.rest();
      }
      if (files.length) await search(row, files);
      if (spent > MATCHING_SECONDS * 1000) return undefined;
    }
    if (pace.isDue) await pace.rest();
  }
  return shortlist.results();

  function isWanted(place: Place): boolean {
    const key = outlook.keyOf(place);
    return key !== undefined && !counted.has(place.id) && shortlist.wants(key) && outlook.includes(key);
  }
}
