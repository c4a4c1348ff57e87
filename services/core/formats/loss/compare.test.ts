import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { logOf } from '../../../../bench/replay/originals.ts';
import { compare } from './compare.ts';
import { severityOf } from './comparison.ts';
import { compareWords, onlyAdds } from './words.ts';

test('an edit that is judged by the lines around it gets the verdict of the whole file', async () => {
  const pieces = fc.constantFrom('', ' ', '\n', '\n  ', 'word', '\r\n', 'é', logOf(3), '-'.repeat(2000));
  const edits = fc.tuple(fc.integer({ min: 1, max: 300 }), fc.nat(1000), fc.constantFrom(0, 1, 9, 200, 9000), pieces);
  await fc.assert(
    fc.asyncProperty(edits, async ([lines, place, cut, inserted]) => {
      const before = logOf(lines);
      const at = Math.floor((before.length * place) / 1000);
      const after = before.slice(0, at) + inserted + before.slice(at + cut);
      const found = await compare({ name: '/a.log', before: Buffer.from(before), after: Buffer.from(after) });
      const alters = !onlyAdds(before, after);
      expect([found.alters, severityOf(found)]).toEqual([
        alters,
        alters ? severityOf({ ...compareWords(before, after), alters }) : 'none',
      ]);
    }),
    { seed: 14, numRuns: 400 },
  );
});
