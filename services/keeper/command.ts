import { execFile, type ExecFileException } from 'node:child_process';
import { constants, setPriority } from 'node:os';
import { promisify } from 'node:util';
import { execa, type Result, type ResultPromise } from 'execa';
import type { Problem } from '../protocol/problems.ts';
import { KeeperError, type KeeperFault } from '../protocol/verbs.ts';

type Program =
  | ('dmesg' | 'getent')
  | ('zfs' | 'zpool' | 'mount' | 'mount.cifs' | 'umount' | 'lsblk' | 'wipefs' | 'udevadm' | 'smartctl' | 'blockdev')
  | ('chmod' | 'fallocate' | 'find' | 'fstrim' | 'mv' | 'rm' | 'shred' | 'sync' | 'tar' | 'zdb')
  | ('sgdisk' | 'partx' | 'dd' | 'mkfs.ext4' | 'cp' | 'rauc' | 'restic' | 'ssh' | 'ssh-keygen' | 'nas')
  | ('systemctl' | 'journalctl' | 'networkctl' | 'nft' | 'findmnt' | 'nut-scanner' | 'upsc');

/** Secrets go in these, since arguments show in the process list and the log. */
export interface Extras {
  input?: string;
  env?: Record<string, string>;
  /** Nobody waits for it, so it gets the processor last. */
  yields?: boolean;
}

type Settings = { reject: false };
export type Child = ResultPromise<Settings>;

const SLOW_MS = 5000;
const MOST_OUTPUT = 100_000_000;
const ENV = { PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', LC_ALL: 'C.UTF-8' };

const FAULTS: [RegExp, KeeperFault][] = [
  [
    /does not exist|no such (pool|tag)|could not find any snapshots|not mounted|cannot be mounted, unable to open/i,
    'missing',
  ],
  [/already (exists|mounted|loaded)|bookmark exists/i, 'exists'],
  [/dependent clones|being held|more recent snapshots/i, 'protected'],
  [/is busy|resource busy/i, 'busy'],
  [/out of space|no space left|quota exceeded/i, 'no_space'],
  [/incorrect key|wrong password/i, 'denied'],
];

/** What ssh, restic and mount.cifs say of the commonest slips. */
const SLIPS: [RegExp, Problem][] = [
  [/wrong password or no key/i, { problem: 'place_passphrase', field: 'backup_passphrase' }],
  [/host key verification failed/i, { problem: 'place_identity' }],
  [
    /permission denied \(|mount error\(13\)|access denied|access key id|signature we calculated/i,
    { problem: 'place_refused' },
  ],
  [
    /could not resolve|no such host|connection (refused|timed out)|no route to host|network is unreachable|i\/o timeout|mount error\(11[1-5]\)/i,
    { problem: 'place_unreachable' },
  ],
  [/(dataset|bucket) does not exist|mount error\(2\)/i, { problem: 'place_missing' }],
  [/out of space|no space left|quota exceeded/i, { problem: 'place_full' }],
];

/** From what a program printed when it failed. */
export function problemFrom(output: string): Problem {
  return { ...(SLIPS.find(([pattern]) => pattern.test(output))?.[1] ?? { problem: 'work_failed' }), output };
}

/** For a program that is watched or stopped while it runs. `streaming` leaves its input and output to the caller. */
export function start(program: Program, args: string[], extras: Extras & { streaming?: true } = {}): Child {
  const { input, env, streaming, yields } = extras;
  const child = execa(program, args, {
    env: { ...ENV, ...env },
    extendEnv: false,
    reject: false,
    input,
    stdin: streaming || input !== undefined ? 'pipe' : 'ignore',
    buffer: { stdout: !streaming, stderr: true },
  } as Settings);
  // It is not reaped before this turn ends, so the id is still its own.
  if (yields && child.pid) setPriority(child.pid, constants.priority.PRIORITY_LOW);
  return child;
}

/** What it printed. A fault in `harmless` means that the wanted state already holds. */
export function outputOf(
  result: Pick<Result<Settings>, 'failed' | 'stdout' | 'stderr' | 'command' | 'shortMessage'>,
  harmless: KeeperFault[] = [],
): string {
  if (!result.failed) return result.stdout ?? '';
  const said = result.stderr?.trim() ?? '';
  const fault = FAULTS.find(([pattern]) => pattern.test(said))?.[1] ?? 'unavailable';
  if (harmless.includes(fault)) return '';
  console.error(result.shortMessage, said);
  const message = `${result.command.split(' ')[0]}: ${said.slice(-1000) || 'it failed, and did not say why.'}`;
  throw new KeeperError(fault, message, problemFrom(message));
}

/** Without execa, whose work for each child is a third of what `zfs clone` itself takes. */
export async function command(
  program: Program,
  args: string[],
  harmless: KeeperFault[] = [],
  { input, env, yields }: Extras = {},
): Promise<string> {
  const began = performance.now();
  const running = promisify(execFile)(program, args, { env: { ...ENV, ...env }, maxBuffer: MOST_OUTPUT });
  const { pid, stdin } = running.child;
  if (yields && pid) setPriority(pid, constants.priority.PRIORITY_LOW);
  // A program may end without reading.
  stdin?.on('error', () => undefined).end(input);
  const result = await running.then(
    ({ stdout }) => ({ failed: false, stdout: stdout.replace(/\r?\n$/, ''), stderr: '', shortMessage: '' }),
    ({ code, signal, stderr }: ExecFileException) => {
      const shortMessage = `${program} ${args.join(' ')} failed with ${code ?? signal}.`;
      return { failed: true, stdout: '', stderr: stderr ?? '', shortMessage };
    },
  );
  const time = performance.now() - began;
  if (time > SLOW_MS) console.error(`${program} ${args[0]} took ${Math.round(time)} ms`);
  return outputOf({ ...result, command: program }, harmless);
}

export function rowsOf(output: string): string[][] {
  return output
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split('\t'));
}

/** The tab-separated rows of `zfs list` or `zfs get`. */
export async function zfsRows(
  verb: 'list' | 'get',
  args: string[],
  harmless?: KeeperFault[],
  extras?: Extras,
): Promise<string[][]> {
  return rowsOf(await command('zfs', [verb, '-Hp', ...args], harmless, extras));
}

/** Undefined if the dataset is missing, or the property is not set. */
export async function zfsProperty(dataset: string, name: string): Promise<string | undefined> {
  const value = (await zfsRows('get', ['-o', 'value', name, dataset], ['missing']))[0]?.[0];
  return value === '-' ? undefined : value;
}
