import { expect, test } from 'vitest';
import { kernelClient } from '../../test/support/cuts/clients.ts';
import { Workloads } from '../../test/support/cuts/workloads.ts';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';

const CUTS = 10;
const THOROUGH_EVERY = 5;
const box = guestBox();

async function freshBox() {
  await box.machine?.cutPower();
  const disks = [await box.flash(), await box.blank('POOL')];
  await box.boot(disks);
  await box.claim();
  await box.makePool(['POOL']);
  return disks;
}

test.each([1, 2, 3])(
  `${CUTS} power cuts under every workload lose nothing, halve nothing and repeat nothing (seed %i)`,
  { timeout: (CUTS + 2) * 1_200_000 },
  async (seed) => {
    const disks = await freshBox();
    const share = kernelClient(box, await box.owner.call('operator/shares/open', { password }));
    await eventually(share.mount);
    const workloads = await Workloads.start(box, share, { patience: 600_000 });
    let cuts = 0;
    for await (const aim of workloads.aims(seed, CUTS)) {
      await workloads.cutAt(aim, () => box.machine.cutPower());
      expect(await box.boot(disks)).toMatchObject({ state: 'ready' });
      await box.logIn();
      await eventually(share.mount);
      await workloads.expectNothingLost();
      if (++cuts % THOROUGH_EVERY === 0) await workloads.expectAllWell();
      console.log(`Seed ${seed}, ${cuts} power cuts: ${workloads.progress}`);
    }
    workloads.expectEachWasCut();
  },
);

// Under the workloads, somebody's snapshot has ZFS write everything out every moment.
test(
  "a write that only ZFS's intent log held is in the checkpoint that follows a power cut",
  { timeout: 2_400_000 },
  async () => {
    const disks = await freshBox();
    const agent = await box.hire();
    // The first write that a dataset logs is also written out.
    await agent.write({ '/letter': 'first' });
    await agent.call('checkpoints/create', { name: 'first' });
    await box.sh('echo 3600 >/sys/module/zfs/parameters/zfs_txg_timeout; zpool sync');
    await agent.write({ '/letter': 'second' });
    // This syncs the ledger, so that recovery has no unfinished write for which to look into the branch.
    await box.owner.call('operator/labels/set', { path: '/other', labels: ['shared'] });
    await box.boot(disks);
    await box.logIn();
    await agent.call('checkpoints/create', { name: 'second' });
    await agent.write({ '/letter': 'third' });
    await agent.call('checkpoints/restore', { name: 'second' });
    expect(String(await agent.bytes('/letter'))).toBe('second');
    await box.owner.expectClean();
  },
);
