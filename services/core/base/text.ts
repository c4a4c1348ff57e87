import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

/** Text is UTF-8, or whatever its byte order mark says. */
export interface Charset {
  name: 'utf-8' | 'utf-16le' | 'utf-16be';
  bom: boolean;
}

export function charsetOf(head: Uint8Array): Charset {
  const marked = getBOMEncoding(head);
  return { name: marked ?? 'utf-8', bom: marked !== null };
}

/** Undefined for bytes that are not text. With `cut`, a character cut off at the end is dropped. */
export function decodeAs(bytes: Uint8Array, charset: Charset, cut = false): string | undefined {
  try {
    const text = new TextDecoder(charset.name, { fatal: true, ignoreBOM: true }).decode(bytes, { stream: cut });
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}

export function decodeText(bytes: Uint8Array): { text: string; charset: Charset } | undefined {
  const charset = charsetOf(bytes);
  const text = decodeAs(bytes, charset)?.slice(Number(charset.bom));
  return text === undefined ? undefined : { text, charset };
}

export function encodeText(text: string, { name, bom }: Charset): Buffer {
  const bytes = Buffer.from(bom ? `\uFEFF${text}` : text, name === 'utf-8' ? 'utf8' : 'utf16le');
  return name === 'utf-16be' ? bytes.swap16() : bytes;
}

/** Gives `text` the line ends of `model`. Where that has several kinds, a line that it has keeps its own. */
export function withLineEndsOf(model: string, text: string): string {
  const [hasCrlf, hasLf] = [model.includes('\r\n'), /(?<!\r)\n/.test(model)];
  if (!hasCrlf && !hasLf) return model.includes('\r') ? text.replace(/\r?\n/g, '\r') : text;
  if (!hasLf) return text.replace(/\r?\n/g, '\r\n');
  if (!hasCrlf) return /(?<!\r)\n/.test(text) ? text : text.replaceAll('\r\n', '\n');
  if (text.includes('\r\n')) return text;
  const ends = new Map(
    model
      .split('\n')
      .slice(0, -1)
      .map((line) => [line.replace(/\r$/, ''), line.endsWith('\r')]),
  );
  const isUsual = 2 * [...ends.values()].filter(Boolean).length >= ends.size;
  return text
    .split('\n')
    .map((line, at, { length }) => (at < length - 1 && (ends.get(line) ?? isUsual) ? `${line}\r` : line))
    .join('\n');
}

/** Text in the encoding, byte order mark and line ends of the file that it replaces, of which `model` may be the start. */
export function encodeLike(text: string, model: Uint8Array): Buffer {
  const charset = charsetOf(model);
  const old = decodeAs(model, charset, true);
  if (old === undefined || text === '') return Buffer.from(text);
  return encodeText(withLineEndsOf(old, charset.bom ? text.replace(/^\ufeff/, '') : text), charset);
}

export const FRONT_MATTER = /^---[ \t]*\r?\n((?:.*\r?\n)*?)---[ \t]*(?:\r?\n|$)/;

export function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

export function countLines(text: string): number {
  return countLineEnds(text) + Number(text !== '' && !text.endsWith('\n'));
}

/** Gives the line, counted from 1, on which an offset lies. */
export function lineFinder(text: string): (offset: number) => number {
  const ends = [...text.matchAll(/\n/g)].map(({ index }) => index);
  return (offset) => {
    let line = 0;
    for (let step = 2 ** 30; step >= 1; step /= 2) if ((ends[line + step - 1] ?? Infinity) < offset) line += step;
    return line + 1;
  };
}
