/** What a file's name says that it is. The control room asks the same of it, so this imports nothing. */
export const PHOTO_NAME = /\.(jpe?g|jpe|jfif|png|gif|webp|avif|tiff?|hei[cf]|hif)$/i;
export const VIDEO_NAME = /\.(mp4|m4v|mov|3gp|3g2|mkv|webm|avi|mpe?g|m2ts|wmv)$/i;

export function hasThumbnail(name: string): boolean {
  return PHOTO_NAME.test(name) || /\.pdf$/i.test(name);
}
