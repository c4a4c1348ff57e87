/** What every reader of a document gives. */

/** A page, sheet, slide, chapter, attachment or member, as lines of the text. */
export interface Section {
  title: string;
  first: number;
  last: number;
}

export interface Extract {
  /** With headings, lists and tables in Markdown's notation. The same bytes always give the same lines, since pointers cite them. */
  text: string;
  /** A PDF's pages, as lines of `text`. */
  pages?: { first: number; last: number; scanned: boolean }[];
  /** Its outline, where headings are not. */
  sections?: Section[];
  /** Some of the text was recognised in pictures, and may be wrong. */
  recognised?: boolean;
  /** It holds scans or pictures whose text was not asked to be recognised. */
  unrecognised?: boolean;
  /** Why some of it is missing, such as an attachment that is locked. */
  problem?: string;
}

/** What a reader may ask for. */
export interface Context {
  /** Whether to recognise the text of scans, which takes seconds a page. */
  recognising: boolean;
  /** Reads an attachment, or a member of an archive. */
  inner(name: string, bytes: Uint8Array): Promise<Extract>;
}

export type Read = (bytes: Uint8Array, context: Context) => Promise<Extract> | Extract;

/** What a photo or a video says of itself. */
export interface Facts {
  /** The camera's own clock, YYYY-MM-DDTHH:MM:SS, with its offset if that is known. */
  taken_at?: string;
  /** Upright. */
  width?: number;
  height?: number;
  /** A video's, in seconds. */
  duration?: number;
  camera?: string;
  location?: { latitude: number; longitude: number };
}
