import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Option, program } from 'commander';
import { table } from '../services/cli/render.ts';
import { benchControlRoom } from './control-room.ts';
import { benchEmbedded } from './embedded.ts';
import { benchGateways } from './gateways.ts';
import { benchLoad } from './load.ts';
import { benchMounts } from './mounts.ts';
import { benchReading } from './reading.ts';
import { benchScale } from './scale.ts';
import { benchZfs } from './zfs.ts';

const IMAGE = join(import.meta.dirname, '../out/agent-nas-generic-x86-64.img');

const PARTS = {
  embedded: benchEmbedded,
  reading: benchReading,
  'control-room': benchControlRoom,
  mounts: benchMounts,
  gateways: benchGateways,
  load: benchLoad,
  scale: benchScale,
};

const { only, files } = program
  .name('scripts/bench')
  .addOption(new Option('--only <part>', 'Measure one part').choices([...Object.keys(PARTS), 'zfs']))
  .addOption(
    new Option('--files <count>', 'The larger ZFS tree; the other is a tenth of it')
      .choices(['2000', '20000'])
      .default('20000'),
  )
  .parse()
  .opts<{ only?: string; files: string }>();

console.error('Measuring. A part takes some minutes, and all of them over an hour.');
const wants = (part: string): boolean => part === (only ?? part);
for (const [part, bench] of Object.entries(PARTS)) if (wants(part)) console.log(table(await bench()));
if (wants('zfs') && existsSync(IMAGE)) console.log(table(await benchZfs(IMAGE, Number(files))));
else if (wants('zfs')) {
  console.error('ZFS was not measured. It needs QEMU, and the image from: scripts/build-image generic-x86-64');
  process.exitCode = only ? 1 : 0;
}
