/** `nas import` and `nas export`, which need nothing of the operation table. */
import type { Command } from 'commander';
import { DEFAULTS } from '../core/base/limits.ts';
import type { Refusal } from '../transfer/scan.ts';
import { connect, type GlobalOptions } from './connection.ts';
import { plain, render } from './render.ts';

/** Lists every name that was left out. A refusal fails the command. */
function finish(
  { refused, skipped = [], ...totals }: { refused: Refusal[]; skipped?: Refusal[] },
  { json }: GlobalOptions,
): void {
  if (json) console.log(JSON.stringify({ ...totals, refused, skipped }, null, 2));
  else console.log(render({ ...totals, refused: refused.length, skipped: skipped.length }));
  for (const { local, reason, litter } of json ? [] : [...skipped, ...refused]) {
    console.error(plain(`${litter ? 'Skipped' : 'Refused'} ${local}: ${reason}`));
  }
  if (refused.length) process.exitCode = 1;
}

export function addTransfers(program: Command): void {
  const globals = (): GlobalOptions => program.opts<GlobalOptions>();

  program
    .command('import')
    .description("Copy a local folder's contents into main; run it again to resume")
    .argument('<folder>', 'On this computer')
    .argument('<path>', 'On the box')
    .option('--tree <tree>', 'The tree', DEFAULTS.tree)
    .option('--checksum', 'Compare bytes even where size and time match')
    .action(async (folder: string, path: string, options: { tree: string; checksum?: boolean }) => {
      const { importFolder } = await import('../transfer/import.ts');
      const { progressBar } = await import('./progress.ts');
      const report = await importFolder(connect(globals()), folder, path, options, (total) =>
        progressBar('Importing', total),
      );
      finish(report, globals());
    });

  program
    .command('export')
    .description("Copy a folder's contents from main to this computer")
    .argument('<path>', 'On the box')
    .argument('<folder>', 'On this computer')
    .option('--tree <tree>', 'The tree')
    .option('--branch <branch>', 'From this branch instead')
    .option('--commit <commit>', 'As of this commit')
    .option('--overwrite', 'Replace local files that differ')
    .action(async (path: string, folder: string, options: object) => {
      const { exportFolder } = await import('./export.ts');
      finish(await exportFolder(connect(globals()), path, folder, options), globals());
    });
}
