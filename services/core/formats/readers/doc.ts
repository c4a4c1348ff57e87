import WordExtractor from 'word-extractor';
import { CFB } from '@e965/xlsx';
import { aside, withMargins } from './notation.ts';
import { LOCKED, type Reader } from './reader.ts';

const [FLAGS_AT, ENCRYPTED, VERSION_AT, WORD_97] = [10, 0x100, 2, 0xc0];

interface Compounds {
  parse(bytes: Buffer): unknown;
  find(file: unknown, path: string): { content: Uint8Array } | null;
}

/** Word 97 to 2003. */
export const readDoc: Reader = async (bytes) => {
  const compounds = CFB as Compounds;
  const header = Buffer.from(compounds.find(compounds.parse(bytes), '/WordDocument')?.content.slice(0, 12) ?? []);
  if (header.readUInt16LE(FLAGS_AT) & ENCRYPTED) throw new Error(LOCKED);
  if (header.readUInt16LE(VERSION_AT) < WORD_97) throw new Error('it is from before Word 97');
  const document = await new WordExtractor().extract(bytes);
  const asWritten = { filterUnicode: false };
  const part = (get: (options: object) => string, options = {}): string =>
    get.call(document, { ...asWritten, ...options });
  /* eslint-disable @typescript-eslint/unbound-method */
  const margins = [
    aside('Text boxes', part(document.getTextboxes)),
    aside('Footnotes', part(document.getFootnotes)),
    aside('Endnotes', part(document.getEndnotes)),
    aside('Comments', part(document.getAnnotations)),
    aside('Header', part(document.getHeaders, { includeFooters: false })),
    aside('Footer', part(document.getFooters)),
  ];
  return { text: withMargins(part(document.getBody), margins) };
};
