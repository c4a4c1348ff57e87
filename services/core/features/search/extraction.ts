import { gather } from '../../../storage/slices.ts';
import { LIMITS } from '../../base/limits.ts';
import { charsetOf, countLineEnds } from '../../base/text.ts';
import type { Entry } from '../../catalog/entry.ts';
import { HEAD_BYTES, kindOf } from '../../formats/kinds.ts';
import type { Ask } from './channel.ts';
import type { Host, Reading, Source } from './host.ts';
import { pack, type Content, type Part } from './index-file.ts';

/** Searches wait while a part is indexed, and all of a query's words must be in one. */
const PART_CHARACTERS = 256 * 1024;
/** The most that the main thread copies at once. */
const PIECE_BYTES = 1024 * 1024;

function* partsOf(text: string): Generator<Part> {
  for (let start = 0, line = 1; start < text.length;) {
    let part = text.slice(start, start + PART_CHARACTERS);
    if (start + part.length < text.length)
      part = part.slice(0, part.lastIndexOf('\n') + 1 || part.lastIndexOf(' ') + 1 || undefined);
    yield { line, text: part.toWellFormed() };
    start += part.length;
    line += countLineEnds(part);
  }
}

/** Gets the words out of files. */
export class Extraction {
  readonly #host: Ask<Host>;
  readonly #source: Source;

  constructor(host: Ask<Host>, source: Source) {
    this.#host = host;
    this.#source = source;
  }

  /** One file at a time, so that few are in memory. A version that is gone is left out. */
  async *contentsOf(entries: Entry[]): AsyncGenerator<[Entry, Content]> {
    if (entries.length === 0) return;
    const range = { start: 0, end: HEAD_BYTES - 1 };
    const wanted = entries.map((entry) => ({ entry, range: entry.size > HEAD_BYTES ? range : undefined }));
    for (const [at, head] of (await this.#host('read', this.#source, wanted)).entries()) {
      const entry = entries[at] as Entry;
      const content = 'value' in head ? await this.#contentOf(entry, Buffer.from(head.value)) : head;
      if (!('gone' in content)) yield [entry, 'value' in content ? content.value : { parts: [], ...content }];
    }
  }

  async #contentOf(entry: Entry, head: Buffer): Promise<Reading<Content>> {
    const { kind } = await kindOf(entry.path, head);
    if (kind === 'binary' || kind === 'picture' || kind === 'video') return { value: { parts: [], problem: null } };
    const text = await (kind === 'text' ? this.#decode(entry, head) : this.#host('parse', this.#source, entry));
    if (!('value' in text)) return text;
    const most = LIMITS.indexedTextBytes;
    const isCut = (kind === 'text' ? entry.size : text.value.length) > most;
    const parts = await gather(partsOf(text.value.slice(0, most)), pack);
    return { value: { parts, problem: isCut ? `only its first ${most} bytes are searched` : null } };
  }

  async #decode(entry: Entry, head: Buffer): Promise<Reading<string>> {
    const decoder = new TextDecoder(charsetOf(head).name);
    if (entry.size <= HEAD_BYTES) return { value: decoder.decode(head) };
    const size = Math.min(entry.size, LIMITS.indexedTextBytes);
    let text = decoder.decode(head, { stream: true });
    for (let start = HEAD_BYTES; start < size; start += PIECE_BYTES) {
      const range = { start, end: Math.min(size, start + PIECE_BYTES) - 1 };
      for (const piece of await this.#host('read', this.#source, [{ entry, range }])) {
        if (!('value' in piece)) return piece;
        text += decoder.decode(piece.value, { stream: true });
      }
    }
    return { value: text + decoder.decode() };
  }
}
