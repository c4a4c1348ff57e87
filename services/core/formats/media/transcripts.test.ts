import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DAY, HOUR, startBox } from '../../../../test/support/box.ts';
import { Transcripts } from './transcripts.ts';

const scan = readFileSync(new URL('../../../../test/samples/media/water-bill.pdf', import.meta.url));

test("a scan's text is kept while a branch, main or the trash has the scan, and no longer", async () => {
  const box = await startBox();
  const kept = () => box.core().transcripts.get(hash('sha256', scan))?.text;
  const agent = await (await box.agent()).write({ '/bill.pdf': scan });
  await expect.poll(() => agent.read('/bill.pdf'), { timeout: 40_000 }).toContain('83.20');
  await box.wait(2 * HOUR);
  expect(kept()).toContain('83.20');

  await box.merge(agent);
  await box.change((other) => other.delete('/bill.pdf'));
  await box.wait(3 * DAY);
  expect(kept()).toContain('83.20');

  for (let round = 0; round < 4; round++) await box.wait(400 * DAY);
  expect(kept()).toBeUndefined();
});

test('what is erased while it is being recognised is not kept', async () => {
  const transcripts = new Transcripts(':memory:');
  const { promise, resolve } = Promise.withResolvers();
  const making = transcripts.keep('hash', promise);
  transcripts.erase(['hash']);
  resolve({ text: 'Private' });
  await making;
  expect(transcripts.get('hash')).toBeUndefined();
});

test.for(['the trash', 'a branch'])('it goes at once when the owner destroys the last copy, in %s', async (where) => {
  const box = await startBox();
  const { owner } = box;
  const [id, { transcripts }] = [hash('sha256', scan), box.core()];
  const agent = await box.agent();
  if (where === 'a branch') await agent.write({ '/bill.pdf': scan });
  await agent.call('branches/discard');
  if (where === 'the trash') {
    await box.save({ '/bill.pdf': scan });
    await box.byOwner((on) => owner.call('files/delete', { path: '/bill.pdf', ...on }));
    for (const { branch } of (await owner.call('branches/list')).branches)
      await owner.call('branches/discard', { branch });
  }
  await transcripts.keep(id, Promise.resolve({ text: 'Water, 83.20' }));
  await box.sweep();
  expect(transcripts.get(id)).toBeDefined();

  if (where === 'the trash') await owner.call('operator/trash/empty');
  else
    for (const { branch_id } of (await owner.call('operator/branches/ended')).branches)
      await owner.call('operator/branches/purge', { branch_id });
  await box.sweep();
  expect(transcripts.get(id)).toBeUndefined();
});
