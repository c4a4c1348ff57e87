/** What the keeper makes of NUT's words. test-vm/ups.test.ts runs NUT itself. */
import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/box.ts';
import { standInNut } from '../../../test/support/watched-box.ts';
import { VERBS } from '../../protocol/verbs.ts';
import { Alerts } from '../alerts.ts';
import { deviceIn, readingIn } from './nut.ts';
import { Ups } from './ups.ts';

function keeper() {
  let now = 0;
  const state = scratch();
  const [nut, alerts] = [standInNut(state), new Alerts(join(state, 'alerts.json'))];
  const box = {
    nut,
    alerts,
    restart: () => (box.ups = new Ups(state, nut, alerts, () => now)),
    /** Gives the state and the alerts after so many looks, with the UPS saying `status`. */
    async after(looks, status) {
      nut.listing = status ? `ups.model: Steady\nups.status: ${status}` : '';
      for (let look = 0; look < looks; look++, now += 10_000) await box.ups.tend();
      return [box.ups.describe().state, ...alerts.list().map(({ kind }) => kind)];
    },
  };
  box.restart();
  return box;
}

async function withUps() {
  const box = keeper();
  expect([await box.after(20), box.nut.running]).toEqual([['none'], undefined]);
  box.nut.nodes = ['001/002'];
  expect(await box.after(2)).toEqual(['connecting']);
  expect(await box.after(1, 'OL CHRG')).toEqual(['mains']);
  return box;
}

test('a power cut is an alert, and a flicker or a calibration is not', async () => {
  const box = await withUps();
  expect(await box.after(1, 'OB')).toEqual(['battery']);
  expect(await box.after(5, 'OB CAL')).toEqual(['mains']);
  expect(await box.after(2, 'OB DISCHRG')).toEqual(['battery', 'ups_on_battery']);
  box.restart();
  expect(await box.after(1, 'OB')).toEqual(['battery', 'ups_on_battery']);
  expect(await box.after(1, 'OL RB')).toEqual(['mains', 'ups_battery_worn']);
  expect(box.nut.restarts).toBe(0);
});

test('NUT outlasts a pulled cable, and the UPS is missed, across a restart, until it is back or forgotten', async () => {
  const box = await withUps();
  box.nut.nodes = [];
  expect([await box.after(10), Boolean(box.nut.running)]).toEqual([['connecting'], true]);
  expect([await box.after(3), box.nut.running]).toEqual([['lost', 'ups_lost'], undefined]);
  box.nut.nodes = ['001/003'];
  expect(await box.after(1, 'OL')).toEqual(['mains']);
  box.nut.nodes = [];
  box.restart();
  expect(await box.after(13)).toEqual(['lost', 'ups_lost']);
  box.ups.forget();
  expect(await box.after(1)).toEqual(['none']);
});

test('a gadget with the ids of a UPS raises no alert, and can be left alone', async () => {
  const box = keeper();
  box.nut.nodes = ['001/002'];
  expect(await box.after(20)).toEqual(['silent']);
  await box.ups.choose({ mode: 'off' });
  expect([await box.after(2, 'OL'), box.nut.running]).toEqual([['off'], undefined]);
});

test('a scan that misses a UPS is made again', async () => {
  const box = keeper();
  await box.after(20);
  const { scan } = box.nut;
  Object.assign(box.nut, { nodes: ['001/002'], scan: async () => undefined });
  await box.after(2);
  box.nut.scan = scan;
  expect(await box.after(1, 'OL')).toEqual(['mains']);
});

test.each([
  ['FSD OB LB\n', 'low'],
  ['FSD OB\n', 'asked'],
  ['', 'silent'],
])('a shutdown on the status %j is told of once, with its time', (status, cause) => {
  const { nut, alerts, ups } = keeper();
  const down_at = '2027-01-02T03:04:05Z';
  writeFileSync(nut.lastWords, status);
  utimesSync(nut.lastWords, new Date(down_at), new Date(down_at));
  ups.tellOfShutdown();
  expect(alerts.list()).toMatchObject([{ kind: 'ups_shut_down', values: { down_at, cause } }]);
  alerts.set('ups_shutdown', []);
  ups.tellOfShutdown();
  expect(alerts.list()).toEqual([]);
});

test("of a scan, only the driver and the ids reach NUT's settings", () => {
  const scan = 'USB:driver="usbhid-ups",port="auto",vendorid="0764",productid="0501",product="x",user="root",bus="001"';
  const options = ['vendorid=0764', 'productid=0501'];
  expect(deviceIn(`Scanning USB bus.\n${scan}\n`)).toEqual({ driver: 'usbhid-ups', port: 'auto', options });
  expect(deviceIn('')).toBeUndefined();
});

test('a reading has what the UPS gives, and no more', () => {
  expect(readingIn('ups.status: WAIT')).toBeUndefined();
  expect(readingIn('battery.charge: 99.6\nups.load: n/a\nups.mfr: Acme \nups.model: Acme 5\nups.status: OL')).toEqual({
    model: 'Acme 5',
    onBattery: false,
    isLow: false,
    needsBattery: false,
    charge: 100,
  });
});

test("nothing that the owner names can add a line to NUT's settings, or run its driver as root", () => {
  const parses = (fields) =>
    VERBS.setUps.safeParse({
      choice: { mode: 'manual', driver: 'a', port: 'auto', options: [], ...fields },
      password: '',
    }).success;
  expect(parses({ options: ['override.battery.charge.low=30', 'ignorelb'] })).toBe(true);
  const options = ['user=root', 'USER=root', 'a=b\nuser=root', 'a="', 'a=\\'].map((option) => ({ options: [option] }));
  for (const fields of [{ driver: '../../bin/sh' }, { port: 'auto"\n' }, ...options])
    expect(parses(fields), JSON.stringify(fields)).toBe(false);
});
