import { dataRoute } from '../../../../services/api/client.ts';
import type { Source } from '#lib/api.ts';

export { hasThumbnail, PHOTO_NAME, VIDEO_NAME } from '../../../../services/core/formats/picture-names.ts';

/** `large` is a screen-sized picture. With the file's `hash`, the browser keeps it. A file that has none answers 204. */
export function thumbnailUrl(path: string, source: Source, size: 'small' | 'large', hash?: string | null): string {
  return dataRoute('home', path, { ...source, size, hash: hash ?? undefined }).replace('/data/', '/thumbnails/');
}
