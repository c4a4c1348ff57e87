import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { scratch } from '../../../test/support/box.ts';
import { Updates } from './updates.ts';

const ran = vi.hoisted(() => []);

vi.mock('../command.ts', () => ({
  command: async (program, [verb]) => void (program === 'systemctl' && ran.push(verb)),
}));
vi.mock('../mounted.ts', () => ({ WORK: '', mountAt: async () => '' }));
vi.mock('./boot-choice.ts', () => ({ bootedSlot: () => 'b', partition: () => '', choose: () => ran.push('kept') }));

test.each([
  ['gets more time while late disks are waited for', { holdup: { reason: 'waiting' } }, false, ['try-restart']],
  ['has no deadline while the owner decides', { holdup: { reason: 'stale' } }, false, ['stop']],
  ['runs out if the pool stays missing', {}, false, []],
  ['runs out if opening the pool hangs', { holdup: { reason: 'waiting' }, isStarting: true }, false, []],
  ['is not kept by a pool that came after nasd looked', { state: 'online' }, false, []],
  ['is kept once nasd has the ledger', { state: 'online' }, true, ['kept']],
])("an update's trial %s", async (_, facts, hasLedger, expected) => {
  const state = scratch();
  writeFileSync(join(state, 'updates.json'), JSON.stringify({ trial: { slot: 'b', version: '2', hadPool: true } }));
  const pool = { name: 'nas', state: 'missing', preparations: [], ...facts };
  ran.length = 0;
  await new Updates(state, pool, { set: () => undefined }).keep(hasLedger);
  expect(ran).toEqual(expected);
});
