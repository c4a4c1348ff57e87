/** Gives a file to the reader that the registry has for it. It runs in a `Sandbox`. */
import type { Extract } from './extract.ts';
import { ARCHIVE, formatOf, FORMATS, HEAD_BYTES, isCompound, isZip, kindOf, type Format } from './kinds.ts';
import { Allowance, bufferOf, DEEPEST, explained, LOCKED, PastLimit, type Reading } from './readers/reader.ts';

type Shared = Pick<Reading, 'recognising' | 'allowance' | 'comparing'>;

/** A container's parts tell what it is, whatever its name and its first bytes suggested. */
export async function opened(bytes: Buffer, guess: Format): Promise<Format> {
  const start = bytes.toString('latin1', 0, 8);
  if (!isZip(start) && !isCompound(start)) return guess;
  const parts = isZip(start)
    ? await (await import('./readers/zip.ts')).namesIn(bytes)
    : (await import('./readers/compound.ts')).streamsIn(bytes);
  if (isCompound(start) && parts.includes('encryptedpackage')) throw new Error(LOCKED);
  const isOfContainer = ({ bulk }: Format): boolean => (bulk === 'members') === isZip(start);
  const found = [guess, ...FORMATS]
    .filter(isOfContainer)
    .find(({ holds }) => holds?.every((part) => parts.some((name) => part.test(name))));
  if (found ?? isZip(start)) return found ?? ARCHIVE;
  throw new Error('it is damaged, or an Office file of a kind that the box does not read');
}

export function readingOf(shared: Shared, depth: number): Reading {
  return {
    ...shared,
    inner: (member, content) => read(member, bufferOf(content), shared, depth + 1),
    kindOf: (member, start) => kindOf(member, start.subarray(0, HEAD_BYTES)),
  };
}

async function read(name: string, bytes: Buffer, shared: Shared, depth: number): Promise<Extract> {
  if (depth > DEEPEST) throw new PastLimit(`it is nested over ${DEEPEST} deep`);
  try {
    const { reader } = await opened(bytes, await formatOf(name, bytes.subarray(0, HEAD_BYTES)));
    if (!reader) throw new Error('it is of no kind that has words');
    return await (
      await reader()
    )(bytes, readingOf(shared, depth));
  } catch (error) {
    throw explained(error);
  }
}

/** The words of a document, a page or a picture. */
export function extract(name: string, bytes: Uint8Array, recognising: boolean): Promise<Extract> {
  return read(name, bufferOf(bytes), { recognising, allowance: new Allowance() }, 0);
}

/** The same for the comparer, with the bytes of the attachments that are not text. */
export async function extractToCompare(name: string, bytes: Buffer): Promise<Extract & { attachments: Buffer[] }> {
  const comparing = { attachments: [] };
  return {
    ...(await read(name, bytes, { recognising: false, allowance: new Allowance(), comparing }, 0)),
    ...comparing,
  };
}
