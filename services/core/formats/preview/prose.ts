/** Turns what the readers of documents write (readers/notation.ts) into blocks, without their English labels. */
import type { Extract } from '../extract.ts';
import { webAddress, type Block, type Span } from './content.ts';

const LABELS: Record<string, Span['note']> = {
  Comment: 'comment',
  Comments: 'comment',
  Inserted: 'inserted',
  Deleted: 'deleted',
  Notes: 'notes',
  Footnotes: 'notes',
  Endnotes: 'notes',
  Header: 'header',
  Footer: 'footer',
  Chart: 'figure',
  Diagram: 'figure',
  'Text boxes': 'box',
};
const BRACKETED = String.raw`(?:[^[\]]|\[[^[\]]*\])*`;
const ASIDE = String.raw`\[(${Object.keys(LABELS).join('|')})(?: by ([^:[\]]+))?: (${BRACKETED})\]`;
const MARKED = new RegExp(String.raw`${ASIDE}|\[([^[\]]+)\]\(((?:https?|mailto):[^\s)]+)\)`, 'g');
const ITEM = /^((?: {2})*)(-|\(?(?:\d{1,4}|[a-z]|[ivx]{2,6})[.)]|\d{1,3}(?:\.\d{1,3})+\.?) (.+)$/is;
const SLIDE = /^# (?:Slide|Page) \d+(?: \(hidden\))?(?:: (.*))?$/s;

export function spansOf(text: string): Span[] {
  const spans: Span[] = [];
  let done = 0;
  for (const { 0: whole, 1: label, 2: by, 3: aside, 4: words, 5: address = '', index } of text.matchAll(MARKED)) {
    const marked = label ? { note: LABELS[label], by } : { href: webAddress(address) };
    spans.push({ text: text.slice(done, index) }, { text: aside ?? words ?? '', ...marked });
    done = index + whole.length;
  }
  return [...spans, { text: text.slice(done) }].filter((span) => span.text !== '');
}

/** The reader of Word 97 ends each cell with a tab. */
function cellsOf(line: string): string[] | undefined {
  if (/^[^\t]*\t.*\t$/s.test(line) && line.trim()) return line.slice(0, -1).split('\t');
  if (!/^\| .* \|$/s.test(line)) return undefined;
  return line
    .slice(2, -2)
    .split(' | ')
    .map((cell) => cell.replaceAll('\\|', '|'));
}

function blockOf(line: string, startsSection: boolean): Block {
  const slide = startsSection && SLIDE.exec(line);
  if (slide) return { type: 'slide', spans: spansOf(slide[1] ?? '') };
  const [, hashes, title = ''] = /^(#{1,6}) (.+)$/s.exec(line) ?? [];
  if (hashes) return { type: 'heading', level: hashes.length, spans: spansOf(title) };
  const [, indent = '', label, words = ''] = ITEM.exec(line) ?? [];
  if (!label) return { type: 'paragraph', spans: spansOf(line) };
  return {
    type: 'item',
    level: indent.length / 2 + 1,
    label: label === '-' ? undefined : label,
    spans: spansOf(words),
  };
}

export function* blocksOfExtract({ text, sections = [] }: Extract): Generator<Block> {
  // A document of nothing but pictures has a section for each, and no words.
  if (sections[0]?.title.startsWith('Picture: ')) return;
  const starts = new Set(sections.map(({ first }) => first));
  let rows: Span[][][] = [];
  for (const [at, line] of [...text.split('\n'), ''].entries()) {
    const cells = cellsOf(line);
    if (cells) {
      rows.push(cells.map(spansOf));
      continue;
    }
    if (rows.length) yield { type: 'table', spans: [], rows };
    rows = [];
    if (line.trim()) yield blockOf(line, starts.has(at + 1));
  }
}
