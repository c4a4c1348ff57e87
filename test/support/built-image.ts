/** Reads a built image without starting it. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { built } from './guest-box.ts';

export const [BOOT, KERNEL_A, KERNEL_B, ROOT_A] = [1, 2, 3, 4];

const bytes = async (program, ...args) =>
  Buffer.from(
    (await execa(program, args, { encoding: 'buffer', stripFinalNewline: false, maxBuffer: 2 ** 28 })).stdout,
  );

export function builtImage(board) {
  const file = built(board);
  const offset = async (number) =>
    512 * Number(/First sector: (\d+)/.exec((await execa('sgdisk', [`--info=${number}`, file])).stdout)[1]);
  const inFat = async (number, name) => bytes('mtype', '-i', `${file}@@${await offset(number)}`, `::${name}`);
  return {
    file,
    offset,
    inFat,
    inRoot: async (path) => bytes('unsquashfs', '-offset', String(await offset(ROOT_A)), '-cat', file, path),
    manifest: () => JSON.parse(readFileSync(built(board, 'manifest.json'), 'utf8')),
    /** Copies a file of a FAT partition into `dir`. */
    async extract(number, name, dir) {
      const copy = join(dir, name.replaceAll('/', '-'));
      writeFileSync(copy, await inFat(number, name));
      return copy;
    },
  };
}
