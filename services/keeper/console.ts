import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { createInterface } from 'node:readline';
import { ReadStream } from 'node:tty';
import type { Status } from '../protocol/verbs.ts';

/** The screen, and the serial port that the board names. */
function consoles(): string[] {
  return readFileSync('/sys/class/tty/console/active', 'utf8')
    .trim()
    .split(' ')
    .map((name) => `/dev/${name}`);
}

const HOLDUPS = {
  waiting: "Waiting up to 2 minutes for all the pool's disks. Nothing is being written.",
  stale:
    'Not started: the disks that are here may lack the latest changes. Connect the others, or see the control room.',
  diverged: "Not started: the pool's disks were used apart, and each holds changes of its own. See the control room.",
  foreign: 'Not started: another computer has used the pool, and did not export it. See the control room.',
};

/** What somebody at the box's screen should know. */
export function banner(status: Status, setupCode: string): string {
  const addresses = Object.values(networkInterfaces()).flatMap((each) => each ?? []);
  const urls = addresses
    .filter(({ internal, family }) => !internal && family === 'IPv4')
    .map(({ address }) => `http://${address}`);
  const storage = {
    none: 'No pool yet. Make or import one with: nas setup',
    missing: status.holdup
      ? HOLDUPS[status.holdup.reason]
      : "Storage missing: the pool's disks were not found. Nothing is being written.",
    locked: 'Locked. Unlock it in the control room.',
    online: 'Ready.',
    suspended:
      "The pool's disks have dropped out. Check their cables and power. The box carries on when they are back.",
  };
  return [
    `Agent NAS: ${status.name}`,
    urls.length ? [`http://${status.name}.local`, ...urls].join('  ') : 'No network. Connect a cable.',
    status.claimed ? storage[status.pool] : `Set-up code: ${setupCode}    On another computer, run: nas setup`,
    ...(status.claimed ? ['Locked out? Type "reset password" or "reset network", and press Enter.'] : []),
  ].join('\r\n  ');
}

export function show(text: string): void {
  for (const device of consoles()) {
    try {
      using opened = new DisposableStack();
      const flags = constants.O_WRONLY | constants.O_NOCTTY | constants.O_NONBLOCK;
      writeSync(opened.adopt(openSync(device, flags), closeSync), `\r\n\r\n  ${text}\r\n\r\n`);
    } catch {
      // A box may lack a screen or a serial port.
    }
  }
}

/** Answers the lines that are typed there. Each command gives the words to show. */
export function obey(commands: Record<string, () => Promise<string>>): void {
  const answer = (line: string): void => {
    const words =
      line
        .toLowerCase()
        .match(/[a-z]+/g)
        ?.join(' ') ?? '';
    if (Object.hasOwn(commands, words)) commands[words]?.().then(show, (error: Error) => show(error.message));
  };
  for (const device of consoles()) {
    try {
      const input = new ReadStream(openSync(device, constants.O_RDONLY | constants.O_NOCTTY | constants.O_NONBLOCK));
      createInterface({ input, terminal: false })
        .on('line', answer)
        .on('error', () => undefined);
    } catch {
      // As in `show`.
    }
  }
}
