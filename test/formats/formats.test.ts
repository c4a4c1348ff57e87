import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { test } from 'vitest';
import { scratch, startBox } from '../support/box.ts';
import { expectSettled } from './cut-off.ts';
import { expectWhole, fill } from './household.ts';
import { expectLivedInWhole } from './lived-in-proof.ts';
import { fillLivedIn } from './lived-in.ts';

/** Each archive is a data folder, as the release with that ledger format left it. */
test.each([
  ['format-1', expectWhole],
  ['format-3', expectWhole],
  ['format-3-lived-in', expectLivedInWhole],
  ['format-3-cut-off', expectSettled],
  ['format-4-lived-in', expectLivedInWhole],
  ['format-5-lived-in', expectLivedInWhole],
])('the data folder %s opens whole', async (name, prove) => {
  const unpack = (into) => execa('tar', ['-xzf', join(import.meta.dirname, `${name}.tar.gz`), '-C', into]);
  const copy = scratch();
  await unpack(copy);
  const facts = JSON.parse(readFileSync(join(copy, 'facts.json'), 'utf8'));
  await prove(await startBox({ prepare: unpack, now: facts.time + 1000 }), facts);
});

test.each([
  ['a small', fill, expectWhole],
  ['a lived-in', fillLivedIn, expectLivedInWhole],
])('so does %s one of this release', async (_name, make, prove) => {
  const box = await startBox();
  const facts = await make({ ...box, hire: box.agent });
  await box.restart();
  await prove(box, facts);
});
