/** Excel's binary workbooks: XLS, and the rarer XLSB. */
import * as XLSX from '@e965/xlsx';
import * as codePages from '@e965/xlsx/dist/cpexcel.full.mjs';
import { zipSync } from 'fflate';
import { aside } from './notation.ts';
import { bufferOf, LOCKED, type Allowance, type Reader, type Reading } from './reader.ts';
import { sheetsText, type Sheet } from './sheets.ts';
import { displayed } from './values.ts';
import { membersOf } from './zip.ts';

XLSX.set_cptable(codePages);

const ERRORS = new Map([
  [0, '#NULL!'],
  [7, '#DIV/0!'],
  [15, '#VALUE!'],
  [23, '#REF!'],
  [29, '#NAME?'],
  [36, '#NUM!'],
  [42, '#N/A'],
]);
const NEEDLESS = /\/(media|embeddings|pivotCache|printerSettings|theme)\/|(calcChain\.xml|vbaProject\.bin)$|thumbnail/i;

/** The library unpacks without a limit, so it is given parts that are unpacked already. */
async function unpacked(bytes: Buffer, allowance: Allowance): Promise<Uint8Array> {
  const parts: [string, Buffer][] = [];
  for (const member of await membersOf(bytes, allowance))
    if (!NEEDLESS.test(member.name)) parts.push([member.name, await member.read()]);
  return zipSync(Object.fromEntries(parts), { level: 0 });
}

function parse(bytes: Uint8Array): XLSX.WorkBook {
  try {
    const wanted = { cellNF: true, cellText: false, cellHTML: false, sheetStubs: true };
    return XLSX.read(bufferOf(bytes), { dense: true, ...wanted });
  } catch (cause) {
    throw new Error(/password|encrypt/i.test(String(cause)) ? LOCKED : 'it is damaged', { cause });
  }
}

function valueOf({ t: type, v: value = '', z: format }: XLSX.CellObject, date1904: boolean): string {
  if (type === 'e') return ERRORS.get(Number(value)) ?? '#ERROR';
  if (type === 'b') return value ? 'TRUE' : 'FALSE';
  return typeof value === 'number' ? displayed(value, format?.toString(), date1904) : String(value);
}

function* sheetsOf(book: XLSX.WorkBook, withFormulas: boolean): Generator<Sheet> {
  const date1904 = Boolean(book.Workbook?.WBProps?.date1904);
  for (const [at, name] of book.SheetNames.entries()) {
    const sheet = book.Sheets[name];
    // The library passes over a sheet that it cannot parse.
    if (!sheet) throw new Error(`its sheet ${name} is damaged`);
    const rows: Sheet['rows'] = [];
    // Both arrays have holes, which their keys leave out.
    for (const [index, values] of Object.entries(sheet['!data'] ?? [])) {
      const cells = new Map<number, string>();
      for (const [column, value] of Object.entries(values)) {
        const comments = value.c?.map(({ a, t }) => aside('Comment', t ?? '', a === 'SheetJ5' ? '' : a)) ?? [];
        const text = [valueOf(value, date1904), withFormulas ? value.f : '', ...comments].join(' ').trim();
        if (text) cells.set(Number(column), text);
      }
      if (cells.size) rows.push({ number: Number(index) + 1, cells });
    }
    const merged = sheet['!merges']?.map((range) => XLSX.utils.encode_range(range)) ?? [];
    yield { name, isHidden: Boolean(book.Workbook?.Sheets?.[at]?.Hidden), rows, merged };
  }
}

export async function xlsSheets(bytes: Buffer, { allowance, comparing }: Reading): Promise<Iterable<Sheet>> {
  // The library takes bytes that it does not know for a table of text. Excel 2 to 4 start with a record of type 9.
  const isOld = bytes[0] === 0xd0 || bytes[0] === 0x09;
  const book = parse(isOld ? bytes : await unpacked(bytes, allowance));
  return sheetsOf(book, comparing !== undefined);
}

export const readXls: Reader = async (bytes, reading) => sheetsText(await xlsSheets(bytes, reading), reading.allowance);
