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
