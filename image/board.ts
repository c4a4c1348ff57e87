import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const CHECKOUT = join(import.meta.dirname, '..');

/** By Debian's names. The boards of one architecture share a base root. */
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

/** Boards that agree in this share a kernel and a ZFS module. */
export interface Platform {
  architecture: Architecture;
  /** The kernel and ZFS come from Debian's backports. */
  backports?: boolean;
}
export const nameOf = ({ architecture, backports }: Platform): string =>
  backports ? `${architecture}-backports` : architecture;

/** hardware/BOARD/board.json. The folder's other files go on the boot partition as they are, but a .dts as a .dtbo. */
export interface Board extends Platform {
  name: string;
  description: string;
  kernelOptions: string[];
  /** Debian packages that are unpacked for their files, and not installed. */
  firmware: string[];
  /** Each file's name on the boot partition, and its path in those packages or, for a .dtb, among the kernel's trees. */
  bootFiles: Record<string, string>;
  /** How each model's name begins, and its path among the kernel's trees. */
  deviceTrees?: Record<string, string>;
  /** Its boot loader reaches no other disk. */
  cardOnly?: boolean;
}

export const boardNames = (): string[] => readdirSync(join(CHECKOUT, 'hardware'));

export function readBoard(name: string): Board {
  const boards = boardNames();
  if (!boards.includes(name)) throw new Error(`There is no board ${name}. The boards are: ${boards.join(', ')}.`);
  return {
    name,
    ...(JSON.parse(readFileSync(join(CHECKOUT, 'hardware', name, 'board.json'), 'utf8')) as Omit<Board, 'name'>),
  };
}
