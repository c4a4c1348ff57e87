/** All that the check of the hardware can find. The control room words each as `hardware.found.NAME` and `hardware.fix.NAME`. */
import { byteSize } from '../../plumbing/byte-size.ts';

export const STATUSES = ['ok', 'warning', 'failed', 'unknown'] as const;

interface Meaning {
  status: (typeof STATUSES)[number];
  detail: string;
  /** What to do about it. */
  fix?: string;
}

const ok = (detail: string): Meaning => ({ status: 'ok', detail });
const warning = (detail: string, fix: string): Meaning => ({ status: 'warning', detail, fix });
const failed = (detail: string, fix: string): Meaning => ({ status: 'failed', detail, fix });
const unknown = (detail: string, fix: string): Meaning => ({ status: 'unknown', detail, fix });

export const CHECKS = {
  board: ok('{board}, with {processor}. Cores: {cores}.'),
  system: ok('Agent NAS {version}, Linux {kernel}, ZFS {zfs}.'),
  memory: ok('{memory_bytes} of memory.'),
  memory_low: warning('Only {memory_bytes} of memory.', 'The box needs 2 GB. Add memory, or use another computer.'),
  power_weak: failed(
    'The power has fallen short since the box started. Times: {count}.',
    "Use the maker's own power supply, and give USB disks a powered hub or enclosure.",
  ),
  clock: ok('The clock is set by a time server.'),
  clock_unset: warning(
    'The clock has not reached a time server.',
    'Let the box reach the internet on UDP port 123, or have your router name a time server.',
  ),
  clock_wrong: failed(
    "The box's clock is {minutes} minutes away from this device's, and has not reached a time server.",
    'Let the box reach the internet on UDP port 123, or have your router name a time server.',
  ),
  clock_client: warning(
    "This device's clock is {minutes} minutes away from the box's, which a time server sets.",
    "Set this device's clock.",
  ),
  ups: ok('A UPS answers, and is on mains power.'),
  ups_none: ok('There is no UPS. The box needs none, but one would shut it down cleanly in a power cut.'),
  ups_battery: warning('The UPS is on battery.', 'Check that it is plugged in, and that the power is on.'),
  ups_worn: warning('The battery of the UPS is worn out.', 'Replace the battery.'),
  ups_silent: warning('The UPS does not answer.', 'Check its USB cable, and its settings under System.'),
  usb: ok('USB at {megabits} Mbit/s, by bridge {usb_id} and driver {driver}.'),
  usb_slow: warning(
    'USB at only {megabits} Mbit/s, by bridge {usb_id} and driver {driver}.',
    'Use a USB 3 port, which is often blue, and a USB 3 cable. Push the plug fully in.',
  ),
  smart: ok('Its own health report (SMART) is good.'),
  smart_failing: failed('It expects to fail.', 'Check your backup, and replace the disk now.'),
  smart_test_failed: failed('It has failed a self-test.', 'Check your backup, and replace the disk.'),
  smart_bad_sectors: warning(
    'Bad sectors: {count}.',
    'Run a long self-test. Replace the disk if it is new, or if the number grows.',
  ),
  smart_worn_out: warning('It has had all the writes that it was made for.', 'Replace it soon.'),
  smart_hot: warning('It is too hot.', 'Give it more air, or a fan.'),
  smart_bridge: unknown(
    'Its USB enclosure does not pass on its health report (SMART).',
    'The box cannot warn you before it fails. Keep a mirror and a backup, or use another enclosure.',
  ),
  smart_no_smart: unknown(
    'It keeps no health report (SMART), as is usual for sticks and cards.',
    'The box cannot warn you before it fails. Keep a backup of any files on it.',
  ),
  smart_no_answer: unknown(
    'It did not give its health report (SMART).',
    'Check its cable and its power, and check again.',
  ),
  serial_shared: warning(
    "It has the same serial number as another disk, which is the enclosure's doing.",
    'Mark which disk is in which bay, so that you replace the right one.',
  ),
  serial_missing: warning(
    'It tells no serial number.',
    'Mark the disk and its port, so that you replace the right one.',
  ),
  cache: ok('Its write cache is off, or is emptied when the box asks.'),
  cache_unflushed: warning(
    'It has a write cache that its enclosure hides, so a power cut can lose what seemed saved.',
    'Use another enclosure, or put the box and the disk on a UPS.',
  ),
  cache_unknown: unknown(
    'Its enclosure claims that it has no write cache, and the disk cannot be asked.',
    'If it has one, a power cut can lose what seemed saved. A UPS guards against that.',
  ),
  log: ok('Its connection has been steady since the box started.'),
  log_faults: warning(
    'Its connection has faltered since the box started. Resets: {resets}. Errors: {errors}.',
    'Unless you unplugged it, try another cable or port, and give it its own power supply.',
  ),
  pool: ok('Written at {write_bytes}/s and read back intact at {read_bytes}/s.'),
  pool_slow: warning(
    'Written at {write_bytes}/s and read back intact at {read_bytes}/s. That is slow.',
    'Check again when the box is idle. Then look for a USB 2 port, or a failing disk.',
  ),
  pool_troubled: failed('Disks that are missing or have given errors: {count}.', 'See Storage.'),
  pool_no_pool: unknown('There is no open pool to test.', 'Finish the set-up, or unlock the box, and check again.'),
  pool_no_space: unknown('It was not tested, because less than 1 GB is free.', 'Free some space, and check again.'),
  pool_differs: failed(
    'What was read back is not what was written.',
    'Suspect the memory. Do not trust this computer with your files until it passes a memory test.',
  ),
  pool_stuck: failed('The disks do not answer.', 'Check their cables and their power.'),
  pool_error: failed('Writing or reading failed.', 'See Storage. The support report has the cause.'),
  link: ok('The cable runs at {megabits} Mbit/s.'),
  link_slow: warning(
    'The cable runs at only {megabits} Mbit/s.',
    'Use a gigabit port of your router, and try another cable.',
  ),
  link_half: warning(
    'The cable carries one direction at a time (half duplex), at {megabits} Mbit/s.',
    "Try another cable, and set the router's port to automatic.",
  ),
  link_unknown: unknown(
    'The network card does not tell its speed.',
    'That is usual in a virtual machine. Go by the measured speed.',
  ),
  speed: ok('From the box {down_bytes}/s, and to it {up_bytes}/s.'),
  speed_slow: warning(
    'From the box {down_bytes}/s, and to it {up_bytes}/s. That is slow.',
    'Wi-Fi is the usual cause. Check again from a computer on a cable.',
  ),
  speed_unknown: unknown(
    'The speed between this device and the box was not measured.',
    'Check again, from a computer on the same network.',
  ),
  name: ok('This device finds the box by its .local name (mDNS).'),
  name_announced: ok(
    'The box announces its .local name (mDNS). This device used another address, so it may not hear that.',
  ),
  name_silent: failed(
    'The box does not answer to its .local name (mDNS).',
    'Restart the box. Until then, use its IP address.',
  ),
};

export type Check = keyof typeof CHECKS;
export const CHECK_NAMES = Object.keys(CHECKS) as Check[];

export function wordsFor(check: Check, values: Record<string, unknown>): Pick<Meaning, 'detail' | 'fix'> {
  const { detail, fix } = CHECKS[check];
  const shown = (_: string, name: string): string =>
    name.endsWith('bytes') ? byteSize(Number(values[name])) : String(values[name]);
  return { detail: detail.replace(/\{(\w+)\}/g, shown), fix };
}
