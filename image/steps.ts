import { existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execa, type Options } from 'execa';

export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'agent-nas', 'image');

/** Output is shown only on failure, as part of the error. */
export async function run(
  command: string,
  args: string[],
  options: Pick<Options, 'cwd' | 'env'> = {},
): Promise<string> {
  return (await execa(command, args, { ...options, stdin: 'ignore' })).stdout;
}

export async function step<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
  const start = Date.now();
  const elapsed = (): string => `${Math.round((Date.now() - start) / 1000)} s`;
  console.error(`==> ${name}`);
  const heartbeat = setInterval(() => console.error(`    still working, ${elapsed()}`), 60_000);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    console.error(`    ${elapsed()}`);
  }
}

/** An interrupted bootstrap can leave /dev and /proc mounted inside, which must not be entered. */
export async function removeTree(path: string): Promise<string> {
  const mounted = (await run('findmnt', ['--list', '--noheadings', '--output=TARGET'])).split('\n');
  for (const point of mounted.filter((each) => each.startsWith(`${path}/`)).reverse()) await run('umount', [point]);
  return run('rm', ['-rf', '--one-file-system', path]);
}

/** The folder that `make` fills, made once per key. It replaces the same kind's earlier ones. */
export async function cached(
  kind: string,
  key: string,
  name: string,
  make: (dir: string) => Promise<void>,
): Promise<string> {
  const dir = join(CACHE, kind, key);
  if (existsSync(dir)) {
    console.error(`==> ${name}: cached`);
    return dir;
  }
  mkdirSync(join(CACHE, kind), { recursive: true });
  for (const stale of readdirSync(join(CACHE, kind))) await removeTree(join(CACHE, kind, stale));
  mkdirSync(`${dir}.partial`);
  await step(name, () => make(`${dir}.partial`));
  renameSync(`${dir}.partial`, dir);
  return dir;
}
