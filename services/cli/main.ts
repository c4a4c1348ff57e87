import { Command } from 'commander';
import { ApiError } from '../api/client.ts';
import { VERSION } from '../nasd/version.ts';
import { tuneHeapForStreams } from '../plumbing/heap.ts';
import { boxUrl, type GlobalOptions } from './connection.ts';
import { plain } from './render.ts';
import { addServe } from './serve.ts';
import { addTransfers } from './transfers.ts';

tuneHeapForStreams();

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

addServe(program);
addTransfers(program);
// Those start sooner, and the servers stay smaller, without the other commands.
if (!['serve', 'keeper', 'import', 'export'].includes(process.argv[2] ?? ''))
  (await import('./commands.ts')).addCommands(program);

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
