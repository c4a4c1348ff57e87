/** What the control room shows of a file, chosen by its bytes. docs/previews.md describes each kind. */
import { extname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { invalid, type NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import type { TreePath } from '../base/paths.ts';
import { decodeLoosely, decodeText, guessCharset } from '../base/text.ts';
import { HEAD_BYTES, kindOf, type Kind } from '../formats/kinds.ts';
import { rangesOf } from '../formats/media/ranges.ts';
import type { Content } from '../formats/preview/content.ts';
import { browserTypeOf, isAnimated } from '../formats/preview/media-types.ts';
import type { Sandbox } from '../formats/sandbox/sandbox.ts';
import { guarded, named, problemOf, type Version } from '../formats/version.ts';
import type { Reader } from './reader.ts';

export interface Preview extends Omit<Content, 'kind'> {
  kind: Content['kind'] | 'picture' | 'video' | 'audio' | 'text' | 'none';
  animated?: boolean;
  /** Of any file that is text, even where it is also laid out. */
  text?: string;
  charset?: string;
  /** Why there is no preview, or why its text cannot be edited. */
  problem?: string;
  /** The limit that the problem names. */
  bytes?: number;
}

/** The file's own bytes under a fixed media type, or a JPEG that the box drew. */
export type Rendition = { mediaType: string } | { jpeg: Uint8Array };

const MARKDOWN = /^\.(md|markdown|mdown|mkd)$/;
/** Banks give a table of text, or a page, the name of an Office file. */
const TABLE = /^\.(csv|tsv|xlsx?)$/;
const OFFICE = /^\.(doc|xls)x?$/;
const PAGED = ['application/pdf', 'image/tiff'];
const NOTHING = { kind: 'none', truncated: false } as const;

function firstBytes(file: Version, count: number): Promise<Buffer> {
  return file.entry.size <= count ? file.load() : file.open({ start: 0, end: count - 1 }).then(buffer);
}

export class Previewer {
  readonly #sandbox: Sandbox;

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  /** A file that defeats its parser has no preview, which is no error. */
  async of(file: Version): Promise<Preview> {
    const head = await firstBytes(file, HEAD_BYTES);
    try {
      return await this.#byKind(file, await kindOf(file.entry.path, head), head);
    } catch (error) {
      problemOf(error);
      return { ...NOTHING, problem: String((error as NasError).details.problem) };
    }
  }

  /** A drawing whose asker has gone by the time that its turn comes is not made. */
  async rendition(
    reader: Reader,
    path: TreePath,
    { commit, page, width, signal }: { commit?: string; page?: number; width: number; signal: AbortSignal },
  ): Promise<Rendition> {
    const file = await reader.locate(path, commit);
    const { kind, mediaType } = await kindOf(path, await firstBytes(file, HEAD_BYTES));
    const load = (): Promise<Buffer> => {
      if (signal.aborted) throw invalid('request', 'the connection closed before its turn.');
      return file.load();
    };
    const drawn = async (work: () => Promise<Uint8Array>): Promise<Rendition> => ({ jpeg: await guarded(file, work) });
    if (page !== undefined) {
      if (!PAGED.includes(mediaType)) throw invalid('page', `${path} has no pages.`, { problem: 'file_unsupported' });
      return drawn(() => this.#sandbox.run('drawPage', async () => [await load(), mediaType, page, width], file));
    }
    const safeType = browserTypeOf(mediaType);
    if (safeType) return { mediaType: safeType };
    if (kind === 'picture')
      return drawn(() => this.#sandbox.run('drawWhole', async () => [await load(), mediaType], file));
    throw invalid('path', `${path} is no picture, video or sound. Get it from /data.`, { problem: 'file_unsupported' });
  }

  async #byKind(file: Version, { kind, mediaType, markup }: Kind, head: Buffer): Promise<Preview> {
    const { path, size } = file.entry;
    const extension = extname(path).toLowerCase();
    if (kind === 'text' && !(markup && OFFICE.test(extension))) return this.#text(file, extension);
    if (PAGED.includes(mediaType)) {
      const content = await guarded(file, () =>
        this.#sandbox.run('listPages', async () => [await file.load(), mediaType], file),
      );
      if (kind === 'document' || content.pages?.length !== 1) return content;
    }
    const [medium] = browserTypeOf(mediaType)?.split('/') ?? [];
    if (kind === 'picture' || medium === 'image')
      return { kind: 'picture', animated: isAnimated(mediaType, head), truncated: false };
    if (medium === 'video' || medium === 'audio') return { kind: medium, truncated: false };
    if (/^(video|audio)\//.test(mediaType)) return { ...NOTHING, problem: 'media_unplayable' };
    if (kind === 'binary') return { ...NOTHING, problem: 'file_unsupported' };

    const document = (): Promise<Content | undefined> =>
      this.#sandbox.run('previewDocument', async () => [path, await file.load()], file);
    const host = { bytes: rangesOf(size, (range) => file.open(range)) };
    const members = (): Promise<Content> => this.#sandbox.run('listMembers', () => [size], { asker: file.asker, host });
    const isArchive = mediaType === 'application/zip' && (extension === '.zip' || size > LIMITS.documentBytes);
    return (isArchive ? undefined : await guarded(file, document)) ?? named(file, members);
  }

  async #text(file: Version, extension: string): Promise<Preview> {
    const { path, size } = file.entry;
    const bytes = await firstBytes(file, LIMITS.previewTextBytes);
    const truncated = bytes.length < size;
    const whole = truncated ? undefined : decodeText(bytes);
    const charset = whole?.charset ?? guessCharset(bytes, truncated);
    const text = whole?.text ?? decodeLoosely(bytes, charset, truncated).slice(Number(charset.bom));
    const isExact = whole !== undefined && !charset.inexact;
    const tooLarge = { problem: 'text_too_large', bytes: LIMITS.previewTextBytes };
    const uneditable = truncated ? tooLarge : isExact ? {} : { problem: 'text_inexact' };
    const source = { text, charset: charset.name, ...uneditable };
    if (text.trim() === '' || !(MARKDOWN.test(extension) || TABLE.test(extension)))
      return { kind: 'text', truncated, ...source };
    const content = await named(file, () =>
      MARKDOWN.test(extension)
        ? this.#sandbox.run('previewMarkdown', () => [path, text], file)
        : this.#sandbox.run('previewTable', () => [text, truncated], file),
    ).catch((error: unknown) => void problemOf(error));
    return { kind: 'text', ...content, truncated: truncated || content?.truncated === true, ...source };
  }
}
