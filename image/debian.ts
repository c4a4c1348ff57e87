/** What a build takes from Debian. All of it is cached, for a week at most, so that images pick up Debian's fixes. */
import { hash } from 'node:crypto';
import { existsSync, globSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ARCHITECTURES, HOST, nameOf, type Architecture, type Platform } from './board.ts';
import { cached, removeTree, run } from './steps.ts';

const SUITE = 'trixie';
export const BACKPORTS = `${SUITE}-backports`;
export const BACKPORTS_SOURCE = `deb http://deb.debian.org/debian ${BACKPORTS} main contrib`;
const WEEK = 7 * 24 * 3_600_000;
const LEFT_OUT = ['/usr/share/man/*', '/usr/share/info/*', '/usr/share/locale/*', '/usr/share/doc/*'];
const BINFMT = '/proc/sys/fs/binfmt_misc';

export const keyOf = (...inputs: unknown[]): string =>
  hash('sha256', JSON.stringify([...inputs, Math.floor(Date.now() / WEEK)])).slice(0, 16);

export function bootstrap({ architecture, backports }: Platform, root: string, options: string[]): Promise<string> {
  return run(
    'mmdebstrap',
    [
      '--mode=root',
      '--variant=apt',
      `--architectures=${architecture}`,
      '--components=main,contrib,non-free-firmware',
      '--keyring=/usr/share/keyrings/debian-archive-keyring.gpg',
      ...LEFT_OUT.map((pattern) => `--dpkgopt=path-exclude=${pattern}`),
      '--dpkgopt=path-include=/usr/share/doc/*/copyright',
      '--dpkgopt=force-unsafe-io',
      '--aptopt=Acquire::Retries "5"',
      ...(backports ? [`--setup-hook=echo '${BACKPORTS_SOURCE}' >> "$1/etc/apt/sources.list"`] : []),
      ...options,
      SUITE,
      root,
    ],
    // The initramfs is made once, later.
    { env: { INITRD: 'No' } },
  );
}

/** Lets this machine run the programs of another architecture's root. */
export async function emulate(architecture: Architecture): Promise<void> {
  const name = `qemu-${ARCHITECTURES[architecture].triplet.split('-')[0]}`;
  if (architecture === HOST) return;
  if (!existsSync(join(BINFMT, 'register'))) await run('mount', ['-t', 'binfmt_misc', 'binfmt_misc', BINFMT]);
  if (!existsSync(join(BINFMT, name)))
    writeFileSync(join(BINFMT, 'register'), readFileSync(`/usr/lib/binfmt.d/${name}.conf`, 'utf8').trim());
}

export async function baseRoot(architecture: Architecture): Promise<string> {
  const listed = readFileSync(join(import.meta.dirname, 'packages.txt'), 'utf8')
    .trim()
    .split('\n');
  const packages = [...listed, ...ARCHITECTURES[architecture].packages, `linux-image-${architecture}`];
  const dir = await cached(`root-${architecture}`, keyOf(packages), 'Installing Debian 13', async (into) => {
    await bootstrap({ architecture }, join(into, 'root'), [`--include=${packages.join(',')}`]);
  });
  return join(dir, 'root');
}

/** The files of packages, without what those depend on. */
export function unpacked(kind: string, platform: Platform, packages: string[]): Promise<string> {
  return cached(`${kind}-${nameOf(platform)}`, keyOf(packages), `Fetching ${packages.join(', ')}`, async (into) => {
    const root = join(into, 'apt');
    await bootstrap(platform, root, [
      '--variant=extract',
      `--extract-hook=cd "$1" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get download ${packages.join(' ')}`,
    ]);
    for (const file of globSync(join(root, '*.deb'))) await run('dpkg-deb', ['--extract', file, into]);
    await removeTree(root);
  });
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
