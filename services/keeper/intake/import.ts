import { createInterface } from 'node:readline';
import { outputOf, start } from '../command.ts';
import type { Report } from '../jobs.ts';
import type { Door } from '../protocol.ts';

interface Printed {
  imported?: number;
  unchanged?: number;
  refused?: { local: string; reason: string }[];
  error?: { message: string };
}

const MOST_NAMED = 5;

function asClient({ port, token }: Door, args: string[]): ReturnType<typeof start> {
  return start('nas', ['--json', ...args], { env: { NAS_URL: `127.0.0.1:${port}`, NAS_TOKEN: token } });
}

export async function ensureTree(door: Door, tree: string): Promise<void> {
  const result = await asClient(door, ['tree', 'create', '--', tree]);
  if (!result.stdout?.includes('"already_exists"')) outputOf(result);
}

/** Runs `nas import` on a folder that only root can read. Gives the words that sum it up. */
export async function importFolder(
  door: Door,
  folder: string,
  tree: string,
  into: string,
  report: Report,
): Promise<string> {
  report('Counting the files');
  const child = asClient(door, ['import', `--tree=${tree}`, '--', folder, into]);
  createInterface(child.stderr).on('line', (line) => {
    const [, percent, rest] = /(\d+)% +(.*)/.exec(line) ?? [];
    if (rest) report(rest.replace(/ +/g, ' '), Number(percent) / 100);
  });
  const result = await child;
  const { imported, unchanged, refused = [], error } = JSON.parse(result.stdout || outputOf(result)) as Printed;
  if (error) throw new Error(`${error.message} Run it again, and it goes on from where it stopped.`);
  const totals = `Files copied: ${imported}. Already there: ${unchanged}.`;
  if (refused.length === 0) return totals;
  const named = refused.slice(0, MOST_NAMED).map(({ local, reason }) => `${local.slice(folder.length)} (${reason})`);
  throw new Error(`${totals} Not copied: ${refused.length}, such as ${named.join(', ')}.`);
}
