import { rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { sambaChild } from '../../services/nasd/samba-child.ts';
import { sharesDirOf } from '../../services/nasd/sharing.ts';
import { scratch } from '../support/box.ts';
import { sambaClient } from '../support/cuts/clients.ts';
import { Workloads } from '../support/cuts/workloads.ts';
import { freePort } from '../support/mount.ts';
import { processBox } from '../support/process-box.ts';

const [BOXES, KILLS] = process.env.NAS_LONG ? [10, 100] : [1, 8];
const THOROUGH_EVERY = 25;

/** Samba outlives a server that is killed. */
async function boxWithSamba() {
  const data = scratch();
  const dir = sharesDirOf(data);
  onTestFinished(async () => {
    await sambaChild(dir, '').stop();
    rmSync(dir, { recursive: true, force: true });
  });
  return processBox(data, '--smb-port', String(await freePort()));
}

const expectNoComplaint = ({ stderr }) => expect(stderr.replace(/^Parsers are confined.*/m, '').trim()).toBe('');

test.each(Array.from({ length: BOXES }, (_, at) => at + 1))(
  `${KILLS} kills under every workload lose nothing, halve nothing and repeat nothing (seed %i)`,
  { timeout: 120_000 + KILLS * 30_000 },
  async (seed) => {
    const box = await boxWithSamba();
    const share = await sambaClient(await box.owner.call('operator/shares/open'));
    const workloads = await Workloads.start(box, share, { patience: 90_000 });
    let kills = 0;
    for await (const aim of workloads.aims(seed, KILLS)) {
      await workloads.cutAt(aim, () => box.kill().then(expectNoComplaint));
      await box.start();
      await workloads.expectNothingLost();
      if (++kills % THOROUGH_EVERY && kills < KILLS) continue;
      await workloads.expectAllWell();
      console.log(`Seed ${seed}, ${kills} kills: ${workloads.progress}`);
    }
    workloads.expectEachWasCut();
    expectNoComplaint(await box.stop());
  },
);
