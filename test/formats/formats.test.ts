import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { scratch, startBox } from '../support/box.ts';
import { eventually, freePort } from '../support/mount.ts';
import { smb } from '../support/smb.ts';
import { expectSettled } from './cut-off.ts';
import { expectWhole, fill } from './household.ts';
import { expectLivedInWhole } from './lived-in-proof.ts';
import { fillLivedIn } from './lived-in.ts';

/** Each archive is a data folder, as the release with that ledger format left it. */
async function open(name, settings = {}) {
  const unpack = (into) => execa('tar', ['-xzf', join(import.meta.dirname, `${name}.tar.gz`), '-C', into]);
  const copy = scratch();
  await unpack(copy);
  const facts = JSON.parse(readFileSync(join(copy, 'facts.json'), 'utf8'));
  return [await startBox({ prepare: unpack, now: facts.time + 1000, ...settings }), facts];
}

test.each([
  ['format-1', expectWhole],
  ['format-3', expectWhole],
  ['format-3-lived-in', expectLivedInWhole],
  ['format-3-cut-off', expectSettled],
  ['format-4-lived-in', expectLivedInWhole],
  ['format-5-lived-in', expectLivedInWhole],
])('the data folder %s opens whole', async (name, prove) => prove(...(await open(name))));

test("a released data folder's branches take in a person's save, and their unfinished work can still be finished", async () => {
  const [box, facts] = await open('format-3-lived-in');
  await expectLivedInWhole(box, facts, undefined, { '/code/README': 'Saved by a person\n' });
});

test.each(['format-3-share', 'format-6-share'])(
  'the share in %s goes on with its password, and its unmerged saves come through',
  async (name) => {
    const port = await freePort();
    const [box, { password }] = await open(name, { smbPort: port });
    const client = smb({ name: 'ana', password, port });
    const main = { '/ana/kept.txt': 'ana/kept.txt', '/ana/new.txt': 'unmerged', '/secret.txt': 'secret.txt' };
    await eventually(() => box.wait(3000).then(box.main)).toEqual(main);
    await eventually(() => client.get('ana/new.txt')).toBe('unmerged');
    expect([await client.get('secret.txt'), await box.trash()]).toMatchObject([
      expect.stringContaining('NOT_FOUND'),
      [{ path: '/ana/old.txt' }],
    ]);
    await box.owner.expectClean();
  },
);

test.each([
  ['a small', fill, expectWhole],
  ['a lived-in', fillLivedIn, expectLivedInWhole],
])('so does %s one of this release', async (_name, make, prove) => {
  const box = await startBox();
  const facts = await make({ ...box, hire: box.agent });
  await box.restart();
  await prove(box, facts);
});
