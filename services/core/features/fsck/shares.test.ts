import { renameSync, rmSync, symlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { startBox } from '../../../../test/support/box.ts';
import { checkoutIn, save } from '../../../../test/support/checkout.ts';
import { fsck } from '../../../cli/fsck.ts';

const watching = vi.hoisted(() => ({ isDeaf: false }));
vi.mock('node:fs', async (original) => {
  const fs = await original();
  const watch = (dir, options, hear) => fs.watch(dir, options, (...event) => watching.isDeaf || hear(...event));
  return { ...fs, watch };
});

async function start() {
  watching.isDeaf = false;
  const box = await startBox({ files: { '/docs/a': 'a', '/docs/b': 'b', '/docs/c': 'c', '/other/d': 'd' } });
  const share = await checkoutIn(box);
  await share.expectInStep();
  const problems = async (quick) => (await fsck(box.owner.client, quick)).problems;
  return { box, share, problems };
}

const inShare = (words) => ({ area: 'share', problem: expect.stringMatching(words) });

test('changes of a share that were never heard of are found, with their places', async () => {
  const { share, problems } = await start();
  watching.isDeaf = true;
  share.save({ '/docs/a': 'longer', '/docs/new': 'new' });
  rmSync(share.at('/docs/b'));
  expect(await problems(true)).toEqual([
    inShare(`^In the share of owner, /docs/new was added unnoticed, at ${share.at('/docs/new')}. A restart`),
    inShare('/docs/a was changed unnoticed'),
    inShare('/docs/b was removed unnoticed'),
  ]);
});

test('bytes that changed with no sign are found by reading, and do not reach main', async () => {
  const { box, share, problems } = await start();
  watching.isDeaf = true;
  save(share.at('/docs/a'), 'x');
  const { mtimeMs, ctimeMs } = statSync(share.at('/docs/a'));
  box
    .core()
    .ledger.run(`UPDATE checkout_rows SET mtime = @mtimeMs, ctime = @ctimeMs WHERE name = 'a'`, { mtimeMs, ctimeMs });
  expect(await problems(true)).toEqual([]);
  expect(await problems()).toEqual([inShare("/docs/a has other bytes than main's")]);
  await share.pass();
  expect(await box.owner.read('/docs/a')).toBe('a');
});

test('an inventory that disagrees with main is found, and a rebuild mends it', async () => {
  const { box, share, problems } = await start();
  watching.isDeaf = true;
  rmSync(share.at('/docs/c'));
  for (const sql of [
    `UPDATE checkout_rows SET base_hash = 'other' WHERE name = 'a'`,
    `UPDATE checkout_rows SET node = 'other' WHERE name = 'b'`,
    `DELETE FROM checkout_rows WHERE name = 'c'`,
  ])
    box.core().ledger.run(sql);
  expect(await problems()).toEqual([
    inShare('/docs/b of main is missing'),
    inShare('/docs/c of main is missing'),
    inShare('/docs/a is not as main has it'),
    inShare('/docs/b is not in main.* nas share rebuild'),
  ]);
  await box.core().checkouts.rebuild(box.core().people.leaseOf('owner'));
  await share.pass();
  await share.expectInStep();
  expect(await problems()).toEqual([]);
});

test("a share's missing folder is one problem", async () => {
  const { share, problems } = await start();
  renameSync(share.dir, join(share.dir, '../elsewhere'));
  expect(await problems()).toEqual([inShare('folder is missing')]);
});

test('what is unsettled, open, owed or never kept is no problem', async () => {
  const { box, share, problems } = await start();
  share.open.push({ name: 'docs/a', isWritable: true }, { name: 'docs/b', isWritable: false });
  share.save({ '/docs/a': 'half', '/docs/.DS_Store': 'litter', '/docs/.nas/x': 'reserved', '/new/e': 'e' });
  symlinkSync('/', share.at('/docs/link'));
  renameSync(share.at('/other'), share.at('/moved'));
  expect(await problems()).toEqual([]);
  await box.change((agent) => agent.write({ '/docs/b': 'B', '/docs/f': 'f' }));
  expect(await problems()).toEqual([]);
  await share.pass();
  expect([share.read('/docs/b'), share.read('/docs/f'), await problems()]).toEqual(['b', 'f', []]);
});

test('a save that waits in a conflict is no problem', async () => {
  const { box, share, problems } = await start();
  await box.change((agent) => agent.write({ '/docs/a': 'theirs' }));
  share.save({ '/docs/a': 'hers' });
  await share.pass();
  expect([(await share.state()).state, await problems()]).toEqual(['stuck', []]);
});

test('saves that come while it checks are no problem', async () => {
  const { share, problems } = await start();
  let round = 0;
  const saving = setInterval(() => {
    share.save({ '/docs/a.tmp': `${round}`, [`/other/${round++ % 5}`]: `${round}` });
    renameSync(share.at('/docs/a.tmp'), share.at('/docs/a'));
  }, 3);
  try {
    for (let checks = 0; checks < 5; checks++) expect(await problems()).toEqual([]);
  } finally {
    clearInterval(saving);
  }
});
