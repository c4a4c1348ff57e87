/** The commands that connect an agent. Each loads its code when it runs, which keeps the others quick to start. */
import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import { CLIENT_NAMES, SERVER_NAME, type ClientName } from '../gateways/discovery/clients.ts';
import type { ConnectOptions } from './connect.ts';
import { connect, type GlobalOptions } from './connection.ts';
import type { MountSettings } from './mount.ts';
import type { RunSettings } from './run.ts';

function serverName(text: string): string {
  if (!/^[a-z\d][\w-]{0,63}$/i.test(text)) throw new InvalidArgumentError('Use letters, digits, "_" and "-".');
  return text;
}

export function addAgentCommands(program: Command): void {
  const globals = (): GlobalOptions => program.opts<GlobalOptions>();
  program
    .command('connect')
    .description("Ask the box's owner for a lease, and give an MCP client its settings")
    .addArgument(new Argument('[client]', 'Leave it out for settings in the usual form').choices(CLIENT_NAMES))
    .option('--write', "Put the settings in the client's file, instead of printing them")
    .option('--file <file>', 'Write to this file instead of the usual one')
    .option('--direct', 'Connect over HTTP, with the token in the settings, instead of through nas mcp')
    .option('--again', 'Ask for a new lease even if the saved one is alive')
    .option('--role <role>', "The role to ask for (default: the client's name)")
    .option('--for <person>', 'The member of the household whose agent it is to be')
    .option('--name <text>', 'What the owner is told is asking (default: the client and this computer)')
    .option('--server <name>', "The server's name in the settings", serverName, SERVER_NAME)
    .action(async (client: ClientName | undefined, options: ConnectOptions) => {
      await (await import('./connect.ts')).connectClient(client, { ...globals(), ...options });
    });

  program
    .command('mcp')
    .description("Bridge an MCP client on standard input and output to the box, in a run of this process's own")
    .action(async () => (await import('./mcp.ts')).runBridge(globals()));

  program
    .command('mount')
    .description("Mount the lease's branch as a folder, until this command is stopped")
    .argument('<dir>', 'Made if it is missing')
    .option('--branch <branch>', 'Instead of the current one')
    .option('--read-only', 'Refuse every change')
    .option('--sync', 'Make each close wait for the box, even in a burst of small files')
    .option('--spool <dir>', 'Where large files are held while they are written')
    .addOption(new Option('--serve-as <uid>').argParser(Number).hideHelp())
    .addOption(new Option('--for-samba').hideHelp())
    .action(async (dir: string, options: MountSettings) =>
      (await import('./mount.ts')).runMount(connect(globals()), dir, options),
    );

  program
    .command('run')
    .description('Run a command in a mount of a fresh branch, show what it changed, and propose that')
    .argument('<command...>', 'After --')
    .option('--intent <text>', 'Why, for the person who reviews it')
    .option('--checks <a,b>', 'Checks to run', (text) => text.split(/[\s,]+/))
    .option('--no-propose', 'Leave the work on its branch')
    .action(async (command: string[], options: RunSettings) => {
      process.exitCode = await (await import('./run.ts')).runCommand(connect(globals()), command, options);
    });

  program
    .command('doctor')
    .description('Say why a connection to the box fails, and what to do')
    .option('--hardware', "Check the box's disks, network and clock instead, as its owner")
    .option('--report', 'The same, as a report without secrets or serial numbers')
    .action(async ({ hardware, report }: { hardware?: true; report?: true }) => {
      const isWell = await (hardware || report
        ? (await import('./doctor-hardware.ts')).checkHardware({ ...globals(), report })
        : (await import('./doctor.ts')).doctor(globals()));
      if (!isWell) process.exitCode = 1;
    });
}
