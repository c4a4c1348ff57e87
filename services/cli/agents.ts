/** The commands that connect an agent. Each loads its code when it runs, which keeps the others quick to start. */
import { Argument, InvalidArgumentError, type Command } from 'commander';
import { CLIENT_NAMES, SERVER_NAME, type ClientName } from '../gateways/discovery/clients.ts';
import type { ConnectOptions } from './connect.ts';
import type { GlobalOptions } from './connection.ts';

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
    .command('doctor')
    .description('Say why a connection to the box fails, and what to do')
    .action(async () => {
      if (!(await (await import('./doctor.ts')).doctor(globals()))) process.exitCode = 1;
    });
}
