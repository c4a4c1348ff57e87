import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { startBox } from '../support/box.ts';
import { smallDisk } from '../support/small-disk.ts';

const MIB = 2 ** 20;

async function untilFull(work) {
  for (let round = 0; round < 100; round++) {
    const error = await work().then(
      () => undefined,
      (thrown) => thrown,
    );
    if (error) return expect(error.body?.code, error.message).toBe('quota_exceeded');
  }
  expect.unreachable('It was never refused.');
}

test('agents cannot fill the space that people need, and revoking one offers to free what it held', async () => {
  const box = await startBox({ prepare: (data) => smallDisk(data, '200m') });
  await box.save({ '/photos/a.jpg': 'a' });
  const [agent, second] = [await box.agent(), await box.agent()];
  let last;
  await untilFull(async () => {
    const bytes = randomBytes(4 * MIB);
    await agent.put('/work/scratch', bytes);
    await agent.propose();
    last = bytes;
  });
  await untilFull(() => second.put(`/work/${crypto.randomUUID()}`, randomBytes(2 * MIB)));
  await box.byOwner((on) => box.owner.put('/photos/holiday.mp4', randomBytes(25 * MIB), on));

  const { lease_id } = agent.lease;
  await box.owner.fails('operator/leases/free', { lease_id }, 'invalid_request');
  const { held_bytes } = await box.owner.call('operator/leases/revoke', { lease_id });
  expect(held_bytes).toBeGreaterThan(40 * MIB);
  const wedding = () => box.byOwner((on) => box.owner.put('/photos/wedding.mp4', randomBytes(held_bytes), on));
  await expect(wedding()).rejects.toThrow();
  expect(await box.owner.call('operator/leases/free', { lease_id })).toMatchObject({ freed_bytes: held_bytes });
  await wedding();
  expect((await box.owner.bytes('/work/scratch')).equals(last)).toBe(true);
  await box.owner.expectClean();
});

test('branches that a lease fills and discards hold at most twice its quota', async () => {
  const box = await startBox();
  const agent = await box.agent({ quota_bytes: 4 * MIB });
  await untilFull(async () => {
    await agent.put('/big', randomBytes(3 * MIB));
    await agent.call('branches/discard');
    await agent.call('leases/start_run');
  });
  const { held_bytes } = await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
  expect(held_bytes).toBeGreaterThan(0);
  expect(held_bytes).toBeLessThanOrEqual(8 * MIB);
});
