import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Option, program } from 'commander';
import { table } from '../services/cli/render.ts';
import { benchChores } from './chores/chores.ts';
import { benchControlRoom } from './control-room.ts';
import { benchEmbedded } from './embedded.ts';
import { benchFairness } from './fairness.ts';
import { benchFinding } from './finding.ts';
import { benchFolders } from './folders.ts';
import { benchGateways } from './gateways.ts';
import { benchImport, benchZfsImport } from './import.ts';
import { benchIndexing } from './indexing.ts';
import { benchJudging } from './judging.ts';
import { benchLargeWork } from './large-work.ts';
import { benchLoad } from './load.ts';
import type { Row } from './measure.ts';
import { benchMigration } from './migration.ts';
import { benchMounts } from './mounts.ts';
import { benchPatterns, benchReading } from './reading.ts';
import { benchReplay } from './replay/replay.ts';
import { benchRows } from './rows.ts';
import { benchScale } from './scale.ts';
import { benchPasses, benchShares } from './shares.ts';
import { benchSpace } from './space.ts';
import { benchTimeline } from './timeline.ts';
import { benchUploads } from './uploads.ts';
import { benchZfsLoad } from './zfs-load.ts';
import { benchZfsShares } from './zfs-shares.ts';
import { benchZfsThinning } from './zfs-thinning.ts';
import { benchZfs } from './zfs.ts';

const IMAGE = join(import.meta.dirname, '../out/agent-nas-generic-x86-64.img');

function image(): string {
  if (existsSync(IMAGE)) return IMAGE;
  return program.error('ZFS was not measured. It needs QEMU, and the image from: scripts/build-image generic-x86-64');
}

const PARTS: Record<string, () => Promise<Row[]>> = {
  embedded: benchEmbedded,
  reading: benchReading,
  patterns: benchPatterns,
  chores: benchChores,
  indexing: benchIndexing,
  import: benchImport,
  'control-room': benchControlRoom,
  folders: benchFolders,
  timeline: benchTimeline,
  finding: benchFinding,
  uploads: benchUploads,
  mounts: benchMounts,
  rows: benchRows,
  shares: benchShares,
  passes: benchPasses,
  gateways: benchGateways,
  load: benchLoad,
  fairness: benchFairness,
  'large-work': benchLargeWork,
  scale: benchScale,
  space: benchSpace,
  migration: benchMigration,
  judging: benchJudging,
  replay: benchReplay,
  zfs: () => benchZfs(image(), Number(files)),
  'zfs-import': () => benchZfsImport(image(), Number(files)),
  'zfs-shares': () => benchZfsShares(image()),
  'zfs-load': () => benchZfsLoad(image()),
  'zfs-thinning': () => benchZfsThinning(image()),
};

const { only, files } = program
  .name('scripts/bench')
  .addOption(new Option('--only <part>', 'Measure one part').choices(Object.keys(PARTS)))
  .addOption(
    new Option('--files <count>', 'The small files of the parts zfs and zfs-import')
      .choices(['2000', '20000'])
      .default('20000'),
  )
  .parse()
  .opts<{ only?: string; files: string }>();

console.error('Measuring. A part takes some minutes, and all of them some hours.');
for (const [part, bench] of Object.entries(PARTS)) if (part === (only ?? part)) console.log(table(await bench()));
