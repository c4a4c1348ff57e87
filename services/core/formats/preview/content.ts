/** What a person is shown of a file. It is plain data with no markup, so nothing that a file holds can run or load. */
import type { Size } from '../picture.ts';

export const NOTES = ['comment', 'inserted', 'deleted', 'notes', 'header', 'footer', 'figure', 'box'] as const;
export const BLOCKS = ['heading', 'paragraph', 'item', 'code', 'table', 'rule', 'slide'] as const;

export interface Span {
  text: string;
  bold?: boolean;
  italic?: boolean;
  struck?: boolean;
  code?: boolean;
  /** An http, https or mailto address. */
  href?: string;
  /** A path in the tree that it links to. */
  path?: string;
  /** A path in the tree whose picture stands here. */
  picture?: string;
  /** It is not of the running text. */
  note?: (typeof NOTES)[number];
  by?: string;
}

/** A `slide` starts one, and holds its title. */
export interface Block {
  type: (typeof BLOCKS)[number];
  spans: Span[];
  /** A heading's, or an item's depth in its list, from 1. */
  level?: number;
  /** An item's number or box. A bullet has none, and an item's later paragraphs have an empty one. */
  label?: string;
  quoted?: boolean;
  rows?: Span[][][];
  has_header?: boolean;
}

export interface Grid {
  name: string;
  hidden: boolean;
  /** The letters of those that hold something. */
  columns: string[];
  rows: { number: number; cells: string[] }[];
  /** Comments and text boxes. */
  blocks: Block[];
  truncated: boolean;
}

export interface Mail {
  subject: string;
  headers: { name: string; value: string }[];
  attachments: { name: string; size: number }[];
  /** Only a mail program can open its body. */
  sealed: boolean;
}

export interface Member {
  name: string;
  size: number;
  locked: boolean;
}

export interface Content {
  kind: 'document' | 'sheets' | 'mail' | 'pages' | 'archive';
  /** There is more than is shown. */
  truncated: boolean;
  blocks?: Block[];
  sheets?: Grid[];
  mail?: Mail;
  pages?: Size[];
  members?: Member[];
}

/** docs/previews.md lists these for readers. */
export const MOST = {
  pages: 2000,
  members: 10_000,
  sheets: 100,
  rows: 2000,
  columns: 100,
  cells: 200_000,
  cellCharacters: 2000,
  /** Of a document, where each block, cell and span counts as `PIECE` more. */
  characters: 2_000_000,
} as const;

const PIECE = 20;

function weightOf(spans: Span[]): number {
  return spans.reduce((sum, { text, href, path }) => sum + PIECE + text.length + (href ?? path ?? '').length, PIECE);
}

/** The first blocks, as far as there is room. The one that crosses the limit is cut. */
export function firstOf(all: Iterable<Block>, room: number = MOST.characters): { blocks: Block[]; truncated: boolean } {
  const blocks: Block[] = [];
  let left = room;
  for (const block of all) {
    const spans = block.spans.flatMap((span) => {
      const kept = left > 0 ? { ...span, text: span.text.slice(0, left).toWellFormed() } : [];
      left -= weightOf([span]) - PIECE;
      return kept;
    });
    const rows = block.rows?.filter((row) => (left -= row.reduce((sum, cell) => sum + weightOf(cell), 0)) >= 0);
    blocks.push({ ...block, spans, rows });
    if ((left -= PIECE) < 0) return { blocks, truncated: true };
  }
  return { blocks, truncated: false };
}

/** Any other scheme could run a script, or start a program. */
export function webAddress(address: string): string | undefined {
  const url = URL.parse(address);
  return url && ['http:', 'https:', 'mailto:'].includes(url.protocol) ? url.href : undefined;
}
