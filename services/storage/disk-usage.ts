import { glob } from 'node:fs/promises';
import { execa } from 'execa';

/** The room that what matches these patterns takes in a folder. */
export async function diskUsage(cwd: string, patterns: string[]): Promise<number> {
  const paths = await Array.fromAsync(glob(patterns, { cwd }));
  if (paths.length === 0) return 0;
  // It fails if a file goes while it looks, and still gives the total of the rest.
  const { stdout, shortMessage } = await execa('du', ['-skc', '--', ...paths], { cwd, reject: false });
  const kibibytes = parseInt(stdout?.split('\n').at(-1) ?? '');
  if (Number.isNaN(kibibytes)) throw new Error(shortMessage);
  return kibibytes * 1024;
}
