import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { ByteRange } from '../../storage/engine.ts';
import { problemOf, SCAN_NOTE, type Documents, type Version } from '../documents/documents.ts';
import { HEAD_BYTES, kindOf } from '../documents/kinds.ts';
import { LIMITS } from '../limits.ts';
import { charsetOf, countLineEnds } from '../text.ts';
import type { Part } from './index-file.ts';

/** Indexing a part blocks the server, and all of a query's words must be in one. */
const PART_CHARACTERS = 256 * 1024;

export type Openable = Version & { open(range: ByteRange): Promise<Readable> };

function partsOf(text: string): Part[] {
  const parts: Part[] = [];
  for (let start = 0, line = 1; start < text.length;) {
    let part = text.slice(start, start + PART_CHARACTERS);
    if (start + part.length < text.length)
      part = part.slice(0, part.lastIndexOf('\n') + 1 || part.lastIndexOf(' ') + 1 || undefined);
    parts.push({ line, text: part.toWellFormed() });
    start += part.length;
    line += countLineEnds(part);
  }
  return parts;
}

/** The words of a file, and why some or all of them are missing. */
export async function extractParts(
  documents: Documents,
  file: Openable,
): Promise<{ parts: Part[]; problem: string | null }> {
  const { path, size } = file.entry;
  const upTo = async (bytes: number): Promise<Buffer> =>
    size <= bytes ? file.load() : buffer(await file.open({ start: 0, end: bytes - 1 }));
  const head = await upTo(HEAD_BYTES);
  const { kind } = await kindOf(path, head);
  if (kind === 'binary' || kind === 'picture') return { parts: [], problem: null };
  let text: string;
  try {
    text =
      kind === 'text'
        ? new TextDecoder(charsetOf(head).name).decode(size <= HEAD_BYTES ? head : await upTo(LIMITS.indexedTextBytes))
        : (await documents.text(file, kind)).text.replace(SCAN_NOTE, '');
  } catch (error) {
    return { parts: [], problem: problemOf(error) };
  }
  const cut = (kind === 'text' ? size : text.length) > LIMITS.indexedTextBytes;
  return {
    parts: partsOf(text.slice(0, LIMITS.indexedTextBytes)),
    problem: cut ? `only its first ${LIMITS.indexedTextBytes} bytes are searched` : null,
  };
}
