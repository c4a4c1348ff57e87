/** How an agent's text goes into a file that is already there. */
import { buffer } from 'node:stream/consumers';
import { invalid, NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import type { TreePath } from '../base/paths.ts';
import { decodeText, encodeLike, withLineEndsOf, type Charset } from '../base/text.ts';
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
  return invalid('path', problem);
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

export async function textToRevise(entry: Entry, contents: Contents): Promise<{ text: string; charset: Charset }> {
  const { path, type, size } = entry;
  const kind = type === 'file' && size > 0 ? await kindOf(path, await headOf(entry, contents)) : undefined;
  if (kind && kind.kind !== 'text') throw notText(entry, kind);
  if (size > LIMITS.textBytes)
    throw new NasError(
      'too_large',
      `Only files of up to ${LIMITS.textBytes} bytes can be edited. Use a mount, or a new file.`,
    );
  const decoded = type === 'file' ? decodeText(await contents.load(entry)) : undefined;
  if (!decoded) throw invalid('path', `${path} is not UTF-8 or UTF-16 text. Read and write its bytes, as base64.`);
  return decoded;
}

/** Replaces text that occurs exactly once. */
export function replacing(path: TreePath, oldText: string, newText: string): (text: string) => string {
  return (text) => {
    const crlf = text.includes('\r\n') && !/(?<!\r)\n/.test(text);
    const [from, to] = [oldText, newText].map((part) => (crlf ? part.replace(/\r?\n/g, '\r\n') : part)) as [
      string,
      string,
    ];
    const at = text.indexOf(from);
    if (at < 0) throw invalid('old_text', `it does not occur in ${path}. Read the file, and copy the text exactly.`);
    if (text.includes(from, at + 1))
      throw invalid('old_text', `it occurs more than once in ${path}. Add the text around it.`);
    return text.slice(0, at) + to + text.slice(at + from.length);
  };
}

export function appending(more: string): (text: string) => string {
  return (text) => text + withLineEndsOf(text, more);
}
