/** Starting, resuming and rejoining, over stand-ins for the disks and for `zpool`. The VM has the real ones. */
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { scratch } from '../../../test/support/box.ts';
import { Returns } from '../care/returns.ts';
import { Roster } from './roster.ts';
import { Starter } from './starter.ts';

const host = vi.hoisted(() => ({}));

vi.mock('./labels.ts', () => ({ findDisks: async () => (host.reads++, [...host.disks]) }));
vi.mock('./links.ts', () => ({
  attachments: () => host.disks.map(({ guid }) => guid),
  isLinked: (guid) => host.linked.has(guid),
  link: (guid) => host.linked.add(guid),
  linkOf: (guid) => guid,
  deviceAt: (guid) => (host.linked.has(guid) ? guid : undefined),
}));
vi.mock('../imported.ts', () => ({
  nameOf: () => host.imported,
  isSuspended: () => host.isSuspended,
  unlessSuspended: (_, work) => work(),
}));
vi.mock('../command.ts', () => ({
  async command(_, words) {
    host.commands.push(words.join(' '));
    host.isSuspended &&= host.staysSuspended;
  },
}));
vi.mock('./zpool.ts', () => ({
  async importFrom(_, { use }, options) {
    host.commands.push(['import', ...options, ...use.map(({ guid }) => guid)].join(' '));
    host.currentAtImport = current(new Roster(host.file, () => '1'));
    if (host.isForeign && !options.includes('-f')) return false;
    return !!(host.imported = 'nas');
  },
}));

const current = ({ members }) => members.flatMap(({ guid, isCurrent }) => (isCurrent ? guid : []));
const peers = (without) => [...'AB'].map((guid) => ({ guid, label: guid, wasOut: guid === without }));
const plug = (guid, without) =>
  host.disks.push({ guid, pool: 'nas', txg: 9, group: '0', groups: 1, needed: 1, peers: peers(without) });
let roster, starter, returns;

async function after(seconds) {
  vi.advanceTimersByTime(seconds * 1000);
  await starter.attempt('1');
  return host.imported ?? starter.holdup?.reason;
}

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['performance'] });
  Object.assign(host, { disks: [], commands: [], reads: 0, linked: new Set(), file: join(scratch(), 'members.json') });
  Object.assign(host, { imported: undefined, isForeign: false, isSuspended: false, staysSuspended: false });
  roster = new Roster(host.file, () => '1');
  roster.keep([...'AB'].map((guid) => ({ guid, label: guid, group: 'm', needed: 1, isCurrent: true })));
  [starter, returns] = [new Starter(roster), new Returns(roster)];
});

afterEach(() => vi.useRealTimers());

test('the two minutes run from the first disk, and the absence is on the system disk before the import', async () => {
  expect([await after(0), await after(600)]).toEqual(['waiting', undefined]);
  plug('A');
  expect([await after(0), await after(119), await after(1)]).toEqual(['waiting', 'waiting', 'nas']);
  expect([host.commands, host.currentAtImport, host.reads]).toEqual([['import A'], ['A'], 2]);
});

test("the owner's word covers only the reason and the disks that were shown", async () => {
  roster.amend('B', { isCurrent: false });
  plug('B');
  await after(0);
  await expect(starter.overrule('1', 'stale')).rejects.toThrow('no longer');
  await starter.overrule('1', 'waiting');
  expect([starter.holdup.reason, host.commands]).toEqual(['stale', []]);
  plug('A', 'B');
  await expect(starter.overrule('1', 'stale')).rejects.toThrow('no longer');
  expect([await after(0), host.commands]).toEqual(['nas', ['import B A']]);
});

test("another system's pool is tried once, and forced only by the owner", async () => {
  host.isForeign = true;
  plug('A');
  expect([await after(0), await after(120), await after(600)]).toEqual(['waiting', 'foreign', 'foreign']);
  expect(current(roster)).toEqual(['A', 'B']);
  await starter.overrule('1', 'foreign');
  expect(host.commands).toEqual(['import A', 'import -f A']);
});

test('a suspended pool is not resumed from the disk that dropped out first', async () => {
  roster.amend('B', { isCurrent: false });
  host.isSuspended = true;
  plug('B');
  expect([await returns.tend('nas', '1'), host.commands, host.linked.size]).toEqual([undefined, [], 0]);
  plug('A', 'B');
  expect(await returns.tend('nas', '1')).toEqual({ rejoined: ['A', 'B'], wasSuspended: true });
  expect(host.commands).toEqual(['clear nas', 'reopen nas', 'clear nas A', 'clear nas B']);
});

test('a pool that stays suspended with its disks in place is tried ever less often', async () => {
  Object.assign(host, { isSuspended: true, staysSuspended: true, linked: new Set('AB') });
  for (let second = 0; second < 80; second++, vi.advanceTimersByTime(1000)) await returns.tend('nas', '1');
  expect(host.commands).toEqual(Array(5).fill('clear nas'));
});

test('a disk that ran alone meanwhile is never opened, and its label is read once', async () => {
  roster.amend('B', { isCurrent: false });
  host.linked.add('A');
  plug('B', 'A');
  for (let turn = 0; turn < 3; turn++) await returns.tend('nas', '1');
  expect([[...host.linked], host.commands, host.reads]).toEqual([['A'], [], 1]);
  expect(roster.members[1]).toMatchObject({ isAside: true });
});
