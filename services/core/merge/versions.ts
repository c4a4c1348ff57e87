/** What becomes of a file's bytes and mode when both sides have had it. */
import type { Mergers } from '../formats/mergers.ts';
import type { Contents } from '../catalog/contents.ts';
import { sameBytes, type Entry } from '../catalog/entry.ts';
import { LIMITS } from '../base/limits.ts';
import { NasError } from '../base/errors.ts';
import type { ConflictKind } from './conflicts.ts';

interface Means {
  contents: Contents;
  mergers: Mergers;
  now: number;
}

/** The branch's version, in the place of main's. */
export function inPlaceOf({ key, path, node, parent }: Entry, after: Entry): Entry {
  return { ...after, key, path, node, parent };
}

/** The entry as it should be, still at main's path, or why there is none. */
export async function mergeVersions(
  before: Entry,
  current: Entry,
  after: Entry,
  means: Means,
): Promise<Entry | ConflictKind> {
  const mode = after.mode === before.mode ? current.mode : after.mode;
  if (![before.mode, mode].includes(current.mode)) return 'mode';
  if (sameBytes(after, before) || sameBytes(after, current)) return { ...current, mode };
  if (sameBytes(current, before)) return { ...inPlaceOf(current, after), mode };
  const merged = await mergeBytes(before, current, after, means);
  return typeof merged === 'string' ? merged : { ...current, ...means.contents.add(merged), mode, mtime: means.now };
}

async function mergeBytes(before: Entry, current: Entry, after: Entry, means: Means): Promise<Buffer | ConflictKind> {
  const { contents, mergers } = means;
  if ([before, current, after].some(({ type, size }) => type !== 'file' || size > LIMITS.textBytes)) {
    return mergers.conflictKind(after.path) === 'structured' ? 'structured' : 'binary';
  }
  try {
    const versions = await Promise.all([contents.load(before), contents.load(current), contents.load(after)]);
    return await mergers.merge(after.path, ...versions);
  } catch (error) {
    if (error instanceof NasError && error.code === 'evidence_expired') return 'content';
    throw error;
  }
}
