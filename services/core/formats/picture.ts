/** Models shrink anything larger, and bill an image at about one token for this many pixels. */
const LONGEST_SIDE = 1568;
export const PIXELS_PER_TOKEN = 750;

export interface Size {
  width: number;
  height: number;
}

/** For a tile in a grid, or for a whole screen. */
export type ThumbnailSize = 'small' | 'large';

export interface Picture extends Size {
  mediaType: string;
  bytes: Uint8Array;
}

export function scaleToFit({ width, height }: Size, pixels: number): number {
  return Math.min(LONGEST_SIDE / Math.max(width, height), Math.sqrt(pixels / (width * height)));
}
