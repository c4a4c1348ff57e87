/** The parts of a file that a person would miss, found as the registry says. */
import { decodeLoosely, decodeText, guessCharset, isText, type Charset } from '../../base/text.ts';
import { extractToCompare } from '../extraction.ts';
import type { Format } from '../kinds.ts';
import { Allowance, PART_BYTES } from '../readers/reader.ts';

export interface Content {
  text: string;
  /** The pictures in a document, or the members and attachments that are not text. */
  bulk?: Buffer;
  /** Its words are not the most of it: it is mostly pictures, or some of it could not be read. */
  isMostlyBytes?: boolean;
}

/** A document's pictures count once they are this large. */
export const BULK_BYTES = 20_000;
const BYTES_PER_LETTER = 200;
const BYTE_TO_A_LETTER: Charset = { name: 'windows-1252', bom: false };

const isUnicode = ({ name }: Charset): boolean => name.startsWith('utf');

/** Bytes that fit no encoding are read a byte to a letter, so that none of their words is left out. */
function charsetFor(bytes: Buffer, sampled: boolean): Charset {
  const charset = sampled ? guessCharset(bytes, true) : decodeText(bytes)?.charset;
  return charset && !charset.inexact ? charset : BYTE_TO_A_LETTER;
}

const decoded = (bytes: Buffer, charset: Charset): string => decodeLoosely(bytes, charset).slice(Number(charset.bom));

export const textOf = (bytes: Buffer, sampled = false): string => decoded(bytes, charsetFor(bytes, sampled));

/** An edit can tip the guess between two legacy encodings, which must not make all their letters differ. */
export function textsOf(before: Buffer, after: Buffer, sampled = false): [string, string] {
  const [was, is] = [charsetFor(before, sampled), charsetFor(after, sampled)];
  const alike = isUnicode(was) || isUnicode(is) ? undefined : decoded(after, was);
  return [decoded(before, was), alike !== undefined && !alike.includes('\ufffd') ? alike : decoded(after, is)];
}

/** Unpacked where that can be, since a small edit changes nearly all of a member's packed bytes. */
async function membersBulk(bytes: Buffer): Promise<Buffer> {
  const { membersOf } = await import('../readers/zip.ts');
  const parts: Buffer[] = [];
  let room = PART_BYTES;
  for (const member of await membersOf(bytes, new Allowance())) {
    if (/\.(xml|rels)$/i.test(member.name)) continue;
    const content = member.size > room ? undefined : await member.read().catch(() => undefined);
    if (content && isText(content.subarray(0, 8192))) continue;
    parts.push(content ?? (await member.packed()));
    room -= content?.length ?? 0;
  }
  return Buffer.concat(parts);
}

/** Undefined for a file that has no words. Throws if it does not parse. */
export async function contentOf(name: string, bytes: Buffer, format: Format): Promise<Content | undefined> {
  const { kind, reader, bulk, position } = format;
  if (kind === 'text') return { text: textOf(bytes) };
  if (!reader || bulk === 'picture') return undefined;
  const { text: whole, pages, problem, attachments } = await extractToCompare(name, bytes);
  // What stands for a scanned page is the box's note, not the document's words.
  const lines = pages ? whole.split('\n') : [];
  const written = pages?.flatMap(({ first, last, scanned }) => (scanned ? [] : lines.slice(first - 1, last)));
  const text = written?.join('\n') ?? (position ? whole.replace(position, '') : whole);
  if (bulk === 'members') return { text, bulk: await membersBulk(bytes), isMostlyBytes: problem !== undefined };
  if (bulk === 'attachments') return { text, bulk: Buffer.concat(attachments), isMostlyBytes: problem !== undefined };
  // These keep their pictures' bytes as they are. Where those are most of it, they are what there is to lose.
  const isLarge = bytes.length >= Math.max(BULK_BYTES, BYTES_PER_LETTER * text.length);
  return { text, isMostlyBytes: isLarge || (!text.trim() && pages?.some(({ scanned }) => scanned)) };
}
