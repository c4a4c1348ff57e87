/** `full` reads: a file as pages that join to its exact text. One page is held in memory, however large the file. */
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { Entry } from '../catalog/entry.ts';
import { invalid, NasError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import type { TreePath } from '../paths.ts';
import { charsetOf, decodeAs, encodeText, type Charset } from '../text.ts';
import type { Reader } from './reader.ts';
import { fitTokens } from './tokens.ts';

/** Where the next page starts, in one version of a file. */
export interface Position {
  hash: string;
  offset: number;
  line: number;
  lastLine?: number;
}

export interface PageRequest {
  commit?: string;
  range?: { start_line?: number; end_line?: number };
  budget?: number;
  position?: Position;
  base64: boolean;
}

export interface Page {
  entry: Entry;
  content: string;
  tokens: number;
  pointer: string;
  next?: Position;
}

type Slice = Pick<Page, 'content' | 'tokens' | 'next'> & { bytes: number; lines?: { first: number; last: number } };

export async function readPage(reader: Reader, path: TreePath, request: PageRequest): Promise<Page> {
  const { position, commit: past, base64, range } = request;
  if (base64 && range) throw invalid('range', 'lines apply to text. Leave it out with base64.');
  const { entry, commit, streams } = await reader.open(path, {
    commit: past,
    cite: true,
    ranges: ({ hash }) => {
      if (position && position.hash !== hash) {
        throw new NasError('stale_read', `${path} changed between pages. Read it again without the cursor.`, { path });
      }
      return [{ start: 0, end: 2 }, { start: position?.offset ?? 0 }];
    },
  });
  try {
    const [head, body] = streams as [Readable, Readable];
    const charset = charsetOf(await buffer(head));
    const slice = await (base64 ? base64Slice(entry, body, request) : textSlice(entry, body, charset, request));
    reader.account(entry, slice.bytes);
    const { content, tokens, next, lines } = slice;
    return { entry, content, tokens, next, pointer: reader.pointer(entry, commit, lines) };
  } finally {
    for (const stream of streams) stream.destroy();
  }
}

function tooSmall(): NasError {
  return invalid('budget_tokens', 'it is too small to hold anything. Raise it.');
}

async function base64Slice(entry: Entry, body: Readable, { position, budget = Infinity }: PageRequest): Promise<Slice> {
  const chunks: Buffer[] = [];
  const most = Math.floor(LIMITS.pageBytes / 4) * 3;
  let size = 0;
  for await (const chunk of body) if (chunks.push(chunk as Buffer) && (size += (chunk as Buffer).length) >= most) break;
  let content = Buffer.concat(chunks, Math.min(size, most)).toString('base64');
  let fit = await fitTokens(content, budget);
  while (fit.length < content.length) {
    content = content.slice(0, fit.length - (fit.length % 4));
    if (content === '') throw tooSmall();
    fit = await fitTokens(content, budget);
  }
  const bytes = Buffer.byteLength(content, 'base64');
  const offset = (position?.offset ?? 0) + bytes;
  return {
    content,
    tokens: fit.tokens,
    bytes,
    next: offset < entry.size ? { hash: entry.hash ?? '', offset, line: 1 } : undefined,
  };
}

/** The index just past the `count`th line end, or -1, with how many were passed. */
function skipLines(text: string, count: number): { at: number; passed: number } {
  let at = 0;
  let passed = 0;
  while (passed < count && (at = text.indexOf('\n', at) + 1) > 0) passed++;
  return { at: passed === count ? at : -1, passed };
}

async function textSlice(entry: Entry, body: Readable, charset: Charset, request: PageRequest): Promise<Slice> {
  const { position, range, budget = Infinity } = request;
  const sizeOf = (text: string): number => encodeText(text, { ...charset, bom: false }).length;
  const notText = (): NasError =>
    invalid(
      'encoding',
      `${entry.path} (${entry.size} bytes) is not UTF-8 or UTF-16 text. Read it with encoding "base64".`,
    );
  const first = position?.line ?? range?.start_line ?? 1;
  const lastLine = position ? position.lastLine : range?.end_line;
  let offset = position?.offset ?? 0;
  let line = position?.line ?? 1;
  let text = '';
  let rest: Buffer = Buffer.alloc(0);
  let complete = true;

  for await (const chunk of body) {
    const bytes = Buffer.concat([rest, chunk as Buffer]);
    const decoded = decodeAs(bytes, charset, true);
    if (decoded === undefined) throw notText();
    rest = bytes.subarray(sizeOf(decoded));
    text += decoded;
    const { at, passed } = skipLines(text, first - line);
    const dropped = at < 0 ? text.length : Math.max(at, Number(offset === 0 && charset.bom));
    offset += sizeOf(text.slice(0, dropped));
    text = text.slice(dropped);
    line += passed;
    const end = lastLine === undefined || at < 0 ? -1 : skipLines(text, lastLine - first + 1).at;
    if (end >= 0) text = text.slice(0, end);
    complete = end >= 0 || offset + sizeOf(text) + rest.length >= entry.size;
    if (end >= 0) rest = Buffer.alloc(0);
    if (end >= 0 || text.length >= Math.min(LIMITS.pageBytes, budget * 128)) break;
  }
  if (complete && rest.length) throw notText();
  if (!position && first > 1 && text === '') throw invalid('range', `${entry.path} ends before line ${first}.`);

  let fit = await fitTokens(text, budget);
  let content = text;
  while (fit.length < content.length) {
    // A page ends at a line's end where it has one.
    content = content.slice(0, content.lastIndexOf('\n', fit.length - 1) + 1 || fit.length);
    if (fit.length === 0) throw tooSmall();
    fit = await fitTokens(content, budget);
  }
  const bytes = sizeOf(content);
  const nextLine = first + skipLines(content, Infinity).passed;
  const more = !complete || content.length < text.length;
  return {
    ...{ content, tokens: fit.tokens, bytes },
    lines: content ? { first, last: nextLine - Number(content.endsWith('\n')) } : undefined,
    next: more ? { hash: entry.hash ?? '', offset: offset + bytes, line: nextLine, lastLine } : undefined,
  };
}
