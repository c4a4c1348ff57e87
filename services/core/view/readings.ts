/** `files/read`: one version of a file, in the view that was asked for and within a budget. */
import { extname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { problemOf, type Documents } from '../formats/documents.ts';
import type { Extract } from '../formats/extract.ts';
import { HEAD_BYTES, kindOf, type Kind } from '../formats/kinds.ts';
import { PIXELS_PER_TOKEN, type Picture } from '../formats/picture.ts';
import { invalid, NasError } from '../base/errors.ts';
import { rfc3339 } from '../base/time.ts';
import { DEFAULTS, LIMITS } from '../base/limits.ts';
import { charsetOf, countLines, decodeText } from '../base/text.ts';
import { base64Slice, inMemory, notText, tailSlice, textSlice } from './pages.ts';
import type { PageRequest, Position, Slice, Source } from './pages.ts';
import type { Located, Reader } from './reader.ts';

export const VIEWS = ['full', 'outline', 'head', 'tail', 'meta'] as const;
export type View = (typeof VIEWS)[number];

/** A place in one view of one version. `page` is set while a scan is being leafed through. */
export type Cursor = Position & { hash: string; view?: View; page?: number };

export interface ReadRequest extends Omit<PageRequest, 'position'> {
  view: View;
  cursor?: Cursor;
  base64?: boolean;
  /** For `head` and `tail`. */
  lines?: number;
  /** Of a PDF. */
  page?: number;
  pictures?: boolean;
}

export interface Reading {
  view: View;
  content: string;
  tokens: number;
  /** Whether the content is the box's description, rather than the file's own words. */
  generated: boolean;
  truncated: boolean;
  mediaType: string;
  pointer: string;
  picture?: Picture;
  notice?: string;
  next?: Cursor;
}

type Result = Omit<Slice, 'next'> &
  Partial<Pick<Reading, 'generated' | 'truncated' | 'picture' | 'notice'>> & { next?: Omit<Cursor, 'hash'> };

/** Up to this size one read from storage serves every look at the file. */
const SMALL_BYTES = 256 * 1024;
const SMALLEST_PICTURE_TOKENS = 16;

export async function read(documents: Documents, reader: Reader, file: Located, asked: ReadRequest): Promise<Reading> {
  const { entry, commit } = file;
  const { path, size } = entry;
  const hash = entry.hash ?? '';
  if (asked.cursor && asked.cursor.hash !== hash) {
    throw new NasError('stale_read', `${path} changed between pages. Read it again without the cursor.`, { path });
  }
  const request = { ...asked, view: asked.cursor?.view ?? asked.view };
  if (request.base64 && request.range) throw invalid('range', 'lines apply to text. Leave it out with base64.');
  const misplaced = (['base64', 'range', 'page'] as const).find((name) => request[name]);
  if (request.view !== 'full' && misplaced) throw invalid('view', `${misplaced} goes only with the full view.`);

  const start = await (size <= SMALL_BYTES ? file.load() : buffer(await file.open({ start: 0, end: HEAD_BYTES - 1 })));
  const charset = charsetOf(start);
  const stored: Source =
    size <= SMALL_BYTES
      ? inMemory(path, start, charset)
      : { path, size, charset, open: (at) => file.open({ start: at }) };
  const kind = await kindOf(path, start.subarray(0, HEAD_BYTES));
  const { bytes, lines, next, ...result } = await new Viewer(documents, file, stored, kind, request).show();
  const view = !request.base64 && ['binary', 'picture', 'video'].includes(kind.kind) ? 'meta' : request.view;
  const tellsOfContent = !result.generated || view === 'outline' || result.picture;
  if (tellsOfContent) reader.account(entry, bytes + (result.picture?.bytes.length ?? 0));
  return {
    generated: false,
    truncated: next !== undefined,
    ...result,
    view,
    mediaType: kind.mediaType,
    pointer: reader.pointer(entry, commit, lines),
    next: next && { ...next, hash, view: view === 'full' ? undefined : view },
  };
}

class Viewer {
  readonly #documents: Documents;
  readonly #file: Located;
  readonly #stored: Source;
  readonly #kind: Kind;
  readonly #request: ReadRequest & PageRequest;

  constructor(documents: Documents, file: Located, stored: Source, kind: Kind, request: ReadRequest) {
    this.#documents = documents;
    this.#file = file;
    this.#stored = stored;
    this.#kind = kind;
    this.#request = { ...request, position: request.cursor };
  }

  async show(): Promise<Result> {
    const { view, base64, range, cursor, budget, lines = DEFAULTS.headLines } = this.#request;
    const { kind } = this.#kind;
    if (base64) return base64Slice(this.#stored, this.#request);
    if (this.#request.page && this.#kind.mediaType !== 'application/pdf')
      throw invalid('page', `${this.#stored.path} is not a PDF.`);
    if (view === 'meta' || kind === 'binary' || kind === 'picture' || kind === 'video') return this.#meta();
    const extract = kind === 'text' ? undefined : await this.#documents.text(this.#file);
    if (view === 'outline') return this.#outline(extract);
    const source = extract ? this.#made(extract.text) : this.#stored;
    if (view === 'tail') {
      const { whole, ...slice } = await tailSlice(source, lines, budget);
      return { ...slice, truncated: !whole };
    }
    if (view === 'head') return this.#head(source, lines);

    const isScan = this.#request.pictures && !range && !cursor && extract?.pages?.every(({ scanned }) => scanned);
    const page = cursor?.page ?? (cursor ? undefined : this.#request.page) ?? (isScan ? 1 : undefined);
    if (extract && page) return this.#page(extract, page, Boolean(cursor?.page ?? (isScan && !this.#request.page)));
    return textSlice(source, this.#request);
  }

  #made(text: string): Source {
    return inMemory(this.#stored.path, Buffer.from(text));
  }

  /** A page of a text that the box put together, whose lines are not the file's. */
  async #sliceOf(text: string): Promise<Slice> {
    const { position, budget } = this.#request;
    return { ...(await textSlice(this.#made(text), { position, budget })), lines: undefined };
  }

  async #head(source: Source, count: number): Promise<Result> {
    const { position = { offset: 0, line: 1 }, budget } = this.#request;
    const slice = await textSlice(source, { budget, position: { ...position, lastLine: position.line + count - 1 } });
    const mark = position.offset === 0 && source.charset.bom ? (source.charset.name === 'utf-8' ? 3 : 2) : 0;
    const next = { offset: position.offset + mark + slice.bytes, line: slice.next?.line ?? position.line + count };
    return { ...slice, next: next.offset < source.size ? next : undefined };
  }

  /** With `leafing`, the cursor goes on to the next page. */
  async #page({ text, pages = [] }: Extract, number: number, leafing: boolean): Promise<Result> {
    const page = pages[number - 1];
    if (!page) throw invalid('page', `${this.#stored.path} has ${pages.length} pages.`);
    const { budget } = this.#request;
    const slice = page.scanned
      ? await textSlice(this.#made(`Page ${number} of ${pages.length}, a scan.`), { budget })
      : await textSlice(this.#made(text), { budget, range: { start_line: page.first, end_line: page.last } });
    const pixels = this.#room(slice);
    const picture = pixels ? await this.#documents.page(this.#file, number, pixels) : undefined;
    if (!page.scanned) return { ...slice, picture };
    const next = leafing && number < pages.length ? { offset: 0, line: 1, page: number + 1 } : undefined;
    return { ...slice, lines: undefined, generated: true, picture, next, notice: this.#noPicture(picture) };
  }

  async #outline(extract: Extract | undefined): Promise<Result> {
    const text = extract?.text ?? (await this.#wholeText());
    const lines = text.split('\n');
    const pages = extract?.pages?.map(
      ({ first, last }, at) => `Page ${at + 1}: ${lines[first - 1]} (L${first}-L${last})`,
    );
    const extension = extract ? '.docx' : extname(this.#stored.path).toLowerCase();
    const outline = pages
      ? { text: pages.join('\n'), generated: true }
      : await this.#documents.outline(this.#file, extension, text);
    const whole = text ? { first: 1, last: countLines(text) } : undefined;
    return { ...(await this.#sliceOf(outline.text)), generated: outline.generated, lines: whole };
  }

  async #wholeText(): Promise<string> {
    const { path, size } = this.#stored;
    if (size > LIMITS.textBytes) {
      const message = `${path} is over ${LIMITS.textBytes} bytes, too large to outline. Use head, tail or a range.`;
      throw new NasError('too_large', message, { path });
    }
    const decoded = decodeText(await this.#file.load());
    if (!decoded) throw notText(this.#stored);
    return decoded.text;
  }

  async #meta(): Promise<Result> {
    const { path, size, mtime, hash } = this.#file.entry;
    const { kind, mediaType } = this.#kind;
    const asked = this.#request.view === 'meta';
    // A damaged file still has metadata, but whoever asked to see the picture gets the error.
    const details = await this.#details().catch((error: Error) =>
      asked ? { problem: problemOf(error) } : Promise.reject(error),
    );
    const facts = { path, media_type: mediaType, size, ...details, mtime: rfc3339(mtime), sha256: hash };
    const slice = { ...(await this.#sliceOf(JSON.stringify(facts))), generated: true };
    if (asked) return slice;
    if (kind !== 'picture' || !this.#request.pictures)
      return {
        ...slice,
        notice: 'This is not UTF-8 or UTF-16 text, so this is its metadata. For its bytes, use encoding "base64".',
      };
    const pixels = this.#room(slice);
    const picture = pixels ? (await this.#documents.picture(this.#file, mediaType, pixels)).shown : undefined;
    return { ...slice, picture, notice: this.#noPicture(picture) };
  }

  async #details(): Promise<object> {
    const { kind, mediaType } = this.#kind;
    if (kind === 'picture') return (await this.#documents.picture(this.#file, mediaType, 0)).size;
    if (kind === 'binary' || kind === 'video' || (kind === 'text' && this.#stored.size > LIMITS.textBytes)) return {};
    if (kind !== 'text') {
      const { text, pages } = await this.#documents.text(this.#file);
      return { lines: countLines(text), pages: pages?.length };
    }
    const decoded = decodeText(await this.#file.load());
    return decoded ? { lines: countLines(decoded.text), encoding: decoded.charset.name } : { encoding: 'unknown' };
  }

  /** The pixels that the rest of the budget pays for. */
  #room({ tokens }: Slice): number {
    const left = (this.#request.budget ?? Infinity) - tokens;
    return this.#request.pictures && left >= SMALLEST_PICTURE_TOKENS ? left * PIXELS_PER_TOKEN : 0;
  }

  #noPicture(picture: Picture | undefined): string | undefined {
    if (picture) return undefined;
    return this.#request.pictures ? 'The budget leaves no room for the image. Raise it.' : 'To see it, set "images".';
  }
}
