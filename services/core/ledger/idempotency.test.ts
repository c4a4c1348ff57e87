import { expect, test } from 'vitest';
import { EVERYTHING, startBox } from '../../../test/support/box.ts';
import { powerCut } from '../../../test/support/power.ts';

const count = async (list) => Object.values(await list).find(Array.isArray).length;

/** Each gives who calls, the call, and a number that each run of the call would raise by one. */
const CALLS = {
  'an append': ({ agent }) => [
    [agent, 'files/edit', { path: '/log', old_text: 'END', new_text: '+END' }],
    async () => (await agent.read('/log')).length,
  ],
  'a move': ({ agent }, round) => [
    [agent, 'files/move', { from: `/d/${round}`, to: `/d/${round + 1}` }],
    async () => Number((await agent.names('/d'))[0]),
  ],
  'a note': ({ agent, box }) => [
    [agent, 'memory/remember', { content: 'Tea at five.' }],
    async () => Object.keys(await box.main()).length,
  ],
  'a lease': ({ box }) => [
    [box.owner, 'operator/leases/create', { role: 'new', grants: EVERYTHING }],
    () => count(box.owner.call('operator/leases/list')),
  ],
  'a checkpoint': ({ agent }, round) => [
    [agent, 'checkpoints/create', { name: `at-${round}` }],
    () => count(agent.call('checkpoints/list')),
  ],
  async 'a merge'({ agent, box }, round) {
    await agent.write({ [`/new/${round}`]: 'new' });
    return [[agent, 'proposals/create', {}], () => count(box.owner.call('operator/commits/list'))];
  },
  async 'a restore'({ box }, round) {
    await (await (await box.agent()).write({ [`/old/${round}`]: 'old' })).propose();
    await box.change((other) => other.delete(`/old/${round}`));
    return [
      [box.owner, 'operator/trash/restore', { path: `/old/${round}` }],
      () => count(box.owner.call('operator/commits/list')),
    ];
  },
};

test.each(Object.keys(CALLS))(
  '%s with a key, cut off at any commit and repeated, is made once',
  { timeout: 300_000 },
  async (name) => {
    const box = await startBox({ files: { '/log': 'END', '/d/0': 'moving' } });
    const agent = await box.agent();
    const power = powerCut();
    let round = 0;
    for (let wasCut = true; wasCut; round++) {
      const [[user, operation, input], measure] = await CALLS[name]({ box, agent }, round);
      const call = () => user.call(operation, { ...input, idempotency_key: `key ${round}` });
      const before = await measure();
      power.left = round;
      const first = await call().catch(() => undefined);
      wasCut = power.isOut;
      power.restore();
      await box.restart();
      const reply = await call();
      expect([await measure(), await call()]).toEqual([before + 1, first ?? reply]);
    }
    expect(round).toBeGreaterThan(1);
    await box.owner.expectClean();
  },
);
