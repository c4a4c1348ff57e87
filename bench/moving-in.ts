/** What an owner moves in, and one round of timing it. This file also runs inside a guest, beside measure.ts alone. */
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { timed, writeSampleTree } from './measure.ts';

const PHOTO_BYTES = 3_000_000;

export const run = promisify(execFile);

/** Small files, and a photo for every 200 of them. A photo is noise, as hard to compress as a real one. */
export function writeHousehold(dir: string, files: number): void {
  writeSampleTree(join(dir, 'notes'), files);
  mkdirSync(join(dir, 'photos'));
  for (let index = 0; index < files / 200; index++)
    writeFileSync(join(dir, `photos/${index}.jpg`), randomBytes(PHOTO_BYTES));
}

/** With the source in memory, and nobody's earlier writes left to pay for. */
export async function timeCopy(source: string, copy: () => Promise<unknown>): Promise<number> {
  await run('sh', ['-c', 'find "$0" -type f -exec cat {} + >/dev/null && sync', source]);
  return timed(copy);
}

export function timeRsync(source: string, to: string): Promise<number> {
  return timeCopy(source, () => run('sh', ['-c', 'rsync -a "$0/" "$1" && sync', source, to]));
}
