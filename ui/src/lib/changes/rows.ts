import { diffWordsWithSpace, parsePatch } from 'diff';

export interface Line {
  number: number;
  text: string;
}

/** One line of a side-by-side diff. A row with neither side is a gap between hunks. */
export interface Row {
  before?: Line;
  after?: Line;
  changed: boolean;
}

export interface Piece {
  text: string;
  marked: boolean;
}

export function rowsOf(patch: string): Row[] {
  const rows: Row[] = [];
  for (const { oldStart, newStart, lines } of parsePatch(patch.slice(Math.max(0, patch.indexOf('\n@@ '))))[0]?.hunks ??
    []) {
    if (rows.length) rows.push({ changed: false });
    let [before, after, unpaired] = [oldStart, newStart, rows.length];
    for (const line of lines) {
      const text = line.slice(1);
      if (line[0] === '-') rows.push({ before: { number: before++, text }, changed: true });
      else if (line[0] === '+')
        Object.assign((rows[unpaired++] ??= { changed: true }), { after: { number: after++, text } });
      else if (line[0] === ' ')
        unpaired = rows.push({ before: { number: before++, text }, after: { number: after++, text }, changed: false });
    }
  }
  return rows;
}

/** A side's text, with the words marked that the other side lacks. A CR shows only where it is what changed. */
export function piecesOf({ before, after, changed }: Row, side: 'before' | 'after'): Piece[] {
  const showsEnd = before && after && before.text.endsWith('\r') !== after.text.endsWith('\r');
  const [from, to] = [before, after].map((line) => (showsEnd ? line?.text : line?.text.replace(/\r$/, '')));
  const comparable = changed && from !== undefined && to !== undefined && from.length + to.length < 4000;
  const words = comparable ? diffWordsWithSpace(from, to, { maxEditLength: 100 }) : undefined;
  if (!words) return [{ text: (side === 'before' ? from : to) ?? '', marked: false }];
  return words
    .filter(({ added, removed }) => (side === 'before' ? !added : !removed))
    .map(({ value, added, removed }) => ({ text: value, marked: added || removed }));
}
