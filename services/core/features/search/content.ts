/** What the index keeps of one version's bytes. */
import { gather } from '../../../storage/slices.ts';
import { LIMITS } from '../../base/limits.ts';
import { countLineEnds } from '../../base/text.ts';
import type { Extract } from '../../formats/extract.ts';
import type { Kind } from '../../formats/kinds.ts';

/** Searches wait while a part is indexed, and all of a query's words must be in one. */
const PART_CHARACTERS = 256 * 1024;

/** What the backlog has yet to do for a version, in the order in which it does it. */
export const STAGES = { facts: 1, scans: 2, picture: 3 } as const;

export interface Part {
  line: number;
  text: string;
}

export interface Words {
  parts: Part[];
  /** The source of an HTML file, for exact searches. It has the same lines. */
  markup: Part[];
  /** Why some or all of the words are missing. */
  problem: string | null;
  recognised: boolean;
  todo: (typeof STAGES)[keyof typeof STAGES] | null;
}

export interface Content extends Words {
  kind: Kind['kind'];
  mime: string;
  size: number;
}

export const NO_WORDS: Words = { parts: [], markup: [], problem: null, recognised: false, todo: null };

/** A camera's raw file is an image that the box cannot show. */
export function hasFacts({ kind, mediaType }: Kind): boolean {
  return kind === 'picture' || kind === 'video' || (kind === 'binary' && mediaType.startsWith('image/'));
}

function* cut(text: string): Generator<Part> {
  for (let start = 0, line = 1; start < text.length;) {
    let part = text.slice(start, start + PART_CHARACTERS);
    if (start + part.length < text.length)
      part = part.slice(
        0,
        part.lastIndexOf('\n') + 1 || part.lastIndexOf(' ') + 1 || -Number(part.endsWith('\r')) || undefined,
      );
    yield { line, text: part.toWellFormed().replaceAll('\0', ' ') };
    start += part.length;
    line += countLineEnds(part);
  }
}

/** A bare CR ends a line too, and becomes LF here, so that a scan need look for only one. */
export function partsOf(text: string): Promise<Part[]> {
  return gather(cut(text.replace(/\r(?!\n)/g, '\n')), (part) => part);
}

export async function wordsOf(extract: Extract, isCut = false): Promise<Words> {
  const most = LIMITS.indexedTextBytes;
  const tooLong = isCut || extract.text.length > most ? `only its first ${most} bytes are searched` : null;
  return {
    parts: /\S/.test(extract.text) ? await partsOf(extract.text.slice(0, most)) : [],
    markup: [],
    problem: extract.problem ?? tooLong,
    recognised: extract.recognised ?? false,
    todo: extract.unrecognised ? STAGES.scans : null,
  };
}
