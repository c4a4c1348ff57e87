/** Shows one version of a file of any kind in one view. It charges nobody: `readings.ts` does. */
import { setTimeout } from 'node:timers/promises';
import { invalid, NasError } from '../base/errors.ts';
import { DEFAULTS } from '../base/limits.ts';
import { splitLines } from '../base/text.ts';
import { rfc3339 } from '../base/time.ts';
import { problemOf, SCAN_NOTE, type Documents, type Version } from '../formats/documents.ts';
import type { Extract } from '../formats/extract.ts';
import type { Kind } from '../formats/kinds.ts';
import { PIXELS_PER_TOKEN, type Picture } from '../formats/picture.ts';
import { detailsOf, outlineOfExtract, outlineOfText, type Details } from './descriptions.ts';
import { base64Slice, inMemory, tailSlice, textSlice, type Position, type Slice, type Source } from './pages.ts';
import type { Settled, View } from './read-request.ts';

/** Clients give up on a call after 30 or 60 seconds. */
export const RECOGNITION_WAIT = 25_000;
const SMALLEST_PICTURE_TOKENS = 16;
const PROBLEM_CHARACTERS = 300;

export interface Shown extends Omit<Slice, 'next'> {
  view: View;
  /** Whether the content is the box's description, rather than the file's own words. */
  generated: boolean;
  truncated: boolean;
  recognised?: true;
  picture?: Picture;
  notices: string[];
  next?: Position & { page?: number; length?: number };
  /** A glimpse, such as when and where a photo was taken, counts as a read but is too little to base a write on. */
  reveals: 'content' | 'glimpse' | 'nothing';
}

type Part = Omit<Slice, 'next'> & Partial<Shown>;

export class Viewer {
  readonly #documents: Documents;
  readonly #file: Version;
  readonly #stored: Source;
  readonly #kind: Kind;
  readonly #request: Settled;
  readonly #notices: string[] = [];
  /** Its lines will move once its scans are recognised, so no pointer may name them. */
  #isProvisional = false;

  constructor(documents: Documents, file: Version, stored: Source, kind: Kind, request: Settled) {
    this.#documents = documents;
    this.#file = file;
    this.#stored = stored;
    this.#kind = kind;
    this.#request = request;
  }

  async show(): Promise<Shown> {
    const { view, generated = false, next, ...part } = await this.#part();
    const truncated = next !== undefined;
    return {
      truncated,
      reveals: 'content',
      ...part,
      view: view ?? this.#request.view,
      generated,
      next,
      notices: this.#notices,
    };
  }

  async #part(): Promise<Part> {
    const { view, base64, page, range, pictures, cursor, budget } = this.#request;
    const { kind, mediaType, markup } = this.#kind;
    const { path } = this.#stored;
    if (page && mediaType !== 'application/pdf')
      throw invalid('page', `${path} is not a PDF. The outline view has the lines of its parts, to read by range.`);
    if (pictures && kind === 'picture' && (base64 || view === 'meta'))
      this.#notices.push('The image comes only with the full view, without base64.');
    if (base64) return base64Slice(this.#stored, { budget, position: cursor });
    if (view === 'meta') return this.#meta();
    if (kind === 'text' && !(markup && (view === 'text' || view === 'outline'))) {
      if (markup && !cursor && !range) this.#notices.push('This is the source. For its words alone, use view "text".');
      return view === 'outline' ? this.#outline() : this.#lines(this.#stored);
    }
    const extract = await this.#extract();
    if (extract) return this.#document(extract);
    if (range && !this.#isProvisional) throw invalid('range', `${path} has no text, and so no lines. Leave it out.`);
    return this.#instead();
  }

  /** Undefined for a file that has no words. */
  async #extract(): Promise<Extract | undefined> {
    const { kind } = this.#kind;
    if (kind === 'binary' || kind === 'video') return undefined;
    const extract = await this.#recognise().catch((error: unknown): Extract => {
      if (kind !== 'picture') throw error;
      return { text: '', problem: problemOf(error) };
    });
    const { text, problem } = extract;
    if (problem)
      this.#notices.push(
        `Some of it could not be read: ${problem.slice(0, PROBLEM_CHARACTERS).toWellFormed().replace(/\.?$/, '.')}`,
      );
    return kind === 'picture' && text.trim() === '' ? undefined : extract;
  }

  async #recognise(): Promise<Extract> {
    if (this.#request.recognise === false) {
      const typed = await this.#documents.typed(this.#file);
      this.#isProvisional = !!typed.unrecognised && !typed.pages;
      return typed;
    }
    const quick = await this.#documents.text(this.#file);
    if (!quick.unrecognised) return quick;
    const { deadline = performance.now() + RECOGNITION_WAIT } = this.#request;
    const done = new AbortController();
    const patience = setTimeout(Math.max(0, deadline - performance.now()), undefined, {
      signal: done.signal,
      ref: false,
    });
    const failed = (error: unknown): Extract => ({ ...quick, problem: problemOf(error) });
    const extract = await Promise.race([this.#documents.recognised(this.#file).catch(failed), patience]).finally(() =>
      done.abort(),
    );
    if (extract) return extract;
    this.#isProvisional = true;
    this.#notices.push('The text of its scans is still being recognised. Read it again in a minute.');
    return quick;
  }

  async #document(extract: Extract): Promise<Part> {
    const { cursor } = this.#request;
    const { path } = this.#stored;
    const { length } = extract.text;
    if (cursor?.length !== undefined && cursor.length !== length)
      throw new NasError('stale_read', `More of ${path} has been recognised. Read it again without the cursor.`, {
        problem: 'path_changed',
        path,
      });
    const part = await this.#words(extract);
    if (extract.recognised) this.#notices.push('Text was recognised in a scan or photo, and may have errors.');
    return {
      ...part,
      recognised: extract.recognised || undefined,
      lines: this.#isProvisional ? undefined : part.lines,
      next: part.next && { ...part.next, length: part.next.page ? undefined : length },
    };
  }

  async #words(extract: Extract): Promise<Part> {
    const { view, range, cursor, pictures, page: asked } = this.#request;
    const isPicture = this.#kind.kind === 'picture';
    const isScan = pictures && view === 'full' && !extract.recognised && extract.pages?.every(({ scanned }) => scanned);
    const page = cursor ? cursor.page : (asked ?? (isScan && !range ? 1 : undefined));
    if (page) return this.#page(extract, page, !asked);
    const part = await (view === 'outline' ? this.#outline(extract) : this.#lines(this.#made(extract.text)));
    if (!pictures || cursor) return part;
    if (isPicture) return { ...part, picture: await this.#picture(part) };
    if (extract.pages?.some(({ scanned }) => scanned) && extract.recognised)
      this.#notices.push('To see a scan, give its page.');
    return part;
  }

  #made(text: string): Source {
    return inMemory(this.#stored.path, Buffer.from(text));
  }

  async #lines(source: Source): Promise<Part> {
    const { view, range, cursor, budget, lines = DEFAULTS.headLines } = this.#request;
    if (view === 'tail') {
      const { whole, ...slice } = await tailSlice(source, lines, budget);
      return { ...slice, truncated: !whole };
    }
    if (view !== 'head') return textSlice(source, { range, budget, position: cursor });
    const { offset, line } = cursor ?? { offset: 0, line: 1 };
    const { end, ...slice } = await textSlice(source, {
      budget,
      position: { offset, line, lastLine: line + lines - 1 },
    });
    return { ...slice, next: end < source.size ? { offset: end, line: slice.next?.line ?? line + lines } : undefined };
  }

  /** A page of a text that the box put together, whose lines are not the file's. */
  async #sliceOf(text: string): Promise<Slice> {
    const { cursor, budget } = this.#request;
    return { ...(await textSlice(this.#made(text), { position: cursor, budget })), lines: undefined };
  }

  /** With `leafing`, the cursor goes on to the next page. */
  async #page({ text, pages = [] }: Extract, number: number, leafing: boolean): Promise<Part> {
    const page = pages[number - 1];
    if (!page) throw invalid('page', `${this.#stored.path} has ${pages.length} pages.`);
    const { budget } = this.#request;
    const own = splitLines(text).slice(page.first - 1, page.last);
    const isBare = page.scanned && own.join('\n').replace(SCAN_NOTE, '').trim() === '';
    const slice = isBare
      ? await textSlice(this.#made(`Page ${number} of ${pages.length}, a scan.`), { budget })
      : await textSlice(this.#made(text), { budget, range: { start_line: page.first, end_line: page.last } });
    const pixels = this.#room(slice, isBare);
    const picture = pixels ? await this.#documents.page(this.#file, number, pixels) : undefined;
    const onward = leafing && number < pages.length ? { offset: 0, line: 1, page: number + 1 } : undefined;
    if (isBare)
      return {
        ...slice,
        lines: undefined,
        generated: true,
        picture,
        next: onward,
        reveals: picture ? 'content' : 'nothing',
      };
    // Leafing comes to words only if they were recognised meanwhile. What is left is then read as text.
    const rest =
      slice.end < Buffer.byteLength(text) ? { offset: slice.end, line: slice.next?.line ?? page.last + 1 } : undefined;
    return { ...slice, picture, next: leafing ? rest : slice.next };
  }

  async #outline(extract?: Extract): Promise<Part> {
    const { text, generated, end } = await (extract
      ? outlineOfExtract(this.#documents, this.#file, extract)
      : outlineOfText(this.#documents, this.#file, this.#stored.charset));
    return { ...(await this.#sliceOf(text)), generated, lines: end ? { first: 1, last: end } : undefined };
  }

  /** A damaged file still has metadata. */
  async #meta(): Promise<Part> {
    const { path, size, mtime, hash } = this.#file.entry;
    const details = await detailsOf(this.#documents, this.#file, this.#kind, this.#stored.charset).catch(
      (error: unknown): Details => ({ problem: problemOf(error) }),
    );
    const facts = { path, media_type: this.#kind.mediaType, size, ...details, mtime: rfc3339(mtime), sha256: hash };
    const reveals = (details.taken_at ?? details.camera ?? details.location) ? 'glimpse' : 'nothing';
    return { ...(await this.#sliceOf(JSON.stringify(facts))), view: 'meta', generated: true, reveals };
  }

  /** What stands for a file that has no words. */
  async #instead(): Promise<Part> {
    const meta = await this.#meta();
    if (this.#kind.kind === 'picture' && this.#request.pictures) {
      const picture = await this.#picture(meta);
      return { ...meta, picture, reveals: picture ? 'content' : meta.reveals };
    }
    this.#notices.push('This is not text, so this is its metadata. For its bytes, use encoding "base64".');
    return meta;
  }

  async #picture(beside: Part): Promise<Picture | undefined> {
    const pixels = this.#room(beside, true);
    return pixels ? (await this.#documents.picture(this.#file, this.#kind.mediaType, pixels)).shown : undefined;
  }

  /** The pixels that the rest of the budget pays for. */
  #room({ tokens }: Part, isNeeded: boolean): number {
    const { pictures, budget } = this.#request;
    const left = budget.tokens - tokens;
    if (pictures && left >= SMALLEST_PICTURE_TOKENS) return left * PIXELS_PER_TOKEN;
    if (pictures) this.#notices.push('The budget leaves no room for the image. Raise it.');
    else if (isNeeded) this.#notices.push('To see it, set "images".');
    return 0;
  }
}
