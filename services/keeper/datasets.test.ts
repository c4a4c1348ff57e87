/** The keeper's guard on main's snapshots, over a stand-in for `zfs`. The VM tests it on a real pool. */
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { DAY, HOUR, scratch } from '../../test/support/box.ts';
import { Datasets } from './datasets.ts';

const zfs = vi.hoisted(() => ({ snapshots: [], properties: {}, commands: [], rowsRead: 0 }));

vi.mock('./snapshot-mounts.ts', async (original) => ({ ...(await original()), zfsMounts: () => new Map() }));
vi.mock('./command.ts', () => ({
  zfsProperty: async (_, name) => zfs.properties[name],
  async zfsRows(_, words, harmless = []) {
    if (!words.includes('snapshot')) return [];
    const [columns, ...names] = words.slice(words.indexOf('-o') + 1);
    const isWhole = !names[0].includes('@');
    const found = zfs.snapshots.filter(({ name }) => isWhole || names.includes(name));
    zfs.commands.push(isWhole ? `list all ${columns}` : 'list');
    if (columns !== 'name') zfs.rowsRead += found.length;
    if (!isWhole && found.length < names.length) return harmless.includes('missing') ? [] : expect.unreachable();
    return found.map((snapshot) => columns.split(',').map((column) => String(snapshot[column] ?? '-')));
  },
  async command(_, [verb, ...words]) {
    zfs.commands.push(verb);
    const name = words.at(-1);
    const property = Object.fromEntries(words.filter((word) => word.includes('=')).map((word) => word.split('=')));
    if (verb === 'set') Object.assign(zfs.properties, property);
    if (verb === 'snapshot') zfs.snapshots.push({ name, creation: Date.now() / 1000, userrefs: 0, ...property });
    if (verb === 'destroy') zfs.snapshots = zfs.snapshots.filter((snapshot) => snapshot.name !== name);
  },
}));

const volume = 't0123456789abcdef';
const nth = (number) => ({ volume, snapshot: number.toString(16).padStart(16, '0') });
const nameOf = (number) => `nas/agent-nas/trees/${volume}@${nth(number).snapshot}`;
let placement, datasets;

const open = async () => void (datasets = await Datasets.open('nas', placement));
const seal = (...numbers) => Array.fromAsync(numbers, (number) => datasets.seal(nth(number)));
const destroy = (number, early = false) => datasets.destroySnapshot(nth(number), early);

beforeEach(async () => {
  vi.useFakeTimers({ toFake: ['Date', 'performance'] });
  Object.assign(zfs, { snapshots: [], properties: { guid: '1' }, commands: [], rowsRead: 0 });
  const runningTime = join(scratch(), 'running-time.json');
  placement = { root: scratch(), snapshotMounts: scratch(), runningTime, uid: process.getuid(), gid: process.getgid() };
  await open();
});
afterEach(() => vi.useRealTimers());

test('of 5,000 snapshots, each that goes costs a look at two', async () => {
  await seal(...Array(5000).keys());
  vi.advanceTimersByTime(8 * DAY);
  zfs.commands = [];
  for (let number = 0; number < 100; number++) {
    await destroy(number);
    await seal(5000 + number);
  }
  expect(zfs.commands.filter((command) => command.startsWith('list all'))).toEqual(['list all name']);
  expect([zfs.rowsRead, zfs.snapshots.length]).toEqual([200, 5000]);
});

test('the head, a held or cloned snapshot, and one that was the head within the window stay', async () => {
  await seal(0, 1, 2, 3);
  vi.advanceTimersByTime(8 * DAY);
  await destroy(0);
  await seal(4);
  zfs.snapshots[0].userrefs = 1;
  zfs.snapshots[1].clones = 'nas/agent-nas/forks/f0';
  await expect(destroy(1, true)).rejects.toThrow('it is held');
  await expect(destroy(2, true)).rejects.toThrow('starts from it');
  await expect(destroy(3)).rejects.toThrow('within the trash window');
  await expect(destroy(4, true)).rejects.toThrow("main's head");
  vi.setSystemTime(Date.now() + 365 * DAY);
  await expect(destroy(3)).rejects.toThrow('within the trash window');
  await destroy(3, true);
  await destroy(3);
  expect(zfs.snapshots.map(({ name }) => name)).toEqual([1, 2, 4].map(nameOf));
});

test('what others make or destroy by hand replaces no head', async () => {
  await seal(0, 1);
  zfs.snapshots.push(
    ...[nameOf(7), nameOf(8), `${nameOf(9)}-mine`].map((name) => ({ name, creation: 1, userrefs: 0 })),
  );
  vi.advanceTimersByTime(8 * DAY);
  await destroy(0);
  await expect(destroy(1, true)).rejects.toThrow("main's head");
  await seal(2);
  await expect(destroy(1)).rejects.toThrow('within the trash window');
  vi.advanceTimersByTime(8 * DAY);
  zfs.snapshots.pop();
  await expect(destroy(1)).rejects.toThrow("main's head");
});

test('a name that is sealed again is as new as its second snapshot', async () => {
  await seal(0, 1, 2);
  vi.advanceTimersByTime(8 * DAY);
  await destroy(0);
  zfs.snapshots.shift();
  await seal(1);
  await expect(destroy(1, true)).rejects.toThrow("main's head");
});

test('idle days write nothing to the pool, and still count towards the window after a power cut', async () => {
  await seal(0, 1);
  zfs.commands = [];
  const files = readdirSync(placement.root);
  for (let day = 0; day < 8; day++) await (vi.advanceTimersByTime(DAY), datasets.noteTime());
  expect([zfs.commands, readdirSync(placement.root)]).toEqual([[], files]);
  await open();
  await destroy(0);
});

test.each([
  ['on a new system disk', () => rmSync(placement.runningTime)],
  ['on restored storage', () => (zfs.properties.guid = '2')],
])('%s the running time goes on from the last snapshot', async (_, change) => {
  await seal(0);
  vi.advanceTimersByTime(100 * DAY);
  await seal(1);
  vi.advanceTimersByTime(8 * DAY);
  await datasets.noteTime();
  change();
  await open();
  await expect(destroy(0)).rejects.toThrow('within the trash window');
  vi.advanceTimersByTime(7 * DAY + HOUR);
  await destroy(0);
});

test('a branch is mounted before its snapshot is taken, so that its intent log is replayed', async () => {
  zfs.commands = [];
  await datasets.seal({ ...nth(0), volume: 'f0123456789abcdef' });
  expect(zfs.commands).toEqual(['mount', 'snapshot']);
});
