/** What the kernel's log says of resets, errors and the power supply. Only counts leave here. */
import type { Drive } from './drives.ts';

const RESET = /: (reset \S.* USB device|USB disconnect|hard resetting link|.*reset controller|controller is down)/;

export function powerFaultsIn(lines: string[]): number {
  return lines.filter((line) => /under-?voltage detected|over-current (condition|change)/i.test(line)).length;
}

export function faultsOf({ name, port }: Drive, lines: string[]): { resets: number; errors: number } {
  const atPort = (line: string): boolean => line.replace(/^(usb|nvme) /, '').startsWith(`${port}: `);
  // Another disk may have had its name before.
  const own = lines.slice(lines.findLastIndex((line) => line.includes(`[${name}] Attached SCSI`)) + 1);
  return {
    resets: lines.filter((line) => atPort(line) && RESET.test(line)).length,
    errors: own.filter((line) => /(I\/O|medium) error, dev (\w+),/.exec(line)?.[2] === name).length,
  };
}
