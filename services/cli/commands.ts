/** The commands that call a box. */
import type { Command } from 'commander';
import { addAgentCommands } from './agents.ts';
import { connect, type GlobalOptions } from './connection.ts';
import { fsck } from './fsck.ts';
import { addOperations, print } from './operations.ts';
import { addSetup } from './setup.ts';

export function addCommands(program: Command): void {
  const globals = (): GlobalOptions => program.opts<GlobalOptions>();

  program
    .command('fsck')
    .description('Check ledger, storage, shares, index and audit chain against each other; nothing is changed')
    .option('--quick', 'Without reading the files')
    .action(async ({ quick }: { quick?: boolean }) => {
      const { stderr } = process;
      const tell = (versions: number): void => void (stderr.isTTY && stderr.write(`${versions} versions\r`));
      const findings = await fsck(connect(globals()), quick, tell);
      print({ ...findings }, globals().json);
      if (!findings.clean) process.exitCode = 1;
    });

  program
    .command('apply-patch')
    .description('Make a file whole from the changes that a mount could not deliver')
    .argument('<patch>', "A .nas-patch under the spool's undelivered/; the file is written beside it")
    .argument('<file>', 'A copy of the file as it was, which is only read')
    .option('--force', 'Even if that is another version than the one that was changed')
    .action(async (patch: string, file: string, { force = false }: { force?: boolean }) => {
      const { applyKeptPatch } = await import('./undelivered.ts');
      print({ file: await applyKeptPatch(patch, file, force) }, globals().json);
    });

  addSetup(program);
  addAgentCommands(program);
  program.commands
    .find((command) => command.name() === 'connect')
    ?.option('--bundle', 'Write a .mcpb file, which Claude Desktop installs with a click');
  addOperations(program);
}
