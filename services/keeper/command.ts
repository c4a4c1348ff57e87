import { execa } from 'execa';
import { KeeperError, type KeeperFault } from './protocol.ts';

type Program = 'zfs' | 'zpool' | 'mount' | 'umount' | 'lsblk' | 'wipefs' | 'udevadm';

const SLOW_MS = 5000;

const FAULTS: [RegExp, KeeperFault][] = [
  [
    /does not exist|no such (pool|tag)|could not find any snapshots|not mounted|cannot be mounted, unable to open/i,
    'missing',
  ],
  [/already (exists|mounted)/i, 'exists'],
  [/dependent clones|being held|more recent snapshots/i, 'protected'],
  [/is busy|resource busy/i, 'busy'],
  [/out of space|no space left|quota exceeded/i, 'no_space'],
];

/** Every command that the keeper runs. A fault in `harmless` means that the wanted state already holds. */
export async function command(program: Program, args: string[], harmless: KeeperFault[] = []): Promise<string> {
  const env = { PATH: '/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin', LC_ALL: 'C.UTF-8' };
  const result = await execa(program, args, { env, extendEnv: false, stdin: 'ignore', reject: false });
  if (result.durationMs > SLOW_MS) console.error(`${result.escapedCommand} took ${Math.round(result.durationMs)} ms`);
  if (!result.failed) return result.stdout;
  const fault = FAULTS.find(([pattern]) => pattern.test(result.stderr))?.[1] ?? 'unavailable';
  if (harmless.includes(fault)) return '';
  console.error(result.message);
  throw new KeeperError(fault, `${program} ${args[0]}: ${result.stderr.trim() || result.shortMessage}`);
}

/** The tab-separated rows of `zfs list` or `zfs get`. */
export async function zfsRows(verb: 'list' | 'get', args: string[]): Promise<string[][]> {
  const output = await command('zfs', [verb, '-Hp', ...args]);
  return output
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split('\t'));
}
