/** A cell's value as Excel shows it. */
import { SSF, type CellObject } from '@e965/xlsx';

interface Formatter {
  format(format: string | number, value: unknown, options: { date1904: boolean }): string;
  is_date(format: string): boolean;
}
const formatter = SSF as Formatter;

const ERRORS = new Map(
  Object.entries({ 0: '#NULL!', 7: '#DIV/0!', 15: '#VALUE!', 23: '#REF!', 29: '#NAME?', 36: '#NUM!', 42: '#N/A' }),
);
/** These stand for "as this computer writes dates". The file does not say how that is, and 3/4/25 would mislead. */
const LOCAL_DATES = new Map([
  ['m/d/yy', 'yyyy-mm-dd'],
  ['m/d/yy h:mm', 'yyyy-mm-dd hh:mm'],
]);
const QUOTED = String.raw`"[^"]*"|\\.|[_*].|\[[^\]]*\]`;
/** Excel takes these as they stand, where the library wants them marked as literal. */
const BARE_SIGNS = new RegExp(String.raw`${QUOTED}|([^\x20-\x7e])`, 'gu');
const BARE_DOTS = new RegExp(String.raw`${QUOTED}|(\.(?!0))`, 'gu');

const marked = (format: string, bare: RegExp): string =>
  format.replace(bare, (whole, sign?: string) => (sign ? `"${sign}"` : whole));

export function displayed({ t: type, v: value, z = 'General', f: formula }: CellObject, date1904: boolean): string {
  // Programs that write workbooks leave the working out to whoever opens them.
  if (value === undefined || type === 'z') return formula ? `=${formula}` : '';
  if (type === 'e') return ERRORS.get(String(value)) ?? '#ERROR';
  if (type === 'b') return value ? 'TRUE' : 'FALSE';
  if (typeof value !== 'number') return value instanceof Date ? value.toISOString() : String(value);
  const format = marked(LOCAL_DATES.get(String(z)) ?? String(z), BARE_SIGNS);
  const isDate = formatter.is_date(format);
  // A number with no format of its own keeps all its digits, as in a column that is wide enough.
  if (/^(general|@)$/i.test(format)) return String(Number(value.toPrecision(15)));
  for (const each of isDate ? [marked(format, BARE_DOTS), 'yyyy-mm-dd hh:mm:ss'] : [format]) {
    try {
      return formatter.format(each, value, { date1904 }).trim() || String(value);
    } catch {
      // A format that the library does not know must not cost the value.
    }
  }
  return String(Number(value.toPrecision(15)));
}
