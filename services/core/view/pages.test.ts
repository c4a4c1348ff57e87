import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { countLines, decodeLoosely, encodeText } from '../base/text.ts';
import { budgetOf } from './budget.ts';
import { tailSlice, textSlice } from './pages.ts';

const names = ['utf-8', 'utf-16le', 'utf-16be', 'windows-1252', 'shift_jis', 'gb18030', 'euc-jp'];

test('in any encoding and however storage cuts the bytes, pages, ranges and tails agree with the whole text', async () => {
  const piece = fc.oneof(
    fc.constantFrom('\r', '\n', '\r\n', 'word ', '§', '×°'),
    fc.uint8Array({ minLength: 2, maxLength: 2 }),
  );
  const property = fc.asyncProperty(
    fc.constantFrom(...names),
    fc.array(piece, { minLength: 1, maxLength: 60, size: 'max' }),
    fc.integer({ min: 1, max: 40 }),
    fc.integer({ min: 6, max: 30 }),
    async (name, pieces, chunk, tokens) => {
      const charset = { name, bom: false };
      const bytes = Buffer.concat(pieces.map((each) => (typeof each === 'string' ? encodeText(each, charset) : each)));
      function* open(start) {
        for (let at = start; at < bytes.length; at += chunk) yield bytes.subarray(at, at + chunk);
      }
      const source = { path: '/a', size: bytes.length, charset, open };
      const text = decodeLoosely(bytes, charset);
      const lines = text.split(/(?<=\n|\r(?!\n))/);
      let [joined, position] = [''];
      do {
        const page = await textSlice(source, { budget: budgetOf(tokens), position });
        joined += page.content;
        expect(page.lines.last).toBe(countLines(joined));
        position = page.next;
      } while (position);
      expect(joined).toBe(text);
      const line = (chunk % lines.length) + 1;
      const ranged = await textSlice(source, { budget: budgetOf(), range: { start_line: line, end_line: line + 1 } });
      expect(ranged.content).toBe(lines.slice(line - 1, line + 1).join(''));
      const tail = await tailSlice(source, 2, budgetOf());
      expect([tail.content, tail.lines.last]).toEqual([lines.slice(-2).join(''), lines.length]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 400 });
});
