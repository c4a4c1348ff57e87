/** A number as Excel shows it. */
import { SSF } from '@e965/xlsx';

interface Formatter {
  format(format: string, value: number, options: { date1904: boolean }): string;
  get_table(): Record<number, string | undefined>;
}
const formatter = SSF as Formatter;

/** These stand for "as this computer writes dates". The file does not say how that is, and 3/4/25 would mislead. */
const LOCAL_DATES = new Map([
  ['m/d/yy', 'yyyy-mm-dd'],
  ['m/d/yy h:mm', 'yyyy-mm-dd hh:mm'],
]);
const LITERAL = String.raw`"[^"]*"|\\.|[_*].|\[[^\]]*\]`;
/** Excel takes these as they stand, where the library wants them marked as literal. */
const BARE_IN_DATE = new RegExp(String.raw`${LITERAL}|(\.(?!0)|[^\x20-\x7e]|T)`, 'gu');
const BARE_IN_NUMBER = new RegExp(String.raw`${LITERAL}|General|E[+-]|([a-z]|[^\x20-\x7e])`, 'giu');
/** Excel rounds the decimal 1.005 up, where the nearest binary number lies just below it. */
const NUDGE = 1 + 2 ** -50;

/** Of the formats that a file names only by number. Those of currency and of East Asian dates depend on the computer. */
export function builtInFormat(id: number): string {
  if ([5, 6, 41, 42].includes(id)) return '#,##0';
  if ([7, 8, 43, 44].includes(id)) return '#,##0.00';
  if (id >= 32 && id <= 35) return 'h:mm:ss';
  if ((id >= 27 && id <= 36) || (id >= 50 && id <= 58)) return 'yyyy-mm-dd';
  return (id < 50 && formatter.get_table()[id]) || 'General';
}

/** A workbook has few formats, and very many cells. */
const known = new Map<string, { format: string; isDate: boolean }>();

function prepared(code: string): { format: string; isDate: boolean } {
  const given = LOCAL_DATES.get(code) ?? code;
  const bare = given.replace(/\[(h+|m+|s+)\]/gi, '$1').replace(new RegExp(`${LITERAL}|General|s\\.0+`, 'gi'), '');
  const isDate = /[ymdhs]/i.test(bare) && !/[#0?]/.test(bare);
  const format = given.replace(isDate ? BARE_IN_DATE : BARE_IN_NUMBER, (all, sign?: string) =>
    sign ? `"${sign}"` : all,
  );
  if (known.size > 1000) known.clear();
  known.set(code, { format, isDate });
  return { format, isDate };
}

export function displayed(value: number, code = 'General', date1904 = false): string {
  // A number with no format of its own keeps all its digits, as in a column that is wide enough.
  const plain = Number(value.toPrecision(15));
  if (/^(general|@|)$/i.test(code)) return String(plain);
  const { format, isDate } = known.get(code) ?? prepared(code);
  const number = isDate || Number.isInteger(plain) || Math.abs(plain) > 1e11 ? plain : plain * NUDGE;
  for (const each of isDate ? [format, 'yyyy-mm-dd hh:mm:ss'] : [format]) {
    try {
      const shown = formatter.format(each, number, { date1904 }).trim();
      // Some formats show a debt only by its colour.
      const lacksSign = plain < 0 && /[1-9]/.test(shown) && !/[-(−▲△]/.test(shown);
      return lacksSign ? `-${shown}` : shown || String(plain);
    } catch {
      // A format that the library does not know must not cost the value.
    }
  }
  return String(plain);
}
