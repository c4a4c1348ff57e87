import { describe, expect, test } from 'vitest';
import { hasDiverged, judge } from './judge.ts';
import { parseLabel } from './labels.ts';
import { withCurrent } from './roster.ts';

/** A disk of a group of `all`, which took its last transaction while those `without` were out. */
function disk(guid, txg, { without = '', all = 'AB', needed = 1, group = '0', groups = 1 } = {}) {
  const peers = [...all].map((each) => ({ guid: each, label: each, wasOut: without.includes(each) }));
  return { guid, pool: 'nas', txg, writtenAt: txg * 1000, group, groups, needed, peers };
}

/** Capitals are current. */
function remembered(names, { needed = 1, group = 'first', ...more } = {}) {
  return [...names].map((name) => {
    const guid = name.toUpperCase();
    return { guid, label: guid, group, needed, isCurrent: name === guid, ...more[guid] };
  });
}

const names = (disks) => disks.map(({ guid }) => guid).join('');

/** What holds the pool up, or what it starts from. */
function outcome(known, disks, hasWaited = true) {
  const { holdup, use } = judge(known, disks, hasWaited);
  return holdup?.reason ?? names(use);
}

describe('a box that remembers its disks', () => {
  test('starts at once when all are there', () => {
    expect(outcome(remembered('AB'), [disk('A', 9), disk('B', 9)], false)).toBe('AB');
  });

  test('waits for a late disk, and then notes that it started without it', () => {
    expect(judge(remembered('AB'), [disk('A', 9)], false).holdup).toMatchObject({ reason: 'waiting', absent: ['B'] });
    const { holdup, members } = judge(remembered('AB'), [disk('A', 9)], true);
    expect([holdup, members]).toEqual([undefined, remembered('Ab', { B: { leftAt: 9 } })]);
  });

  test('waits when no disk is there yet, and then has nothing to offer', () => {
    expect([outcome(remembered('AB'), [], false), outcome(remembered('AB'), [])]).toEqual(['waiting', '']);
  });

  test('does not wait for a disk that it has long done without', () => {
    expect(outcome(remembered('Ab'), [disk('A', 90, { without: 'B' })], false)).toBe('A');
  });

  test('never starts from a stale half alone', () => {
    expect(outcome(remembered('Ab'), [disk('B', 9)], false)).toBe('waiting');
    const { holdup, use, members } = judge(remembered('Ab'), [disk('B', 9)], true);
    expect(holdup).toEqual({
      reason: 'stale',
      absent: ['A'],
      present: [{ label: 'B', writtenAt: 9000, isUsed: true }],
    });
    // If the owner starts from it, the newer disk is not overwritten when it comes back.
    expect(names(use)).toBe('B');
    expect(hasDiverged(members, members[0], disk('A', 10))).toBe(true);
  });

  test('does not trust its memory of a pool that the release before has used since', () => {
    expect(outcome(remembered('AB'), [{ ...disk('B', 9), isUnmarked: true }])).toBe('stale');
  });

  test('takes a stale half along with the current one, and forgets where it left', () => {
    const known = remembered('Ab', { B: { leftAt: 9 } });
    const plan = judge(known, [disk('A', 90, { without: 'B' }), disk('B', 9)], false);
    expect([plan.holdup, names(plan.use), plan.members]).toEqual([undefined, 'AB', remembered('Ab')]);
  });

  test('believes a label about an absence that a power cut kept it from noting', () => {
    const { members } = judge(remembered('AB'), [disk('A', 12, { without: 'B' }), disk('B', 9)], false);
    expect(members).toEqual(remembered('Ab'));
  });

  test.each([
    ['newer', 200],
    ['older', 50],
  ])('asks about a half that ran alone and is %s, offers its own, and asks only once', (_, txg) => {
    const disks = [disk('A', 90, { without: 'B' }), disk('B', txg, { without: 'A' })];
    const { holdup, use, aside, members } = judge(remembered('Ab'), disks, false);
    expect([holdup.reason, names(use), names(aside)]).toEqual(['diverged', 'A', 'B']);
    expect(outcome(members, disks, false)).toBe('A');
    expect(outcome(members, disks.slice(1))).toBe('stale');
  });

  test('leaves out a disk that was replaced, and does not start from it', () => {
    const [known, old] = [remembered('AC'), disk('B', 500, { without: 'A' })];
    expect(outcome(known, [disk('A', 90, { all: 'AC' }), disk('C', 90, { all: 'AC' }), old])).toBe('AC');
    expect(outcome(known, [old])).toBe('stale');
  });

  test('needs all but one current disks of a raidz', () => {
    const raidz = { all: 'ABC', needed: 2 };
    const [a, b] = [...'AB'].map((guid) => disk(guid, 90, { ...raidz, without: 'C' }));
    const [known, c] = [remembered('ABc', raidz), disk('C', 9, raidz)];
    expect([[a, b], [a, b, c], [a, c], [a]].map((disks) => outcome(known, disks))).toEqual(['AB', 'ABC', 'stale', '']);
  });

  test('needs a current disk of each mirror', () => {
    const known = [...remembered('AB'), ...remembered('Cd', { group: 'second' })];
    const second = { all: 'CD', group: '1' };
    const [a, c, d] = [disk('A', 90), disk('C', 90, { ...second, without: 'D' }), disk('D', 9, second)];
    expect([[a, c], [a, d], [a]].map((disks) => outcome(known, disks))).toEqual(['AC', 'stale', '']);
  });
});

describe('a box that remembers nothing yet', () => {
  test.each([
    ['all its disks', [disk('A', 9), disk('B', 9)], 'AB', 'AB'],
    ['a current and a stale half', [disk('A', 9), disk('B', 90, { without: 'A' })], 'AB', 'AB'],
    ['a half that was running alone', [disk('A', 90, { without: 'B' })], 'waiting', 'A'],
    ['a half that cannot show that it is the newer', [disk('B', 9)], 'waiting', 'stale'],
    [
      'halves that ran apart',
      [disk('A', 20, { without: 'B' }), disk('B', 30, { without: 'A' })],
      'diverged',
      'diverged',
    ],
    ['one of two mirrors', [disk('A', 9, { groups: 2 }), disk('B', 9, { groups: 2 })], 'waiting', 'AB'],
  ])('with %s', (_, disks, atOnce, later) => {
    expect([outcome([], disks, false), outcome([], disks)]).toEqual([atOnce, later]);
  });
});

test('a disk that only dropped out has not diverged, though it once ran without a third', () => {
  const known = remembered('aBC');
  expect(hasDiverged(known, known[0], disk('A', 9, { all: 'ABC', without: 'C' }))).toBe(false);
  expect(hasDiverged(known, known[0], disk('A', 9, { all: 'ABC', without: 'BC' }))).toBe(true);
});

test('a disk that drops out falls behind, but the last one does not', () => {
  const only = (guids) => (member) => member.isCurrent && guids.includes(member.guid);
  expect(withCurrent(remembered('AB'), only('B'))).toEqual(remembered('aB'));
  expect(withCurrent(remembered('aB'), only(''))).toEqual(remembered('aB'));
  expect(withCurrent(remembered('AB'), only(''))).toEqual(remembered('AB'));
});

test("a disk's newest label and last transaction are read from what zdb prints", () => {
  const copy = (number, txg, flag) => `------------------------------------
LABEL ${number} 
------------------------------------
    name: 'nas'
    txg: ${txg}
    hostname: ''
    guid: 18446744073709550001
    vdev_children: 1
    vdev_tree:
        type: 'mirror'
        id: 0
        guid: 7
        children[0]:
            type: 'disk'
            guid: 18446744073709550001
            devid: 'usb-Twin_Bay_0123-0:0-part1'
        children[1]:
            type: 'disk'
            guid: 18446744073709550002
            devid: 'usb-Twin_Bay_0123-0:0-part1'
            ${flag}: 1
    features_for_read:
        com.delphix:hole_birth
    labels = ${number} 
    Uberblock[${number}]
\tmagic = 0000000000bab10c
\ttxg = ${txg + 3}
\ttimestamp = ${1000 + txg} UTC = Thu Jan  1 00:17:00 1970
\tcheckpoint_txg = 0
`;
  expect(parseLabel(copy(0, 4, 'whole_disk') + copy(1, 20, 'removed') + 'failed to unpack label 2\n')).toEqual({
    guid: '18446744073709550001',
    pool: 'nas',
    txg: 23,
    writtenAt: 1_020_000,
    isUnmarked: true,
    group: '0',
    groups: 1,
    needed: 1,
    peers: [
      { guid: '18446744073709550001', label: 'Twin_Bay_0123-0:0 #0001', wasOut: false },
      { guid: '18446744073709550002', label: 'Twin_Bay_0123-0:0 #0002', wasOut: true },
    ],
  });
  expect(parseLabel('failed to unpack label 0\n')).toBeUndefined();
  // ZFS marks a detached disk so.
  expect(parseLabel(copy(0, 0, 'whole_disk'))).toBeUndefined();
});
