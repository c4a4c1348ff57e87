/** What a ZIP file holds. Office documents and e-books are such, and a small edit changes nearly all of their bytes. */
import { unzipSync } from 'fflate';
import { decodeText } from '../../base/text.ts';

const MARKUP = /\.(xml|rels|x?html?|opf|ncx)$/i;
/** These end a paragraph or a cell. Any other tag may stand in the middle of a word. */
const BLOCK_END = /<\/(?:\w+:)?(?:p|h\d?|si|c|f|td|li|div|title)>/g;

export function archiveContent(bytes: Uint8Array): { text: string; bulk: Buffer } {
  const [texts, others]: [string[], Uint8Array[]] = [[], []];
  for (const [name, member] of Object.entries(unzipSync(bytes))) {
    const text = decodeText(member)?.text;
    if (text === undefined) others.push(member);
    // An office program writes its own dates, counts and preview afresh at each save.
    else if (!/^(docProps\/|meta\.xml$|settings\.xml$)/.test(name))
      texts.push(MARKUP.test(name) ? text.replace(BLOCK_END, '\n').replace(/<[^<>]*>/g, '') : text);
  }
  return { text: texts.join('\n'), bulk: Buffer.concat(others) };
}
