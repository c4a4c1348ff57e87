/** A later kernel, and the ZFS that builds for it, laid on a copy of the base root, which is slow to make for ARM64. */
import { appendFileSync, globSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Architecture } from './board.ts';
import { BACKPORTS, BACKPORTS_SOURCE, kernelOf, keyOf, unpacked } from './debian.ts';
import { CACHE, cached, run } from './steps.ts';

const { compare } = new Intl.Collator('en', { numeric: true });

/**
 * Backports often has a kernel before it has a ZFS for it, and the headers of a kernel before its image. `packages`
 * are the names that apt knows, and `meta` is the file in which ZFS says how far it goes.
 */
export function kernelFor(meta: string, packages: string[], architecture: Architecture): string {
  const maximum = /^Linux-Maximum:\s*(\S+)/m.exec(meta)?.[1] ?? '';
  const image = new RegExp(`^linux-image-((\\d+\\.\\d+)\\.\\d+\\+deb\\d+-${architecture})$`);
  const kernels = packages.flatMap((name) => {
    const [, kernel, series = ''] = image.exec(name) ?? [];
    return kernel && compare(series, maximum) <= 0 && packages.includes(`linux-headers-${kernel}`) ? [kernel] : [];
  });
  const newest = kernels.sort(compare).at(-1);
  if (!newest) throw new Error(`${BACKPORTS} has no kernel for its ZFS, which goes up to Linux ${maximum}.`);
  return newest;
}

export async function backportsRoot(base: string, architecture: Architecture): Promise<string> {
  const key = keyOf(relative(CACHE, base));
  const dir = await cached(`root-${architecture}-backports`, key, 'Adding a later kernel and ZFS', async (into) => {
    const [root, settings] = [join(into, 'root'), join(into, 'apt.conf')];
    await run('cp', ['-a', base, root]);
    appendFileSync(join(root, 'etc/apt/sources.list'), `${BACKPORTS_SOURCE}\n`);
    // This machine's apt does the fetching, at its own speed, and only dpkg runs inside.
    writeFileSync(
      settings,
      `Dir "${root}"; Dir::State::status "${root}/var/lib/dpkg/status"; DPkg::Chroot-Directory "${root}";
       APT::Architecture "${architecture}"; APT::Architectures "${architecture}"; APT::Sandbox::User "root";`,
    );
    const env = { APT_CONFIG: settings, DEBIAN_FRONTEND: 'noninteractive', INITRD: 'No', LC_ALL: 'C.UTF-8' };
    const apt = (...args: string[]): Promise<string> => run('apt-get', ['--yes', ...args], { env });
    await apt('update', '--error-on=any');

    const zfs = await unpacked('zfs-limits', { architecture, backports: true }, [`zfs-dkms/${BACKPORTS}`]);
    const [meta = ''] = globSync(join(zfs, 'usr/src/zfs-*/META'));
    const known = (await run('apt-cache', ['pkgnames', 'linux-'], { env })).split('\n');
    const old = [`linux-image-${architecture}-`, `linux-image-${kernelOf(base)}-`];
    const kernel = kernelFor(readFileSync(meta, 'utf8'), known, architecture);
    const wanted = [`linux-image-${kernel}`, 'zfsutils-linux'];
    await apt('install', '--purge', '--no-install-recommends', `--target-release=${BACKPORTS}`, ...wanted, ...old);
    await apt('clean');
  });
  return join(dir, 'root');
}
