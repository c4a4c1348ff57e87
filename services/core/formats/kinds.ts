import { extname } from 'node:path';
import { charsetOf, decodeAs } from '../base/text.ts';

export const HEAD_BYTES = 8192;
const DOCX = 'application/vnd.openxmlformats-officedocument.wordprocessingml.document';
const PICTURES = /^image\/(jpeg|png|apng|gif|webp|avif|tiff|heic|heif)$/;

/** `text` includes text in an encoding that the box does not read, so that reading it names that cause. */
export interface Kind {
  kind: 'text' | 'document' | 'picture' | 'video' | 'binary';
  mediaType: string;
  /** Text with tags, whose words `Documents.text` gives on the lines that they have in it. */
  markup?: true;
}

/** By a file's first `HEAD_BYTES`. Its name only tells a DOCX from other archives. */
export async function kindOf(path: string, head: Buffer): Promise<Kind> {
  const text: Kind = /\.x?html?$/i.test(path)
    ? { kind: 'text', mediaType: 'text/html', markup: true }
    : { kind: 'text', mediaType: 'text/plain' };
  if (head.toString('latin1', 0, 5) === '%PDF-') return { kind: 'document', mediaType: 'application/pdf' };
  if (decodeAs(head, charsetOf(head), true) !== undefined) return text;
  const { fileTypeFromBuffer } = await import('file-type');
  const mediaType = (await fileTypeFromBuffer(head).catch(() => undefined))?.mime;
  const extension = extname(path).toLowerCase();
  if (mediaType && PICTURES.test(mediaType)) return { kind: 'picture', mediaType };
  if (mediaType?.startsWith('video/')) return { kind: 'video', mediaType };
  if (mediaType === DOCX || extension === '.docx') return { kind: 'document', mediaType: DOCX };
  if (extension === '.pdf') return { kind: 'document', mediaType: 'application/pdf' };
  return head.includes(0) || mediaType ? { kind: 'binary', mediaType: mediaType ?? 'application/octet-stream' } : text;
}
