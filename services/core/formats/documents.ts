import { LRUCache } from 'lru-cache';
import type { Entry } from '../catalog/entry.ts';
import { NasError } from '../base/errors.ts';
import { LIMITS, MINUTE } from '../base/limits.ts';
import { Unreadable, type Sandbox } from './sandbox/sandbox.ts';
import { countLines } from '../base/text.ts';
import type { Outline } from './outlines.ts';
import type { Picture, Size } from './picture.ts';

/** A version of a file, whose bytes are fetched only if they are needed. */
export interface Version {
  entry: Entry;
  load(): Promise<Buffer>;
}

export interface Extract {
  text: string;
  /** A PDF's pages, as lines of `text`. A scanned one has a line that says so. */
  pages?: { first: number; last: number; scanned: boolean }[];
}

export const SCAN_NOTE = /^\[Page \d+ has no text\. To see it, read with page \d+\.\]$/gm;

function joinPages(texts: string[]): Extract {
  let line = 1;
  const blocks = texts.map(
    (text, at) => `${text || `[Page ${at + 1} has no text. To see it, read with page ${at + 1}.]`}\n`,
  );
  const pages = blocks.map((block, at) => {
    const page = { first: line, last: line + countLines(block) - 1, scanned: texts[at] === '' };
    line = page.last + 2;
    return page;
  });
  return { text: blocks.join('\n'), pages };
}

/** Words and pictures out of files that need a parser. A file that defeats it gives an error that names that file. */
export class Documents {
  readonly #sandbox: Sandbox;
  /** So that the pages of one read, and an agent's retries, cost one parse. */
  readonly #recent = new LRUCache<string, Extract | Unreadable>({
    maxSize: 8 * 2 ** 20,
    sizeCalculation: (value) => 1000 + ('text' in value ? value.text.length : 0),
    ttl: 5 * MINUTE,
    ttlAutopurge: true,
  });

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  text(file: Version, kind: 'pdf' | 'docx'): Promise<Extract> {
    return this.#guarded(file, async () => {
      const key = `${kind} ${file.entry.hash}`;
      const input = async (): Promise<[Buffer]> => [await file.load()];
      const extract = async (): Promise<Extract> =>
        kind === 'pdf'
          ? joinPages(await this.#sandbox.run('pdfText', input))
          : { text: await this.#sandbox.run('docxText', input) };
      const outcome =
        this.#recent.get(key) ??
        (await extract().catch((error: unknown): Unreadable => {
          if (error instanceof Unreadable) return error;
          throw error;
        }));
      this.#recent.set(key, outcome);
      if (outcome instanceof Unreadable) throw outcome;
      return { ...outcome, text: outcome.text.toWellFormed().replaceAll('\0', '') };
    });
  }

  page(file: Version, page: number, pixels: number): Promise<Picture> {
    return this.#guarded(file, () => this.#sandbox.run('pdfPage', async () => [await file.load(), page, pixels]));
  }

  picture(file: Version, mediaType: string, pixels: number): Promise<{ size: Size; shown?: Picture }> {
    return this.#guarded(file, () => this.#sandbox.run('picture', async () => [await file.load(), mediaType, pixels]));
  }

  outline(file: Version, extension: string, text: string): Promise<Outline> {
    return this.#guarded(file, () => this.#sandbox.run('outline', () => [extension, text]));
  }

  async #guarded<Result>({ entry }: Version, work: () => Promise<Result>): Promise<Result> {
    const { path, size } = entry;
    try {
      if (size > LIMITS.documentBytes) throw new Unreadable(`it is over ${LIMITS.documentBytes} bytes`, true);
      return await work();
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      const message = `${path} could not be read: ${error.message}. Its bytes can be, with encoding "base64".`;
      throw new NasError(error.pastLimit ? 'too_large' : 'invalid_request', message, { path, problem: error.message });
    }
  }
}

/** Why a document could not be read. Any other error is thrown again. */
export function problemOf(error: unknown): string {
  if (error instanceof NasError && typeof error.details.problem === 'string') return error.details.problem;
  throw error;
}
