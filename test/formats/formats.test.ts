import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { test } from 'vitest';
import { scratch, startBox } from '../support/box.ts';
import { expectWhole, fill } from './household.ts';

/** Each archive is a data folder, as the release with that ledger format left it. */
test.each([1, 3])('a data folder of format %i opens whole', async (format) => {
  const unpack = (into) => execa('tar', ['-xzf', join(import.meta.dirname, `format-${format}.tar.gz`), '-C', into]);
  const copy = scratch();
  await unpack(copy);
  const facts = JSON.parse(readFileSync(join(copy, 'facts.json'), 'utf8'));
  await expectWhole(await startBox({ prepare: unpack, now: facts.time + 1000 }), facts);
});

test('so does one of this release', async () => {
  const box = await startBox();
  const facts = await fill({ ...box, hire: box.agent });
  await box.restart();
  await expectWhole(box, facts);
});
