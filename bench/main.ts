import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Option, program } from 'commander';
import { table } from '../services/cli/render.ts';
import { benchControlRoom } from './control-room.ts';
import { benchEmbedded } from './embedded.ts';
import { benchGateways } from './gateways.ts';
import { benchMounts } from './mounts.ts';
import { benchReading } from './reading.ts';
import { benchZfs } from './zfs.ts';

const IMAGE = join(import.meta.dirname, '../out/agent-nas-generic-x86-64.img');

const { only, files } = program
  .name('scripts/bench')
  .addOption(
    new Option('--only <part>', 'Measure one part').choices([
      'embedded',
      'reading',
      'control-room',
      'mounts',
      'gateways',
      'zfs',
    ]),
  )
  .addOption(
    new Option('--files <count>', 'The larger ZFS tree; the other is a tenth of it')
      .choices(['2000', '20000'])
      .default('20000'),
  )
  .parse()
  .opts<{ only?: string; files: string }>();

console.error('Measuring. This takes some minutes.');
const wants = (part: string): boolean => part === (only ?? part);
if (wants('embedded')) console.log(table(await benchEmbedded()));
if (wants('reading')) console.log(table(await benchReading()));
if (wants('control-room')) console.log(table(await benchControlRoom()));
if (wants('mounts')) console.log(table(await benchMounts()));
if (wants('gateways')) console.log(table(await benchGateways()));
if (wants('zfs') && existsSync(IMAGE)) console.log(table(await benchZfs(IMAGE, Number(files))));
else if (wants('zfs')) {
  console.error('ZFS was not measured. It needs QEMU, and the image from: scripts/build-image generic-x86-64');
  process.exitCode = only ? 1 : 0;
}
