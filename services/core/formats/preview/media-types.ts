/**
 * The only types under which stored bytes are ever sent, by the type that the bytes themselves show. A browser runs
 * nothing in any of them, which is why SVG is not here.
 */
const FOR_BROWSERS = new Map(
  Object.entries({
    'image/jpeg': 'image/jpeg',
    'image/png': 'image/png',
    'image/apng': 'image/png',
    'image/gif': 'image/gif',
    'image/webp': 'image/webp',
    'image/avif': 'image/avif',
    'image/bmp': 'image/bmp',
    'video/mp4': 'video/mp4',
    'video/x-m4v': 'video/mp4',
    'video/quicktime': 'video/quicktime',
    'video/3gpp': 'video/3gpp',
    'video/webm': 'video/webm',
    'video/matroska': 'video/x-matroska',
    'video/ogg': 'video/ogg',
    'audio/mpeg': 'audio/mpeg',
    'audio/mp4': 'audio/mp4',
    'audio/x-m4a': 'audio/mp4',
    'audio/aac': 'audio/aac',
    'audio/ogg': 'audio/ogg',
    'audio/ogg; codecs=opus': 'audio/ogg',
    'audio/flac': 'audio/flac',
    'audio/wav': 'audio/wav',
  }),
);

const [WEBP_FLAGS_AT, WEBP_ANIMATION] = [20, 2];

export function browserTypeOf(mediaType: string): string | undefined {
  return FOR_BROWSERS.get(mediaType);
}

/** Whether it may move, by its first bytes. A thumbnail would hold it still. */
export function isAnimated(mediaType: string, head: Buffer): boolean {
  if (mediaType !== 'image/webp') return mediaType === 'image/gif' || mediaType === 'image/apng';
  return head.toString('latin1', 12, 16) === 'VP8X' && ((head[WEBP_FLAGS_AT] ?? 0) & WEBP_ANIMATION) !== 0;
}
