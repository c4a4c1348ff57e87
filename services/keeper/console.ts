import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import type { Status } from './protocol.ts';

const CONSOLES = ['/dev/tty1', '/dev/ttyS0'];

/** What somebody at the box's screen should know. */
export function banner(status: Status, setupCode: string): string {
  const addresses = Object.values(networkInterfaces()).flatMap((each) => each ?? []);
  const urls = addresses
    .filter(({ internal, family }) => !internal && family === 'IPv4')
    .map(({ address }) => `http://${address}`);
  const storage = {
    none: 'No pool yet. Make or import one with: nas setup',
    missing: "Storage missing: the pool's disks were not found. Nothing is being written.",
    online: 'Ready.',
  };
  return [
    `Agent NAS: ${status.name}`,
    urls.length ? [`http://${status.name}.local`, ...urls].join('  ') : 'No network. Connect a cable.',
    status.claimed ? storage[status.pool] : `Set-up code: ${setupCode}    On another computer, run: nas setup`,
  ].join('\r\n  ');
}

export function show(text: string): void {
  for (const device of CONSOLES) {
    try {
      using opened = new DisposableStack();
      const flags = constants.O_WRONLY | constants.O_NOCTTY | constants.O_NONBLOCK;
      writeSync(opened.adopt(openSync(device, flags), closeSync), `\r\n\r\n  ${text}\r\n\r\n`);
    } catch {
      // Most boxes lack one of the two.
    }
  }
}
