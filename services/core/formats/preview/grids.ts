import Papa from 'papaparse';
import { columnName, type Sheet } from '../readers/sheets.ts';
import { DECLARED, tableIn } from '../tables.ts';
import { firstOf, MOST, type Block, type Content, type Grid } from './content.ts';
import { spansOf } from './prose.ts';

/** A reader puts a cell's comments after its value. */
const COMMENTS = /\[Comment(?: by [^:[\]]+)?: .*\]$/s;

/** `share` is its part of the limits that a workbook has as a whole. */
function gridOf({ name, isHidden, rows: all, notes = [] }: Sheet, share: number): Grid {
  const used = new Set<number>();
  for (const { cells } of all.slice(0, MOST.rows)) for (const column of cells.keys()) used.add(column);
  const columns = [...used].sort((a, b) => a - b).slice(0, MOST.columns);
  const remarks: Block[] = [];
  const rows: Grid['rows'] = [];
  let left = MOST.characters * share;
  for (const { number, cells } of all.slice(0, Math.min(MOST.rows, (MOST.cells * share) / columns.length))) {
    if (left < 0) break;
    const shown = columns.map((column) => {
      const text = cells.get(column) ?? '';
      const [comments = ''] = COMMENTS.exec(text) ?? [];
      if (comments)
        remarks.push({ type: 'item', level: 1, label: `${columnName(column)}${number}`, spans: spansOf(comments) });
      const value = text.slice(0, text.length - comments.length).trim();
      left -= Math.min(value.length, MOST.cellCharacters);
      return value.length > MOST.cellCharacters ? `${value.slice(0, MOST.cellCharacters).toWellFormed()}…` : value;
    });
    rows.push({ number, cells: shown });
  }
  for (const note of notes) if (note) remarks.push({ type: 'paragraph', spans: spansOf(note) });
  const { blocks, truncated } = firstOf(remarks, Math.floor((MOST.characters * share) / 4));
  const isCut = truncated || rows.length < all.length || columns.length < used.size;
  return { name, hidden: isHidden, columns: columns.map(columnName), rows, blocks, truncated: isCut };
}

export function workbookOf(all: Sheet[]): Content {
  const shown = all.slice(0, MOST.sheets);
  const sheets = shown.map((sheet) => gridOf(sheet, 1 / shown.length));
  return { kind: 'sheets', sheets, truncated: shown.length < all.length };
}

/** Every row is kept, those above the header too. With `isStart`, the text ends in the middle of one. */
export function sheetOfText(saved: string, isStart: boolean): Sheet {
  const text = saved.replace(/\r\n?/g, '\n');
  const table = tableIn(text);
  // In a list of one column, a comma is part of the value.
  const delimiter = table && table.header.cells.length > 1 ? table.delimiter : '\x1f';
  const body = DECLARED.test(text) ? text.replace(/^.*\n?/, '') : text;
  const { data } = Papa.parse<string[]>(body, { delimiter, newline: '\n' });
  const rows = (isStart && data.length > 1 ? data.slice(0, -1) : data).map((values, at) => ({
    number: at + 1,
    cells: new Map([...values.entries()].filter(([, value]) => value.trim() !== '')),
  }));
  return { name: '', isHidden: false, rows: rows.filter(({ cells }) => cells.size > 0), merged: [] };
}
