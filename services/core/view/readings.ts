/** `files/read`: one version of a file, in the view that was asked for and within a budget. */
import { invalid, NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { isUtf16, overruling, parseCharset, UTF8, type Charset } from '../base/text.ts';
import type { Documents } from '../formats/documents.ts';
import { HEAD_BYTES, kindOf, type Kind } from '../formats/kinds.ts';
import { costOf, less } from './budget.ts';
import { mannerSuffix } from './pointers.ts';
import { settle, type Cursor, type ReadRequest, type Settled } from './read-request.ts';
import type { Located, Reader } from './reader.ts';
import { guessOf, startOf, storedAs } from './stored.ts';
import { Viewer, type Shown } from './viewer.ts';

export interface Reading extends Omit<Shown, 'next' | 'lines'> {
  mediaType: string;
  /** Unless it is UTF-8. */
  charset?: string;
  pointer: string;
  next?: Cursor;
}

/** What a reply's other fields, notices and cursor take at most, beside its content and its pointer. */
const FIELDS = { tokens: 0, jsonTokens: 600, jsonCharacters: 1800 };
const CURSOR_HASH_DIGITS = 16;

/** A `charset` can show that what looked binary is UTF-16. It has no bearing on a format that names its own. */
function kindGiven(kind: Kind, { charset, view }: Settled, path: string): Kind {
  if (charset === undefined) return kind;
  if (kind.markup && view === 'text')
    throw invalid('charset', 'it applies to the source of a page. Leave it out with view "text".');
  if (kind.kind === 'text') return view === 'outline' ? { ...kind, markup: undefined } : kind;
  if (kind.mediaType === 'application/octet-stream' && isUtf16(parseCharset(charset)))
    return { kind: 'text', mediaType: 'text/plain' };
  throw invalid('charset', `it applies to plain text, and ${path} is ${kind.mediaType}. Leave it out.`);
}

/** A reading that nobody has been charged for. Whoever hands it on calls `charge`. */
export async function look(documents: Documents, reader: Reader, file: Located, request: Settled): Promise<Reading> {
  const { entry, commit } = file;
  const { path } = entry;
  const hash = (entry.hash ?? '').slice(0, CURSOR_HASH_DIGITS);
  if (request.cursor && !request.cursor.hash.startsWith(hash))
    throw new NasError('stale_read', `${path} changed between pages. Read it again without the cursor.`, {
      problem: 'path_changed',
      path,
    });

  const start = await startOf(file);
  const kind = kindGiven(await kindOf(path, start.subarray(0, HEAD_BYTES)), request, path);
  const isWords = kind.markup && (request.view === 'text' || request.view === 'outline');
  const isPlain = kind.kind === 'text' && !request.base64 && !isWords;
  const show = (charset: Charset): Promise<Shown> =>
    new Viewer(documents, file, storedAs(file, start, charset), kind, request).show();

  let guess = isPlain ? await guessOf(file, start, LIMITS.textBytes) : UTF8;
  let charset = request.charset ? overruling(parseCharset(request.charset), start) : (guess ?? UTF8);
  let shown = await show(charset);
  if (!guess && !request.charset && /[^\0-\x7f]/.test(shown.content)) {
    charset = guess = (await guessOf(file, start, Infinity)) ?? UTF8;
    shown = await show(charset);
  }

  const { lines, next, ...rest } = shown;
  if (isPlain && shown.content.includes('\ufffd'))
    shown.notices.push(
      `\ufffd can stand for bytes that are not ${charset.name}. If the file is in another encoding, set charset.`,
    );
  const named = charset.name === 'utf-8' ? undefined : charset.name;
  const overruled = request.charset && charset.name !== guess?.name ? charset.name : undefined;
  const manner = { charset: overruled, view: isWords && request.view === 'text' ? ('text' as const) : undefined };
  const { view, base64, part } = request;
  const asked = { view: view === 'full' ? undefined : view, base64: base64 || undefined, part, lines: request.lines };
  return {
    ...rest,
    mediaType: kind.mediaType,
    charset: named,
    pointer: reader.pointer(entry, commit, lines) + (lines ? mannerSuffix(manner) : ''),
    next: next && { ...next, ...asked, hash, charset: request.charset ?? named },
  };
}

export function charge(reader: Reader, { entry }: Located, { reveals, bytes, picture }: Reading): void {
  if (reveals !== 'nothing') reader.account(entry, bytes + (picture?.bytes.length ?? 0), reveals === 'glimpse');
}

export async function read(documents: Documents, reader: Reader, file: Located, asked: ReadRequest): Promise<Reading> {
  const pointer = await costOf(reader.pointer(file.entry, file.commit), 0, asked.budget);
  const budget = less(less(asked.budget, FIELDS), pointer);
  const reading = await look(documents, reader, file, settle({ ...asked, budget }));
  charge(reader, file, reading);
  return reading;
}
