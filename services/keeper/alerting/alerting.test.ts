/** The rules of delivery, on a clock that the test moves. */
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DAY, HOUR, scratch } from '../../../test/support/box.ts';
import { webService } from '../../../test/support/watched-box.ts';
import { VERBS } from '../../protocol/verbs.ts';
import { Alerts } from '../alerts.ts';
import { Alerting } from './alerting.ts';
import { carry as carryForReal } from './courier.ts';
import { failureAddress } from './ping.ts';

const MINUTE = 60_000;
const MAIL = { server: 'mail.test', port: 25, security: 'none', from: 'a@b', to: ['a@b'], language: 'en' };
const CHANNEL = { endpoint: 'http://hook.test/', format: 'ntfy', link: 'http://home-box.local' };
const CHECK = 'https://hc-ping.com/0d338dcc-1111-2222-3333-0242ac120002';
const worn = (sectors = 8, subject = 'A') => ({ kind: 'disk_worn', subject, message: `${subject}: ${sectors} bad.` });

function keeper(state = scratch()) {
  let now = 0;
  const box = { state, pool: 'online', isOffline: false, isNasdWell: true, tries: 0, mails: [], posts: [], pings: [] };
  const wordOf = ({ alert, clearedAt }) => `${clearedAt === undefined ? '+' : '-'}${alert.kind} ${alert.subject}`;
  box.carry = async ({ by, words, posting, url }) => {
    box.tries++;
    if (box.isOffline) throw new Error('No network.');
    if (by === 'ping') box.pings.push(url);
    else if (by === 'endpoint') box.posts.push(posting.text);
    else if (words.length) box.mails.push(words.map(wordOf).join(', '));
  };
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => now);
  onTestFinished(() => spy.mockRestore());
  box.restart = () => {
    box.alerts = new Alerts(join(state, 'alerts.json'));
    const [name, zone, pool, carry] = [() => 'home-box', () => 'UTC', () => box.pool, (errand) => box.carry(errand)];
    const time = { wall: () => now, monotonic: () => now };
    box.alerting = new Alerting({ state, alerts: box.alerts, name, zone, pool, time, carry });
  };
  box.pass = async (length, step = 5000) => {
    for (const end = now + length; now < end; now += step) {
      box.alerting.checkIn({ isWell: box.isNasdWell });
      await box.alerting.watch();
      await box.alerting.deliver();
    }
  };
  box.tell = (ledger) => box.alerting.checkIn({ isWell: true, ledger: { channel: CHANNEL, told: [], ...ledger } });
  box.restart();
  return box;
}

async function withChannels() {
  const box = keeper();
  await box.alerting.setMail(MAIL);
  box.tell();
  return box;
}

test('an alert is sent once, through new figures, a dismissal and restarts, and again when it clears', async () => {
  const box = await withChannels();
  box.alerts.set('smart', [worn(8)]);
  await box.pass(MINUTE);
  box.alerts.dismiss(box.alerts.list()[0].id);
  box.restart();
  const written = () => ['alerts', 'mail', 'endpoint'].map((name) => statSync(join(box.state, `${name}.json`)).mtimeMs);
  const before = written();
  box.alerts.set('smart', [worn(9)]);
  box.tell();
  await box.pass(HOUR);
  expect(written()).toEqual(before);
  expect(box.alerts.standing()).toMatchObject([worn(9)]);
  box.alerts.set('smart', []);
  box.restart();
  await box.pass(2 * DAY, HOUR);
  expect(box.mails).toEqual(['+disk_worn A', '-disk_worn A']);
  expect(box.posts).toEqual(['A: 8 bad.', 'Cleared: A: 8 bad.']);
  expect(JSON.parse(readFileSync(join(box.state, 'mail.json'), 'utf8')).entries).toEqual([]);
});

test('what could not be sent is tried ever less often, and arrives after a restart in one mail', async () => {
  const box = keeper();
  await box.alerting.setMail(MAIL);
  Object.assign(box, { isOffline: true, tries: 0 });
  box.alerts.set('smart', [worn()]);
  await box.pass(4 * HOUR);
  expect(box.tries).toBe(14);
  expect(box.alerting.describe().mail.failure.message).toBe('No network.');
  box.alerts.set('ups', [{ kind: 'ups_on_battery', subject: 'U', message: '' }]);
  await box.pass(5000);
  expect(box.tries).toBe(15);
  box.alerts.set('ups', []);
  await box.pass(MINUTE);
  box.isOffline = false;
  box.restart();
  await box.pass(HOUR);
  expect(box.mails).toEqual(['+disk_worn A, -ups_on_battery U']);
  expect(box.alerting.describe().mail.failure).toBeUndefined();
});

test.each([
  [10_000, 2],
  [5 * MINUTE, 6],
  [HOUR, 10],
])(
  'an alert that comes and goes every %i ms, 20 times, makes %i mails, and the last is true',
  async (period, count) => {
    const box = await withChannels();
    for (let turn = 0; turn < 40; turn++) {
      box.alerts.set('smart', turn % 2 ? [] : [worn()]);
      await box.pass(period, period / 10);
    }
    await box.pass(7 * HOUR, 10 * MINUTE);
    expect([box.mails.length, box.mails.at(-1)]).toEqual([count, '-disk_worn A']);
  },
);

test('an alert that gives way to a worse one is not called cleared until that is', async () => {
  const box = await withChannels();
  for (const troubles of [[worn()], [{ ...worn(), kind: 'disk_failed' }], []]) {
    box.alerts.set('pool', troubles);
    await box.pass(HOUR, MINUTE);
    expect(box.mails.join().includes('-')).toBe(troubles.length === 0);
  }
  expect(box.mails).toEqual(['+disk_worn A', '+disk_failed A', '-disk_worn A', '-disk_failed A']);
});

test('an event is told once, even if it is gone by then, and its end is no news', async () => {
  const box = await withChannels();
  const healed = [{ kind: 'data_healed', subject: 'nas', message: '' }];
  for (const isOffline of [false, true]) {
    box.isOffline = isOffline;
    for (const troubles of [healed, []]) await (box.alerts.set('pool', troubles), box.pass(MINUTE));
  }
  box.isOffline = false;
  await box.pass(HOUR);
  expect(box.mails).toEqual(['+data_healed nas', '+data_healed nas']);
});

test('a channel that is turned on hears what stands, and nothing of what has ended', async () => {
  const box = await withChannels();
  box.alerts.set('smart', [worn(1, 'A'), worn(1, 'B')]);
  await box.pass(MINUTE);
  await box.alerting.setMail(undefined);
  box.alerts.set('smart', [worn(1, 'B'), worn(1, 'C')]);
  await box.pass(MINUTE);
  await box.alerting.setMail(MAIL);
  await box.pass(HOUR);
  expect(box.mails).toEqual(['+disk_worn A, +disk_worn B', '+disk_worn C']);
});

test("an earlier release's endpoint gets the same request, and nothing that it has had", async () => {
  const [state, hook] = [scratch(), await webService()];
  const alerts = ['A', 'B'].map((name) => ({ ...worn(8, name), id: `${name}1`, since: 5, source: 'smart' }));
  writeFileSync(join(state, 'alerts.json'), JSON.stringify({ alerts }));
  const box = Object.assign(keeper(state), { carry: carryForReal });
  const channel = { ...CHANNEL, endpoint: `${hook.url.replace('//', '//ana:x@')}/topic?a=1` };
  box.tell({ channel, told: ['A1'] });
  await box.pass(MINUTE);
  box.tell({ channel: { ...channel, format: 'webhook' } });
  box.alerts.set('smart', [worn(9, 'B')]);
  await box.pass(MINUTE);
  const url = 'http://home-box.local/#/storage';
  const request = { method: 'POST', url: '/topic?a=1', headers: { authorization: `Basic ${btoa('ana:x')}` } };
  expect(hook.got).toMatchObject([request, request]);
  expect(hook.got).toMatchObject([
    { body: 'B: 8 bad.', headers: { title: 'home-box', click: url } },
    { body: JSON.stringify({ event: 'alert_cleared', box: 'home-box', url, text: `Cleared: A: 8 bad. ${url}` }) },
  ]);
  box.restart();
  expect(box.alerts.list()).toMatchObject([{ id: 'B1', since: 5 }]);
  expect(JSON.parse(readFileSync(join(state, 'alerts.json'), 'utf8')).alerts).toEqual(alerts);

  hook.status = 403;
  box.alerts.set('smart', [worn(9, 'B'), worn(1, 'C')]);
  await box.pass(5000);
  expect(box.alerting.describe().endpointFailure).toEqual({ cause: 'it answered 403', status: 403 });
});

test('an address that nasd names is not called by root', async () => {
  const hook = await webService();
  const channel = { ...CHANNEL, endpoint: hook.url };
  await carryForReal({ by: 'endpoint', channel, box: 'home-box', posting: { event: 'alert', text: '' } });
  expect(hook.got[0].uid).toBeGreaterThan(0);
});

test("shares' alerts go by mail, and stand while nasd has no ledger", async () => {
  const box = await withChannels();
  box.tell({ shares: [{ kind: 'share_scrambled', person: 'ana' }] });
  await box.pass(MINUTE);
  box.restart();
  await box.pass(HOUR);
  expect(box.mails).toEqual(['+share_scrambled ana']);
  box.tell({ shares: [] });
  await box.pass(MINUTE);
  expect([box.mails.at(-1), box.posts, box.alerts.list()]).toEqual(['-share_scrambled ana', [], []]);
});

test('a nasd that invents alerts can neither flood the mailbox nor crowd out a real one', async () => {
  const box = await withChannels();
  for (let turn = 0; turn < 60; turn++) {
    const shares = Array.from({ length: 32 }, (_, at) => ({ kind: 'share_stuck', person: `p${turn}-${at}` }));
    box.tell({ shares });
    if (turn === 40) box.alerts.set('smart', [worn()]);
    await box.pass(10_000);
  }
  expect(box.mails).toHaveLength(21);
  await box.pass(5 * MINUTE);
  expect(box.mails.join()).toContain('+disk_worn A');
  expect(JSON.parse(readFileSync(join(box.state, 'mail.json'), 'utf8')).entries.length).toBeLessThanOrEqual(200);
  for (let turn = 0; turn < 10; turn++) await box.alerting.testMail();
  await expect(box.alerting.testMail()).rejects.toMatchObject({ fault: 'throttled' });
  const shares = [{ kind: 'share_stuck', person: 'see http://evil.test' }];
  expect(VERBS.checkIn.safeParse({ isWell: true, ledger: { told: [], shares } }).success).toBe(false);
});

test('alerts are still sent, once, when the system disk takes no writes', async () => {
  const state = join(scratch(), 'state');
  mkdirSync(state);
  const box = keeper(state);
  await box.alerting.setMail(MAIL);
  rmSync(state, { recursive: true });
  box.alerts.set('smart', [worn()]);
  await box.pass(HOUR);
  expect(box.mails).toEqual(['+disk_worn A']);
});

test('nasd is missed after ten minutes, but not while the pool hangs', async () => {
  const box = await withChannels();
  Object.assign(box, { isNasdWell: false, pool: 'suspended' });
  await box.pass(HOUR);
  box.pool = 'online';
  await box.pass(9 * MINUTE);
  expect(box.mails).toEqual([]);
  await box.pass(2 * MINUTE);
  box.restart();
  await box.pass(MINUTE);
  expect(box.mails).toEqual(['+service_down home-box']);
  box.isNasdWell = true;
  await box.pass(MINUTE);
  expect(box.mails.at(-1)).toBe('-service_down home-box');
});

test.each([
  [CHECK, [`${CHECK}/fail`, `${CHECK}/fail`]],
  ['https://monitor.test/beat', []],
])('%s is pinged every five minutes, and never told that all is well while it is not', async (url, failures) => {
  const box = keeper();
  await box.alerting.setPing(url);
  await box.pass(11 * MINUTE);
  expect(box.pings.splice(0)).toEqual([url, url, url]);
  box.pool = 'locked';
  await box.pass(12 * MINUTE);
  expect([box.pings.splice(0), box.alerting.describe().ping.isWithheld]).toEqual([failures, true]);
  box.pool = 'online';
  await box.pass(5000);
  expect(box.pings.splice(0)).toEqual([url]);

  box.isOffline = true;
  await box.pass(7 * MINUTE);
  expect(box.alerting.describe().ping).toMatchObject({ goodAt: 23 * MINUTE, failure: { message: 'No network.' } });
  box.isOffline = false;
  await box.pass(MINUTE);
  expect(box.pings).toEqual([url]);
});

test.each([
  ['https://hc-ping.com/key/nas/?create=1', 'https://hc-ping.com/key/nas/fail?create=1'],
  [CHECK.replace('hc-ping.com', 'hc.test/ping'), `${CHECK.replace('hc-ping.com', 'hc.test/ping')}/fail`],
  [
    'http://kuma.test/api/push/x?status=up&msg=OK&ping=',
    'http://kuma.test/api/push/x?status=down&msg=Storage+is+not+serving&ping=',
  ],
  [CHECK.replace('hc-ping.com', 'other.test'), undefined],
])('the failure signal of %s', (url, failure) => expect(failureAddress(url)).toBe(failure));
