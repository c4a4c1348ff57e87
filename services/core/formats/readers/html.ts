import { isUtf8 } from 'node:buffer';
import { normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { Parser } from 'htmlparser2';
import { countLines, decodeText, lineFinder } from '../../base/text.ts';
import type { Extract, Section } from '../extract.ts';

const UNSEEN = /^(script|style|template|xml|noframes|rp)$/;
const PARAGRAPH = /^(p|h[1-6]|title|table|ul|ol|dl|blockquote|pre|hr|figure|section|article|header|footer)$/;
const LINE = /^(br|div|li|tr|dt|dd|caption|figcaption|address|nav|main|aside|form|option|summary|legend|center|text)$/;
const DECLARED = /<(?:meta\b[^<>]*?charset|\?xml\b[^<>]*?encoding)\s*=\s*["']?([\w:.-]+)/i;
/** The parser's time grows with the square of this. */
const DEEPEST = 10_000;

/** A piece of a page, by its offset in the source. `gap` is the line ends that a browser would show before it. */
interface Piece {
  at: number;
  text: string;
  gap: number;
  heading?: number;
  isLaidOut?: boolean;
}

/** Pages are often saved as UTF-8 with their old declaration left in, and hardly anything else is valid UTF-8. */
export function decodeMarkup(bytes: Uint8Array): string {
  const label = DECLARED.exec(Buffer.from(bytes.subarray(0, 8192)).toString('latin1'))?.[1];
  const declared = label && !isUtf8(bytes) ? normalizeEncoding(label) : undefined;
  if (declared && !/^utf|replacement/.test(declared)) return new TextDecoder(declared).decode(bytes);
  return decodeText(bytes)?.text ?? new TextDecoder().decode(bytes);
}

function piecesOf(source: string, selfClosing: boolean): Piece[] {
  const pieces: Piece[] = [];
  const lists: (number | undefined)[] = [];
  let [depth, unseen, laidOut, cells, gap, heading, mark] = [0, 0, 0, 0, 0, 0, ''];
  let isRaised = false;
  const part = (name: string): void => {
    const wanted = PARAGRAPH.test(name) && !(lists.length && /^[ou]l$/.test(name)) ? 2 : Number(LINE.test(name));
    // A row stays on one line, however its cells are wrapped.
    if (wanted && cells && !/^(tr|table|br|h\d)$/.test(name)) pieces.push({ at: parser.startIndex, text: ' ', gap: 0 });
    else gap = Math.max(gap, wanted);
  };
  const add = (text: string): void => {
    const at = parser.startIndex;
    if (!laidOut && !/\S/.test(text)) return void pieces.push({ at, text, gap: 0 });
    const lead = laidOut ? 0 : text.length - text.trimStart().length;
    if (lead) pieces.push({ at, text: ' ', gap: 0 });
    // A note's number, or a price's cents, must not run into what stands before it.
    if (isRaised && /^\d/.test(text)) mark += '^';
    pieces.push({ at: at + lead, text: mark + text.slice(lead), gap, heading, isLaidOut: laidOut > 0 });
    [gap, mark, isRaised] = [0, '', false];
  };
  const open = (name: string, { start, alt, value, type = 'text' }: Record<string, string | undefined>): void => {
    if (++depth > DEEPEST) throw new Error(`its tags are nested over ${DEEPEST} deep`);
    if (UNSEEN.test(name)) unseen++;
    if (unseen) return;
    part(name);
    if (name === 'pre') laidOut++;
    else if (name === 'ul' || name === 'ol') lists.push(name === 'ol' ? parseInt(start ?? '') || 1 : undefined);
    else if (name === 'tr') mark = '';
    else if (name === 'sup') isRaised = true;
    else if (name === 'td' || name === 'th') [cells, mark] = [cells + 1, `${mark || ' '}| `];
    else if (name === 'img' && alt?.trim()) add(` [${alt.replace(/\s+/g, ' ').trim()}] `);
    else if (name === 'input' && value && /^(text|number|date|email|tel)$/i.test(type))
      add(` ${value.replace(/\s+/g, ' ')} `);
    else if (name === 'li') {
      const number = lists.at(-1);
      if (number !== undefined) lists[lists.length - 1] = number + 1;
      mark += number === undefined ? '- ' : `${number}. `;
    } else if (/^h[1-6]$/.test(name)) {
      heading = Number(name[1]);
      mark = `${'#'.repeat(heading)} `;
    }
  };
  const close = (name: string): void => {
    depth--;
    if (unseen) return void (unseen -= Number(UNSEEN.test(name)));
    if (name === 'pre') laidOut--;
    else if (name === 'sup') isRaised = false;
    else if (name === 'ul' || name === 'ol') lists.pop();
    else if (name === 'td' || name === 'th') cells--;
    else if (/^h[1-6]$/.test(name)) [heading, mark] = [0, ''];
    else if (name === 'li' || name === 'tr') mark = '';
    part(name);
  };
  const ontext = (text: string): void => {
    // A line end that is written as an entity is none in the source.
    if (!unseen) add(source[parser.startIndex] === '&' && text === '\n' ? ' ' : text);
  };
  const parser = new Parser({ onopentag: open, onclosetag: close, ontext }, { recognizeSelfClosing: selfClosing });
  parser.end(source);
  return pieces;
}

/** Soft hyphens, and the invisible padding of a newsletter's preview line. */
const tidy = (line: string): string =>
  line
    .replace(/[\u00ad\u200b\ufeff]|\u034f|(?<=\s)\u200c/g, '')
    .replace(/\s+/g, ' ')
    .trim();

/** The words of a page as a browser would break them, for a mail or a chapter. */
export function htmlText(source: string, selfClosing = false): string {
  const blocks: { gap: number; text: string; isLaidOut?: boolean }[] = [{ gap: 0, text: '' }];
  for (const { gap, text, isLaidOut } of piecesOf(source, selfClosing)) {
    const last = blocks.at(-1);
    if (gap || !last) blocks.push({ gap, text, isLaidOut });
    else last.text += text;
  }
  return blocks
    .map(({ gap, text, isLaidOut }) => '\n'.repeat(gap) + (isLaidOut ? text.replaceAll('\r', '') : tidy(text)))
    .join('')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}

/** Each word is on the line that it has in the source, so that a pointer means the same in both. */
export function readHtml(bytes: Uint8Array): Extract {
  const source = decodeMarkup(bytes);
  const lineOf = lineFinder(source);
  const lines = new Array<string>(countLines(source)).fill('');
  const headings: (Section & { level: number })[] = [];
  for (const { at, text, gap, heading } of piecesOf(source, /^\s*<\?xml/.test(source.slice(0, 100)))) {
    const first = lineOf(at);
    text.split('\n').forEach((words, down) => {
      if (words && first + down <= lines.length) lines[first + down - 1] += gap ? ` ${words}` : words;
    });
    const last = headings.at(-1);
    if (heading && (gap || !last) && text.startsWith('#'))
      headings.push({ title: text, first, last: lines.length, level: heading });
    else if (last && (heading || (text.trim() === '' && last.title.length < 200))) last.title += text;
  }
  const open: typeof headings = [];
  for (const next of headings) {
    for (let top = open.at(-1); top && top.level >= next.level; open.pop(), top = open.at(-1))
      top.last = Math.max(top.first, next.first - 1);
    open.push(next);
  }
  const sections = headings.map(({ title, first, last }) => ({ title: tidy(title), first, last }));
  return { text: lines.map((line) => `${tidy(line)}\n`).join(''), sections: sections.length ? sections : undefined };
}
