/** What the check of the hardware learns of the computer itself. */
import { existsSync, readdirSync } from 'node:fs';
import { cpus, machine, release, totalmem } from 'node:os';
import { basename } from 'node:path';
import type { Hardware } from '../../protocol/health-verbs.ts';
import { start } from '../command.ts';
import { attribute, targetOf } from './drives.ts';

export function boardFacts(): Pick<Hardware, 'board' | 'processor' | 'cores' | 'memory' | 'kernel' | 'zfs'> {
  const maker = ['sys_vendor', 'product_name'].map((name) => attribute(`/sys/class/dmi/id/${name}`));
  return {
    board: attribute('/sys/firmware/devicetree/base/model') || maker.join(' ').trim(),
    processor: cpus()[0]?.model.replace(/^unknown$/, '') || machine(),
    cores: cpus().length,
    memory: totalmem(),
    kernel: release(),
    zfs: attribute('/sys/module/zfs/version'),
  };
}

export function wiredLinks(net = '/sys/class/net'): Hardware['links'] {
  return readdirSync(net)
    .map((card) => `${net}/${card}`)
    .filter((card) => existsSync(`${card}/device`) && attribute(`${card}/carrier`) === '1')
    .map((card) => {
      // A virtual card says -1 and "unknown".
      const [megabits, duplex] = [Number(attribute(`${card}/speed`)), attribute(`${card}/duplex`)];
      return {
        driver: basename(targetOf(`${card}/device/driver`)),
        megabits: megabits > 0 ? megabits : undefined,
        duplex: ['full', 'half'].includes(duplex) ? duplex : undefined,
      };
    });
}

/** By way of Avahi, which has an answer only for a name that it has announced. */
export async function answersTo(name: string): Promise<boolean> {
  return !(await start('getent', ['--service=mdns4_minimal', 'ahostsv4', `${name}.local`])).failed;
}
