import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Option, program } from 'commander';
import { table } from '../services/cli/render.ts';
import { benchEmbedded } from './embedded.ts';
import { benchZfs } from './zfs.ts';

const IMAGE = join(import.meta.dirname, '../out/agent-nas-generic-x86-64.img');

const { only, files } = program
  .name('scripts/bench')
  .addOption(new Option('--only <engine>', 'Measure one engine').choices(['embedded', 'zfs']))
  .addOption(
    new Option('--files <count>', 'The larger ZFS tree; the other is a tenth of it')
      .choices(['2000', '20000'])
      .default('20000'),
  )
  .parse()
  .opts<{ only?: string; files: string }>();

console.error('Measuring. This takes some minutes.');
if (only !== 'zfs') console.log(table(await benchEmbedded()));
if (only !== 'embedded' && existsSync(IMAGE)) console.log(table(await benchZfs(IMAGE, Number(files))));
else if (only !== 'embedded') {
  console.error('ZFS was not measured. It needs QEMU, and the image from: scripts/build-image generic-x86-64');
  process.exitCode = only ? 1 : 0;
}
