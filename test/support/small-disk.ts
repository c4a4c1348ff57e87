import { mkdirSync } from 'node:fs';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';

/** Mounts a file system of this size, in memory, until the test ends. */
export async function smallDisk(dir, size) {
  mkdirSync(dir, { recursive: true });
  await execa('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'small', dir]);
  onTestFinished(() => execa('umount', ['--lazy', dir]));
  return { remount: (option) => execa('mount', ['-o', `remount,${option}`, dir]) };
}
