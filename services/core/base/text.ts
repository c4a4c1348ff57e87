import { isAscii, isUtf8 } from 'node:buffer';
import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { createMultibyteEncoder } from '@exodus/bytes/multi-byte.js';
import { createSinglebyteEncoder } from '@exodus/bytes/single-byte.js';
import { detect } from 'chardet';
import { invalid, NasError } from './errors.ts';

export interface Charset {
  /** As the WHATWG Encoding Standard has it: utf-8, utf-16le, windows-1252, shift_jis. */
  name: string;
  bom: boolean;
  /** The text that was decoded would not give its bytes back, so `encodeText` refuses to save it. */
  inexact?: true;
}

export interface Decoded {
  text: string;
  charset: Charset;
}

export const UTF8: Charset = { name: 'utf-8', bom: false };
/** A guess rests on this many bytes, from the first that is not ASCII, */
export const GUESS_BYTES = 32 * 1024;
/** and on this many before it. */
export const GUESS_CONTEXT = 128;

const MULTI_BYTE = /^(shift_jis|euc-|gb|big5)/;
/** The first cannot be decoded from the middle of a file, and the others are no encodings of text. */
const UNUSABLE = /^(iso-2022-jp|replacement|x-user-defined)$/;
const ALIASES = new Map(
  Object.entries({
    ansi: 'cp1252',
    macroman: 'mac',
    macosroman: 'mac',
    maccyrillic: 'x-mac-cyrillic',
    latin9: 'l9',
    cp874: 'dos-874',
    cp932: 'sjis',
    cp936: 'gbk',
    cp949: 'euc-kr',
    cp950: 'big5',
    shiftjis: 'sjis',
    eucjp: 'euc-jp',
    euckr: 'euc-kr',
    koi8r: 'koi8-r',
    koi8u: 'koi8-u',
    utf8sig: 'utf-8',
    utf8bom: 'utf-8',
    utf16: 'utf-16',
    utf16le: 'utf-16le',
    utf16be: 'utf-16be',
  }),
);
// eslint-disable-next-line no-control-regex
const CONTROLS = /[\0-\x06\x0e-\x19\x1c-\x1f]/g;

export const isUtf16 = ({ name }: Charset): boolean => name.startsWith('utf-16');
const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

function nameOf(label: string): string | undefined {
  const bare = label
    .toLowerCase()
    .replace(/[\s_-]/g, '')
    .replace(/^win(dows)?(?=\d)/, 'cp');
  const name = normalizeEncoding(label) ?? normalizeEncoding(ALIASES.get(bare) ?? bare);
  return name && !UNUSABLE.test(name) ? name : undefined;
}

/** A request's `charset`, by any usual label. */
export function parseCharset(label: string): Charset {
  const name = nameOf(label);
  if (name) return { name, bom: false };
  const known = 'utf-8, utf-16le, windows-1252, windows-1251, iso-8859-2, macintosh, shift_jis or gbk';
  throw invalid(
    'charset',
    `${JSON.stringify(label.slice(0, 40))} is not one that the box knows. Use one such as ${known}.`,
  );
}

/** What a byte order mark says, or else UTF-8. It makes no guess: `guessCharset` and `decodeText` do. */
export function charsetOf(head: Uint8Array): Charset {
  const marked = getBOMEncoding(head);
  return { name: marked ?? 'utf-8', bom: marked !== null };
}

/** Strict: undefined for a NUL or a byte that does not fit. With `cut`, a character cut off at the end is dropped. */
export function decodeAs(bytes: Uint8Array, charset: Charset, cut = false): string | undefined {
  try {
    const text = new TextDecoder(charset.name, { fatal: true, ignoreBOM: true }).decode(bytes, { stream: cut });
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}

/** For a file that comes in pieces. It drops a byte order mark. */
export function decoderOf({ name }: Charset): InstanceType<typeof TextDecoder> {
  return new TextDecoder(name);
}

/** Gives U+FFFD for bytes that do not fit, and keeps a byte order mark. With `cut`, as `decodeAs`. */
export function decodeLoosely(bytes: Uint8Array, charset: Charset, cut = false): string {
  return new TextDecoder(charset.name, { ignoreBOM: true }).decode(bytes, { stream: cut });
}

/** The offset of the first byte that is not ASCII, or -1. */
export function firstNonAscii(bytes: Uint8Array): number {
  for (let at = 0; at < bytes.length; at += 4096) {
    const block = bytes.subarray(at, at + 4096);
    if (!isAscii(block)) return at + block.findIndex((byte) => byte > 0x7f);
  }
  return -1;
}

/**
 * The encoding of a file's bytes, or with `cut` of its start. Only the stretch at the first byte that is not ASCII
 * counts, so that a read of one page, a search and an edit come to the same guess, at a cost that has a bound.
 */
export function guessCharset(bytes: Uint8Array, cut = false): Charset {
  const marked = charsetOf(bytes);
  if (marked.bom) return marked;
  const hasNuls = bytes.subarray(0, GUESS_CONTEXT).filter((byte) => byte === 0).length > 2;
  const at = hasNuls ? 0 : firstNonAscii(bytes);
  if (at < 0) return UTF8;
  const end = hasNuls ? GUESS_CONTEXT : at + GUESS_BYTES;
  const stretch = bufferOf(bytes).subarray(Math.max(0, at - GUESS_CONTEXT), end);
  if (decodeAs(stretch, UTF8, cut || bytes.length >= end) !== undefined || (!hasNuls && isUtf8(stretch))) return UTF8;
  // Long runs of ASCII would drown out the few letters that tell encodings apart.
  const sample = stretch.toString('latin1').replace(/([^\x80-\xff]{128})[^\x80-\xff]+([^\x80-\xff]{128})/g, '$1$2');
  return { name: nameOf(detect(Buffer.from(sample, 'latin1')) ?? '') ?? 'utf-8', bom: false };
}

/**
 * Whether a file, or its first bytes, are text in any encoding that the box reads. This is the test for `kindOf`: it
 * passes legacy encodings, UTF-16 without a mark, and lines with a stray NUL, and fails what has the control bytes of
 * a binary format.
 */
export function isText(head: Uint8Array): boolean {
  const marked = charsetOf(head);
  if (decodeAs(head, marked, true) !== undefined) return true;
  const charset = head.includes(0) ? guessCharset(head.subarray(0, GUESS_CONTEXT), true) : marked;
  const text = isUtf16(charset) ? decodeLoosely(head, charset, true) : bufferOf(head).toString('latin1');
  if (isUtf16(charset) && (text.includes('\ufffd') || !/[ \t\r\n]/.test(text))) return false;
  const controls = text.length - text.replace(CONTROLS, '').length;
  return (
    controls <= Math.max(text.length / 100, Number(/[\r\n]/.test(text) && text.length >= 8 && text.includes('\0')))
  );
}

/** The encoding that was asked for, with the file's byte order mark if it has that one. */
export function overruling({ name }: Charset, head: Uint8Array): Charset {
  const marked = charsetOf(head);
  return marked.bom && (marked.name === name || (isUtf16(marked) && name === 'utf-16le'))
    ? marked
    : { name, bom: false };
}

/**
 * A whole file's text, in the encoding that is given or else guessed. Undefined for bytes that are not text. Bytes that
 * do not fit the encoding read as U+FFFD.
 */
export function decodeText(bytes: Uint8Array, given?: Charset | string): Decoded | undefined {
  const asked = typeof given === 'string' ? parseCharset(given) : given;
  if (!(asked && isUtf16(asked)) && !isText(bytes)) return undefined;
  const charset = asked ? overruling(asked, bytes) : guessCharset(bytes);
  const whole = decodeLoosely(bytes, charset);
  const isSure = !whole.includes('\ufffd') && !MULTI_BYTE.test(charset.name);
  const isExact = isSure || encoded(whole, charset)?.equals(bytes);
  return { text: whole.slice(Number(charset.bom)), charset: isExact ? charset : { ...charset, inexact: true } };
}

function inexact(what: string, { name }: Charset): NasError {
  const problem = `${what} has bytes that saving it as ${name} would alter. Set charset if it is in another encoding, or write the whole file.`;
  return invalid('charset', problem);
}

/** As `decodeText`, for text that goes back through `encodeText`. Refuses a file whose other bytes that would alter. */
export function decodeToEdit(path: string, bytes: Uint8Array, given?: Charset | string): Decoded {
  const decoded = decodeText(bytes, given);
  if (!decoded)
    throw invalid('path', `${path} is not text. Read and write its bytes, as base64.`, {
      problem: 'file_not_text',
      path,
    });
  if (decoded.charset.inexact) throw inexact(path, decoded.charset);
  return decoded;
}

/** Undefined if the encoding lacks a character. */
function encoded(text: string, charset: Charset): Buffer | undefined {
  const { name } = charset;
  if (name === 'utf-8') return Buffer.from(text);
  if (isUtf16(charset))
    return name === 'utf-16be' ? Buffer.from(text, 'utf16le').swap16() : Buffer.from(text, 'utf16le');
  try {
    const bytes = (MULTI_BYTE.test(name) ? createMultibyteEncoder : createSinglebyteEncoder)(name)(text);
    // Some encoders put a look-alike in a character's place, as a backslash for the yen sign.
    return decodeLoosely(bytes, charset) === text ? bufferOf(bytes) : undefined;
  } catch {
    return undefined;
  }
}

/** Undefined where `encodeText` would refuse. */
export function encodeIfFits(text: string, charset: Charset): Buffer | undefined {
  return charset.inexact ? undefined : encoded(charset.bom ? `\uFEFF${text}` : text, charset);
}

export function encodeText(text: string, charset: Charset): Buffer {
  const bytes = encodeIfFits(text, charset);
  if (bytes) return bytes;
  if (charset.inexact) throw inexact('the file', charset);
  const character = [...new Set(text)].find((each) => !encoded(each, charset)) ?? '';
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');
  throw new NasError(
    'invalid_request',
    `The file is in ${charset.name}, which has no "${character}" (U+${code}). Use another character, set charset if the file is in another encoding, or write the whole file, which then becomes UTF-8.`,
    { problem: 'character_unfit', charset: charset.name, character },
  );
}

/** Gives `text` the line ends of `model`. Where that has several kinds, a line that it has keeps its own. */
export function withLineEndsOf(model: string, text: string): string {
  const [hasCrlf, hasLf] = [model.includes('\r\n'), /(?<!\r)\n/.test(model)];
  if (!hasCrlf && !hasLf) return model.includes('\r') ? text.replace(/\r?\n/g, '\r') : text;
  if (!hasLf) return text.replace(/\r?\n/g, '\r\n');
  if (!hasCrlf) return /(?<!\r)\n/.test(text) ? text : text.replaceAll('\r\n', '\n');
  if (text.includes('\r\n') || !text.includes('\n')) return text;
  const wanted = new Set(text.split('\n'));
  const ends = new Map<string, boolean>();
  let lead = 0;
  for (let start = 0, end; (end = model.indexOf('\n', start)) >= 0; start = end + 1) {
    const isCrlf = model[end - 1] === '\r';
    const line = model.slice(start, end - Number(isCrlf));
    if (wanted.has(line)) ends.set(line, isCrlf);
    lead += isCrlf ? 1 : -1;
  }
  const isUsual = lead >= 0;
  return text
    .split('\n')
    .map((line, at, { length }) => (at < length - 1 && (ends.get(line) ?? isUsual) ? `${line}\r` : line))
    .join('\n');
}

/**
 * Text in the encoding, byte order mark and line ends of the file that it replaces, of which `model` may be the start.
 * It is UTF-8 if it does not fit that encoding.
 */
export function encodeLike(text: string, model: Uint8Array): Buffer {
  if (text === '' || !isText(model)) return Buffer.from(text);
  const charset = guessCharset(model);
  const old = decodeLoosely(model, charset, true);
  const like = withLineEndsOf(old, charset.bom ? text.replace(/^\ufeff/, '') : text);
  return encodeIfFits(like, charset) ?? Buffer.from(like);
}

/** Composing or decomposing a run of accents takes time by its square. No name holds so long a run, and no word. */
export function withoutPiledMarks(text: string): string {
  return text.replace(/[\p{M}\uff9e\uff9f]{128}/gu, '');
}

/** Its groups are the opening fence, the YAML and the closing fence. */
export const FRONT_MATTER = /^(---[ \t]*(?:\r?\n|\r(?!\n)))([^]*?)(?<=[\r\n])(---[ \t]*(?:\r\n?|\n|$))/;

/** Everywhere, a line ends at LF, at CR LF, or at a CR on its own. */
export function splitLines(text: string): string[] {
  return text.split(/\r\n?|\n/);
}

/** Of a text that is counted in pieces, no piece may end between a CR and its LF. */
export function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  for (let at = text.indexOf('\r'); at >= 0; at = text.indexOf('\r', at + 1)) if (text[at + 1] !== '\n') count++;
  return count;
}

export function endsLine(text: string): boolean {
  return text.endsWith('\n') || text.endsWith('\r');
}

export function countLines(text: string): number {
  return countLineEnds(text) + Number(text !== '' && !endsLine(text));
}

/** Gives the line, counted from 1, on which an offset lies. */
export function lineFinder(text: string): (offset: number) => number {
  const ends = new Uint32Array(countLineEnds(text));
  const end = /\n|\r(?!\n)/g;
  for (let line = 0; end.test(text); line++) ends[line] = end.lastIndex - 1;
  return (offset) => {
    let line = 0;
    for (let step = 2 ** 30; step >= 1; step /= 2) if ((ends[line + step - 1] ?? Infinity) < offset) line += step;
    return line + 1;
  };
}
