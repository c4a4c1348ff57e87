/**
 * Debian's Network UPS Tools: a driver, upsd and upsmon. They shut the box down by themselves, and go on if the keeper
 * ends. /etc/nut is a link to their folder in /run.
 */
import { randomBytes } from 'node:crypto';
import { existsSync, globSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { UpsReading } from '../../protocol/verbs.ts';
import { command, start } from '../command.ts';

export interface Device {
  driver: string;
  port: string;
  /** Each is `name=value`, or a flag. */
  options: string[];
}

/** rootfs-overlay/ has tmpfiles make it, so that its files are of NUT's group. */
const DIR = '/run/agent-nas-ups';
const DRIVERS = '/usr/lib/nut';
const UPS = 'ups@127.0.0.1';
/** Many a UPS says nothing for longer than NUT's usual 15 seconds. */
const SILENCE_SECONDS = 30;

/** From `nut-scanner --disp_parsable`. Its place on the bus is left out, since it changes with every plugging. */
export function deviceIn(scan: string): Device | undefined {
  const pattern = /^USB:driver="([\w-]+)",port="auto",vendorid="([\dA-F]{4})",productid="([\dA-F]{4})"/im;
  const [, driver, vendor, product] = pattern.exec(scan) ?? [];
  return driver ? { driver, port: 'auto', options: [`vendorid=${vendor}`, `productid=${product}`] } : undefined;
}

/** From `upsc`. A driver that has only just started has no word on the power. */
export function readingIn(listing: string): UpsReading | undefined {
  const values = new Map(
    [...listing.matchAll(/^([\w.]+): (.*)$/gm)].map(([, name, value = '']) => [name, value.trim()]),
  );
  const flags = values.get('ups.status')?.split(' ') ?? [];
  if (!flags.some((flag) => ['OL', 'OB', 'OFF', 'BYPASS'].includes(flag))) return undefined;
  const figure = (name: string): number | undefined => {
    const value = Math.round(parseFloat(values.get(name) ?? ''));
    return value >= 0 && Number.isFinite(value) ? value : undefined;
  };
  const [maker = '', model = ''] = ['mfr', 'model'].map(
    (name) => values.get(`ups.${name}`) ?? values.get(`device.${name}`),
  );
  return {
    model: (model.startsWith(maker) ? model : `${maker} ${model}`).trim().slice(0, 100) || 'USB',
    // It runs on its battery to test it, too.
    onBattery: flags.includes('OB') && !flags.includes('CAL'),
    isLow: flags.includes('LB'),
    needsBattery: flags.includes('RB'),
    charge: figure('battery.charge'),
    load: figure('ups.load'),
    runtime: figure('battery.runtime'),
  };
}

function sectionOf({ driver, port, options }: Device): string {
  const lines = [`driver=${driver}`, `port=${port}`, ...options].map((option) => option.replace(/=(.*)/, ' = "$1"'));
  return ['[ups]', ...lines, ''].join('\n');
}

export class Nut {
  /** Where upsmon leaves the UPS's status as it shuts the box down. */
  readonly lastWords: string;

  constructor(state: string) {
    this.lastWords = join(state, 'ups-shutdown');
  }

  hasDriver(name: string): boolean {
    return !['upsd', 'upsmon'].includes(name) && existsSync(join(DRIVERS, name));
  }

  /** The USB devices that NUT's udev rules have given to its group. Looking opens none. */
  plugged(): string[] {
    const { gid } = statSync(DIR);
    return globSync('/dev/bus/usb/*/*').filter((node) => statSync(node, { throwIfNoEntry: false })?.gid === gid);
  }

  async scan(): Promise<Device | undefined> {
    return deviceIn((await start('nut-scanner', ['--usb_scan', '--disp_parsable', '--quiet'])).stdout ?? '');
  }

  /** Those that already run for this device are left running, unless the driver is wanted `afresh`. */
  async run(device: Device, afresh: boolean): Promise<void> {
    const [file, section] = [join(DIR, 'ups.conf'), sectionOf(device)];
    if (!existsSync(file) || readFileSync(file, 'utf8') !== section) {
      await this.stop();
      for (const [name, lines] of Object.entries(this.#settings()))
        writeFileSync(join(DIR, name), [...lines, ''].join('\n'), { mode: 0o640 });
      writeFileSync(file, section, { mode: 0o640 });
    }
    await command('systemctl', [afresh ? 'restart' : 'start', `nas-ups@${device.driver}.service`]);
    await command('systemctl', ['start', 'nut-server.service', 'nut-monitor.service']);
  }

  async stop(): Promise<void> {
    const file = join(DIR, 'ups.conf');
    // The last step of a shutdown needs the settings, to have the UPS cut the power.
    if (!existsSync(file) || existsSync(join(DIR, 'killpower'))) return;
    // upsmon goes first, or it would take the others' end for the battery's.
    await command('systemctl', ['stop', 'nut-monitor.service']);
    await command('systemctl', ['stop', 'nut-server.service', 'nas-ups@*.service']);
    rmSync(file);
  }

  async read(): Promise<UpsReading | undefined> {
    return readingIn((await start('upsc', [UPS])).stdout ?? '');
  }

  #settings(): Record<string, string[]> {
    const secret = randomBytes(16).toString('hex');
    return {
      'nut.conf': ['MODE=standalone'],
      'upsd.conf': ['LISTEN 127.0.0.1 3493', `MAXAGE ${SILENCE_SECONDS}`],
      'upsd.users': ['[monitor]', `password = ${secret}`, 'upsmon primary'],
      'upsmon.conf': [
        `MONITOR ${UPS} 1 monitor ${secret} primary`,
        `SHUTDOWNCMD "timeout 5 upsc ${UPS} ups.status > ${this.lastWords}; systemctl --no-block start poweroff.target --job-mode=replace-irreversibly"`,
        `POWERDOWNFLAG ${join(DIR, 'killpower')}`,
        `DEADTIME ${SILENCE_SECONDS}`,
        'FINALDELAY 0',
        // A UPS that is switched off while the box runs is not what feeds it.
        'OFFDURATION -1',
        // Otherwise a device that never answers has the system disk written every five seconds.
        'POLLFAIL_LOG_THROTTLE_MAX 0',
        'NOCOMMWARNTIME 86400',
      ],
    };
  }
}
