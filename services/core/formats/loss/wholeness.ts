/** A video or an archive that keeps nearly all of its bytes may still be ruined. This finds that in a few short reads. */
import { HEAD_BYTES, kindOf } from '../kinds.ts';
import type { Comparison } from './comparison.ts';

export interface Bytes {
  size: number;
  read: (start: number, length: number) => Promise<Buffer>;
}

/** A fragmented video has thousands, and is taken for whole once so many line up. */
const MOST_BOXES = 32;
/** Less than this may be a tag at the end of a song. */
const LEAST_CUT = 0.01;
const RECORDED = /^(video|audio|image)\//;

/** MP4, QuickTime and their kin are a row of boxes that each begin with their length. One of them is the index. */
async function boxesLineUp({ size, read }: Bytes): Promise<boolean> {
  let [at, hasIndex] = [0, false];
  for (let count = 0; at < size; count++) {
    if (count === MOST_BOXES) return true;
    const header = await read(at, 16);
    const type = header.toString('latin1', 4, 8);
    if (!/^[ -~]{4}$/.test(type)) return false;
    const stated = header.readUInt32BE(0);
    const length = stated === 1 && header.length === 16 ? Number(header.readBigUInt64BE(8)) : stated || size - at;
    if (length < 8) return false;
    hasIndex ||= type === 'moov';
    at += length;
  }
  return at === size && hasIndex;
}

async function isCutShort(before: Bytes, after: Bytes): Promise<boolean> {
  if (after.size > before.size * (1 - LEAST_CUT)) return false;
  const length = Math.min(HEAD_BYTES, after.size);
  for (const start of [0, after.size - length])
    if (!(await before.read(start, length)).equals(await after.read(start, length))) return false;
  return true;
}

/** `found` is what a comparison of their content gave. */
export async function asWholes(name: string, before: Bytes, after: Bytes, found: Comparison): Promise<Comparison> {
  if (!found.alters || found.damage) return found;
  const { kind, mediaType, textual } = await kindOf(name, await before.read(0, HEAD_BYTES));
  if (kind === 'text' || textual || mediaType === 'application/octet-stream') return found;
  const isRecorded = RECORDED.test(mediaType);
  if (isRecorded && (await boxesLineUp(before)) && !(await boxesLineUp(after))) return { ...found, damage: 'broken' };
  if (await isCutShort(before, after)) {
    const share = after.size / before.size;
    return { ...found, kept: share, size: share, severity: 'lost' };
  }
  // Nothing takes the place of part of a recording.
  return isRecorded ? { ...found, size: Math.min(found.size, found.kept) } : found;
}
