/** Finds the table in a text, as spreadsheets and banks save one. */
import Papa from 'papaparse';
import { lineFinder } from '../base/text.ts';

export interface Row {
  cells: string[];
  first: number;
  last: number;
}

export interface Table {
  delimiter: string;
  header: Row;
  rows: Row[];
  /** Whether it is a table beyond doubt, whatever the file is called. */
  isEvident: boolean;
}

const DELIMITERS = [',', ';', '\t', '|'];
const SAMPLE_ROWS = 200;
/** Excel's way to name the delimiter, on the first line. */
export const DECLARED = /^"?sep=(.)"?[,;\t| ]*(?=\n|$)/i;

const isFilled = (cell: string): boolean => cell.trim() !== '';
const filled = ({ cells }: Row): number => cells.filter(isFilled).length;
const reach = ({ cells }: Row): number => cells.findLastIndex(isFilled) + 1;

/** A title, or the details of an account, may stand above the header: in narrower rows, or before an empty one. */
function headerIn(sample: Row[], width: number): number {
  const fitting = sample.filter(({ cells }) => cells.length === width);
  const used = Math.max(...fitting.map(reach));
  const most = Math.max(...fitting.map(filled));
  const fullest = sample.findIndex((row) => filled(row) >= most);
  const hasFigure = ({ cells }: Row): boolean => cells.some((cell) => /^[^\p{L}]*\d[^\p{L}]*$/u.test(cell));
  const at = sample.findIndex((row, index) => {
    if (row.cells.length < used || filled(row) * 2 <= used) return false;
    const [full, next] = [sample[fullest], sample[index + 1]];
    const isSetApart = next && next.first > row.last + 1 && filled(next) >= filled(row) && !hasFigure(next);
    if (isSetApart && (hasFigure(row) || filled(next) > filled(row))) return false;
    // A row of words that fills every column, below a row that stops short, is the header.
    return index >= fullest || reach(row) >= used || !full || hasFigure(full);
  });
  return Math.max(0, at);
}

/** `saved` has LF for its line ends. Undefined if it has no row. */
export function tableIn(saved: string): Table | undefined {
  const declared = DECLARED.exec(saved)?.[1];
  const text = saved.replace(DECLARED, '');
  const lineAt = lineFinder(text);
  const parse = (delimiter: string, preview = 0): Row[] => {
    const rows: Row[] = [];
    let start = 0;
    const step = ({ data: cells, meta: { cursor } }: Papa.ParseStepResult<string[]>, parser: Papa.Parser): void => {
      const isFence = cells.length === 1 && /^```\w*$/.test(cells[0] ?? '');
      if (cells.some(isFilled) && !isFence) rows.push({ cells, first: lineAt(start), last: lineAt(cursor - 1) });
      start = cursor;
      if (preview && rows.length >= preview) parser.abort();
    };
    Papa.parse<string[]>(text, { delimiter, newline: '\n', step });
    return rows;
  };
  const [best] = (declared ? [declared] : DELIMITERS)
    .flatMap((delimiter) => {
      const sample = parse(delimiter, SAMPLE_ROWS);
      return [...Map.groupBy(sample, ({ cells }) => cells.length)].map(([width, { length }]) => ({
        delimiter,
        sample,
        width,
        score: width > 1 ? length + width / 1000 : 0,
      }));
    })
    .sort((a, b) => b.score - a.score);
  if (!best) return undefined;
  const { delimiter, sample, width } = best;
  const at = headerIn(sample, width);
  const [header, ...rows] = parse(delimiter).slice(at);
  if (!header) return undefined;
  const columns = rows.reduce((most, row) => Math.max(most, reach(row)), reach(header));
  const alike = sample.slice(at).filter(({ cells }) => cells.length === width);
  const isProse = alike.filter(({ cells }) => cells[1]?.startsWith(' ')).length * 2 > alike.length;
  const isRegular = alike.length >= 3 && alike.length >= 0.8 * (sample.length - at) && at < alike.length + 3;
  return {
    delimiter,
    header: { ...header, cells: header.cells.slice(0, columns) },
    rows,
    isEvident: declared !== undefined || (filled(header) > 1 && isRegular && !isProse),
  };
}
