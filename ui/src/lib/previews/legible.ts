import { visible } from '#lib/format.ts';

/** A soft hyphen, and the joiners and marks that Persian, Hebrew and Indic writing need. */
const OF_PROSE = '\n\t\u00ad\u200c\u200d\u200e\u200f';

/** A document's words, with any other character that hides or reverses text spelled out. */
export function legible(text: string): string {
  return visible(text.replace(/\r\n?/g, '\n'), OF_PROSE);
}
