import { LRUCache } from 'lru-cache';
import { MINUTE } from '../base/limits.ts';
import { Unreadable, type Sandbox } from './sandbox/sandbox.ts';
import type { Extract, Facts } from './extract.ts';
import { isTiff, type Kind } from './kinds.ts';
import { rangesOf } from './media/ranges.ts';
import type { Recogniser } from './media/recogniser.ts';
import { BLOCK_BYTES } from './media/sparse.ts';
import type { Outline } from './outlines.ts';
import type { Picture, Size } from './picture.ts';
import { guarded, named, type Version } from './version.ts';

export { problemOf, type Version } from './version.ts';
export { SCAN_NOTE } from './media/pages.ts';

const clean = (extract: Extract): Extract => ({ ...extract, text: extract.text.toWellFormed().replaceAll('\0', '') });

/** Words and pictures out of files that need a parser. A file that defeats it gives an error that names that file. */
export class Documents {
  readonly #sandbox: Sandbox;
  readonly #recogniser: Recogniser;
  /** So that the pages of one read, and an agent's retries, cost one parse. */
  readonly #recent = new LRUCache<string, Extract | Unreadable>({
    maxSize: 40 * 2 ** 20,
    sizeCalculation: (value) => 1000 + ('text' in value ? value.text.length : 0),
    ttl: 5 * MINUTE,
    ttlAutopurge: true,
  });

  constructor(sandbox: Sandbox, recogniser: Recogniser) {
    this.#sandbox = sandbox;
    this.#recogniser = recogniser;
    recogniser.transcripts.observeErasure((hash) => this.#recent.delete(hash));
  }

  /** The words of a document or a picture, with those of its scans if they have been recognised. */
  async text(file: Version): Promise<Extract> {
    const kept = this.#recogniser.transcripts.get(file.entry.hash ?? '');
    return kept ? clean(kept) : this.typed(file);
  }

  /** The same without those of its scans. */
  typed(file: Version): Promise<Extract> {
    return guarded(file, async () => {
      const key = file.entry.hash ?? '';
      const extract = (): Promise<Extract> =>
        this.#sandbox.run('extract', async () => [file.entry.path, await file.load(), false], file);
      const outcome =
        this.#recent.get(key) ??
        (await extract().catch((error: unknown): Unreadable => {
          if (error instanceof Unreadable) return error;
          throw error;
        }));
      this.#recent.set(key, outcome);
      if (outcome instanceof Unreadable) throw outcome;
      return clean(outcome);
    });
  }

  /** As `text`, but waits until its scans are recognised. If the box cannot, they stay `unrecognised`, with a `problem`. */
  async recognised(file: Version): Promise<Extract> {
    const quick = await this.text(file);
    if (!quick.unrecognised) return quick;
    const { entry, asker } = file;
    const scan = { hash: entry.hash ?? '', name: entry.path, asker, quick, load: () => file.load() };
    return clean(await this.#recogniser.recognise(scan));
  }

  /** What a photo, a camera's raw file or a video says of itself. Only the parts that say it are read. */
  async facts(file: Version, { kind }: Kind): Promise<Facts> {
    const { size } = file.entry;
    const bytes = rangesOf(size, (range) => file.open(range));
    const options = { asker: file.asker, host: { bytes } };
    if (kind === 'video') return named(file, () => this.#sandbox.run('videoFacts', () => [size], options));
    if (kind !== 'picture' && !isTiff(Buffer.from(await bytes(0, 4)).toString('latin1'))) return {};
    const input = async (): Promise<[number, Uint8Array]> => [size, await bytes(0, BLOCK_BYTES)];
    return named(file, () => this.#sandbox.run('photoFacts', input, options));
  }

  /** Leaves no trace of these versions' text. */
  erase(hashes: string[]): void {
    this.#recogniser.transcripts.erase(hashes);
  }

  page(file: Version, page: number, pixels: number): Promise<Picture> {
    return guarded(file, () => this.#sandbox.run('pdfPage', async () => [await file.load(), page, pixels], file));
  }

  picture(file: Version, mediaType: string, pixels: number): Promise<{ size: Size; shown?: Picture }> {
    return guarded(file, () => this.#sandbox.run('picture', async () => [await file.load(), mediaType, pixels], file));
  }

  outline(file: Version, extension: string, text: string): Promise<Outline> {
    return guarded(file, () => this.#sandbox.run('outline', () => [extension, text], file));
  }
}
