/** What a person narrows a search by, besides its folder. */
import type { Entry } from '../../catalog/entry.ts';
import type { IndexFile } from './index-file.ts';

const ENDINGS = {
  picture: 'jpg jpeg png gif webp avif heic heif tif tiff bmp svg jxl dng cr2 cr3 nef arw raf orf rw2',
  video: 'mp4 m4v mov mkv webm avi wmv mpg mpeg 3gp mts m2ts ogv',
  audio: 'mp3 m4a m4b aac flac wav ogg oga opus wma aif aiff',
  document: 'pdf doc docx odt rtf txt md markdown html htm epub pages ppt pptx odp',
  sheet: 'xls xlsx xlsm xlsb ods csv tsv numbers',
  mail: 'eml msg mbox',
  archive: 'zip tar gz tgz bz2 xz zst 7z rar',
};

export type Kind = 'folder' | keyof typeof ENDINGS;
export const KINDS = ['folder', ...Object.keys(ENDINGS)] as [Kind, ...Kind[]];

const BY_ENDING = new Map(
  Object.entries(ENDINGS).flatMap(([kind, endings]) => endings.split(' ').map((ending) => [ending, kind as Kind])),
);

export interface Bound {
  time: number;
  /** What the person's clock showed then, read as UTC. A camera's clock is compared with this. */
  wall: number;
}

export interface Filters {
  kind?: Kind;
  since?: Bound;
  before?: Bound;
}

/** Of a file, by its name alone, so that it holds before the file has been read. */
export function kindOfName(key: string): Kind | undefined {
  return BY_ENDING.get(key.slice(key.lastIndexOf('.') + 1).toLowerCase());
}

/** By the camera's own clock, as in 2025-07-14T18:30:00. */
export function takenAt(index: IndexFile, { key, hash }: Entry): string | undefined {
  const kind = kindOfName(key);
  return hash && (kind === 'picture' || kind === 'video') ? index.factsOf(hash)?.taken_at?.slice(0, 19) : undefined;
}

/** A photo or a video is of the day that it was taken, and any other file of the day that it last changed. */
export function datingOf(index: IndexFile, entry: Entry): { value: number; by: keyof Bound } {
  const wall = Date.parse(`${takenAt(index, entry)}Z`);
  return Number.isNaN(wall) ? { value: entry.mtime, by: 'time' } : { value: wall, by: 'wall' };
}

export function isInDates({ since, before }: Filters, { value, by }: ReturnType<typeof datingOf>): boolean {
  return value >= (since?.[by] ?? -Infinity) && value < (before?.[by] ?? Infinity);
}
