/** What every reader is given, and the limits that one file has together with all that is inside it. */
import type { Context, Extract } from '../extract.ts';

const MiB = 2 ** 20;
/** One member of an archive, or one part of a document, unpacked. */
export const PART_BYTES = 128 * MiB;
/** Attachments and archives within each other. */
export const DEEPEST = 5;
const MOST = {
  bytes: { amount: 512 * MiB, problem: 'the file unpacks to over 512 MiB' },
  characters: { amount: 32_000_000, problem: 'the file has over 32,000,000 characters of text' },
  parsed: { amount: 500, problem: 'the file holds over 500 documents and pictures' },
};

export const LOCKED = 'it is locked with a password';

export interface Kind {
  kind: 'text' | 'document' | 'picture' | 'video' | 'binary';
  mediaType: string;
  /** Text with tags, whose words `Documents.text` gives on the lines that they have in it. */
  markup?: true;
  /** A document whose bytes are text, though not the text that is read of it. */
  textual?: true;
}

export class PastLimit extends Error {
  readonly pastLimit = true;
}

/** A parser's own words for a file that it trips over say nothing to a person. */
export function explained(error: unknown): unknown {
  if (error instanceof RangeError && error.message.includes('call stack'))
    return new PastLimit('it is nested too deep');
  const isSlip = error instanceof TypeError || error instanceof RangeError || !(error instanceof Error);
  return isSlip ? new Error('it is damaged', { cause: error }) : error;
}

export class Allowance {
  readonly #spent = { bytes: 0, characters: 0, parsed: 0 };

  /** Throws, and takes nothing, if there is not that much left. */
  take(what: keyof typeof MOST, amount: number): void {
    if (this.#spent[what] + amount > MOST[what].amount) throw new PastLimit(MOST[what].problem);
    this.#spent[what] += amount;
  }

  /** For text that is counted as it is made, since a small file can repeat one piece without end. */
  count(text: string): string {
    this.take('characters', text.length);
    return text;
  }

  /** Counts the text of an enclosed file once, whatever its reader counted on the way. */
  async within(read: () => Promise<Extract>): Promise<Extract> {
    const before = this.#spent.characters;
    const extract = await read().finally(() => (this.#spent.characters = before));
    this.count(extract.text);
    return extract;
  }
}

export interface Reading extends Context {
  allowance: Allowance;
  kindOf(name: string, start: Buffer): Promise<Kind>;
  /** Set when the text is for the comparer, which also wants formulas, and the attachments that are not text. */
  comparing?: { attachments: Buffer[] };
}

export type Reader = (bytes: Buffer, reading: Reading) => Promise<Extract> | Extract;

export const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
