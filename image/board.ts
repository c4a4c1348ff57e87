import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const CHECKOUT = join(import.meta.dirname, '..');

/** By Debian's names. The boards of one architecture share a root, a kernel and a ZFS module. */
export const ARCHITECTURES = {
  amd64: {
    node: 'x64',
    triplet: 'x86_64-linux-gnu',
    linux: 'x86',
    packages: ['amd64-microcode', 'intel-microcode', 'firmware-bnx2', 'firmware-bnx2x', 'firmware-realtek'],
  },
  arm64: { node: 'arm64', triplet: 'aarch64-linux-gnu', linux: 'arm64', packages: ['firmware-realtek'] },
};
export type Architecture = keyof typeof ARCHITECTURES;
export const HOST: Architecture = process.arch === 'arm64' ? 'arm64' : 'amd64';

/** hardware/BOARD/board.json. The folder's other files go on the boot partition as they are. */
export interface Board {
  name: string;
  description: string;
  architecture: Architecture;
  kernelOptions: string[];
  /** Debian packages that are unpacked for their files, and not installed. */
  firmware: string[];
  /** Each file's name on the boot partition, and its path in those packages or the root. KERNEL is the kernel's version. */
  bootFiles: Record<string, string>;
}

export function readBoard(name: string): Board {
  const boards = readdirSync(join(CHECKOUT, 'hardware'));
  if (!boards.includes(name)) throw new Error(`There is no board ${name}. The boards are: ${boards.join(', ')}.`);
  return {
    name,
    ...(JSON.parse(readFileSync(join(CHECKOUT, 'hardware', name, 'board.json'), 'utf8')) as Omit<Board, 'name'>),
  };
}
