/** What becomes of a file's bytes and mode when both sides have had it. */
import pMap from 'p-map';
import { encodeLike } from '../base/text.ts';
import type { TreeState } from '../catalog/tree.ts';
import type { Hunk, Picks } from '../formats/hunks.ts';
import type { Mergers } from '../formats/mergers.ts';
import type { Contents } from '../catalog/contents.ts';
import { sameBytes, type Entry } from '../catalog/entry.ts';
import { LIMITS } from '../base/limits.ts';
import { NasError } from '../base/errors.ts';
import type { Scope } from '../trust/scope.ts';
import type { ConflictKind, Resolution } from './conflicts.ts';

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

/** Both sides' changes, with the picked one where they clash. Undefined for a file that can only be taken whole. */
export async function joinVersions(
  [before, current, after]: [Entry, Entry, Entry],
  picks: Picks,
  { contents, mergers, now }: Means,
): Promise<{ entry: Entry; hunks: Hunk[] } | undefined> {
  const isAtHand = (entry: Entry): boolean =>
    entry.type === 'file' && entry.size <= LIMITS.textBytes && contents.has(entry);
  if (![before, current, after].every(isAtHand)) return undefined;
  const sides = await Promise.all([contents.load(before), contents.load(current), contents.load(after)]);
  const joined = await mergers.join(after.path, sides, picks);
  if (!joined) return undefined;
  const takesMode = after.mode !== before.mode && (current.mode === before.mode || picks.rest === 'branch');
  const entry = { ...current, ...contents.add(joined.bytes), mode: takesMode ? after.mode : current.mode };
  return { entry: entry.hash === current.hash ? entry : { ...entry, mtime: now }, hunks: joined.hunks };
}

/** The resolutions, with typed text in the form of the file that it is for. */
export function inForm(input: {
  resolutions?: Resolution[];
  source: TreeState;
  target: TreeState;
  scope: Scope;
  contents: Contents;
}): Promise<Resolution[]> {
  const { resolutions = [], source, target, scope, contents } = input;
  const conform = async (resolution: Resolution): Promise<Resolution> => {
    if (!resolution.isText || !scope.allows('read', resolution.key)) return resolution;
    const own = source.get(resolution.key);
    const like = (own && target.byNode(own.node)) ?? target.get(resolution.key) ?? own;
    if (like?.type !== 'file' || like.size > LIMITS.textBytes || !contents.has(like)) return resolution;
    const text = Buffer.from(resolution.content ?? '', 'base64').toString();
    return { ...resolution, content: encodeLike(text, await contents.load(like)).toString('base64') };
  };
  return pMap(resolutions, conform, { concurrency: 1 });
}
