import { expect, test } from 'vitest';
import { DAY } from '../../../test/support/box.ts';
import { isProofDue, isReadBackDue, troubleOf } from './schedule.ts';

const daily = { kind: 's3', where: 'there', interval: DAY, addedAt: 0, goodAt: 0 };

test.each([
  [1 / 24, 12],
  [1, 12],
  [7, 14],
  [30, 13],
])('a backup every %f days is proved at its first run, and reads back %i tenths a year', (days, tenths) => {
  const backup = { ...daily, interval: days * DAY };
  const times = [];
  for (let at = 0; at < 365 * DAY; at += backup.interval) {
    if (!isProofDue(backup, at, true)) continue;
    expect(isReadBackDue(backup, at)).toBe(true);
    Object.assign(backup, { proof: { at, files: 1 }, readBack: { at } });
    times.push(at);
  }
  expect([times[0], times.length]).toEqual([0, tenths]);
  expect(Math.max(...times.slice(1).map((at, index) => at - times[index]))).toBeLessThanOrEqual(31 * DAY);
});

test('a backup of an empty box is proved again once it has files', () => {
  const backup = { ...daily, kind: 'zfs', proof: { at: 0, files: 0 } };
  expect([isProofDue(backup, DAY, false), isProofDue(backup, DAY, true)]).toEqual([false, true]);
});

test('a failed proof is an alert, and is tried again the next day, or in a week if a tenth was damaged', () => {
  const failed = (problem) => ({ ...daily, kind: 'usb', disproof: { at: 0, problem: { problem } } });
  const due = (backup) => [0.5, 1, 7].map((days) => isProofDue(backup, days * DAY, true));
  expect([due(failed('proof_differs')), due(failed('proof_damaged'))]).toEqual([
    [false, true, true],
    [false, false, true],
  ]);
  expect(troubleOf(failed('proof_damaged'), 0).map(({ kind }) => kind)).toEqual(['backup_unproven']);
});

test('a disk that is away is no alert, and one that is damaged is', () => {
  const alerts = (problem) => troubleOf({ ...daily, kind: 'usb', failure: 'x', problem: { problem } }, 0).length;
  expect(['backup_unplugged', 'backup_pulled', 'backup_damaged'].map(alerts)).toEqual([0, 0, 1]);
});
