import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { startBox } from '../../../test/support/box.ts';

const files = { '/a': 'one', '/d/b': 'two' };

test.each([
  ['files/write', { path: '/new/c', content: 'three' }, { ...files, '/new/c': 'three' }, 5],
  ['files/append', { path: '/a', content: '\nmore' }, { ...files, '/a': 'one\nmore' }, 8],
  ['files/move', { from: '/a', to: '/d/a' }, { '/d/a': 'one', '/d/b': 'two' }, 0],
  ['files/delete', { path: '/d', recursive: true }, { '/a': 'one' }, 0],
])('an acknowledged %s stands if the ledger loses all that followed its intent', async (name, fields, tree, bytes) => {
  const box = await startBox({ files });
  const agent = await box.agent();
  const { engine } = box.core();
  const apply = engine.apply.bind(engine);
  const [ledger, log] = [join(box.data, 'ledger.db'), join(box.data, 'ledger.db-wal')];
  let synced;
  vi.spyOn(engine, 'apply').mockImplementation((...input) => {
    synced = [ledger, log].map((file) => [file, readFileSync(file)]);
    return apply(...input);
  });
  await agent.call(name, { ...fields, intent: 'Tidy up' });

  await box.restart(() => {
    rmSync(`${ledger}-shm`, { force: true });
    for (const [file, content] of synced) writeFileSync(file, content);
  });
  expect(await agent.tree()).toEqual(tree);
  expect(box.core().branches.named('home', agent.lease.branch)).toMatchObject({ intent: 'Tidy up', used_bytes: bytes });
  await box.owner.expectClean();
});
