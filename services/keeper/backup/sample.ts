/** Choosing what a proof reads back, and comparing it. */
import { createHash, hash } from 'node:crypto';
import { outputOf, start } from '../command.ts';
import type { Report } from '../jobs.ts';
import { KeeperError } from '../../protocol/verbs.ts';
import { locate } from './folders.ts';

const MOST_FILES = 32;
const MIB = 2 ** 20;
/** Of a larger file, a stretch of this length is read. */
const MOST_BYTES = 8 * MIB;

export interface Piece {
  path: string;
  inode: number;
  offset: number;
  /** It may reach past the end, so that a copy which is too long differs. */
  length: number;
}

/** What was read of a piece. Undefined if it could not be. */
export type Reading = { digest: string; bytes: number } | undefined;
export type Reader = (piece: Piece) => Promise<Reading>;

/**
 * Every file with any content is as likely as any other. A seed ranks each by its path, so the same seed finds the same
 * files in a tree that has changed since.
 */
export async function drawSample(top: string, seed: string): Promise<Piece[]> {
  const child = start('find', [top, '-type', 'f', '-size', '+0c', '-printf', '%i/%s/%P\\0'], { streaming: true });
  let chosen: (Piece & { rank: string })[] = [];
  let rest = '';
  for await (const chunk of child.stdout.setEncoding('utf8')) {
    const lines = (rest + (chunk as string)).split('\0');
    rest = lines.pop() ?? '';
    for (const line of lines) {
      const [inode, size, ...names] = line.split('/');
      const path = names.join('/');
      const rank = hash('sha256', seed + path);
      const starts = Math.max(0, Math.ceil((Number(size) - MOST_BYTES) / MIB)) + 1;
      const offset = (parseInt(rank.slice(-8), 16) % starts) * MIB;
      chosen.push({ path, inode: Number(inode), offset, length: MOST_BYTES, rank });
    }
    chosen = chosen.sort((a, b) => (a.rank < b.rank ? -1 : 1)).slice(0, MOST_FILES);
  }
  outputOf(await child);
  return chosen.map(({ rank, ...piece }) => piece);
}

export function filesIn(top: string): Reader {
  return async ({ path, offset, length }) => {
    const found = await locate(top, path).catch(() => undefined);
    if (found?.type !== 'file') return undefined;
    const args = [`if=${found.local}`, 'bs=1M', `skip=${offset}`, `count=${length}`, 'iflag=skip_bytes,count_bytes'];
    const child = start('dd', args, { streaming: true });
    const digest = createHash('sha256');
    let bytes = 0;
    for await (const chunk of child.stdout as AsyncIterable<Buffer>) {
      digest.update(chunk);
      bytes += chunk.length;
    }
    return (await child).failed ? undefined : { digest: digest.digest('hex'), bytes };
  };
}

/** Throws unless all is the same. No file is named, since the outcome is kept on the system disk. */
export async function compareSample(
  pieces: Piece[],
  { original, copy }: { original: Reader; copy: Reader },
  report: Report,
): Promise<{ files: number; bytes: number }> {
  let [files, bytes, count] = [0, 0, 0];
  for (const [index, piece] of pieces.entries()) {
    report({ stage: 'proving', message: 'Restoring a sample, and comparing it' }, index / pieces.length);
    const wanted = await original(piece);
    // Damage on the box's own disks has its own alert, and says nothing about the backup.
    if (!wanted?.bytes) continue;
    files++;
    bytes += wanted.bytes;
    if ((await copy(piece))?.digest !== wanted.digest) count++;
  }
  if (count)
    throw new KeeperError('unavailable', `Of ${files} files, ${count} did not come back as they were backed up.`, {
      problem: 'proof_differs',
      count,
      files,
    });
  if (pieces.length && !files) throw new Error("None of the sample could be read from the box's own disks.");
  return { files, bytes };
}
