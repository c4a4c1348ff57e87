/** How what a person typed in the control room replaces a file's text. */
import { NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { keyOf, type TreePath } from '../base/paths.ts';
import { encodeIfFits, withLineEndsOf, type Charset } from '../base/text.ts';
import type { Entry } from '../catalog/entry.ts';
import { textToRevise } from './texts.ts';
import type { Writer } from './writer.ts';

export interface Typed {
  path: TreePath;
  text: string;
  /** Of the version that the person began from. */
  hash: string;
  /** The person has agreed to give up the file's encoding. */
  asUtf8?: boolean;
}

/** A browser gives every line end as LF. Where a file has several kinds, the lines around the change keep theirs. */
function withLineEndsKept(old: string, text: string): string {
  const linesOf = (whole: string): string[] => whole.split(/(?<=\n|\r(?!\n))/);
  const [before, after] = [linesOf(old), linesOf(text.replace(/\r\n?/g, '\n'))];
  const isSame = (at: number): boolean => before.at(at)?.replace(/\r\n?$/, '\n') === after.at(at);
  const shorter = Math.min(before.length, after.length);
  let [first, last] = [0, 0];
  while (first < shorter && isSame(first)) first++;
  while (first + last < shorter && isSame(-last - 1)) last++;
  const changed = withLineEndsOf(old, after.slice(first, after.length - last).join(''));
  return before.slice(0, first).join('') + changed + before.slice(before.length - last).join('');
}

function bytesOf(text: string, charset: Charset): Buffer {
  const bytes = encodeIfFits(text, charset);
  if (bytes) return bytes;
  const character = [...new Set(text)].find((each) => !encodeIfFits(each, charset)) ?? '';
  const message = `The file is in ${charset.name}, which has no "${character}". Leave it out, or set as_utf8.`;
  throw new NasError('invalid_request', message, { problem: 'text_unencodable', charset: charset.name, character });
}

function requireShort(size: number): void {
  const limit = LIMITS.previewTextBytes;
  if (size > limit)
    throw new NasError('too_large', `Text of up to ${limit} bytes is saved here.`, {
      problem: 'text_too_large',
      bytes: limit,
    });
}

/** In the file's own encoding, byte order mark, line ends and mode. */
export async function saveTyped(writer: Writer, { path, text, hash, asUtf8 }: Typed): Promise<Entry> {
  requireShort(text.length);
  return writer.edit(async (editor, contents) => {
    editor.authorize(path);
    const entry = editor.draft.get(keyOf(path));
    if (entry?.type !== 'file')
      throw new NasError('not_found', `${path} has been moved or deleted.`, { problem: 'text_gone', path });
    if (entry.hash !== hash) {
      const message = `${path} has changed since that version. Read it again, or give its sha256 to replace it.`;
      throw new NasError('stale_read', message, { problem: 'text_changed', path, sha256: entry.hash });
    }
    requireShort(entry.size);
    const old = await textToRevise(entry, contents);
    const bytes = bytesOf(withLineEndsKept(old.text, text), asUtf8 ? { name: 'utf-8', bom: false } : old.charset);
    requireShort(bytes.length);
    return editor.put({ type: 'file', path, bytes: [], ...contents.add(bytes) });
  }, {});
}
