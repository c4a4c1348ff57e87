import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { scratch, startBox } from '../support/box.ts';

/** Each archive is a data folder, as the release with that ledger format left it. */
test.each([1])('a data folder of format %i opens whole', async (format) => {
  const unpack = (into) => execa('tar', ['-xzf', join(import.meta.dirname, `format-${format}.tar.gz`), '-C', into]);
  const copy = scratch();
  await unpack(copy);
  const { time, token, pointer } = JSON.parse(readFileSync(join(copy, 'facts.json'), 'utf8'));
  const box = await startBox({ prepare: unpack, now: time + 1000 });
  const agent = box.as(token);

  expect(await box.main()).toEqual({ '/docs/mail/in.txt': 'Dear all\n', '/docs/plan.md': '# Plan\nSail to Cádiz.\n' });
  expect(await agent.call('leases/show')).toMatchObject({ tainted: true, grants: [{ path: '/docs' }] });
  expect([await agent.found('cadiz'), await agent.found('marmalade')]).toEqual([['/docs/plan.md'], ['/docs/draft.md']]);
  expect(await agent.call('evidence/resolve', { pointer })).toMatchObject({ verified: true });
  await agent.fails('memory/remember', { content: 'Its lease is no wider than it was' }, 'forbidden');
  await box.approve((await box.owner.call('operator/gates/list')).gates[0]);
  expect((await box.owner.call('operator/explain', { path: '/docs/reply.md' })).history).toMatchObject([
    { tainted_by: [{ path: '/docs/mail/in.txt' }] },
  ]);
  await agent.propose();
  await box.owner.call('operator/trash/restore', { path: '/docs/old.md' });
  expect(Object.keys(await box.main())).toHaveLength(5);
  await box.owner.expectClean();
});
