/** What the `meta` and `outline` views say of a file. */
import { extname } from 'node:path';
import { NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { countLines, decodeText, splitLines, type Charset } from '../base/text.ts';
import type { Documents, Version } from '../formats/documents.ts';
import type { Extract, Facts } from '../formats/extract.ts';
import type { Kind } from '../formats/kinds.ts';
import type { Outline } from '../formats/outlines.ts';
import { notText } from './pages.ts';

export type Details = Facts & {
  lines?: number;
  pages?: number;
  sections?: number;
  encoding?: string;
  problem?: string;
};

export async function detailsOf(documents: Documents, file: Version, kind: Kind, charset: Charset): Promise<Details> {
  if (kind.kind === 'document') {
    const { text, pages, sections } = await documents.text(file);
    return { lines: countLines(text), pages: pages?.length, sections: sections?.length };
  }
  if (kind.kind === 'text') {
    if (file.entry.size > LIMITS.textBytes) return {};
    const decoded = decodeText(await file.load(), charset);
    return decoded ? { lines: countLines(decoded.text), encoding: charset.name } : { encoding: 'unknown' };
  }
  const facts = await documents.facts(file, kind);
  const lacksSize = kind.kind === 'picture' && facts.width === undefined;
  return lacksSize ? { ...facts, ...(await documents.picture(file, kind.mediaType, 0)).size } : facts;
}

/** `end` is the last line of the text that it outlines. */
export async function outlineOfText(
  documents: Documents,
  file: Version,
  charset: Charset,
): Promise<Outline & { end: number }> {
  const { path, size } = file.entry;
  if (size > LIMITS.textBytes) {
    const message = `${path} is over ${LIMITS.textBytes} bytes, too large to outline. Use head, tail or a range.`;
    throw new NasError('too_large', message, { path });
  }
  const text = decodeText(await file.load(), charset)?.text;
  if (text === undefined) throw notText(file.entry);
  return { ...(await documents.outline(file, extname(path).toLowerCase(), text)), end: countLines(text) };
}

export async function outlineOfExtract(
  documents: Documents,
  file: Version,
  extract: Extract,
): Promise<Outline & { end: number }> {
  const { text, pages } = extract;
  const lines = pages ? splitLines(text) : [];
  const parts = extract.sections?.length
    ? extract.sections
    : pages?.map((page, at) => ({ ...page, title: `Page ${at + 1}: ${lines[page.first - 1]}` }));
  const listed = parts?.map(({ title, first, last }) => `${title.replace(/\s+/g, ' ')} (L${first}-L${last})`);
  const outline = listed ? { text: listed.join('\n'), generated: true } : await documents.outline(file, '.docx', text);
  return { ...outline, end: countLines(text) };
}
