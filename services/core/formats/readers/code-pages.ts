/** Windows names encodings by number. */
import iconv from 'iconv-lite';

/** By a font's character set. */
export const FONT_PAGES: Record<number, number | undefined> = {
  0: 1252,
  77: 10000,
  128: 932,
  129: 949,
  134: 936,
  136: 950,
  161: 1253,
  162: 1254,
  163: 1258,
  177: 1255,
  178: 1256,
  186: 1257,
  204: 1251,
  222: 874,
  238: 1250,
  254: 437,
};

export function encodingOf(page = 1252): string {
  const name = page === 10000 ? 'macintosh' : page === 65001 ? 'utf8' : `cp${page}`;
  return iconv.encodingExists(name) ? name : 'cp1252';
}
