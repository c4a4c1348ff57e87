import { execa } from 'execa';

/** The room that these files and folders take together. `du` complains of those that are not there, which take none. */
export async function diskUsage(paths: string[]): Promise<number> {
  if (paths.length === 0) return 0;
  const { stdout, shortMessage } = await execa('du', ['-skc', '--', ...paths], { reject: false });
  const kibibytes = parseInt(stdout?.split('\n').at(-1) ?? '');
  if (Number.isNaN(kibibytes)) throw new Error(shortMessage);
  return kibibytes * 1024;
}
