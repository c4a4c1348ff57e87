import { expect, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';
import { en, valuesIn } from '../../../test/support/messages.ts';
import { BRIDGE, checkedDisk, hardware } from '../../../test/support/smart.ts';
import { CHECKS } from './checks.ts';
import { findingsOf } from './findings.ts';
import { reportOf } from './report.ts';
import { MOST_SPEED_BYTES } from './speed.ts';

const CLIENT = { download: 110e6, upload: 100e6, skew: 300, byName: true };
const withDisk = (fields) => ({ disks: [checkedDisk(fields)] });
const slowUsb = { ...BRIDGE, megabits: 480 };

test.each([
  [[], {}],
  [['warning memory_low'], { memory: 1e9 }],
  [['failed power_weak'], { powerFaults: 3 }],
  [['warning ups_worn'], { ups: { state: 'mains', reading: { needsBattery: true } } }],
  [['warning ups_silent'], { ups: { state: 'lost' } }],
  [['warning clock_unset'], { clockSynchronized: false }],
  [['failed clock_wrong'], { clockSynchronized: false }, { skew: -3_600_000 }],
  [['warning clock_client'], {}, { skew: 3_600_000 }],
  [['warning usb_slow'], withDisk({ usb: slowUsb })],
  [['unknown smart_no_smart'], withDisk({ usb: slowUsb, role: 'system', identity: 'missing', unreadable: 'no_smart' })],
  [['failed smart_test_failed', 'warning smart_bad_sectors'], withDisk({ causes: ['test_failed', 'bad_sectors'] })],
  [['warning serial_shared'], withDisk({ identity: 'shared' })],
  [['warning cache_unflushed'], withDisk({ usb: BRIDGE, flushed: false })],
  [
    ['unknown smart_bridge', 'unknown cache_unknown'],
    withDisk({ usb: BRIDGE, flushed: false, caches: undefined, unreadable: 'bridge' }),
  ],
  [['warning log_faults'], withDisk({ resets: 4 })],
  [['failed pool_troubled'], { troubledMembers: 1 }],
  [['warning pool_slow'], { poolTest: { outcome: 'passed', bytes: 2 ** 24, writeRate: 2e6, readRate: 90e6 } }],
  [['unknown pool_no_space'], { poolTest: { outcome: 'no_space' } }],
  [['failed pool_differs'], { poolTest: { outcome: 'differs' } }],
  [['warning link_slow'], { links: [{ driver: 'r8169', megabits: 100, duplex: 'full' }] }],
  [['warning link_half'], { links: [{ driver: 'r8169', megabits: 100, duplex: 'half' }] }],
  [['warning speed_slow'], {}, { upload: 3e6 }],
  [['unknown speed_unknown'], {}, { upload: undefined }],
  [['failed name_silent'], { answersToName: false }, { byName: false }],
])('the check finds %j, with every value that its words need', (expected, facts, client = {}) => {
  const findings = findingsOf(hardware(facts), { ...CLIENT, ...client });
  const lines = findings.map(({ check }) => `${CHECKS[check].status} ${check}`);
  expect(lines.filter((line) => !line.startsWith('ok'))).toEqual(expected);
  const lacking = ({ check, values }) => valuesIn(CHECKS[check].detail).filter((name) => values[name] === undefined);
  expect(findings.flatMap(lacking)).toEqual([]);
});

test('the control room says of each finding what the command does', () => {
  const words = Object.keys(CHECKS).map((check) => [en[`hardware.found.${check}`], en[`hardware.fix.${check}`]]);
  expect(words).toEqual(Object.values(CHECKS).map(({ detail, fix }) => [detail, fix]));
});

test('the report tells kinds of things, and nothing that tells one box from another', () => {
  const marks = [
    'WD-WCC7K1234567',
    '5000c500a1b2c3d4',
    '3c:7c:3f:aa:bb:cc',
    '192.168.1.20',
    'fd12:3456::1',
    'deadbeef-4b2a',
  ];
  const facts = hardware({
    board: `NUC ${marks[2]} ${marks[3]} ${marks[4]}\n[disk 9]`,
    processor: 'Intel(R) N100 deadbeef-4b2a-11ee-8c90-0242ac120002',
    kernel: '6.12.63 ana@home-box',
    links: [{ driver: '/home/ana/card', megabits: 1000, card: 'enx3c7c3faabbcc' }],
    disks: [checkedDisk({ model: `Elements wd-wcc7k1234567 ${marks[1]}`, member: '9182736450', usb: BRIDGE })],
  });
  const findings = findingsOf(facts, CLIENT);
  findings[0].values.added_later = 'ata-WDC_WD40-secret';
  const report = reportOf(findings, facts.disks);
  for (const mark of [...marks, 'ana', 'home-box', 'enx', '9182736450', 'secret', 'sda', '[disk 9]'])
    expect(report.toLowerCase()).not.toContain(mark.toLowerCase());
  expect(report).toContain('[disk 1] model="Elements" gigabytes=4000');
  expect(report).toContain('usb_id=174c:55aa driver=uas megabits=5000');
  expect(report).toContain('processor="Intel(R) N100"');
});

test('/speed moves a bounded number of bytes, for the owner alone', async () => {
  const box = await startBox();
  const new_password = 'a long enough password';
  await box.owner.call('operator/people/add', { name: 'ana', folders: ['/ana'], new_password });
  const get = ({ client }, bytes = 100_000) => client.send(`/speed?bytes=${bytes}`);
  const put = ({ client }) => client.send('/speed', { method: 'PUT', body: 'four' });
  expect((await (await get(box.owner)).bytes()).length).toBe(100_000);
  expect(await (await put(box.owner)).json()).toEqual({ size: 4 });
  for (const bytes of [MOST_SPEED_BYTES + 1, -1, 'many'])
    await expect(get(box.owner, bytes)).rejects.toMatchObject({ status: 400 });
  for (const [user, status] of [
    [box.as(undefined), 401],
    [await box.agent(), 403],
    [await box.signIn({ name: 'ana', password: new_password }), 403],
  ])
    for (const move of [get, put]) await expect(move(user)).rejects.toMatchObject({ status });
});
