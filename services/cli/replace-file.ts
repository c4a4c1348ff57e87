import fs from 'node:fs';
import { dirname, resolve } from 'node:path';
import { writeWhole } from '../plumbing/write-whole.ts';

/** Settings are often links into a folder of dotfiles, and must stay links. */
function target(file: string): string {
  // Unlike existsSync, this reports a loop of links.
  if (fs.statSync(file, { throwIfNoEntry: false })) return fs.realpathSync(file);
  if (!fs.lstatSync(file, { throwIfNoEntry: false })) return file;
  return target(resolve(fs.realpathSync(dirname(file)), fs.readlinkSync(file)));
}

export function requireWritable(file: string): void {
  const real = target(file);
  let folder = dirname(real);
  while (!fs.existsSync(folder) && folder !== dirname(folder)) folder = dirname(folder);
  try {
    for (const each of [real, folder].filter((path) => fs.existsSync(path))) fs.accessSync(each, fs.constants.W_OK);
  } catch (cause) {
    throw new Error(`${file} cannot be written (${(cause as Error).message}).`, { cause });
  }
}

/** A reader sees the old text or the new, never a part. The mode is kept, unless the text is secret. */
export function replaceFile(file: string, text: string | Uint8Array, { secret }: { secret: boolean }): void {
  const real = target(file);
  fs.mkdirSync(dirname(real), { recursive: true });
  writeWhole(real, text, secret ? 0o600 : undefined);
}
