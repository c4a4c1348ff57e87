/** Cuts pages that join to a source's exact text. One page is held in memory, however large the source. */
import { invalid, type NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { countLineEnds, countLines, decodeLoosely, decoderOf, endsLine, isUtf16, UTF8 } from '../base/text.ts';
import type { Charset } from '../base/text.ts';
import { fit, type Budget } from './budget.ts';
import { tooSmall } from './tokens.ts';

/** A file's bytes, or a text that was made from them. */
export interface Source {
  path: string;
  size: number;
  charset: Charset;
  open(start: number): Promise<AsyncIterable<Buffer>> | Iterable<Buffer>;
}

/** Where the next page starts. */
export interface Position {
  offset: number;
  line: number;
  lastLine?: number;
}

export interface Lines {
  first: number;
  last: number;
}

export interface PageRequest {
  range?: { start_line?: number; end_line?: number };
  budget: Budget;
  position?: Position;
}

export interface Slice {
  content: string;
  tokens: number;
  /** How much of the source it holds. */
  bytes: number;
  lines?: Lines;
  next?: Position;
}

const CHUNK_BYTES = 256 * 1024;
const LONGEST_TOKEN = 128;

export function inMemory(path: string, bytes: Buffer, charset: Charset = UTF8): Source {
  function* open(start: number): Generator<Buffer> {
    for (let at = start; at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
  }
  return { path, size: bytes.length, charset, open };
}

export function notText({ path, size }: Pick<Source, 'path' | 'size'>): NasError {
  return invalid('encoding', `${path} (${size} bytes) is not text. Read it with encoding "base64".`, {
    problem: 'file_not_text',
    path,
  });
}

/** No page within the budget has more characters. */
function longest({ tokens, jsonCharacters }: Budget): number {
  return Math.max(4, Math.min(LIMITS.pageBytes, tokens * LONGEST_TOKEN, jsonCharacters));
}

export async function base64Slice(source: Source, { position, budget }: PageRequest): Promise<Slice> {
  const chunks: Buffer[] = [];
  const most = Math.ceil(longest(budget) / 4) * 3;
  let size = 0;
  for await (const chunk of await source.open(position?.offset ?? 0))
    if (chunks.push(chunk) && (size += chunk.length) >= most) break;
  let content = Buffer.concat(chunks, Math.min(size, most)).toString('base64');
  let room = await fit(content, budget);
  while (room.length < content.length) {
    content = content.slice(0, room.length - (room.length % 4));
    if (content === '') throw tooSmall();
    room = await fit(content, budget);
  }
  const bytes = Buffer.byteLength(content, 'base64');
  const offset = (position?.offset ?? 0) + bytes;
  return { content, tokens: room.tokens, bytes, next: offset < source.size ? { offset, line: 1 } : undefined };
}

/** The index just past the `count`th line end, or -1, with how many were passed. */
function skipLines(text: string, count: number): { at: number; passed: number } {
  const end = /\r\n?|\n/g;
  let passed = 0;
  while (passed < count && end.test(text)) passed++;
  return { at: passed === count ? end.lastIndex : -1, passed };
}

/** As `skipLines`, in bytes. In no encoding but UTF-16 are the bytes of CR and LF part of another character. */
function skipLinesOf(bytes: Buffer, charset: Charset, count: number): { at: number; passed: number } {
  if (!isUtf16(charset)) return skipLines(bytes.toString('latin1'), count);
  const { at, passed } = skipLines(decodeLoosely(bytes, charset), count);
  return { at: at < 0 ? at : 2 * at, passed };
}

/** Chunks that end neither inside a unit of UTF-16 nor between a CR and its LF. */
async function* chunksOf(source: Source, start: number): AsyncGenerator<Buffer> {
  const cr = Buffer.from({ 'utf-16le': [13, 0], 'utf-16be': [0, 13] }[source.charset.name] ?? [13]);
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of await source.open(start)) {
    const bytes = rest.length ? Buffer.concat([rest, chunk]) : chunk;
    let end = bytes.length - (bytes.length % cr.length);
    if (bytes.subarray(end - cr.length, end).equals(cr)) end -= cr.length;
    rest = bytes.subarray(end);
    yield bytes.subarray(0, end);
  }
  if (rest.length) yield rest;
}

/** How many of the bytes gave `start`. Encoding it again would not tell, since not every text gives its bytes back. */
function sizeOf(start: string, bytes: Buffer, charset: Charset): number {
  if (isUtf16(charset)) return 2 * start.length;
  if (charset.name === 'utf-8' && !start.includes('\ufffd')) return Buffer.byteLength(start);
  const decoded = (size: number, cut: boolean): string => decodeLoosely(bytes.subarray(0, size), charset, cut);
  if (decoded(start.length, true) === start) return start.length;
  let short = 0;
  for (let step = 2 ** 21; step >= 1; step /= 2)
    if (short + step < bytes.length && decoded(short + step, true).length < start.length) short += step;
  // A broken character is known to be one only from the bytes after it.
  const onward = decoded(short + 8, false);
  const divides = (size: number): boolean => start + decodeLoosely(bytes.subarray(size, short + 8), charset) === onward;
  return [1, 0, -1, -2].map((more) => short + more).find(divides) ?? short + 1;
}

/** At most `length` characters, which end at a line's end where they have one. */
function startOf(text: string, length: number): string {
  const start = text.slice(0, text.startsWith('\r\n', length - 1) ? Math.max(0, length - 1) : length);
  const end = Math.max(start.lastIndexOf('\n'), start.lastIndexOf('\r')) + 1;
  return end ? start.slice(0, end) : start.replace(/[\ud800-\udbff]$/, '');
}

/** `end` is the offset just past it. */
export async function textSlice(source: Source, request: PageRequest): Promise<Slice & { end: number }> {
  const { charset } = source;
  const { position, range, budget } = request;
  const first = position?.line ?? range?.start_line ?? 1;
  const lastLine = position ? position.lastLine : range?.end_line;
  const most = longest(budget);
  let offset = position?.offset || (charset.bom ? (isUtf16(charset) ? 2 : 3) : 0);
  let line = position?.line ?? 1;
  let [size, complete] = [0, true];
  const held: Buffer[] = [];

  for await (let chunk of chunksOf(source, offset)) {
    if (line < first) {
      const { at, passed } = skipLinesOf(chunk, charset, first - line);
      line += passed;
      offset += at < 0 ? chunk.length : at;
      if (at < 0) continue;
      chunk = chunk.subarray(at);
    }
    const { at, passed } =
      lastLine === undefined ? { at: -1, passed: 0 } : skipLinesOf(chunk, charset, lastLine - line + 1);
    line += passed;
    held.push(at < 0 ? chunk : chunk.subarray(0, at));
    size += at < 0 ? chunk.length : at;
    complete = at >= 0 || offset + size >= source.size;
    if (at >= 0 || size >= most * (isUtf16(charset) ? 2 : 1) + 4) break;
  }
  if (!position && first > 1 && size === 0) throw invalid('range', `${source.path} ends before line ${first}.`);

  const bytes = Buffer.concat(held);
  const text = decodeLoosely(bytes, charset, !complete);
  let content = text.length > most ? startOf(text, most) : text;
  let room = await fit(content, budget);
  while (room.length < content.length) {
    content = startOf(content, room.length);
    if (content === '') throw tooSmall();
    room = await fit(content, budget);
  }
  const more = !complete || content.length < text.length;
  const taken = more ? sizeOf(content, bytes, charset) : size;
  const nextLine = first + countLineEnds(content);
  return {
    content,
    tokens: room.tokens,
    bytes: taken,
    end: offset + taken,
    lines: content ? { first, last: nextLine - Number(endsLine(content)) } : undefined,
    next: more ? { offset: offset + taken, line: nextLine, lastLine } : undefined,
  };
}

/** The last lines. The whole source is passed over, since a pointer needs their numbers. */
export async function tailSlice(source: Source, count: number, budget: Budget): Promise<Slice & { whole: boolean }> {
  const decoder = decoderOf(source.charset);
  let content = '';
  let lineEnds = 0;
  let length = 0;
  const take = (text: string): void => {
    lineEnds += countLineEnds(text);
    length += text.length;
    content = (content + text).slice(-longest(budget));
  };
  for await (const chunk of chunksOf(source, 0)) take(decoder.decode(chunk, { stream: true }));
  take(decoder.decode());
  content = content.replace(/^[\udc00-\udfff]/, '');
  const lineStart = (from: number): number => {
    const { at } = skipLines(content.slice(from), 1);
    return at > 0 && from + at < content.length ? from + at : 0;
  };
  if (content.length < length) content = content.slice(lineStart(0));
  content = content.slice(skipLines(content, Math.max(0, countLines(content) - count)).at);
  let room = await fit(content, budget, 'end');
  while (room.length < content.length) {
    if (room.length === 0) throw tooSmall();
    // It starts at a line's start where it has one.
    const cut = content.length - room.length;
    content = content.slice(lineStart(cut - 1) || cut);
    room = await fit(content, budget, 'end');
  }
  const first = lineEnds - countLineEnds(content) + 1;
  return {
    content,
    tokens: room.tokens,
    bytes: Buffer.byteLength(content),
    whole: content.length === length,
    lines: content ? { first, last: first + countLines(content) - 1 } : undefined,
  };
}
