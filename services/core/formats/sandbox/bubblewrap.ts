/** The kernel's part of a parser's confinement: an empty root with only programs in it, and a network with nobody on it. */
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';

const SYSTEM = ['/lib', '/lib64', '/usr/lib', '/usr/lib64', '/etc/ld.so.cache', '/etc/fonts', '/usr/share/fonts'];

export type Command = [program: string, ...words: string[]];

export function findProgram(name: string): string | undefined {
  const found = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, process.platform === 'win32' ? `${name}.exe` : name))
    .find((path) => existsSync(path));
  return found && realpathSync(found);
}

/** A Node from conda, Nix or Homebrew has libraries outside the system's folders. */
function loadedLibraries(): string[] {
  const files = readFileSync('/proc/self/maps', 'utf8').match(/\/.*\.so(\.\d+)*$/gm) ?? [];
  return [...new Set(files.map(dirname))].filter((folder) => !/^\/usr\/lib(64)?\/|\/node_modules\//.test(`${folder}/`));
}

/** `command`, able to read `readable` and the system's libraries and fonts, and to write nowhere. */
export function wrapped([program, ...words]: Command, readable: string[], options: string[] = []): Command {
  // Bubblewrap refuses to start with a capability, such as the appliance's for port 80.
  const privileged = !/^CapAmb:\s*0+$/m.test(readFileSync('/proc/self/status', 'utf8'));
  const start: Command = [findProgram('bwrap') ?? 'bwrap'];
  if (privileged) start.unshift(findProgram('setpriv') ?? 'setpriv', '--ambient-caps=-all', '--inh-caps=-all');
  return [
    ...start,
    ...['--unshare-user', '--unshare-pid', '--unshare-net', '--unshare-ipc', '--cap-drop', 'ALL', '--die-with-parent'],
    ...[...SYSTEM, ...loadedLibraries(), ...readable, program].flatMap((path) => ['--ro-bind-try', path, path]),
    // Under systemd's ProtectKernelTunables the kernel mounts no new /proc, and a program finds its libraries by this.
    ...['--symlink', program, '/proc/self/exe', '--dev-bind', '/dev/null', '/dev/null'],
    ...['--remount-ro', '/', '--chdir', '/', ...options, '--', program, ...words],
  ];
}

async function tryIt(): Promise<string | undefined> {
  if (process.platform !== 'linux') return 'bubblewrap needs Linux';
  if (!findProgram('bwrap')) return 'bubblewrap is not installed';
  const [program, ...words] = wrapped([process.execPath, '--version'], []);
  const { failed, stderr } = await execa(program, words, { reject: false, extendEnv: false, env: {}, stdin: 'ignore' });
  return failed ? stderr.split('\n')[0]?.replace(/\.$/, '') || 'bubblewrap did not start' : undefined;
}

let tried: Promise<string | undefined> | undefined;

/** Undefined where bubblewrap works. It is tried once. */
export function whyNoBubblewrap(): Promise<string | undefined> {
  return (tried ??= tryIt().catch((error: Error) => error.message));
}
