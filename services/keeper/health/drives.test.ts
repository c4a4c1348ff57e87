import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/box.ts';
import { drivesOf } from './drives.ts';
import { faultsOf, powerFaultsIn } from './kernel-log.ts';

test("the bays of an enclosure behind a hub are told apart, and have the enclosure's link", () => {
  const sys = scratch();
  const put = (file, text) => (
    mkdirSync(dirname(join(sys, file)), { recursive: true }),
    writeFileSync(join(sys, file), `${text}\n`)
  );
  const bridge = 'pci0/usb2/2-1/2-1.3';
  const paths = {
    sda: `${bridge}/2-1.3:1.0/host4/target4:0:0/4:0:0:0/block/sda`,
    sdb: `${bridge}/2-1.3:1.0/host4/target4:0:0/4:0:0:1/block/sdb`,
    sdc: 'pci0/ata3/host2/target2:0:0/2:0:0:0/block/sdc',
  };
  for (const [name, text] of Object.entries({ idVendor: '152d', idProduct: '0561', speed: 480 }))
    put(`${bridge}/${name}`, text);
  for (const [name, path] of Object.entries(paths)) {
    put(`${path}/queue/discard_max_bytes`, name === 'sdc' ? 2 ** 31 : 0);
    symlinkSync(join(sys, path), join(sys, name));
  }
  put('drivers/uas/bind', '');
  symlinkSync(join(sys, 'drivers/uas'), join(sys, bridge, '2-1.3:1.0/driver'));
  const device = (name, serial) => ({ name, serial, model: 'Disk ', size: 1e12, mountpoints: [] });
  expect(drivesOf([device('sda', 'A1'), device('sdb', 'A1'), device('sdc', 'C3')], sys)).toMatchObject([
    { label: 'Disk A1 (2-1.3:0)', identity: 'shared', usb: { id: '152d:0561', driver: 'uas', megabits: 480 } },
    { label: 'Disk A1 (2-1.3:1)', identity: 'shared', connection: 'usb', trims: false },
    { label: 'Disk C3', identity: 'own', connection: 'sata', port: 'ata3', trims: true },
  ]);
});

test("resets and errors in the kernel's log go to the disk that had them", () => {
  const log = [
    'I/O error, dev sda, sector 8 op 0x0:(READ) flags 0x0',
    'sd 4:0:0:0: [sda] Attached SCSI disk',
    'usb 2-1: reset SuperSpeed USB device number 2 using xhci_hcd',
    'usb 2-1.3: reset high-speed USB device number 4 using xhci_hcd',
    'usb 2-1: USB disconnect, device number 2',
    'critical medium error, dev sda, sector 2048 op 0x0:(READ) flags 0x0',
    'I/O error, dev sdaa, sector 8 op 0x1:(WRITE) flags 0x0',
    'ata3: hard resetting link',
    'nvme nvme0: I/O tag 4 (0004) QID 2 timeout, reset controller',
    'hwmon hwmon1: Undervoltage detected!',
  ];
  const ports = { sda: '2-1', sdb: 'ata3', sdc: 'ata1', nvme0n1: 'nvme0' };
  expect(Object.entries(ports).map(([name, port]) => faultsOf({ name, port }, log))).toEqual([
    { resets: 2, errors: 1 },
    { resets: 1, errors: 0 },
    { resets: 0, errors: 0 },
    { resets: 1, errors: 0 },
  ]);
  expect(powerFaultsIn(log)).toBe(1);
});
