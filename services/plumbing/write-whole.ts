import { writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import writeFileAtomic from 'write-file-atomic';

/** A reader sees the old text or the new, never a part. Without `mode`, the file keeps the one that it has. */
export function writeWhole(file: string, text: string | Uint8Array, mode?: number): void {
  // The library makes one write and ignores its count, so on a full disk it would put a cut text in the file's place.
  writeFileAtomic.sync(file, '', { mode, tmpfileCreated: (next) => writeFileSync(next, text) });
}

export function writeWholeAsync(file: string, text: string, mode?: number): Promise<void> {
  // eslint-disable-next-line @typescript-eslint/no-misused-promises -- the library awaits it, though its types do not say so
  return writeFileAtomic(file, '', { mode, tmpfileCreated: (next) => writeFile(next, text) });
}
