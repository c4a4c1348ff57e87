import { cpSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { scratch, startBox } from '../../test/support/box.ts';
import { powerCut, slicesOf } from '../../test/support/power.ts';
import { ROOT_ENTRY } from './catalog/entry.ts';
import { walk } from './catalog/tree.ts';

// The sweep's commits would count among the slices, on a host so slow that it comes round in the middle of a try.
vi.mock('./upkeep.ts', async (original) => ({ ...(await original()), sweeper: () => async () => undefined }));

const many = (folder, count, text) => Array.from({ length: count }, (_, at) => [`${folder}/${at}`, `${text} ${at}`]);
const store = (box, user, files) =>
  box
    .core()
    .views.writer(box.core().leases.get(user.lease.lease_id), box.core().branches.named('home', user.lease.branch))
    .put(files.map(([path, text]) => ({ type: 'file', path, bytes: [Buffer.from(text)] })));
const listing = (state) =>
  [...walk(state, ROOT_ENTRY)].flatMap((entry) => (entry ? `${entry.path} ${entry.hash}` : []));
const mainOf = (box) => listing(box.core().catalog.stateAt(box.core().mainline.head('home')));

/** Gives a way to start any number of boxes from this one as it is now. */
async function copiesOf(box) {
  const saved = scratch();
  await box.restart(() => cpSync(box.data, saved, { recursive: true }));
  return () => startBox({ prepare: (data) => cpSync(saved, data, { recursive: true }) });
}

async function seeded() {
  const box = await startBox();
  await box.change((other) => store(box, other, [...many('/moves', 60, 'm'), ...many('/goes', 90, 'g')]));
  return box;
}

test(
  'a large merge, failed at each slice, leaves main wholly before or wholly after',
  { timeout: 600_000 },
  async () => {
    const first = await seeded();
    const agent = await first.agent();
    const reader = await first.agent({ grants: [{ path: '/moves', actions: ['read'] }] });
    await agent.move('/moves', '/moved');
    await agent.delete('/goes');
    await store(first, agent, [...many('/comes', 120, 'c'), ...many('/moved', 10, 'edited')]);
    const gate = await agent.gated();
    const before = mainOf(first);
    const copy = await copiesOf(first);
    await first.approve(gate);
    const after = mainOf(first);

    let box;
    const seen = [];
    const power = powerCut(() => seen.push(mainOf(box)));
    slicesOf(10);
    const outcomes = [];
    for (let slice = 0, wasCut = true; wasCut; slice++) {
      box = await copy();
      power.left = slice;
      await box.approve(gate).catch((error) => expect(error.body.code).toBe('internal'));
      wasCut = power.isOut;
      power.restore();
      for (const main of seen.splice(0)) expect([before, after]).toContainEqual(main);
      await box.restart();

      const landed = box.core().gates.get(gate.gate_id).status === 'approved';
      const [{ path }] = (await box.as(reader.token).call('leases/show')).grants;
      expect([mainOf(box), path, (await box.trash()).length]).toEqual(
        landed ? [after, '/moved', 1] : [before, '/moves', 0],
      );
      if (!landed) await box.approve(gate);
      expect([mainOf(box), await box.as(agent.token).diff(), (await box.trash()).length]).toEqual([after, [], 1]);
      await box.owner.expectClean();
      await box.stop();
      outcomes.push(landed);
    }
    expect(outcomes.indexOf(true)).toBeGreaterThan(8);
    expect(outcomes.slice(outcomes.indexOf(true))).toEqual(expect.not.arrayContaining([false]));
  },
);

test.each([
  ['move', 2, (box, agent) => agent.move('/moves', '/goes/moved')],
  ['write', 221, (box, agent) => store(box, agent, many('/comes', 220, 'c'))],
])(
  'a large %s in a branch, failed at each slice, is made wholly or not at all',
  { timeout: 600_000 },
  async (_, changes, act) => {
    const box = await seeded();
    const agent = await (await box.agent()).write({ '/own': 'own' });
    const look = () => listing(box.core().workspace.state(box.core().branches.named('home', agent.lease.branch)));
    const before = look();
    const power = powerCut();
    slicesOf(10);
    let slice = 0;
    for (; look().join() === before.join(); slice++) {
      power.left = slice;
      await act(box, agent).catch(() => expect(power.isOut).toBe(true));
      power.restore();
      await box.restart();
      await box.owner.expectClean();
    }
    expect(slice).toBeGreaterThan(4);
    expect((await agent.diff()).length).toBe(changes);
  },
);
