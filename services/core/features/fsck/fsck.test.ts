import { globSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { startBox } from '../../../../test/support/box.ts';
import { cli } from '../../../../test/support/cli.ts';
import { fsck } from '../../../cli/fsck.ts';

async function usedBox() {
  const box = await startBox({ files: { '/docs/plan': 'plan', '/old': 'o'.repeat(50_000) } });
  await box.change((agent) => agent.delete('/old'));
  const agent = await (await box.agent()).write({ '/draft': 'draft' });
  await agent.found('plan');
  return box;
}

const sql = (file, statement) => (data) => new Sqlite(join(data, file)).exec(statement).close();
const blob = (data) => globSync(join(data, 'store/blobs/??/*'))[0];

test.each([
  ['storage', /^\/old in commit \w+ is not as the ledger/, (data) => writeFileSync(blob(data), 'p'.repeat(50_000))],
  ['storage', /^\/old in commit \w+ cannot be read/, (data) => rmSync(blob(data))],
  [
    'storage',
    /^\/draft in the branch cleo.* is missing/,
    sql('store/manifest.db', `DELETE FROM files WHERE place LIKE '%/draft'`),
  ],
  ['storage', /^\/old .* is not as the ledger/, sql('store/manifest.db', `UPDATE files SET until = NULL`)],
  ['storage', /^A snapshot is missing/, sql('store/manifest.db', `DELETE FROM snapshots WHERE epoch = 0`)],
  ['ledger', /^plan in .* has no folder/, sql('ledger.db', `DELETE FROM entries WHERE name = 'docs'`)],
  ['ledger', /no longer kept/, sql('ledger.db', `UPDATE commits SET kept = 0 WHERE id IN (SELECT held_in FROM trash)`)],
  ['index', /^\/docs\/plan .* is not indexed/, sql('index.db', 'DELETE FROM places')],
  ['index', /ahead of the ledger/, sql('index.db', 'UPDATE progress SET done = 9')],
  [
    'audit',
    /chain is broken/,
    sql('ledger.db', `DROP TRIGGER audit_no_update; UPDATE audit SET actor = 'x' WHERE id = 2`),
  ],
  ['audit', /lacks the merge/, sql('ledger.db', `DROP TRIGGER audit_no_delete; DELETE FROM audit`)],
])('damage to the %s is found: %s', async (area, words, damage) => {
  const box = await usedBox();
  await box.owner.expectClean();
  await box.restart(() => damage(box.data));
  expect((await fsck(box.owner.client)).problems).toContainEqual({ area, problem: expect.stringMatching(words) });
});

test('nas fsck fails when it finds a problem, and --quick reads no file', async () => {
  const box = await usedBox();
  const nas = cli(box.url(), box.owner.token);
  expect(await nas.json('fsck')).toMatchObject({ clean: true, problems: [] });
  rmSync(blob(box.data));
  expect(await nas('fsck')).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('/old') });
  expect(await nas('fsck', '--quick')).toMatchObject({ exitCode: 0 });
});

test('what is in motion is not taken for damage', async () => {
  const box = await usedBox();
  const agent = await box.agent();
  let busy = true;
  const work = (async () => {
    for (let round = 0; round < 40; round++) {
      await (await agent.write({ '/a': `${round}`, '/b': `${round}`.repeat(40_000) })).propose();
      await box.sweep();
    }
  })().finally(() => (busy = false));
  while (busy) await box.owner.expectClean();
  await work;
});
