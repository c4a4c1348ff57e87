/** What the keeper reads: its socket, and the output of the system's tools, in which a disk or a device has a say. */
import { connect } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { digestStream } from '../../../services/keeper/backup/blocks.ts';
import { parseStatus } from '../../../services/keeper/care/pool-status.ts';
import { problemFrom, rowsOf } from '../../../services/keeper/command.ts';
import { faultsOf, powerFaultsIn } from '../../../services/keeper/health/kernel-log.ts';
import { readingOf } from '../../../services/keeper/health/reading.ts';
import { parseLabel } from '../../../services/keeper/members/labels.ts';
import { searchDomains } from '../../../services/keeper/network/router-names.ts';
import { openFilesIn } from '../../../services/keeper/shares/smbd.ts';
import { withoutSecrets } from '../../../services/keeper/system/support.ts';
import { deviceIn, readingIn } from '../../../services/keeper/ups/nut.ts';
import { progressIn } from '../../../services/keeper/backup/restic.ts';
import { serveKeeper } from '../../../services/protocol/socket.ts';
import { VERBS } from '../../../services/protocol/verbs.ts';
import { scratch } from '../../support/box.ts';
import { ata, attribute, nvme, scsi } from '../../support/smart.ts';
import { damaged, fuzz, fuzzEach, KiB, mangled, options } from './mangling.ts';

const LABEL = `LABEL 0
    name: 'nas'
    txg: 4
    guid: 1
    vdev_children: 1
    vdev_tree:
        type: 'mirror'
        id: 0
        children[0]:
            guid: 1
            devid: 'usb-Twin_Bay_0123-0:0-part1'
        children[1]:
            guid: 2
            removed: 1
    Uberblock[0]
\ttxg = 7
\ttimestamp = 1004 UTC = Thu Jan  1 00:17:00 1970
`;
const lockOn = (name) =>
  `4321  2000000  DENY_NONE  0x12019f  RDWR  LEASE(RWH)  /srv/ana   ${name}   Sat Jan  2 14:42:53 2027\n`;
const isFigure = (value) => value === undefined || (Number.isFinite(value) && value >= 0);

fuzzEach({
  "zdb's labels": { samples: [LABEL], size: 32 * KiB, parse: parseLabel },
  "smbstatus's open files": {
    samples: [lockOn('docs/a   b.txt:stream')],
    size: 4 * KiB,
    parse: (printed) => openFilesIn(printed, '/srv/ana')[0],
  },
  "nut-scanner's device holds nothing that could end a line of NUT's settings": {
    samples: ['USB:driver="usbhid-ups",port="auto",vendorid="0764",productid="0501",product="x"\n'],
    parse(scan) {
      const device = deviceIn(scan);
      if (device) expect(Object.values(device).join()).toMatch(/^[\w,=-]+$/);
      return device;
    },
  },
  "upsc's figures are numbers": {
    samples: ['ups.status: OB LB\nbattery.charge: 12.5\nbattery.runtime: 300\nups.load: 8\nups.mfr: A\nups.model: B\n'],
    parse(listing) {
      const reading = readingIn(listing);
      expect([reading?.charge, reading?.load, reading?.runtime].every(isFigure)).toBe(true);
      return reading;
    },
  },
  "restic's progress is a share": {
    samples: [
      '{"message_type":"status","percent_done":1.5e-3}',
      '{"message_type":"summary","a":1,"snapshot_id":"9f2c"}',
    ],
    parse(line) {
      const progress = progressIn(line);
      expect(isFigure(progress.share) && !(progress.share > 1)).toBe(true);
      return progress;
    },
  },
  "the kernel's log": {
    samples: [
      'usb 2-1: reset SuperSpeed USB device number 2\n[sda] Attached SCSI disk\nI/O error, dev sda, sector 8\n',
    ],
    size: 8 * KiB,
    parse: (log) => [faultsOf({ name: 'sda', port: '2-1' }, log.split('\n')), powerFaultsIn(log.split('\n'))],
  },
  "a router's domains are plain names": {
    samples: ['nameserver 192.0.2.1\nsearch Fritz.Box. lan\n'],
    parse(file) {
      const domains = searchDomains(file);
      expect(domains.join('')).toMatch(/^[a-z\d.-]*$/);
      return domains;
    },
  },
  "a failed program's words, ZFS's tables, and a support bundle's lines": {
    samples: [
      'nas/a\t1\t-\nFatal: https://ana:pw@example.com/?key=1 nas_lease_0123456789abcdefghijk: connection refused\n',
    ],
    size: 16 * KiB,
    parse: (output) => [problemFrom(output), rowsOf(output), withoutSecrets(output)],
  },
});

test('a file is known to be open, though its name holds a line separator', () => {
  const name = 'a\u2028b.txt';
  expect(openFilesIn(lockOn(name), '/srv/ana')).toEqual([{ name, isWritable: true, isCached: true }]);
});

test(
  "whichever sections smartctl leaves out, and whatever a disk's counts say, its figures are numbers",
  options,
  () => {
    const tests = [
      [2, 0],
      [1, 7],
    ];
    const disks = mangled('8 (0 1)').chain((count) =>
      fc.constantFrom(
        ata({ tests, status: 0xf3, attributes: [attribute(5, 'Reallocated_Sector_Ct', count.slice(0, 20))] }),
        nvme({ tests, running: 1 }),
        scsi({ tests }),
      ),
    );
    const some = disks.chain((whole) => fc.subarray(Object.entries(whole), { minLength: 5 }).map(Object.fromEntries));
    return fuzz(
      some,
      (printed) => {
        const { badSectors, hours, temperature, testing } = readingOf(printed) ?? {};
        expect([badSectors, hours, temperature, testing?.progress].every(isFigure)).toBe(true);
      },
      300,
    );
  },
);

test('a stream of zfs send gives the same digest however it is cut up, or none', options, () => {
  const [begin, write, end] = [0, 3, 5].map((type) => Buffer.concat([Buffer.of(type)], 312));
  write.writeUInt32LE(7, 8);
  write.writeUInt32LE(64, 32);
  const digestOf = (...parts) => digestStream(ReadableStream.from(parts), { inode: 7, offset: 0, length: 64 });
  return fuzz(
    fc.tuple(damaged(Buffer.concat([begin, write, Buffer.alloc(64, 1), end])), fc.nat(1000)),
    async ([bytes, at]) => {
      expect(await digestOf(bytes.subarray(0, at), bytes.subarray(at))).toEqual(await digestOf(bytes));
    },
    300,
  );
});

test("whichever fields zpool's status leaves out, its figures are numbers", options, () => {
  const some = (model) => fc.record(model, { requiredKeys: [] });
  const figure = fc.oneof(fc.nat().map(String), fc.constantFrom('0', '-'));
  const figures = (...names) => Object.fromEntries(names.map((name) => [name, figure]));
  const disk = some({ devid: fc.string(), ...figures('read_errors', 'write_errors', 'checksum_errors') });
  const status = some({
    error_count: figure,
    scan_stats: some({
      function: fc.constantFrom('SCRUB', 'RESILVER', 'NONE'),
      state: fc.constantFrom('SCANNING', 'FINISHED', 'CANCELED'),
      ...figures('end_time', 'to_examine', 'skipped', 'issued', 'processed'),
    }),
    vdevs: some({ nas: some({ vdevs: some({ a: disk, b: disk }), ...figures('alloc_space', 'total_space') }) }),
  });
  return fuzz(
    status,
    (nas) => {
      const { damaged, usedShare, members, scan } = parseStatus('nas', JSON.stringify({ pools: { nas } }));
      const numbers = [
        damaged,
        usedShare,
        scan?.progress,
        scan?.repaired,
        scan?.endedAt,
        ...members.map(({ errors }) => errors),
      ];
      expect(numbers.filter((each) => each !== undefined && !(Number.isFinite(each) && each >= 0))).toEqual([]);
    },
    300,
  );
});

test("the keeper's socket refuses what is malformed, and hands on only plain names", options, async () => {
  const path = join(scratch(), 'keeper.sock');
  const echo = Object.fromEntries(Object.keys(VERBS).map((verb) => [verb, (input) => input]));
  const server = await serveKeeper(path, process.getuid(), echo);
  onTestFinished(() => server.close());
  const input = { volume: 't0123456789abcdef', snapshot: '0123456789abcdef' };
  await fuzz(
    mangled(...['seal', 'destroySnapshot'].map((verb) => JSON.stringify({ verb, input }))),
    async (text) => {
      const { result, error } = await json(connect(path).end(text));
      if (error) expect(error.fault).toBe('invalid');
      else expect(`${result.volume}@${result.snapshot}`).toMatch(/^[tf][\da-f]+@\w+$/);
    },
    200,
  );
});
