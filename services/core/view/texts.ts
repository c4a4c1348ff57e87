/** How an agent's text goes into a file that is already there. */
import { buffer } from 'node:stream/consumers';
import { invalid, NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { decodeToEdit, encodeLike, type Decoded } from '../base/text.ts';
import type { Contents } from '../catalog/contents.ts';
import type { Entry } from '../catalog/entry.ts';
import { HEAD_BYTES, kindOf, type Kind } from '../formats/kinds.ts';
import type { Comparer } from '../formats/loss/comparer.ts';

function headOf(entry: Entry, contents: Contents): Promise<Buffer> {
  return contents.open(entry, { start: 0, end: HEAD_BYTES - 1 }).then(buffer);
}

/** What is read of a document or a picture is not the file, so writing that back would destroy it. */
function notText({ path }: Entry, { mediaType }: Kind): NasError {
  const problem = `${path} is not text but ${mediaType}, which text would destroy. Write the text under a new name, such as ${path}.md.`;
  return new NasError('invalid_request', `path: ${problem}`, { field: 'path', why: 'it is not plain text' });
}

export async function textOver(entry: Entry, text: string, contents: Contents, comparer: Comparer): Promise<Buffer> {
  const old = await (entry.size > LIMITS.textBytes ? headOf(entry, contents) : comparer.load(entry, contents));
  const kind = await kindOf(entry.path, old.subarray(0, HEAD_BYTES));
  if (kind.kind === 'text') return encodeLike(text, old);
  const bytes = Buffer.from(text);
  const isKnown = kind.mediaType !== 'application/octet-stream';
  if (isKnown && (await kindOf(entry.path, bytes.subarray(0, HEAD_BYTES))).kind === 'text') throw notText(entry, kind);
  return bytes;
}

export async function textToRevise(entry: Entry, contents: Contents, charset?: string): Promise<Decoded> {
  const { path, type, size } = entry;
  if (type !== 'file')
    throw invalid('path', `${path} is a symbolic link, which the box never follows.`, {
      problem: 'path_is_link',
      path,
    });
  const whole = size <= HEAD_BYTES ? await contents.load(entry) : undefined;
  const kind = size > 0 ? await kindOf(path, whole ?? (await headOf(entry, contents))) : undefined;
  if (kind && kind.kind !== 'text') throw notText(entry, kind);
  if (size > LIMITS.textBytes) {
    const message = `Only files of up to ${LIMITS.textBytes} bytes can be edited. Use a mount, or a new file.`;
    throw new NasError('too_large', message, {
      problem: 'too_large_to_edit',
      limit_bytes: LIMITS.textBytes,
      why: 'it is too large to edit',
    });
  }
  return decodeToEdit(path, whole ?? (await contents.load(entry)), charset);
}
