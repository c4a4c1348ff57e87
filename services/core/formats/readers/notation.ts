/** How the readers write what plain text lacks, alike for every kind of document. */

export const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();
export const cell = (text: string): string => oneLine(text).replaceAll('|', '\\|');
export const row = (cells: string[]): string => `| ${cells.join(' | ')} |\n`;

/** Such as a comment, in its place. Nothing, if it has no words. */
export function aside(label: string, text: string, author?: string): string {
  const words = oneLine(text);
  return words && `[${label}${author?.trim() ? ` by ${oneLine(author)}` : ''}: ${words}]`;
}

/** A tracked change, with the spaces at its ends left outside. */
export function tracked(label: 'Inserted' | 'Deleted', text: string, author?: string): string {
  if (!text.trim()) return label === 'Inserted' ? text : '';
  return `${/^\s/.test(text) ? ' ' : ''}${aside(label, text, author)}${/\s$/.test(text) ? ' ' : ''}`;
}

export const link = (text: string, address = ''): string =>
  /^(https?|mailto):/i.test(address) && text.trim() && !address.includes(text.trim()) ? `[${text}](${address})` : text;

export interface Shape {
  /** From 1. */
  heading?: number;
  /** Its number or bullet, and its depth in the list from 0. */
  item?: { label: string; level: number };
}

export function paragraph(words: string, { heading, item }: Shape = {}): string {
  if (words.trim() === '') return '';
  if (heading)
    return `${'#'.repeat(Math.min(heading, 6))} ${oneLine(`${item?.label.replace(/^-$/, '') ?? ''} ${words}`)}\n\n`;
  return item ? `${'  '.repeat(item.level)}${item.label}${item.label && ' '}${words}\n` : `${words}\n\n`;
}

/** A body, and then each different header and footer once. They come last, so that a document starts with its own words. */
export function withMargins(body: string, margins: string[]): string {
  const text = [body.trimEnd(), [...new Set(margins)].filter(Boolean).join('\n')].filter(Boolean).join('\n\n');
  return text && `${text}\n`;
}

const ROMAN = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
});

/** `style` is how it writes one: 1, 01, a, A, i or I. */
export function numeral(number: number, style: string): string {
  if (!/^[ai]$/i.test(style) || !(number >= 1 && number < 4000))
    return String(number).padStart(style === '01' ? 2 : 0, '0');
  let [text, left] = ['', number];
  if (/a/i.test(style)) text = String.fromCharCode(97 + ((number - 1) % 26)).repeat(Math.ceil(number / 26));
  else for (const [letters, value] of ROMAN) for (; left >= value; left -= value) text += letters;
  return /[AI]/.test(style) ? text.toUpperCase() : text;
}
