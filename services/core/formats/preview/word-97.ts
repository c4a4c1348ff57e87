/** Which paragraphs of a DOC are headings and items. Its reader gives only their words. The names are those of MS-DOC. */
import { wordStream } from '../readers/doc.ts';
import type { Block } from './content.ts';

interface Paragraph {
  letters: string;
  shape?: Pick<Block, 'type' | 'level'>;
}

const FIB = { flags: 0x0a, fcPlcfBtePapx: 0x102, lcbPlcfBtePapx: 0x106, fcClx: 0x1a2 };
const SPRM = { inTable: 0x2416, ilvl: 0x260a, ilfo: 0x460b };
const [SECOND_TABLE, COMPRESSED, PAGE_BYTES, LAST_HEADING_STYLE] = [0x200, 0x4000_0000, 512, 9];
/** By the top three bits of a property's code. 0 is for one that gives its own length. */
const OPERAND_BYTES = [1, 1, 2, 4, 2, 2, 0, 3];
/** How many paragraphs the reader may have left out, as it does deleted ones. */
const MOST_SKIPPED = 20;

const lettersOf = (text: string): string => text.replace(/[^\p{L}\p{N}]/gu, '');

/** The stretches of the stream that hold a byte for each character. The others hold two. */
function narrowPieces(document: Buffer, table: Buffer): [number, number][] {
  let at = document.readUInt32LE(FIB.fcClx);
  while (table[at] === 1) at += 3 + table.readUInt16LE(at + 1);
  const [count, positions] = [(table.readUInt32LE(at + 1) - 4) / 12, at + 5];
  const pieces: [number, number][] = [];
  for (let piece = 0; piece < count; piece++) {
    const length = table.readUInt32LE(positions + 4 * piece + 4) - table.readUInt32LE(positions + 4 * piece);
    const place = table.readUInt32LE(positions + 4 * (count + 1) + 8 * piece + 2);
    if (place & COMPRESSED) pieces.push([(place - COMPRESSED) / 2, (place - COMPRESSED) / 2 + length]);
  }
  return pieces;
}

/** A paragraph's style, and the first byte of each of its own properties. */
function propertiesAt(page: Buffer, offset: number): { style: number; values: Map<number, number> } {
  const values = new Map<number, number>();
  if (offset === 0) return { style: 0, values };
  const words = page.readUInt8(offset);
  const [start, length] = words ? [offset + 1, 2 * words - 1] : [offset + 2, 2 * page.readUInt8(offset + 1)];
  for (let at = start + 2; at + 2 < start + length;) {
    const [code, value] = [page.readUInt16LE(at), page.readUInt8(at + 2)];
    values.set(code, value);
    at += 2 + (OPERAND_BYTES[code >> 13] || 1 + value);
  }
  return { style: page.readUInt16LE(start), values };
}

/** Outside tables, and a line at a time. */
function* paragraphsOf(bytes: Buffer): Generator<Paragraph> {
  const document = wordStream(bytes, 'WordDocument');
  const table = wordStream(bytes, document.readUInt16LE(FIB.flags) & SECOND_TABLE ? '1Table' : '0Table');
  const narrow = narrowPieces(document, table);
  const [list, pages] = [document.readUInt32LE(FIB.fcPlcfBtePapx), (document.readUInt32LE(FIB.lcbPlcfBtePapx) - 4) / 8];
  for (let number = 0; number < pages; number++) {
    const page = document.subarray(table.readUInt32LE(list + 4 * (pages + 1 + number)) * PAGE_BYTES);
    const count = page.readUInt8(PAGE_BYTES - 1);
    for (let run = 0; run < count; run++) {
      const [from, to] = [page.readUInt32LE(4 * run), page.readUInt32LE(4 * run + 4)];
      const { style, values } = propertiesAt(page, 2 * page.readUInt8(4 * (count + 1) + 13 * run));
      if (values.get(SPRM.inTable)) continue;
      const isNarrow = narrow.some(([start, end]) => from >= start && from < end);
      const text = new TextDecoder(isNarrow ? 'windows-1252' : 'utf-16le').decode(document.subarray(from, to));
      const item = values.get(SPRM.ilfo)
        ? ({ type: 'item', level: (values.get(SPRM.ilvl) ?? 0) + 1 } as const)
        : undefined;
      const shape = style >= 1 && style <= LAST_HEADING_STYLE ? ({ type: 'heading', level: style } as const) : item;
      for (const letters of text.split(/[\v\f\r]/).map(lettersOf)) if (letters) yield { letters, shape };
    }
  }
}

/** The stored paragraph also has deleted words and the codes of fields, between those that were read. */
function holdsInOrder(stored: string, read: string): boolean {
  let at = 0;
  return [...read].every((letter) => (at = stored.indexOf(letter, at) + 1) > 0);
}

/** The words stay as they were read, whatever is made of their shapes. */
export async function withWordShapes(blocks: Block[], bytes: Buffer): Promise<Block[]> {
  const paragraphs = await Promise.try(() => [...paragraphsOf(bytes)]).catch((): Paragraph[] => []);
  let next = 0;
  return blocks.map((block) => {
    const read = lettersOf(block.spans.map(({ text, note }) => (note ? '' : text)).join(''));
    const near = read ? paragraphs.slice(next, next + MOST_SKIPPED) : [];
    const at = near.findIndex(({ letters }) => holdsInOrder(letters, read));
    next += at + 1;
    const shape = near[at]?.shape;
    if (!shape || block.label === undefined) return { ...block, ...shape };
    // A number that was typed in front of a heading is part of it.
    return shape.type === 'item' ? block : { ...shape, spans: [{ text: `${block.label} ` }, ...block.spans] };
  });
}
