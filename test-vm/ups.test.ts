/** Power cuts, with NUT's own drivers, server and monitor. Each test goes on from the one before. */
import { afterAll, beforeAll, beforeEach, expect, onTestFailed, test } from 'vitest';
import { eventually, guestBox, password } from '../test/support/guest-box.ts';
import { startSmtp } from '../test/support/smtp.ts';
import { HOST_ADDRESS } from './machine.ts';
import { plugUps, pullUps, setUpsPower } from './usb-ups.ts';

const box = guestBox();
const { owner, sh } = box;
const kept = {};
let smtp;

const ups = () => owner.call('operator/ups/show');
const shows = (facts) => eventually(async () => expect(await ups()).toMatchObject(facts));
const mailed = (pattern) => smtp.mails.filter(({ text }) => pattern.test(text));
const units = () =>
  sh("systemctl list-units --plain --no-legend --state=active 'nut-*.service' 'nas-ups@*' | cut -d' ' -f1");
/** The dummy driver reads this again whenever it changes. */
const dummySays = (status, charge) =>
  sh(`printf 'ups.mfr: Acme\\nups.model: Dummy 900\\nups.status: ${status}\\nbattery.charge: ${charge}\\n' >/run/next.dev
    mv /run/next.dev /run/ups.dev`);

async function expectCleanEndAfter(cause) {
  // What NUT's last step prints would be lost. It is a script, which reads nut.conf.
  await sh("ln -sf ttyS0 /dev/console; echo 'exec >/dev/console 2>&1' >>/etc/nut/nut.conf");
  await cause();
  await eventually(() => expect(box.machine.console).toMatch(/reboot: Power down/), 600_000);
  expect((await box.machine.ended).exitCode).toBe(0);
  expect(box.machine.console).toContain('Commanding UPSes (if any) to shutdown');
}

beforeAll(async () => {
  smtp = await startSmtp();
  kept.disks = [await box.flash(), await box.blank('DISK-A')];
  await box.boot(kept.disks, { reaches: smtp.port });
  await box.claim();
});

beforeEach(() =>
  onTestFailed(async () => {
    console.error(smtp.subjects());
    const log = box.machine.shell.attempt("journalctl -n 40 --no-pager -u 'nut-*' -u 'nas-ups@*'");
    console.error(await Promise.race([log, box.machine.ended.then(() => 'It is off.')]));
  }, 60_000),
);

afterAll(() => smtp?.stop());

test('with no UPS, nothing of NUT runs', async () => {
  expect(await ups()).toEqual({ state: 'none', mode: 'auto' });
  expect(await units()).toBe('');
});

test('a UPS that never answers neither shuts the box down nor raises an alert', async () => {
  await owner.call('operator/ups/set', { mode: 'manual', driver: 'nutdrv_qx', password });
  // The box waits two minutes for an answer, which the rest of its set-up may as well use.
  await box.makePool(['DISK-A']);
  await owner.call('operator/mail/set', { ...smtp.settings(HOST_ADDRESS), password });
  await shows({ state: 'silent' });
  expect(await units()).toContain('nut-monitor.service');
  expect((await box.alerts()).filter((kind) => kind.startsWith('ups'))).toEqual([]);
});

test("the owner names NUT's dummy driver, and its server listens on loopback alone", async () => {
  await dummySays('OL', 100);
  const choice = { mode: 'manual', driver: 'dummy-ups', port: '/run/ups.dev' };
  await owner.fails('operator/ups/set', { ...choice, password: 'a guess' }, 'forbidden');
  await owner.call('operator/ups/set', { ...choice, password });
  await shows({ state: 'mains', model: 'Acme Dummy 900', charge_percent: 100 });
  // Each listener on port 3493.
  expect(await sh(`awk '$2 ~ /:0DA5$/ && $4 == "0A" { print $2 }' /proc/net/tcp /proc/net/tcp6`)).toBe('0100007F:0DA5');
});

test('the power goes, the battery runs low, and the box shuts down cleanly', async () => {
  await sh(
    `systemd-run -q -u hook node -e "require('http').createServer((q, r) => q.pipe(require('fs').createWriteStream('/run/told', { flags: 'a' })).on('close', () => r.end())).listen(8099, '127.0.0.1')"`,
  );
  await eventually(() =>
    owner.call('operator/notifications/set', { endpoint: 'http://127.0.0.1:8099', link: box.machine.url, password }),
  );
  await dummySays('OB', 60);
  await eventually(() => expect(mailed(/^The power is out, and the UPS Acme Dummy 900/m)).toHaveLength(1));
  await box.change(() => owner.write({ '/diary': 'written by candlelight' }));
  await eventually(async () => expect((await sh('cat /run/told')).match(/The power is out/g)).toHaveLength(1));
  await owner.call('operator/notifications/off', { password });
  kept.records = await box.records();
  kept.lowAt = Number(await sh('date +%s')) * 1000;
  await expectCleanEndAfter(() => dummySays('OB LB', 8));
});

test('at the next start all is whole, and a mail says when and why it shut down', async () => {
  const endedAt = Date.now();
  expect(await box.boot(kept.disks, { reaches: smtp.port })).toMatchObject({ state: 'ready' });
  await box.logIn();
  const shutdown = /^The box shut itself down on .*, because the power was out and the UPS’s battery was low/m;
  await eventually(() => expect(mailed(shutdown)).toHaveLength(1));
  expect(mailed(/^The power is out/m)).toHaveLength(1);
  const { values } = (await owner.call('operator/alerts/list')).alerts.find(({ kind }) => kind === 'ups_shut_down');
  expect(Date.parse(values.down_at)).toBeGreaterThanOrEqual(kept.lowAt);
  expect(Date.parse(values.down_at)).toBeLessThanOrEqual(endedAt);

  expect(await box.records()).toEqual(kept.records);
  expect(await owner.read('/diary')).toBe('written by candlelight');
  expect(await owner.call('operator/system/pool')).toMatchObject({ health: 'ONLINE', data_errors: 0 });
  for await (const { problems } of owner.client.pages('operator/storage/check', {})) expect(problems).toEqual([]);
  expect(await sh('journalctl -b -1 -o cat -u nasd -u nas-keeper')).not.toMatch(/timed out|SIGKILL/);
});

test('a UPS on USB is found by itself, again after its cable was pulled, and is told to cut the power', async () => {
  await owner.call('operator/ups/set', { mode: 'auto', password });
  expect(await units()).toBe('');
  const full = { charge: 97, runtime: 1800 };
  await plugUps(box.machine.shell, full);
  await shows({ state: 'mains', model: 'Acme Steady 700', charge_percent: 97, runtime_seconds: 1800 });
  expect(await units()).toBe('nas-ups@usbhid-ups.service\nnut-monitor.service\nnut-server.service');

  await pullUps(box.machine.shell);
  await eventually(async () => expect((await ups()).state).not.toBe('mains'));
  await plugUps(box.machine.shell, { ...full, isWorn: true });
  await shows({ state: 'mains', battery_worn: true });
  await eventually(() => expect(mailed(/^The battery of the UPS Acme Steady 700 is worn out/m)).toHaveLength(1));

  await sh('systemctl stop nas-keeper');
  const low = { charge: 5, runtime: 60, onBattery: true, isLow: true };
  await expectCleanEndAfter(() => setUpsPower(box.machine.shell, low));
  expect(box.machine.console).toContain('Initiating UPS shutdown');
  expect(box.machine.console).not.toMatch(/Shutdown failed|Something failed about UPS/);
});
