/** What an owner moves in, and the rounds that time it. This file also runs inside a guest, beside measure.ts alone. */
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { writeSampleTree } from './measure.ts';

const PHOTO_BYTES = 3_000_000;

export const run = promisify(execFile);

/** Small files, and a photo for every 200 of them. A photo is noise, as hard to compress as a real one. */
export function writeHousehold(dir: string, files: number): void {
  writeSampleTree(join(dir, 'notes'), files);
  mkdirSync(join(dir, 'photos'));
  for (let index = 0; index < files / 200; index++)
    writeFileSync(join(dir, `photos/${index}.jpg`), randomBytes(PHOTO_BYTES));
}
