import type { Context, Extract } from './extract.ts';
import { HEAD_BYTES, kindOf } from './kinds.ts';

/** The words of a document or a picture. It runs in a `Sandbox`. */
export async function extract(name: string, bytes: Uint8Array, recognising: boolean): Promise<Extract> {
  const context: Context = { recognising, inner: (...inner) => extract(...inner, recognising) };
  const { kind, mediaType } = await kindOf(name, Buffer.from(bytes.subarray(0, HEAD_BYTES)));
  if (mediaType === 'text/html') return (await import('./readers/html.ts')).readHtml(bytes);
  if (kind === 'picture') return (await import('./pictures.ts')).readPicture(bytes, context);
  if (mediaType === 'application/pdf') return (await import('./pdf.ts')).readPdf(bytes, context);
  return { text: await (await import('./docx.ts')).docxText(bytes) };
}
