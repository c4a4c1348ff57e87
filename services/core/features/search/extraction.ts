import { LIMITS } from '../../base/limits.ts';
import { charsetOf, decodeLoosely, decodeText, guessCharset } from '../../base/text.ts';
import type { Entry } from '../../catalog/entry.ts';
import { HEAD_BYTES, kindOf, type Kind } from '../../formats/kinds.ts';
import type { Ask } from './channel.ts';
import { hasFacts, NO_WORDS, partsOf, STAGES, wordsOf, type Content, type Words } from './content.ts';
import type { Host, Reading, Source } from './host.ts';

/** The most that the main thread copies at once. */
const PIECE_BYTES = 1024 * 1024;
const UNKNOWN: Kind = { kind: 'binary', mediaType: 'application/octet-stream' };

/** Gets the words out of files. What is slow in a picture or a scan is left to the backlog. */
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
      const kind = 'value' in head ? await kindOf(entry.path, Buffer.from(head.value)) : UNKNOWN;
      const words = 'value' in head ? await this.#wordsOf(entry, kind, Buffer.from(head.value)) : head;
      if ('gone' in words) continue;
      const about = { kind: kind.kind, mime: kind.mediaType, size: entry.size };
      yield [entry, { ...about, ...('value' in words ? words.value : { ...NO_WORDS, ...words }) }];
    }
  }

  async #wordsOf(entry: Entry, kind: Kind, head: Buffer): Promise<Reading<Words>> {
    if (hasFacts(kind)) return { value: { ...NO_WORDS, todo: STAGES.facts } };
    if (kind.kind === 'binary') return { value: NO_WORDS };
    if (kind.kind === 'document') return this.#parse(entry);
    const text = await this.#decode(entry, head);
    if (!('value' in text)) return text;
    const isCut = entry.size > LIMITS.indexedTextBytes;
    const shown = kind.markup ? await this.#parse(entry) : undefined;
    if (shown && 'value' in shown) return { value: { ...shown.value, markup: await partsOf(text.value) } };
    return { value: await wordsOf({ text: text.value }, isCut) };
  }

  async #parse(entry: Entry): Promise<Reading<Words>> {
    const extract = await this.#host('parse', this.#source, entry);
    return 'value' in extract ? { value: await wordsOf(extract.value) } : extract;
  }

  /** All at once, since the first letter that tells of a legacy encoding may come late. */
  async #decode(entry: Entry, head: Buffer): Promise<Reading<string>> {
    const size = Math.min(entry.size, LIMITS.indexedTextBytes);
    let bytes = size > HEAD_BYTES ? Buffer.concat([head], size) : head;
    for (let start = HEAD_BYTES; start < size; start += PIECE_BYTES) {
      const range = { start, end: Math.min(size, start + PIECE_BYTES) - 1 };
      for (const piece of await this.#host('read', this.#source, [{ entry, range }])) {
        if (!('value' in piece)) return piece;
        bytes.set(piece.value, start);
      }
    }
    // Half a character at the end would make all of it look like another encoding.
    if (size < entry.size && charsetOf(head).name === 'utf-8')
      bytes = bytes.subarray(0, bytes.findLastIndex((byte) => byte < 0x80) + 1);
    return { value: decodeText(bytes)?.text ?? decodeLoosely(bytes, guessCharset(bytes)) };
  }
}
