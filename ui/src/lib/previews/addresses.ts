import { downloadUrl, type Source } from '#lib/api.ts';
import { filesUrl } from '#lib/format.ts';

/** A picture, video or sound as a browser takes it, or one page of a document. */
export function mediaUrl(path: string, source: Source, more: Record<string, string> = {}): string {
  return downloadUrl(path, { ...source, ...more }).replace('/data/', '/media/');
}

/** Where Files shows a path of this source. */
export function pageUrl(path: string, { branch, commit }: Source): string {
  return filesUrl(path, commit ? `c:${commit}` : branch === 'main' ? 'main' : `b:${branch}`);
}
