import { expect, test } from 'vitest';
import { ata, attribute, nvme, refusal, scsi } from '../../../test/support/smart.ts';
import { readingOf } from './reading.ts';

test.each([
  ['no output', {}],
  ['a bridge that smartctl does not know', refusal(1, '/dev/sda: Unknown USB bridge [0x1234:0x5678 (0x100)]')],
  ['a disk that does not identify itself', refusal(2, 'Read Device Identity failed: scsi error')],
  ['a disk whose attributes could not be read', ata({ exit: 4, ata_smart_attributes: undefined })],
  ['an NVMe disk whose log could not be read', { smartctl: { exit_status: 4 }, device: { protocol: 'NVMe' } }],
  ['a SCSI disk without SMART, which passes by default', scsi({ smart_support: { available: false } })],
])('%s gives no reading', (_, printed) => expect(readingOf(printed)).toBeUndefined());

test.each([
  ['a sound disk', ata(), { failing: false, badSectors: 0, temperature: 35, hours: 1200, spins: true, canTest: true }],
  ['a bridge that fails one command', ata({ exit: 4 }), { failing: false }],
  ['trouble in the past', ata({ exit: 32 | 64 }), { failing: false }],
  ['a failing verdict', ata({ exit: 8, smart_status: { passed: false } }), { failing: true }],
  ['a failing verdict alone', ata({ exit: 4 | 8, ata_smart_attributes: undefined }), { failing: true }],
  ['an attribute past its threshold', ata({ exit: 16 }), { failing: true }],
  ['a sound NVMe disk', nvme(), { failing: false, spins: false, temperature: 41, hours: 77, canTest: true }],
  ['a hot NVMe disk', nvme({ exit: 8, critical_warning: 2 }), { failing: false, overheated: true }],
  ['an NVMe disk out of spares', nvme({ exit: 8, critical_warning: 1 }), { failing: true, overheated: false }],
  ['a worn NVMe disk', nvme({ percentage_used: 101, media_errors: 2 }), { wornOut: true, badSectors: 2 }],
  ['a SCSI disk with defects', scsi({ scsi_grown_defect_list: 4 }), { badSectors: 4, temperature: 38 }],
  ['a SCSI disk with no sensor', scsi({ temperature: { current: 0 } }), { temperature: undefined }],
])('%s', (_, printed, reading) => expect(readingOf(printed)).toMatchObject(reading));

test('attributes go by their names, and their counts are those that smartctl prints', () => {
  const bad = (attributes, more) => readingOf(ata({ attributes, ...more })).badSectors;
  expect(bad([attribute(198, 'Host_Reads_GiB', '5120'), attribute(197, 'Current_Pending_ECC_Cnt', '1')])).toBe(0);
  expect(bad([attribute(183, 'Runtime_Bad_Block', '3')])).toBe(0);
  expect(bad([attribute(5, 'Reallocated_Sector_Ct', '0 (2000 0)', 2000 * 2 ** 32)])).toBe(0);
  expect(bad([attribute(197, 'Current_Pending_Sector', '65536')])).toBe(65_536);
  const same = [attribute(197, 'Current_Pending_Sector', '8'), attribute(198, 'Offline_Uncorrectable', '8')];
  expect(bad([attribute(5, 'Reallocated_Sector_Ct', '2'), ...same])).toBe(10);
  expect(bad(same, { rotation_rate: 0, in_smartctl_database: false })).toBe(0);
});

test.each([
  ['ATA', (tests) => ata({ tests }), { failed: 0x79, aborted: 0x19 }],
  ['NVMe', (tests) => nvme({ tests }), { failed: 7, aborted: 2 }],
  ['SCSI', (tests) => scsi({ tests }), { failed: 7, aborted: 1 }],
])('a failed self-test on %s stands until a long one passes', (_, disk, { failed, aborted }) => {
  const after = (...later) => readingOf(disk([...later, [2, failed]])).tests;
  expect(after()).toEqual({ last: { kind: 'long', result: 'failed' }, failed: true });
  expect(after([1, 0])).toEqual({ last: { kind: 'short', result: 'passed' }, failed: true });
  expect(after([2, aborted])).toEqual({ last: { kind: 'long', result: 'interrupted' }, failed: true });
  expect(after([2, 0])).toEqual({ last: { kind: 'long', result: 'passed' }, failed: false });
});

test('a test under way is no result yet', () => {
  const readings = [ata({ status: 0xf5, tests: [[2, 0xf5]] }), nvme({ running: 2 }), scsi({ tests: [[2, 15]] })].map(
    readingOf,
  );
  expect(readings.map(({ testing }) => testing)).toEqual([{ progress: 0.5 }, { progress: 0.25 }, {}]);
  expect(readings.map(({ tests }) => tests.last)).toEqual([undefined, undefined, undefined]);
});
