import { setTimeout } from 'node:timers/promises';
import * as fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { guestBox } from '../../test/support/guest-box.ts';
import { startWriters } from '../../test/support/writers.ts';

const box = guestBox();
const delays = await fc.sample(fc.noBias(fc.integer({ min: 2000, max: 15_000 })), { seed: 9, numRuns: 20 });
let disks;
let writers;

beforeAll(async () => {
  disks = [await box.flash(), await box.blank('POOL')];
  await box.boot(disks);
  await box.claim();
  await box.makePool(['POOL']);
  writers = await startWriters(3, box.hire);
});

test.each(delays)(
  'power cut %$, after %i ms of writes and merges, loses nothing that was acknowledged',
  async (delay) => {
    await Promise.all([
      ...writers.map((each) => each.untilCut()),
      setTimeout(delay).then(() => box.machine.cutPower()),
    ]);
    expect(await box.boot(disks)).toMatchObject({ state: 'ready' });
    await box.logIn();
    for (const writer of writers) await writer.expectNothingLost();
    await box.owner.expectClean();
  },
);
