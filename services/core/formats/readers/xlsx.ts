/** A workbook of Excel 2007 or later, a row at a time. SheetJS would need several times the memory. */
import { drawingsOf, wordsOfDrawing } from './drawings.ts';
import { aside } from './notation.ts';
import { Package, targets, type Relation } from './package.ts';
import type { Reader, Reading } from './reader.ts';
import { sheetsText, type Sheet } from './sheets.ts';
import { builtInFormat, displayed } from './values.ts';
import { all, attribute, child, foldedText, rawText, type Element, type Fold } from './xml.ts';

/** A reading aid above Japanese text, and formatting. */
const SKIPPED = /^(rPh|rPr|extLst|cols|conditionalFormatting|dataValidations)$/;

interface Book {
  file: Package;
  reading: Reading;
  strings: string[];
  /** By a cell's style. */
  formats: string[];
  date1904: boolean;
}

const isOn = (value: string | undefined): boolean => value === '1' || value === 'true';
const unescaped = (text: string): string =>
  text.replace(/_x([\da-f]{4})_/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)));

const foldString: Fold = (element) => {
  if (element.name === 't') return unescaped(rawText(element));
  return /^(r|si|is)$/.test(element.name) ? foldedText(element) : undefined;
};

function placeOf(reference = ''): { column: number; row: number } | undefined {
  const [, letters, row] = /^([A-Z]{1,3})(\d{1,7})$/i.exec(reference) ?? [];
  const column = [...(letters ?? '')].reduce((sum, letter) => 26 * sum + parseInt(letter, 36) - 9, 0) - 1;
  return letters ? { column, row: Number(row) } : undefined;
}

function formatsOf(styles: Element | undefined): string[] {
  const defined = all(child(styles, 'styleSheet', 'numFmts'), 'numFmt');
  const codes = new Map(defined.map(({ attributes }) => [attributes.numFmtId, attributes.formatCode]));
  return all(child(styles, 'styleSheet', 'cellXfs'), 'xf').map(
    ({ attributes: { numFmtId } }) => codes.get(numFmtId) ?? builtInFormat(Number(numFmtId)),
  );
}

function valueOf(cell: Element, { strings, formats, date1904, reading }: Book): string {
  const { t: type = 'n', s: style = '0' } = cell.attributes;
  const [value = '', formula] = [child(cell, 'is')?.text ?? child(cell, 'v')?.text, child(cell, 'f')?.text];
  // Programs that write workbooks leave the working out to whoever opens them.
  if (value === '') return formula && (type !== 'str' || !child(cell, 'v')) ? `=${formula}` : '';
  let shown = value;
  if (type === 's') shown = strings[Number(value)] ?? '';
  else if (type === 'b') shown = isOn(value) ? 'TRUE' : 'FALSE';
  else if (type === 'd') shown = value.replace(/T00:00:00(\.0+)?Z?$/, '');
  else if (type === 'n' && Number.isFinite(Number(value)))
    shown = displayed(Number(value), formats[Number(style)], date1904);
  return reading.comparing && formula ? `${shown} ${formula}` : shown;
}

/** By cell. Excel also writes each thread as a note, for its older versions. */
async function commentsOf(file: Package, relations: Map<string, Relation>): Promise<Map<string | undefined, string>> {
  const [notes, threads] = [new Map<string | undefined, string>(), new Map<string | undefined, string>()];
  for (const part of targets(relations, 'comments')) {
    const root = await file.xml(part, foldString, SKIPPED);
    const authors = all(root, 'author').map(rawText);
    for (const comment of all(root, 'comment')) {
      const { ref, authorId } = comment.attributes;
      notes.set(ref, aside('Comment', all(comment, 'text').map(foldedText).join(''), authors[Number(authorId)]));
    }
  }
  for (const part of targets(relations, 'threadedComment'))
    for (const comment of all(await file.xml(part), 'threadedComment')) {
      const [{ ref }, text] = [comment.attributes, all(comment, 'text').map(rawText).join('')];
      threads.set(ref, (threads.get(ref) ?? '') + aside('Comment', text));
    }
  return new Map([...notes, ...threads]);
}

async function cellsOf(part: string, book: Book): Promise<Pick<Sheet, 'rows' | 'merged' | 'notes'>> {
  const { file, reading } = book;
  const [rows, merged] = [new Map<number, Map<number, string>>(), [] as string[]];
  const put = (row: number, column: number, text: string): void => {
    const cells = rows.get(row) ?? new Map<number, string>();
    rows.set(row, cells.set(column, `${cells.get(column) ?? ''} ${text}`.trim()));
  };
  // A row or a cell that does not give its place follows the one before it.
  let [lastRow, lastColumn] = [0, -1];
  const rowOf = (row: Element | undefined): number => Number(row?.attributes.r) || lastRow + 1;
  const fold: Fold = (element, parents) => {
    const { name, attributes } = element;
    if (name === 'v' || name === 'f') return unescaped(rawText(element));
    if (name === 'c') {
      const [place, text] = [placeOf(attributes.r), valueOf(element, book)];
      lastColumn = place?.column ?? lastColumn + 1;
      if (text.trim()) put(place?.row ?? rowOf(parents.at(-1)), lastColumn, text);
    } else if (name === 'row') [lastRow, lastColumn] = [rowOf(element), -1];
    else if (name === 'mergeCell') merged.push(attributes.ref ?? '');
    else return foldString(element, parents);
    // A sheet may have a million rows, none of which is wanted again.
    parents.at(-1)?.children.splice(0);
    return '';
  };
  await file.required(part, fold, SKIPPED);

  const relations = await file.relations(part);
  for (const [reference, text] of await commentsOf(file, relations)) {
    const place = placeOf(reference);
    if (place && text) put(place.row, place.column, text);
  }
  const notes: string[] = [];
  for (const drawing of targets(relations, 'drawing')) {
    const boxes = aside('Text boxes', wordsOfDrawing(await file.xml(drawing, undefined, /^Fallback$/)).join('; '));
    notes.push(reading.allowance.count(boxes), ...(await drawingsOf(file, await file.relations(drawing))));
  }
  const sorted = [...rows].sort(([a], [b]) => a - b).map(([number, cells]) => ({ number, cells }));
  return { rows: sorted, merged, notes };
}

export async function xlsxSheets(bytes: Buffer, reading: Reading): Promise<Sheet[]> {
  const file = await Package.open(bytes, reading.allowance);
  const main = await file.mainPart('xl/workbook.xml');
  const [workbook, relations] = [child(await file.required(main), 'workbook'), await file.relations(main)];
  const shared = await file.xml(targets(relations, 'sharedStrings')[0] ?? 'xl/sharedStrings.xml', foldString, SKIPPED);
  const book: Book = {
    file,
    reading,
    strings: all(shared, 'si').map(({ text }) => text),
    formats: formatsOf(await file.xml(targets(relations, 'styles')[0] ?? 'xl/styles.xml')),
    date1904: isOn(attribute(child(workbook, 'workbookPr'), 'date1904')),
  };
  const sheets: Sheet[] = [];
  for (const sheet of all(child(workbook, 'sheets'), 'sheet')) {
    const { name = '', state = 'visible' } = sheet.attributes;
    const part = relations.get(attribute(sheet, 'id') ?? '')?.target;
    // A sheet of macros may have no part.
    const cells = part ? await cellsOf(part, book) : { rows: [], merged: [] };
    sheets.push({ name: unescaped(name), isHidden: state !== 'visible', ...cells });
  }
  return sheets;
}

export const readXlsx: Reader = async (bytes, reading) =>
  sheetsText(await xlsxSheets(bytes, reading), reading.allowance);
