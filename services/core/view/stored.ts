/** A stored file as a source of pages, in its encoding. */
import { buffer } from 'node:stream/consumers';
import { LRUCache } from 'lru-cache';
import { firstNonAscii, GUESS_BYTES, GUESS_CONTEXT, guessCharset, type Charset } from '../base/text.ts';
import type { Version } from '../formats/documents.ts';
import { HEAD_BYTES } from '../formats/kinds.ts';
import { inMemory, type Source } from './pages.ts';

/** Up to this size one read from storage serves every look at the file. */
const SMALL_BYTES = 256 * 1024;

/** By hash. Null for a file whose first letter beyond ASCII, if it has one, lies further on than was looked. */
const guesses = new LRUCache<string, { charset: Charset | null }>({ max: 1000 });

/** A small file's bytes, or the first of a large one. */
export function startOf(file: Version): Promise<Buffer> {
  return file.entry.size <= SMALL_BYTES ? file.load() : file.open({ start: 0, end: HEAD_BYTES - 1 }).then(buffer);
}

export function storedAs(file: Version, start: Buffer, charset: Charset): Source {
  const { path, size } = file.entry;
  return size <= SMALL_BYTES
    ? inMemory(path, start, charset)
    : { path, size, charset, open: (at) => file.open({ start: at }) };
}

async function scan(file: Version, reach: number): Promise<Charset | null> {
  let offset = 0;
  let found = -1;
  for await (const chunk of (await file.open({ start: 0 })) as AsyncIterable<Buffer>) {
    found = firstNonAscii(chunk);
    offset += found < 0 ? chunk.length : found;
    if (found >= 0 || offset > reach) break;
  }
  if (found < 0) return null;
  const end = Math.min(file.entry.size, offset + GUESS_BYTES) - 1;
  return guessCharset(await buffer(await file.open({ start: Math.max(0, offset - GUESS_CONTEXT), end })));
}

/** What `guessCharset` would say of the whole file. Null if that takes a look beyond `reach` bytes of plain ASCII. */
export async function guessOf(file: Version, start: Buffer, reach: number): Promise<Charset | null> {
  const { size, hash } = file.entry;
  const early = guessCharset(start, size > SMALL_BYTES);
  if (size <= SMALL_BYTES || early.bom || early.name.startsWith('utf-16')) return early;
  const known = guesses.get(hash ?? '');
  if (known && (known.charset || reach !== Infinity)) return known.charset;
  const charset = (await scan(file, reach)) ?? (size <= reach ? early : null);
  if (hash) guesses.set(hash, { charset });
  return charset;
}
