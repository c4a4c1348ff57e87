/**
 * A UPS on the guest's USB. QEMU has none, so the guest's kernel plays one: a HID Power Device gadget on a loopback
 * controller, which udev, nut-scanner and usbhid-ups cannot tell from a real one.
 */
import type { Shell } from './shell.ts';

const GADGET = '/sys/kernel/config/usb_gadget/ups';
/** GADGET_HID_WRITE_GET_REPORT, which sets the answer to requests for a report. */
const SET_ANSWER = '0x40486742';

const DESCRIPTOR = [
  '05 84 09 04 a1 01 09 24 a1 02', // UPS, PowerSummary
  '85 01 05 85 15 00 25 64 75 08 95 01 09 66 b1 02', // Report 1: RemainingCapacity,
  '27 ff ff 00 00 75 10 09 68 b1 02', // RunTimeToEmpty,
  '05 84 09 02 a1 02 05 85 25 01 75 08', // and in PresentStatus, a byte each:
  '09 d0 b1 02 09 45 b1 02 09 42 b1 02 09 4b b1 02 c0', // ACPresent, Discharging, BelowRemainingCapacityLimit, NeedReplacement
  '05 84 16 ff ff 26 ff 7f 75 10 85 02 09 57 b1 02', // Report 2: DelayBeforeShutdown
  '85 03 09 56 b1 02 c0 c0', // Report 3: DelayBeforeStartup
].join(' ');

export interface Power {
  charge: number;
  runtime: number;
  onBattery?: boolean;
  isLow?: boolean;
  isWorn?: boolean;
}

function answering(...report: number[]): string {
  const packed = `pack("CCSa68", ${report[0]}, 0, ${report.length}, pack("C*", ${report.join(', ')}))`;
  return `perl -e 'open(F, "+<", "/dev/hidg0") and ioctl(F, ${SET_ANSWER}, $r = ${packed}) or die $!'`;
}

function reporting({ charge, runtime, onBattery = false, isLow = false, isWorn = false }: Power): string {
  return answering(1, charge, runtime & 255, runtime >> 8, ...[!onBattery, onBattery, isLow, isWorn].map(Number));
}

/** It has the ids of an APC Back-UPS. */
export async function plugUps(shell: Shell, power: Power): Promise<void> {
  await shell.run(`modprobe -a dummy_hcd libcomposite usb_f_hid
    mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
    if [ ! -d ${GADGET} ]; then
      mkdir ${GADGET}; cd ${GADGET}; mkdir strings/0x409 configs/c.1 functions/hid.0
      echo 0x051d >idVendor; echo 0x0002 >idProduct
      echo Acme >strings/0x409/manufacturer; echo 'Steady 700' >strings/0x409/product; echo 42 >strings/0x409/serialnumber
      echo 8 >functions/hid.0/report_length; echo 1 >functions/hid.0/no_out_endpoint
      base64 -d <<<${Buffer.from(DESCRIPTOR.replaceAll(' ', ''), 'hex').toString('base64')} >functions/hid.0/report_desc
      ln -s functions/hid.0 configs/c.1
    fi
    echo dummy_udc.0 >${GADGET}/UDC
    ${[reporting(power), answering(2, 255, 255), answering(3, 255, 255)].join('\n')}`);
}

export async function setUpsPower(shell: Shell, power: Power): Promise<void> {
  await shell.run(reporting(power));
}

export async function pullUps(shell: Shell): Promise<void> {
  await shell.run(`echo >${GADGET}/UDC`);
}
