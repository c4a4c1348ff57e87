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
