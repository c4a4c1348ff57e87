/** Cuts pages that join to a source's exact text. One page is held in memory, however large the source. */
import { invalid, type NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { countLineEnds, countLines, decodeAs, encodeText, type Charset } from '../base/text.ts';
import { fitTokens, tooSmall } from './tokens.ts';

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
  budget?: number;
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

export function inMemory(path: string, bytes: Buffer, charset: Charset = { name: 'utf-8', bom: false }): Source {
  function* open(start: number): Generator<Buffer> {
    for (let at = start; at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
  }
  return { path, size: bytes.length, charset, open };
}

export function notText({ path, size }: Pick<Source, 'path' | 'size'>): NasError {
  return invalid('encoding', `${path} (${size} bytes) is not UTF-8 or UTF-16 text. Read it with encoding "base64".`);
}

export async function base64Slice(source: Source, { position, budget = Infinity }: PageRequest): Promise<Slice> {
  const chunks: Buffer[] = [];
  const most = Math.floor(LIMITS.pageBytes / 4) * 3;
  let size = 0;
  for await (const chunk of await source.open(position?.offset ?? 0))
    if (chunks.push(chunk) && (size += chunk.length) >= most) break;
  let content = Buffer.concat(chunks, Math.min(size, most)).toString('base64');
  let fit = await fitTokens(content, budget);
  while (fit.length < content.length) {
    content = content.slice(0, fit.length - (fit.length % 4));
    if (content === '') throw tooSmall();
    fit = await fitTokens(content, budget);
  }
  const bytes = Buffer.byteLength(content, 'base64');
  const offset = (position?.offset ?? 0) + bytes;
  return { content, tokens: fit.tokens, bytes, next: offset < source.size ? { offset, line: 1 } : undefined };
}

/** The index just past the `count`th line end, or -1, with how many were passed. */
function skipLines(text: string, count: number): { at: number; passed: number } {
  let at = 0;
  let passed = 0;
  while (passed < count && (at = text.indexOf('\n', at) + 1) > 0) passed++;
  return { at: passed === count ? at : -1, passed };
}

export async function textSlice(source: Source, request: PageRequest): Promise<Slice> {
  const { charset } = source;
  const { position, range, budget = Infinity } = request;
  const sizeOf = (text: string): number => encodeText(text, { ...charset, bom: false }).length;
  const first = position?.line ?? range?.start_line ?? 1;
  const lastLine = position ? position.lastLine : range?.end_line;
  let offset = position?.offset ?? 0;
  let line = position?.line ?? 1;
  let text = '';
  let rest: Buffer = Buffer.alloc(0);
  let complete = true;

  for await (const chunk of await source.open(offset)) {
    const bytes = Buffer.concat([rest, chunk]);
    const decoded = decodeAs(bytes, charset, true);
    if (decoded === undefined) throw notText(source);
    rest = bytes.subarray(sizeOf(decoded));
    text += decoded;
    const { at, passed } = skipLines(text, first - line);
    const dropped = at < 0 ? text.length : Math.max(at, Number(offset === 0 && charset.bom));
    offset += sizeOf(text.slice(0, dropped));
    text = text.slice(dropped);
    line += passed;
    const end = lastLine === undefined || at < 0 ? -1 : skipLines(text, lastLine - first + 1).at;
    if (end >= 0) text = text.slice(0, end);
    complete = end >= 0 || offset + sizeOf(text) + rest.length >= source.size;
    if (end >= 0) rest = Buffer.alloc(0);
    if (end >= 0 || text.length >= Math.min(LIMITS.pageBytes, budget * 128)) break;
  }
  if (complete && rest.length) throw notText(source);
  if (!position && first > 1 && text === '') throw invalid('range', `${source.path} ends before line ${first}.`);

  let content = text;
  if (text.length > LIMITS.pageBytes)
    content = text
      .slice(0, text.lastIndexOf('\n', LIMITS.pageBytes - 1) + 1 || LIMITS.pageBytes)
      .replace(/[\ud800-\udbff]$/, '');
  let fit = await fitTokens(content, budget);
  while (fit.length < content.length) {
    // A page ends at a line's end where it has one.
    content = content.slice(0, content.lastIndexOf('\n', fit.length - 1) + 1 || fit.length);
    if (fit.length === 0) throw tooSmall();
    fit = await fitTokens(content, budget);
  }
  const bytes = sizeOf(content);
  const nextLine = first + countLineEnds(content);
  const more = !complete || content.length < text.length;
  return {
    content,
    tokens: fit.tokens,
    bytes,
    lines: content ? { first, last: nextLine - Number(content.endsWith('\n')) } : undefined,
    next: more ? { offset: offset + bytes, line: nextLine, lastLine } : undefined,
  };
}

/** The last lines. The whole source is passed over, since a pointer needs their numbers. */
export async function tailSlice(source: Source, count: number, budget = Infinity): Promise<Slice & { whole: boolean }> {
  const decoder = new TextDecoder(source.charset.name, { fatal: true });
  const decode = (chunk?: Buffer): string => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      throw notText(source);
    }
  };
  let content = '';
  let lineEnds = 0;
  let length = 0;
  for await (const chunk of await source.open(0)) {
    const text = decode(chunk);
    lineEnds += countLineEnds(text);
    length += text.length;
    content = (content + text).slice(-Math.min(LIMITS.pageBytes, budget * 128));
  }
  decode();
  content = content.replace(/^[\udc00-\udfff]/, '');
  content = content.slice(skipLines(content, Math.max(0, countLines(content) - count)).at);
  let fit = await fitTokens(content, budget, 'end');
  while (fit.length < content.length) {
    if (fit.length === 0) throw tooSmall();
    // It starts at a line's start where it has one.
    const cut = content.length - fit.length;
    content = content.slice(content.slice(0, -1).indexOf('\n', cut - 1) + 1 || cut);
    fit = await fitTokens(content, budget, 'end');
  }
  const first = lineEnds - countLineEnds(content) + 1;
  return {
    content,
    tokens: fit.tokens,
    bytes: Buffer.byteLength(content),
    whole: content.length === length,
    lines: content ? { first, last: first + countLines(content) - 1 } : undefined,
  };
}
