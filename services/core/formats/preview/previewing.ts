/** Lays a document out for a person. It runs in a `Sandbox`. */
import { posix } from 'node:path';
import { FRONT_MATTER } from '../../base/text.ts';
import { opened, readingOf } from '../extraction.ts';
import { ARCHIVE, formatOf, HEAD_BYTES } from '../kinds.ts';
import type { Message } from '../readers/message.ts';
import { oneLine } from '../readers/notation.ts';
import { Allowance, bufferOf, explained, type Reading } from '../readers/reader.ts';
import { firstOf, MOST, type Block, type Content } from './content.ts';
import { blocksOfHtml } from './markup.ts';
import { blocksOfExtract } from './prose.ts';

const HEADER_CHARACTERS = 5000;
const MOST_ATTACHMENTS = 500;

const short = (text: string): string => oneLine(text).slice(0, HEADER_CHARACTERS).toWellFormed();

function paragraphsOf(plain: string): Block[] {
  return plain
    .replace(/\r\n?/g, '\n')
    .split(/\n\s*\n/)
    .filter((text) => text.trim())
    .map((text) => ({ type: 'paragraph', spans: [{ text: text.trimEnd() }] }));
}

/** Its HTML, where it has any words, as a mail program would choose. */
function mailOf({ subject = '', headers, plain = '', html = '', attachments, isSealed, problem }: Message): Content {
  const rich = blocksOfHtml(html);
  const { blocks, truncated } = firstOf(isSealed ? [] : rich.length ? rich : paragraphsOf(plain));
  const mail = {
    subject: short(subject),
    headers: Object.entries(headers).flatMap(([name, value]) =>
      value ? { name: name.toLowerCase(), value: short(value) } : [],
    ),
    attachments: attachments.slice(0, MOST_ATTACHMENTS).map(({ name, size }) => ({ name: short(name), size })),
    sealed: isSealed,
  };
  const isPartial = truncated || problem !== undefined || attachments.length > MOST_ATTACHMENTS;
  return { kind: 'mail', mail, blocks, truncated: isPartial };
}

async function bookOf(bytes: Buffer, { allowance }: Reading): Promise<Content> {
  const { chapters } = await (await import('../readers/epub.ts')).openBook(bytes, allowance);
  const all: Block[][] = [];
  let [length, isPartial] = [0, false];
  for await (const { source } of chapters) {
    isPartial ||= source === undefined;
    const blocks = blocksOfHtml(source ?? '', { isXml: true });
    if (blocks.length) all.push(all.length ? [{ type: 'rule', spans: [] }, ...blocks] : blocks);
    for (const { spans } of blocks) for (const { text } of spans) length += text.length;
    if (length > MOST.characters) break;
  }
  const { blocks, truncated } = firstOf(all.flat());
  return { kind: 'document', blocks, truncated: truncated || isPartial };
}

/** Undefined for what turns out to be a plain archive. */
export async function previewDocument(name: string, content: Uint8Array): Promise<Content | undefined> {
  const bytes = bufferOf(content);
  const reading = readingOf({ recognising: false, allowance: new Allowance() }, 0);
  try {
    const format = await opened(bytes, await formatOf(name, bytes.subarray(0, HEAD_BYTES)));
    if (format === ARCHIVE || !format.reader) return undefined;
    if (format.sheets) return (await import('./grids.ts')).workbookOf(await format.sheets(bytes, reading));
    if (format.message) return mailOf(await format.message(bytes));
    if (format.mediaType === 'application/epub+zip') return await bookOf(bytes, reading);
    const all = format.markup
      ? blocksOfHtml((await import('../readers/html.ts')).decodeMarkup(bytes))
      : blocksOfExtract(await (await format.reader())(bytes, reading));
    const { blocks, truncated } = firstOf(all);
    if (format.mediaType !== 'application/msword') return { kind: 'document', blocks, truncated };
    return { kind: 'document', blocks: await (await import('./word-97.ts')).withWordShapes(blocks, bytes), truncated };
  } catch (error) {
    throw explained(error);
  }
}

/** Tags in it are words like any other. */
export async function previewMarkdown(path: string, text: string): Promise<Content> {
  const { default: MarkdownIt } = await import('markdown-it');
  const [whole = '', , matter = ''] = FRONT_MATTER.exec(text) ?? [];
  const html = new MarkdownIt({ html: false, linkify: true }).render(text.slice(whole.length));
  const front: Block[] = matter.trim() ? [{ type: 'code', spans: [{ text: matter.trimEnd() }] }] : [];
  return { kind: 'document', ...firstOf([...front, ...blocksOfHtml(html, { folder: posix.dirname(path) })]) };
}

export async function previewTable(text: string, isStart: boolean): Promise<Content> {
  const { sheetOfText, workbookOf } = await import('./grids.ts');
  return workbookOf([sheetOfText(text, isStart)]);
}
