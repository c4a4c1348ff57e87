/** The kinds of file that the box knows. One entry says how a kind is recognised, read and compared. */
import { extname } from 'node:path';
import { lookup } from 'mime-types';
import { charsetOf, decodeAs, isText as readsAsText } from '../base/text.ts';
import type { Message } from './readers/message.ts';
import type { Kind, Reader, Reading } from './readers/reader.ts';
import type { Sheet } from './readers/sheets.ts';

export type { Kind };
export const HEAD_BYTES = 8192;

/** What a file's name and first bytes tell. */
interface Clues {
  /** In lower case, without its dot. */
  extension: string;
  /** A byte to a letter, after any byte order mark of UTF-8. */
  start: string;
  isText: boolean;
  /** The media type of bytes that are not text, if they show one. */
  sniffed: string;
}

export interface Format extends Omit<Kind, 'mediaType'> {
  /** Absent where it is the one that was sniffed. */
  mediaType?: string;
  is(clues: Clues): boolean;
  /** The parts that such a container has. They are seen only once it is opened, and then overrule `is`. */
  holds?: RegExp[];
  /** Loads its parser, which only a sandbox may do. The parser's sections, or else its headings, are the outline. */
  reader?: () => Promise<Reader>;
  /** A workbook's cells, for a preview. As with `reader`, only a sandbox may call it. */
  sheets?: (bytes: Buffer, reading: Reading) => Promise<Sheet[]>;
  /** A mail's parts, likewise. */
  message?: (bytes: Buffer) => Promise<Message>;
  /** Where to find what a person would miss besides its words: its pictures, above all. */
  bulk?: 'members' | 'attachments' | 'bytes' | 'picture';
  /** The part of a line that only tells where it stands, so that an insertion above it is no change to it. */
  position?: RegExp;
}

const OFFICE = 'application/vnd.openxmlformats-officedocument';
const OPEN = 'application/vnd.oasis.opendocument';
const OFFICE_NAME = /^(doc|xls|ppt)x?$/;
const CONTENT_TYPES = /^\[content_types\]\.xml$/;
const ROW_NUMBER = /^\| \d+ (?=\|)/gm;

export const isZip = (start: string): boolean => /^(PK00)?PK(\cC\cD|\cE\cF)/.test(start);
/** Most cameras' raw files start so too. */
export const isTiff = (start: string): boolean => ['II*\0', 'MM\0*'].includes(start.slice(0, 4));
export const isCompound = (start: string): boolean => start.startsWith('\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1');

/** Banks and web shops give a page or a mail the name of an Office file, and mail folders give theirs no known one. */
const nameSaysLittle = ({ extension }: Clues): boolean => OFFICE_NAME.test(extension) || !lookup(extension);

function isMail(clues: Clues): boolean {
  const { start, extension, isText } = clues;
  if (!isText) return false;
  const headers = start.replace(/^\s*(From .*\r?\n|\d+ *\n)?/, '').split(/\r?\n\r?\n/, 1)[0] ?? '';
  if (!/^[\w-]+:/.test(headers)) return false;
  if (/^(eml|emlx|mht|mhtml|msg)$/.test(extension))
    return /^(from|to|subject|date|received|mime-version|content-type):/im.test(headers);
  return nameSaysLittle(clues) && !start.startsWith('From ') && /^(received|mime-version):/im.test(headers);
}

function isPage(clues: Clues): boolean {
  const { start, extension, isText } = clues;
  if (!isText || /^(x?html?|shtml)$/.test(extension)) return isText;
  if (!start.includes('<')) return false;
  const opening = OFFICE_NAME.test(extension)
    ? /^[^\w<]*(?=<)[^]*<(html|table)(?![^<>]*\bss:)[\s>]/
    : /^\s*<(!doctype )?html/;
  const lower = start.replaceAll('\0', '').toLowerCase();
  return nameSaysLittle(clues) && opening.test(lower) && !lower.includes('<workbook');
}

/** A file that was cut short, or locked with a password, shows nothing but its name. Reading it then gives the cause. */
function named(extensions: RegExp, sniffs?: RegExp): Format['is'] {
  return ({ extension, isText, sniffed }) =>
    !isText && (sniffs?.test(sniffed) || (extensions.test(extension) && /^(application\/(zip|x-cfb))?$/.test(sniffed)));
}

/** A compound file names its streams in UTF-16, though seldom in its first bytes. */
function compound(extensions: RegExp, stream: string, firstSector?: string): Format['is'] {
  const wide = Buffer.from(stream, 'utf16le').toString('latin1');
  return (clues) =>
    named(extensions)(clues) ||
    (isCompound(clues.start) &&
      nameSaysLittle(clues) &&
      (clues.start.includes(wide) || (firstSector !== undefined && clues.start.startsWith(firstSector, 512))));
}

function openDocument(type: string, extensions: RegExp): Format {
  return {
    kind: 'document',
    mediaType: `${OPEN}.${type}`,
    is: named(extensions, new RegExp(`opendocument.${type}`)),
    holds: [/^content\.xml$/, /^meta-inf\/manifest\.xml$/],
    reader: async () => (await import('./readers/opendocument.ts')).readOpenDocument,
    bulk: 'members',
  };
}

const xls = async (): Promise<Reader> => (await import('./readers/xls.ts')).readXls;
const xlsSheets: Format['sheets'] = async (...file) => [
  ...(await (await import('./readers/xls.ts')).xlsSheets(...file)),
];
const archive = async (): Promise<Reader> => (await import('./readers/archive.ts')).readArchive;

export const ARCHIVE: Format = {
  kind: 'document',
  mediaType: 'application/zip',
  is: named(/^zip$/, /^application\/zip$/),
  reader: archive,
  bulk: 'members',
};
const BINARY: Format = { kind: 'binary', is: () => true };

/** The first that fits is taken. */
export const FORMATS: Format[] = [
  {
    kind: 'document',
    mediaType: 'application/pdf',
    is: ({ start, extension, isText, sniffed }) =>
      start.startsWith('%PDF-') ||
      (extension === 'pdf' && (start.slice(0, 1024).includes('%PDF-') || (!isText && !sniffed))),
    reader: async () => (await import('./pdf.ts')).readPdf,
    bulk: 'bytes',
  },
  {
    kind: 'document',
    mediaType: 'application/rtf',
    is: ({ start }) => /^\s*\{\\rtf/.test(start),
    textual: true,
    reader: async () => (await import('./readers/rtf.ts')).readRtf,
    bulk: 'bytes',
  },
  {
    kind: 'document',
    mediaType: 'message/rfc822',
    is: isMail,
    textual: true,
    reader: async () => (await import('./readers/mail.ts')).readMail,
    message: async (bytes) => (await import('./readers/mail.ts')).mailMessage(bytes),
    bulk: 'attachments',
  },
  {
    kind: 'text',
    mediaType: 'text/html',
    is: isPage,
    markup: true,
    reader: async () => (await import('./readers/html.ts')).readHtml,
  },
  {
    kind: 'text',
    mediaType: 'text/plain',
    is: ({ isText }) => isText,
    reader: async () => (await import('./readers/plain.ts')).readPlain,
  },
  {
    kind: 'picture',
    is: ({ sniffed }) => /^image\/(jpeg|png|apng|gif|webp|avif|tiff|heic|heif)$/.test(sniffed),
    reader: async () => (await import('./pictures.ts')).readPicture,
    bulk: 'picture',
  },
  { kind: 'video', is: ({ sniffed }) => sniffed.startsWith('video/') },
  {
    kind: 'document',
    mediaType: `${OFFICE}.wordprocessingml.document`,
    is: named(/^do[ct][xm]$/, /wordprocessingml|ms-word\./),
    holds: [CONTENT_TYPES, /^word\/[^/]+\.xml$/],
    reader: async () => (await import('./readers/docx.ts')).readDocx,
    bulk: 'members',
  },
  {
    kind: 'document',
    mediaType: `${OFFICE}.spreadsheetml.sheet`,
    is: named(/^xl[st][xm]$/, /spreadsheetml|ms-excel\.(?!sheet\.binary)/),
    holds: [CONTENT_TYPES, /^xl\/workbook\d*\.xml$/],
    reader: async () => (await import('./readers/xlsx.ts')).readXlsx,
    sheets: async (...file) => (await import('./readers/xlsx.ts')).xlsxSheets(...file),
    bulk: 'members',
    position: ROW_NUMBER,
  },
  {
    kind: 'document',
    mediaType: 'application/vnd.ms-excel.sheet.binary.macroenabled.12',
    is: named(/^xlsb$/, /sheet\.binary/),
    holds: [CONTENT_TYPES, /^xl\/workbook\.bin$/],
    reader: xls,
    sheets: xlsSheets,
    bulk: 'members',
    position: ROW_NUMBER,
  },
  {
    kind: 'document',
    mediaType: `${OFFICE}.presentationml.presentation`,
    is: named(/^p(pt|ps|ot)[xm]$/, /presentationml|ms-powerpoint\./),
    holds: [CONTENT_TYPES, /^ppt\/presentation\.xml$/],
    reader: async () => (await import('./readers/pptx.ts')).readPptx,
    bulk: 'members',
  },
  openDocument('text', /^o[dt]t$/),
  {
    ...openDocument('spreadsheet', /^o[dt]s$/),
    sheets: async (...file) => (await import('./readers/opendocument.ts')).openSheets(...file),
    position: ROW_NUMBER,
  },
  openDocument('presentation', /^o[dt]p$/),
  openDocument('graphics', /^o[dt]g$/),
  {
    kind: 'document',
    mediaType: 'application/epub+zip',
    is: named(/^epub$/, /epub/),
    holds: [/^meta-inf\/container\.xml$/, /\.opf$/],
    reader: async () => (await import('./readers/epub.ts')).readEpub,
    bulk: 'members',
  },
  {
    kind: 'document',
    mediaType: 'application/vnd.ms-outlook',
    is: compound(/^(msg|oft)$/, '__substg1.0_'),
    holds: [/^__substg1\.0_/],
    reader: async () => (await import('./readers/outlook.ts')).readOutlook,
    message: async (bytes) => (await import('./readers/outlook.ts')).outlookMessage(bytes),
    bulk: 'attachments',
  },
  {
    kind: 'document',
    mediaType: 'application/msword',
    is: compound(/^do[ct]$/, 'WordDocument', '\xec\xa5'),
    holds: [/^worddocument$/],
    reader: async () => (await import('./readers/doc.ts')).readDoc,
    bulk: 'bytes',
  },
  {
    kind: 'document',
    mediaType: 'application/vnd.ms-excel',
    is: compound(/^xl[st]$/, 'Workbook', '\x09\x08'),
    holds: [/^(work)?book$/],
    reader: xls,
    sheets: xlsSheets,
    bulk: 'bytes',
    position: ROW_NUMBER,
  },
  ARCHIVE,
  // A program's package, such as a JAR, is not worth reading, but a change to it is measured by its members.
  { kind: 'binary', is: ({ start }) => isZip(start), reader: archive, bulk: 'members' },
  BINARY,
];

async function cluesOf(path: string, head: Buffer): Promise<Clues> {
  const extension = extname(path).slice(1).trim().toLowerCase();
  const start = head.toString('latin1', 0, HEAD_BYTES).replace(/^\xef\xbb\xbf/, '');
  if (decodeAs(head, charsetOf(head), true) !== undefined) return { extension, start, isText: true, sniffed: '' };
  const { fileTypeFromBuffer } = await import('file-type');
  // It looks for a TIFF's directory, which a scanner puts at the end.
  const marked = isZip(start) ? 'application/zip' : isTiff(start) ? 'image/tiff' : '';
  const found = (await fileTypeFromBuffer(head).catch(() => undefined))?.mime ?? marked;
  // Words may start as a format does, such as BMW or GIFT, but every such format has a NUL in its header.
  const isText = readsAsText(head) && !(found && head.includes(0));
  return { extension, start, isText, sniffed: isText ? '' : found };
}

/** By a file's first `HEAD_BYTES`. Its name counts only where they leave a doubt. */
export async function formatOf(path: string, head: Buffer): Promise<Format & Kind> {
  const clues = await cluesOf(path, head);
  const format = FORMATS.find((each) => each.is(clues)) ?? BINARY;
  return { ...format, mediaType: format.mediaType ?? (clues.sniffed || 'application/octet-stream') };
}

export async function kindOf(path: string, head: Buffer): Promise<Kind> {
  const { kind, mediaType, markup, textual } = await formatOf(path, head);
  return { kind, mediaType, ...(markup && { markup }), ...(textual && { textual }) };
}
