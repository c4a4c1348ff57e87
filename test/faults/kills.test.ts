import { setTimeout } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { scratch } from '../support/box.ts';
import { processBox } from '../support/process-box.ts';
import { startWriters } from '../support/writers.ts';

const KILLS = process.env.NAS_LONG ? 200 : 8;

test(
  `${KILLS} kills under writes and merges lose nothing that was acknowledged`,
  { timeout: KILLS * 20_000 },
  async () => {
    const box = await processBox(scratch());
    const writers = await startWriters(4, box.hire);
    for (const delay of await fc.sample(fc.noBias(fc.integer({ min: 20, max: 500 })), { seed: 9, numRuns: KILLS })) {
      await Promise.all([...writers.map((writer) => writer.untilCut()), setTimeout(delay).then(box.kill)]);
      await box.start();
      for (const writer of writers) await writer.expectNothingLost();
      await box.owner.expectClean();
    }
    const acknowledged = writers.reduce((sum, writer) => sum + writer.acknowledged, 0);
    console.log(`${acknowledged} writes and merges were acknowledged.`);
    expect(acknowledged).toBeGreaterThan(16 + KILLS);
  },
);
