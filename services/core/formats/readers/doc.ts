import WordExtractor from 'word-extractor';
import { CFB } from '@e965/xlsx';
import { aside, withMargins } from './notation.ts';
import { LOCKED, type Reader } from './reader.ts';

const [FLAGS_AT, ENCRYPTED, VERSION_AT, WORD_97] = [10, 0x100, 2, 0xc0];

const MARGINS = {
  getTextboxes: 'Text boxes',
  getFootnotes: 'Footnotes',
  getEndnotes: 'Endnotes',
  getAnnotations: 'Comments',
  getHeaders: 'Header',
  getFooters: 'Footer',
};
type Part = 'getBody' | keyof typeof MARGINS;

interface Compounds {
  parse(bytes: Buffer): unknown;
  find(file: unknown, path: string): { content: Uint8Array } | null;
}

/** Empty if the file has none of that name. */
export function wordStream(bytes: Buffer, name: string): Buffer {
  const compounds = CFB as Compounds;
  return Buffer.from(compounds.find(compounds.parse(bytes), `/${name}`)?.content ?? []);
}

/** Word 97 to 2003. */
export const readDoc: Reader = async (bytes) => {
  const header = wordStream(bytes, 'WordDocument');
  if (header.readUInt16LE(FLAGS_AT) & ENCRYPTED) throw new Error(LOCKED);
  if (header.readUInt16LE(VERSION_AT) < WORD_97) throw new Error('it is from before Word 97');
  const document = await new WordExtractor().extract(bytes);
  // The library would make quotation marks and dashes plain, and its types lack the setting for most parts.
  const parts = document as unknown as Record<Part, (options: object) => string>;
  const part = (name: Part): string => parts[name]({ filterUnicode: false, includeFooters: false });
  const margins = Object.entries(MARGINS).map(([name, label]) => aside(label, part(name as Part)));
  return { text: withMargins(part('getBody'), margins) };
};
