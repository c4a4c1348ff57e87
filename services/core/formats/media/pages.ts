/** Lays out pages, typed or scanned, as one text. */
import { countLines } from '../../base/text.ts';
import type { Extract } from '../extract.ts';

export const MARKER = '[Recognised text, which may have errors]';
/** The box's own words among a document's. */
export const SCAN_NOTE =
  /^\[Page \d+ has no text\. To see it, read with page \d+\.\]$|^\[No text\]$|\[Recognised text, which may have errors\]/gm;
/** Of one PDF or TIFF. */
export const MOST_SCANS = 500;
export const PAST_LIMIT = 'some of its scans are past the limits on recognising text';

export interface Page {
  typed: string;
  /** The lines that were recognised, if it is a scan. Null past a limit. */
  seen?: string[] | null;
}

/**
 * A pointer to a typed page must mean the same before and after recognition. So a scan that comes before one takes no
 * more lines than it did, with its own joined by bars.
 */
export function joinPages(pages: Page[], blank: (page: number) => string): Extract {
  const lastTyped = pages.findLastIndex(({ typed, seen }) => typed !== '' && seen === undefined);
  let recognised = false;
  const blocks = pages.map(({ typed, seen }, at) => {
    const stamps = new Set(typed.split('\n'));
    const lines = seen?.filter((line) => !stamps.has(line)) ?? [];
    if (lines.length === 0) return `${typed || blank(at + 1)}\n`;
    recognised = true;
    const parts = at < lastTyped ? [typed, MARKER, lines.join(' | ')] : [typed, MARKER, ...lines];
    return `${parts.filter(Boolean).join(at < lastTyped ? ' ' : '\n')}\n`;
  });
  let line = 1;
  const spans = blocks.map((block, at) => {
    const span = { first: line, last: line + countLines(block) - 1, scanned: pages[at]?.typed === '' };
    line = span.last + 2;
    return span;
  });
  const problem = pages.some(({ seen }) => seen === null) && PAST_LIMIT;
  return { text: blocks.join('\n'), pages: spans, ...(recognised ? { recognised } : {}), ...(problem && { problem }) };
}
