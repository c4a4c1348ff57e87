/** The slow parts of a build, which are cached: the Debian root, and the ZFS module for its kernel. */
import { hash } from 'node:crypto';
import { cpSync, globSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Board } from './board.ts';
import { cached, removeTree, run } from './steps.ts';

const SUITE = 'trixie';
const WEEK = 7 * 24 * 3_600_000;
const INITRAMFS = join(import.meta.dirname, 'initramfs');
const LEFT_OUT = ['/usr/share/man/*', '/usr/share/info/*', '/usr/share/locale/*', '/usr/share/doc/*'];

function bootstrap(board: Board, root: string, packages: string[], options: string[]): Promise<string> {
  return run('mmdebstrap', [
    ...['--mode=root', '--variant=apt', `--architectures=${board.architecture}`],
    ...['--components=main,contrib,non-free-firmware', '--keyring=/usr/share/keyrings/debian-archive-keyring.gpg'],
    ...LEFT_OUT.map((pattern) => `--dpkgopt=path-exclude=${pattern}`),
    ...[
      '--dpkgopt=path-include=/usr/share/doc/*/copyright',
      '--dpkgopt=force-unsafe-io',
      '--aptopt=Acquire::Retries "5"',
    ],
    ...[`--include=${packages.join(',')}`, ...options, SUITE, root],
  ]);
}

/** Kept for a week at most, so that images pick up Debian's fixes. */
export async function baseRoot(board: Board): Promise<string> {
  const listed = readFileSync(join(import.meta.dirname, 'packages.txt'), 'utf8')
    .trim()
    .split('\n');
  const packages = [...listed, ...board.packages, `linux-image-${board.kernelFlavour}`];
  const scripts = globSync('**', { cwd: INITRAMFS })
    .sort()
    .map((name) => join(INITRAMFS, name));
  const inputs = [
    packages,
    scripts.map((file) => statSync(file).isFile() && readFileSync(file, 'utf8')),
    Math.floor(Date.now() / WEEK),
  ];
  const dir = await cached(
    `root-${board.name}`,
    hash('sha256', JSON.stringify(inputs)).slice(0, 16),
    'Installing Debian 13',
    async (into) => {
      const root = join(into, 'root');
      await bootstrap(board, root, packages, []);
      cpSync(INITRAMFS, join(root, 'etc/initramfs-tools'), { recursive: true });
      await run('chroot', [root, 'update-initramfs', '-u', '-k', kernelOf(root)]);
    },
  );
  return join(dir, 'root');
}

export function kernelOf(root: string): string {
  const [kernel, ...others] = readdirSync(join(root, 'usr/lib/modules'));
  if (!kernel || others.length) throw new Error(`${root} should hold exactly one kernel.`);
  return kernel;
}

export async function packagesOf(root: string): Promise<Record<string, string>> {
  const listing = await run('dpkg-query', [
    `--admindir=${join(root, 'var/lib/dpkg')}`,
    '--show',
    '--showformat=${Package} ${Version}\n',
  ]);
  return Object.fromEntries(listing.split('\n').map((line) => line.split(' ') as [string, string]));
}

/** Debian ships ZFS as source. It is compiled in a root of its own, so the image holds no compiler. */
export function zfsModules(board: Board, kernel: string, version: string): Promise<string> {
  return cached(
    `zfs-${board.name}`,
    `${kernel}-${version}`,
    `Compiling ZFS ${version} for Linux ${kernel}`,
    async (into) => {
      const root = join(into, 'root');
      const packages = [`linux-headers-${kernel}`, `zfs-dkms=${version}`, 'libc6-dev', 'kmod'];
      await bootstrap(board, root, packages, [
        `--customize-hook=chroot "$1" dkms install -k ${kernel} zfs/${version.replace(/-[^-]*$/, '')}`,
      ]);
      const modules = globSync(join(root, 'usr/lib/modules', kernel, 'updates/dkms/*.ko*'));
      if (modules.length === 0) throw new Error('dkms built no ZFS module.');
      for (const module of modules) cpSync(module, join(into, basename(module)));
      await removeTree(root);
    },
  );
}
