/** Debian ships ZFS as source. It is compiled in a root of its own, at this machine's speed, so the image holds no compiler. */
import { cpSync, globSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';
import { ARCHITECTURES, HOST, nameOf, type Platform } from './board.ts';
import { bootstrap, unpacked } from './debian.ts';
import { cached, removeTree, run } from './steps.ts';

/**
 * ZFS stops allocating from a mirror or raidz that has gone, and so suspends its pool. From a lone disk it does not: a
 * write is tried again for ever, the pool stays ONLINE, and the kernel runs out of memory (openzfs/zfs#14859, #18381).
 * This has it treat the lone disk as it does the mirror.
 */
function suspendForLoneDisks(source: string): void {
  const file = join(source, 'module/zfs/zio.c');
  const condition = /(?<=ENXIO && zio->io_type == ZIO_TYPE_WRITE &&\s+vd != NULL && )!vd->vdev_ops->vdev_op_leaf/;
  const text = readFileSync(file, 'utf8');
  if (!condition.test(text)) throw new Error(`${file} has changed. See whether suspendForLoneDisks is still needed.`);
  writeFileSync(file, text.replace(condition, '($& || vd == vd->vdev_top)'));
}

export function zfsModules(platform: Platform, kernel: string, version: string): Promise<string> {
  const { architecture, backports } = platform;
  const { triplet, linux } = ARCHITECTURES[architecture];
  const release = kernel.replace(`-${architecture}`, '');
  return cached(
    `zfs-${nameOf(platform)}`,
    `${kernel}-${version}-lone-disks`,
    `Compiling ZFS ${version} for Linux ${kernel}`,
    async (into) => {
      const root = join(into, 'root');
      const cross = architecture === HOST ? [] : [`gcc-${triplet}`, `libc6-dev-${architecture}-cross`];
      const tools = ['make', 'gcc', 'libc6-dev', 'file', `linux-kbuild-${release}`, `linux-headers-${release}-common`];
      await bootstrap({ architecture: HOST, backports }, root, [`--include=${[...tools, ...cross].join(',')}`]);
      const sources = await unpacked('zfs-source', platform, [`linux-headers-${kernel}`, `zfs-dkms=${version}`]);
      await run('cp', ['-a', join(sources, 'usr/src'), join(root, 'usr')]);

      const source = `/usr/src/zfs-${version.replace(/-[^-]*$/, '')}`;
      suspendForLoneDisks(join(root, source));
      const inside = (...command: string[]): Promise<string> =>
        run('chroot', [root, 'env', `--chdir=${source}`, `ARCH=${linux}`, `CROSS_COMPILE=${triplet}-`, ...command]);
      await inside(
        './configure',
        `--host=${triplet}`,
        '--with-config=kernel',
        '--disable-dependency-tracking',
        `--with-linux=/usr/src/linux-headers-${release}-common`,
        `--with-linux-obj=/usr/src/linux-headers-${kernel}`,
        `KERNEL_ARCH=${linux}`,
        `KERNEL_CROSS_COMPILE=${triplet}-`,
      );
      await inside('make', '-C', 'module', `-j${availableParallelism()}`);
      for (const module of ['module/spl.ko', 'module/zfs.ko']) {
        await inside(`${triplet}-strip`, '-g', module);
        await run('xz', ['--check=crc32', '--lzma2=dict=1MiB', join(root, source, module)]);
      }
      for (const module of globSync(join(root, source, 'module/*.ko.xz'))) cpSync(module, join(into, basename(module)));
      await removeTree(root);
    },
  );
}
