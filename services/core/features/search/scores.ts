/**
 * How well a term suits a place, from that place alone. FTS5's own BM25 weighs by the rarity of a word, and by the average
 * length, in the whole index, through which files that a lease cannot see would change the order of its hits.
 */
import type { IndexFile } from './index-file.ts';

/** The constants of FTS5's BM25. */
const [K1, B] = [1.2, 0.75];
/** A word in a name counts as this many in the text. */
const NAME_WEIGHT = 8;
const TYPICAL_WORDS = 300;

/** What a term scores by being in the name of a folder above. In the file itself it scores between 0 and `K1` + 1. */
export const FOLDER_SCORE = 1.2;

/** SQLite's variable-length integers, in which FTS5 keeps its counts of words. */
function integersIn(bytes: Buffer): number[] {
  const integers: number[] = [];
  let value = 0;
  for (const byte of bytes) {
    value = value * 128 + (byte & 127);
    if (byte > 127) continue;
    integers.push(value);
    value = 0;
  }
  return integers;
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const damping = (words: number, typical: number): number => K1 * (1 - B + (B * words) / typical);

/**
 * By place, for those of `ids`, which ascend, that have the term.
 *
 * SQL has no quick way to ask FTS5 how often a phrase occurs, so that is worked back from `bm25`, which is
 * rarity * (K1 + 1) * count / (count + damping). Under enormous weights the last factor is 1, which cancels the rarity.
 */
export function scoresOf(index: IndexFile, term: string, ids: number[]): Map<number, number> {
  const totals = index.get<{ block: Buffer }>('SELECT block FROM words_data WHERE id = 1');
  const [places = 0, ...columns] = totals ? integersIn(totals.block) : [];
  const average = sum(columns) / places;
  const rows = index.all<{ id: number; share: number; sizes: Buffer }>(
    `SELECT words.rowid AS id, bm25(words, ${NAME_WEIGHT}, 1) / bm25(words, 1e18, 1e18) AS share, sz AS sizes
     FROM words CROSS JOIN words_docsize ON words_docsize.id = words.rowid
     WHERE words MATCH @term AND words.rowid BETWEEN CAST(@first AS INTEGER) AND CAST(@last AS INTEGER)
       AND +words.rowid IN (SELECT value FROM json_each(@ids))`,
    { term, first: ids[0] ?? 0, last: ids.at(-1) ?? 0, ids: JSON.stringify(ids) },
  );
  return new Map(
    rows.map(({ id, share, sizes }) => {
      const words = sum(integersIn(sizes));
      const count = Math.round((damping(words, average) * share) / (1 - share));
      return [id, (count * (K1 + 1)) / (count + damping(words, TYPICAL_WORDS))];
    }),
  );
}

/** The same score, that of a word in a typical text, for every place that has the term. */
export function presenceOf(index: IndexFile, term: string): Map<number, number> {
  const sql = 'SELECT json_group_array(rowid) AS ids FROM words WHERE words MATCH @term';
  const ids = JSON.parse(index.get<{ ids: string }>(sql, { term })?.ids ?? '[]') as number[];
  return new Map(ids.map((id) => [id, 1]));
}
