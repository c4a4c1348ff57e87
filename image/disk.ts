/** Assembles the system disk from plain files, with no loop device and no mount. */
import {
  cpSync,
  existsSync,
  globSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { bootChoice } from '../services/keeper/system/boot-choice.ts';
import { CHECKOUT, type Board } from './board.ts';
import { deviceTreeChoice, deviceTreeIn } from './device-trees.ts';
import { run } from './steps.ts';

const MiB = 2 ** 20;

/** A slot is a kernel and a root, and grub.cfg knows them by number. The state partition is last, so that it can grow. */
const PARTITIONS = [
  { label: 'nas-boot', type: 'ef00', size: 64 },
  { label: 'nas-kernel-a', type: '8300', size: 192 },
  { label: 'nas-kernel-b', type: '8300', size: 192 },
  { label: 'nas-root-a', type: '8300', size: 1024 },
  { label: 'nas-root-b', type: '8300', size: 1024 },
  { label: 'nas-state', type: '8310', size: 256 },
] as const;

export interface System {
  board: Board;
  root: string;
  /** The board's unpacked packages. */
  firmware: string;
  kernel: string;
  initrd: string;
}

function sparse(file: string, mebibytes: number): string {
  // A guest may be running from the old one.
  rmSync(file, { force: true });
  writeFileSync(file, '');
  truncateSync(file, mebibytes * MiB);
  return file;
}

async function fat(image: string, mebibytes: number, label: string, files: string): Promise<string> {
  await run('mkfs.vfat', ['-F', '32', '-n', label, sparse(image, mebibytes)]);
  await run('mcopy', ['-s', '-i', image, ...readdirSync(files).map((name) => join(files, name)), '::']);
  return image;
}

async function bootPartition(work: string, { board, root, firmware, kernel }: System): Promise<string> {
  const files = join(work, 'boot');
  cpSync(join(CHECKOUT, 'hardware', board.name), files, {
    recursive: true,
    filter: (path) => !path.endsWith('board.json'),
  });
  for (const overlay of globSync(join(files, '**/*.dts'))) {
    await run('dtc', ['--out-format=dtb', `--out=${overlay.replace(/dts$/, 'dtbo')}`, overlay]);
    rmSync(overlay);
  }
  for (const [name, path] of Object.entries(board.bootFiles)) {
    const source = path.endsWith('.dtb') ? deviceTreeIn(root, kernel, path) : join(firmware, path);
    if (!existsSync(source)) throw new Error(`${board.name} needs ${path}, which none of its packages has.`);
    cpSync(source, join(files, name), { dereference: true });
  }
  cpSync(join(import.meta.dirname, 'grub.cfg'), join(files, 'EFI/debian/grub.cfg'));
  writeFileSync(join(files, 'nas.env'), bootChoice('a'));
  return fat(join(work, 'boot.img'), PARTITIONS[0].size, 'NAS-BOOT', files);
}

/** Writes kernel.img and root.img, which fit either slot, into `dir`. */
export async function makeSlot(dir: string, work: string, { board, root, kernel, initrd }: System): Promise<void> {
  const files = join(work, 'kernel');
  mkdirSync(dir);
  // Debian's later kernels lie beside their modules.
  const beside = join(root, 'usr/lib/modules', kernel, 'vmlinuz');
  cpSync(existsSync(beside) ? beside : join(root, `boot/vmlinuz-${kernel}`), join(files, 'linux'), {
    dereference: true,
  });
  cpSync(initrd, join(files, 'initrd'));
  for (const path of Object.values(board.deviceTrees ?? {}))
    cpSync(deviceTreeIn(root, kernel, path), join(files, basename(path)));
  // With panic set, a failed start restarts the box rather than opening a shell.
  const options = ['rootfstype=squashfs', 'ro', 'quiet', 'panic=30', ...board.kernelOptions];
  writeFileSync(join(files, 'options.cfg'), `set options="${options.join(' ')}"\n${deviceTreeChoice(board)}`);
  await fat(join(dir, 'kernel.img'), PARTITIONS[1].size, 'NAS-KERNEL', files);

  const image = join(dir, 'root.img');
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
    'usr/lib/modules/*/vmlinuz',
    'usr/lib/modules/*/dtb',
    'usr/lib/linux-image-*',
    'var/*',
  ]);
  if (statSync(image).size > PARTITIONS[3].size * MiB) throw new Error('The root no longer fits its slot.');
}

export async function assembleDisk(disk: string, work: string, slot: string, system: System): Promise<void> {
  const state = sparse(join(work, 'state.img'), PARTITIONS[5].size);
  await run('mkfs.ext4', ['-q', '-b', '4096', '-T', 'default', '-L', 'nas-state', state]);
  const contents: Record<string, string> = {
    'nas-boot': await bootPartition(work, system),
    'nas-kernel-a': join(slot, 'kernel.img'),
    'nas-root-a': join(slot, 'root.img'),
    'nas-state': state,
  };
  sparse(
    disk,
    PARTITIONS.reduce((sum, { size }) => sum + size, 2),
  );
  const table: string[] = [];
  let start = 1;
  for (const [index, { label, type, size }] of PARTITIONS.entries()) {
    const number = index + 1;
    table.push(
      `--new=${number}:${start}M:+${size}M`,
      `--typecode=${number}:${type}`,
      `--change-name=${number}:${label}`,
    );
    const content = contents[label];
    if (content) await run('dd', [`if=${content}`, `of=${disk}`, 'bs=1M', `seek=${start}`, 'conv=notrunc,sparse']);
    start += size;
  }
  await run('sgdisk', [...table, disk]);
}
