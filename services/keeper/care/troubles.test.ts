import { expect, test } from 'vitest';
import { parseStatus } from './pool-status.ts';
import { diskTroubles, stateTroubles } from './troubles.ts';

const MINUTE = 60_000;
const kinds = (troubles) => troubles.map(({ kind }) => kind);

function statusOf(name, disks) {
  const leaves = disks.map((disk, at) => [at, { guid: `100${at}`, state: 'ONLINE', path: '/here', ...disk }]);
  const vdevs = { nas: { vdevs: { [name]: { name, guid: '7', vdevs: Object.fromEntries(leaves) } } } };
  return parseStatus('nas', JSON.stringify({ pools: { nas: { state: 'DEGRADED', vdevs } } }), (at) => at === '/here');
}

test.each([
  [{}, []],
  [{ checksum_errors: '2' }, ['disk_errors']],
  [{ state: 'DEGRADED' }, ['disk_errors']],
  [{ state: 'FAULTED', write_errors: '30' }, ['disk_failed']],
  [{ state: 'FAULTED', write_errors: '30', path: '/gone' }, ['disk_unplugged']],
  [{ state: 'UNAVAIL', path: undefined, was: '/gone' }, ['disk_unplugged']],
  [{ path: '/gone' }, ['disk_unplugged']],
])('a disk of which ZFS says %j raises %j', (disk, expected) => {
  expect(kinds(diskTroubles(statusOf('mirror-0', [disk, {}])))).toEqual(expected);
});

test('a disk that keeps dropping out is told of, though it works now', () => {
  const status = statusOf('mirror-0', [{}, {}]);
  const after = (drops) => kinds(diskTroubles({ ...status, members: [{ ...status.members[0], drops }] }));
  expect([after(2), after(3)]).toEqual([[], ['disk_unsteady']]);
});

test('disks with one serial number, or none, are told apart', () => {
  const twin = { devid: 'usb-Bay_0123-0:0-part1' };
  const { members } = statusOf('raidz2-0', [twin, twin, {}, { devid: 'ata-Red_WX1-part1' }]);
  expect(members.map(({ label }) => label)).toEqual(['Bay_0123-0:0 #1000', 'Bay_0123-0:0 #1001', '#1002', 'Red_WX1']);
  expect(members[0]).toMatchObject({ group: 'raidz2-0', needed: 2 });
});

test.each([
  ['online', undefined, 0, { storage: [], lock: [] }],
  ['suspended', undefined, 0, { storage: ['pool_suspended'] }],
  ['missing', 'waiting', MINUTE, {}],
  ['missing', undefined, 2 * MINUTE, { storage: ['pool_missing'] }],
  ['missing', 'stale', 2 * MINUTE, { storage: ['pool_held'] }],
  ['locked', undefined, 5 * MINUTE, { storage: [] }],
  ['locked', undefined, 15 * MINUTE, { storage: [], lock: ['pool_locked'] }],
  ['none', undefined, 0, { storage: [], lock: [], pool: [] }],
])('a pool that is %s (%s) for %i ms sets %j', (state, reason, lasted, expected) => {
  const troubles = Object.entries(stateTroubles(state, reason && { reason }, lasted));
  expect(Object.fromEntries(troubles.map(([source, own]) => [source, kinds(own)]))).toEqual(expected);
});
