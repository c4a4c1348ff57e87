/** What a read may ask for. Each argument is honoured, or refused by name. */
import { invalid } from '../base/errors.ts';
import { parseCharset } from '../base/text.ts';
import type { Budget } from './budget.ts';
import type { PageRequest, Position } from './pages.ts';

export const VIEWS = ['full', 'outline', 'head', 'tail', 'meta', 'text'] as const;
export type View = (typeof VIEWS)[number];

/** A place in one view of one version, with what was asked for, so that the cursor alone goes on with it. */
export interface Cursor extends Position {
  /** The start of the version's hash. */
  hash: string;
  view?: View;
  base64?: true;
  charset?: string;
  lines?: number;
  /** The range or page that was asked for. */
  part?: string;
  /** The next page, while a scan is being leafed through. */
  page?: number;
  /** Of a document's text, which grows when its scans are recognised. */
  length?: number;
}

export interface ReadRequest {
  view?: View;
  range?: PageRequest['range'];
  lines?: number;
  /** Of a PDF. */
  page?: number;
  encoding?: 'utf8' | 'base64';
  /** Overrules the guess. */
  charset?: string;
  pictures?: boolean;
  /** False gives scans as pictures, at once. */
  recognise?: boolean;
  budget: Budget;
  cursor?: Cursor;
  /** Until when, by `performance.now()`, to wait for scans to be recognised. */
  deadline?: number;
}

/** With its defaults, and what its cursor remembers. */
export type Settled = Omit<ReadRequest, 'encoding'> & { view: View; base64: boolean; part?: string };

/** `lines` counts from the start of the file, or of a range, in a view that takes no count of its own. */
function withLines(request: ReadRequest): ReadRequest {
  const { view, lines, range, cursor } = request;
  if (lines === undefined || view === 'head' || view === 'tail' || cursor?.view === 'head') {
    return lines !== undefined && view === 'full' ? { ...request, view: 'head' } : request;
  }
  if (view === 'outline' || view === 'meta')
    throw invalid('lines', `it does not go with the ${view} view. Leave one out.`);
  if (request.page) throw invalid('lines', 'it does not go with page. Leave one out.');
  if (request.encoding === 'base64') throw invalid('lines', 'it applies to text. Leave it out with base64.');
  if (range?.end_line) throw invalid('lines', 'give either it or range.end_line.');
  if (!range && view !== 'text') return { ...request, view: 'head' };
  const start_line = range?.start_line ?? 1;
  return { ...request, lines: undefined, range: { start_line, end_line: start_line + lines - 1 } };
}

export function settle(asked: ReadRequest): Settled {
  const { cursor, encoding, ...request } = withLines(asked);
  const { range, page } = request;
  const charset = request.charset === undefined ? undefined : parseCharset(request.charset).name;
  const part = page ? `p${page}` : range && `${range.start_line ?? 1}-${range.end_line ?? ''}`;
  const view = request.view ?? cursor?.view ?? 'full';
  const base64 = encoding ? encoding === 'base64' : Boolean(cursor?.base64);

  if (base64 && range) throw invalid('range', 'lines apply to text. Leave it out with base64.');
  if (base64 && (page ?? charset))
    throw invalid(page ? 'page' : 'charset', 'it applies to text. Leave it out with base64.');
  if (page && range) throw invalid('page', 'give either it or range. The outline view has the lines of each page.');
  const misplaced = base64 ? 'base64' : page ? 'page' : range && view !== 'text' && 'range';
  if (view !== 'full' && misplaced) throw invalid('view', `${misplaced} goes only with the full view.`);

  const differs = cursor && {
    [asked.lines && !asked.view && !asked.range ? 'lines' : 'view']: view !== (cursor.view ?? 'full'),
    encoding: base64 !== Boolean(cursor.base64),
    charset: charset !== undefined && charset !== (cursor.charset ?? 'utf-8'),
    [page ? 'page' : 'range']: part !== undefined && part !== cursor.part,
  };
  const [field] = Object.entries(differs ?? {}).find(([, is]) => is) ?? [];
  if (field) throw invalid(field, 'the cursor goes on with a read that had another. Leave out this or the cursor.');
  const lines = request.lines ?? cursor?.lines;
  return { ...request, view, base64, cursor, lines, part: part ?? cursor?.part, charset: charset ?? cursor?.charset };
}
