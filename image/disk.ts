/** Assembles the system disk from plain files, with no loop device and no mount. */
import { cpSync, mkdirSync, readdirSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Board } from './board.ts';
import { run } from './steps.ts';

const MiB = 2 ** 20;

/** Two root slots, so that an update can be written to the idle one. The state partition is last, so that it can grow. */
export const PARTITIONS = [
  { label: 'nas-boot', type: 'ef00', size: 384 },
  { label: 'nas-root-a', type: '8300', size: 1024 },
  { label: 'nas-root-b', type: '8300', size: 1024 },
  { label: 'nas-state', type: '8310', size: 256 },
] as const;

function sparse(file: string, mebibytes: number): string {
  // A guest may be running from the old one.
  rmSync(file, { force: true });
  writeFileSync(file, '');
  truncateSync(file, mebibytes * MiB);
  return file;
}

async function bootPartition(work: string, root: string, board: Board, kernel: string): Promise<string> {
  const files = join(work, 'boot');
  const put = (path: string): string => (mkdirSync(dirname(join(files, path)), { recursive: true }), join(files, path));
  cpSync(join(root, board.bootLoader.from), put(board.bootLoader.to));
  cpSync(join(root, `boot/vmlinuz-${kernel}`), put('a/linux'));
  cpSync(join(root, `boot/initrd.img-${kernel}`), put('a/initrd'));
  // With panic set, a failed start restarts the box rather than opening a shell.
  const options = [
    'root=PARTLABEL=nas-root-a',
    'rootfstype=squashfs',
    'ro',
    'quiet',
    'panic=30',
    ...board.kernelOptions,
  ];
  writeFileSync(
    put('loader/entries/a.conf'),
    `title Agent NAS (slot A)\nlinux /a/linux\ninitrd /a/initrd\noptions ${options.join(' ')}\n`,
  );
  writeFileSync(put('loader/loader.conf'), 'default a.conf\ntimeout 0\neditor no\n');
  const image = sparse(join(work, 'boot.img'), PARTITIONS[0].size);
  await run('mkfs.vfat', ['-F', '32', '-n', 'NAS-BOOT', image]);
  await run('mcopy', ['-s', '-i', image, ...readdirSync(files).map((name) => join(files, name)), '::']);
  return image;
}

async function rootPartition(work: string, root: string): Promise<string> {
  const image = join(work, 'root.img');
  await run('mksquashfs', [
    root,
    image,
    '-comp',
    'zstd',
    '-Xcompression-level',
    '6',
    '-no-progress',
    '-wildcards',
    '-e',
    'boot/*',
    'var/*',
  ]);
  if (statSync(image).size > PARTITIONS[1].size * MiB) throw new Error('The root no longer fits its slot.');
  return image;
}

async function statePartition(work: string): Promise<string> {
  const image = sparse(join(work, 'state.img'), PARTITIONS[3].size);
  await run('mkfs.ext4', ['-q', '-b', '4096', '-T', 'default', '-L', 'nas-state', image]);
  return image;
}

export async function assembleDisk(
  disk: string,
  work: string,
  root: string,
  board: Board,
  kernel: string,
): Promise<void> {
  const contents = [
    await bootPartition(work, root, board, kernel),
    await rootPartition(work, root),
    undefined,
    await statePartition(work),
  ];
  sparse(
    disk,
    PARTITIONS.reduce((sum, { size }) => sum + size, 2),
  );
  let start = 1;
  for (const [index, { label, type, size }] of PARTITIONS.entries()) {
    const number = index + 1;
    await run('sgdisk', [
      `--new=${number}:${start}M:+${size}M`,
      `--typecode=${number}:${type}`,
      `--change-name=${number}:${label}`,
      disk,
    ]);
    const content = contents[index];
    if (content) await run('dd', [`if=${content}`, `of=${disk}`, 'bs=1M', `seek=${start}`, 'conv=notrunc,sparse']);
    start += size;
  }
}
