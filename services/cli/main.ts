import { setFlagsFromString } from 'node:v8';
import { Command } from 'commander';
import { ApiError } from '../api/client.ts';
import { DEFAULTS } from '../core/limits.ts';
import { VERSION } from '../nasd/version.ts';
import { addAgentCommands } from './agents.ts';
import { boxUrl, connect, type GlobalOptions } from './connection.ts';
import { addOperations, print } from './operations.ts';
import { plain } from './render.ts';
import type { Refusal } from './scan.ts';
import { addServe } from './serve.ts';
import { addSetup } from './setup.ts';

// Otherwise V8 collects the whole heap after every few megabytes of buffers, which halves the speed of a stream.
setFlagsFromString('--external-memory-accounted-in-global-limit');

const program = new Command('nas')
  .description('Agent NAS: agents work on leased branches, and only a merge reaches main.')
  .version(VERSION)
  .option('--url <url>', "The box's address (default: $NAS_URL, or this computer)")
  .option('--token-file <file>', 'A file that holds the token (default: the token in $NAS_TOKEN)')
  .option('--profile <name>', 'A pairing that nas connect saved, for both the address and the token')
  .option('--json', "Print the box's reply as JSON")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError('Add --help to see how to use it.');

const globals = (): GlobalOptions => program.opts<GlobalOptions>();

/** Lists every name that was left out. A refusal fails the command. */
function finish({ refused, skipped = [], ...totals }: { refused: Refusal[]; skipped?: Refusal[] }): void {
  const { json } = globals();
  print(json ? { ...totals, refused, skipped } : { ...totals, refused: refused.length, skipped: skipped.length }, json);
  for (const { local, reason, litter } of json ? [] : [...skipped, ...refused]) {
    console.error(plain(`${litter ? 'Skipped' : 'Refused'} ${local}: ${reason}`));
  }
  if (refused.length) process.exitCode = 1;
}

addServe(program);

program
  .command('import')
  .description("Copy a local folder's contents into main; run it again to resume")
  .argument('<folder>', 'On this computer')
  .argument('<path>', 'On the box')
  .option('--tree <tree>', 'The tree', DEFAULTS.tree)
  .option('--checksum', 'Compare bytes even where size and time match')
  .action(async (folder: string, path: string, options: { tree: string; checksum?: boolean }) => {
    const { importFolder } = await import('./import.ts');
    finish(await importFolder(connect(globals()), folder, path, options));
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
    finish(await exportFolder(connect(globals()), path, folder, options));
  });

addSetup(program);
addAgentCommands(program);
addOperations(program);

function explain(error: Error): string {
  const { code } = (error.cause ?? error) as NodeJS.ErrnoException;
  if (error.message === 'fetch failed' || ['ECONNREFUSED', 'ECONNRESET', 'EPIPE'].includes(code ?? '')) {
    return `Cannot reach ${boxUrl(globals())} (${code ?? String(error.cause)}). Is the box running? Set NAS_URL or --url.`;
  }
  if (!(error instanceof ApiError)) return error.message;
  const { gate_id, proposal_id } = error.body.details as Record<string, string | undefined>;
  const hint = error.body.code === 'unauthenticated' ? ' Set NAS_TOKEN, or run nas login.' : '';
  return `${error.message}${hint} (${[error.body.code, gate_id, proposal_id].filter(Boolean).join(', ')})`;
}

// `nas ls | head` closes the pipe early, which is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof ApiError && globals().json) console.log(JSON.stringify({ error: error.body }, null, 2));
  else console.error(`nas: ${plain(explain(error as Error))}`);
  process.exitCode = 1;
}
