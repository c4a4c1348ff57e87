import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY, HOUR, scratch } from '../../test/support/box.ts';
import { Alerts } from './alerts.ts';
import { isDue, troubleOf } from './backup/schedule.ts';
import { isScrubDue } from './care/care.ts';
import { problemFrom } from './command.ts';
import { keyFrom, wrapKey } from './encryption.ts';
import { Jobs } from './jobs.ts';
import { VERBS } from '../protocol/verbs.ts';
import { cacheBytes } from './system/settings.ts';
import { withoutSecrets } from './system/support.ts';

test('a dismissed alert stays away across a restart, until its cause ends and comes back', () => {
  const file = join(scratch(), 'alerts.json');
  const trouble = { kind: 'disk_failed', subject: 'A', message: 'A has failed.' };
  const first = new Alerts(file);
  first.set('pool', [trouble]);
  first.set('backup', []);
  first.dismiss(first.list()[0].id);
  const alerts = new Alerts(file);
  alerts.set('pool', [trouble]);
  expect(alerts.list()).toEqual([]);
  alerts.set('pool', []);
  alerts.set('pool', [trouble]);
  expect(alerts.list()).toMatchObject([trouble]);
});

test('a job runs alone, and keeps its outcome', async () => {
  const jobs = new Jobs();
  const { promise, reject } = Promise.withResolvers();
  jobs.start('backup', (report) => (report({ stage: 'sending', message: 'Sending' }, 0.5), promise));
  expect(jobs.list()).toEqual([
    { kind: 'backup', state: 'running', message: 'Sending', details: { stage: 'sending' }, progress: 0.5 },
  ]);
  expect(() => jobs.start('backup', () => promise)).toThrow('still running');
  reject(new Error('The disk is gone.'));
  await expect
    .poll(() => jobs.list())
    .toMatchObject([
      {
        state: 'failed',
        message: 'The disk is gone.',
        details: { problem: 'work_failed', output: 'The disk is gone.' },
      },
    ]);
});

test.each([
  ['ssh: ssh: Could not resolve hostname attic: Name or service not known', 'place_unreachable'],
  ['ssh: ssh: connect to host attic port 22: Connection refused', 'place_unreachable'],
  ['ssh: ana@attic: Permission denied (publickey).', 'place_refused'],
  ['ssh: Host key verification failed.', 'place_identity'],
  ["ssh: cannot open 'tank/backups': dataset does not exist", 'place_missing'],
  ['mount.cifs: mount error(13): Permission denied', 'place_refused'],
  ['restic: Fatal: wrong password or no key found', 'place_passphrase'],
  ['zfs: cannot receive new filesystem stream: out of space', 'place_full'],
  ['zpool: something new', 'work_failed'],
])("a program's failure is named, and its words are kept: %s", (output, problem) => {
  expect(problemFrom(output)).toMatchObject({ problem, output });
});

test.each([
  [{}, true, []],
  [{ goodAt: -HOUR, triedAt: -HOUR }, false, []],
  [{ goodAt: -DAY, triedAt: -DAY }, true, []],
  [{ goodAt: 400 * DAY, triedAt: 400 * DAY }, true, []],
  [{ goodAt: -DAY, triedAt: -60_000, failure: 'x' }, false, ['backup_failed']],
  [{ goodAt: -DAY, triedAt: -HOUR, failure: 'x', kind: 'usb' }, true, []],
  [{ goodAt: -3 * DAY, triedAt: -HOUR, failure: 'x', kind: 'usb' }, true, ['backup_overdue']],
  [{ foundAt: -DAY, addedAt: -3 * DAY }, false, ['backup_overdue']],
])('a daily backup with %j: due %s, alerts %j', (fields, due, alerts) => {
  const backup = { kind: 's3', where: 'there', interval: DAY, addedAt: 0, ...fields };
  expect([isDue(backup, 0), troubleOf(backup, 0).map(({ kind }) => kind)]).toEqual([due, alerts]);
});

test('a scrub waits for the night, but not for ever', () => {
  const due = (days, hour) => isScrubDue(days * DAY, 30 * DAY, hour);
  expect([due(29, 2), due(30, 14), due(30, 2), due(32, 14)]).toEqual([false, false, true, true]);
});

test('the passphrase and the recovery key both give the key, as people type them', async () => {
  const key = '0A1B-2C3D-4E5F-6G7H-8J9K-MNPQ-RSTV-WXYZ';
  const wrapped = await wrapKey(key, 'café con leche');
  for (const typed of ['cafe\u0301 con leche', key, ' oalb 2c3d 4e5f 6g7h 8j9k mnpq rstv wxyz\n'])
    expect(await keyFrom(typed, wrapped)).toBe(key);
  await expect(keyFrom('cafe con leche', wrapped)).rejects.toThrow('neither');
});

test("ZFS's cache leaves a small board most of its memory", () => {
  expect([2, 4, 16].map((size) => cacheBytes(size * 2 ** 30) / 2 ** 30)).toEqual([0.5, 1, 13]);
});

test('a support bundle drops what looks like a secret', () => {
  const text = `nas_lease_${'Zz'.repeat(20)} https://me:Zz@host/a?sig=Zz agent-nas:key=Zz ZZZZ-ZZZZ-ZZZZ-ZZZZ-ZZZZ kept`;
  expect(withoutSecrets(text)).toMatch(/^[^Z]* kept$/);
});

test('no name that the keeper takes can pass for an option, or add a line', () => {
  const place = (fields) => ({
    place: { kind: 'zfs', login: 'me@host', port: 22, dataset: 'tank/a', ...fields },
    interval: DAY,
    password: '',
  });
  expect(VERBS.addBackup.safeParse(place({})).success).toBe(true);
  for (const [verb, input] of [
    ...['-o@host', 'me@-host', 'me@host x'].map((login) => ['addBackup', place({ login })]),
    ...['-r', 'tank/a b', 'tank@a'].map((dataset) => ['addBackup', place({ dataset })]),
    ['setTimeZone', { zone: '../../etc/shadow' }],
    ['setSshKeys', { keys: ['ssh-ed25519 AAAA\nssh-rsa BBBB'], password: '' }],
    ['setAddress', { fixed: { address: '10.0.0.2/8\n[Link]', dns: [] }, password: '' }],
  ])
    expect(VERBS[verb].safeParse(input).success, JSON.stringify(input)).toBe(false);
});
