import { createHash } from 'node:crypto';
import { each, filter, sorted, gather } from '../../storage/slices.ts';
import { nameOf, parentOf, repositoryOf, type PathKey, type TreePath } from '../base/paths.ts';
import { idOf, sameBytes, sameContent, type Difference, type Entry } from './entry.ts';

/**
 * What happened to one file or folder. A folder that is `renamed` takes along all that it holds, which makes no further
 * change; an entry that was `modified` in it has another path before than after.
 */
export type Change =
  | { kind: 'added'; before?: undefined; after: Entry }
  | { kind: 'deleted'; before: Entry; after?: undefined }
  | { kind: 'modified' | 'renamed'; before: Entry; after: Entry };

/** The entry that a change is listed under. */
export function subjectOf(change: Change): Entry {
  return change.kind === 'deleted' ? change.before : change.after;
}

export function keysOf({ before, after }: Change): PathKey[] {
  return before && after && before.key !== after.key ? [before.key, after.key] : [(after ?? before).key];
}

function inverse(change: Change): Change {
  if (change.kind === 'added') return { kind: 'deleted', before: change.after };
  if (change.kind === 'deleted') return { kind: 'added', after: change.before };
  return { kind: change.kind, before: change.after, after: change.before };
}

/** What undoes these changes, folders first. */
export async function inverses(changes: Change[]): Promise<Change[]> {
  return sorted(await gather(changes, inverse), inOrder);
}

export function isFolderMove(change: Change): change is Change & { kind: 'renamed'; before: Entry; after: Entry } {
  return change.kind === 'renamed' && change.after.type === 'directory' && !staysBehind(change);
}

/** Whether it keeps its path while the folder that it was in moves away. */
export function staysBehind({ kind, before, after }: Change): boolean {
  return kind === 'renamed' && before.key === after.key;
}

export function isEmptied({ before, after }: Change): boolean {
  return before?.type === 'file' && before.size > 0 && after?.size === 0;
}

/** Whether it needs a person's approval and a place in the trash. Git's own housekeeping does not. */
export function isDeletion(change: Change): boolean {
  if (!change.before || (change.after && !isEmptied(change))) return false;
  return (repositoryOf(change.before.key) ?? change.before.key) === change.before.key;
}

/** A file moved into a `.git` folder could later vanish unseen, so that move counts as deleting it. */
function mayBeRename(before: Entry, after: Entry): boolean {
  if (before.type !== after.type) return false;
  return before.type === 'directory' || !repositoryOf(after.key) || repositoryOf(before.key) !== undefined;
}

/**
 * Pairs what left with what arrived: by node (a move), then by place (an edit, however the editor saved it), then by
 * bytes (a copy whose original was deleted). What stays single was deleted or added. `differences` come folders first.
 */
export async function netChanges(differences: Pick<Difference, 'before' | 'after'>[]): Promise<Change[]> {
  const [left, arrived] = [new Set<Entry>(), new Set<Entry>()];
  await each(differences, ({ before, after }) => {
    if (before) left.add(before);
    if (after) arrived.add(after);
  });
  const pairs: [Entry, Entry][] = [];
  /** A folder that was made again where one was deleted stands for that one. */
  const earlier = new Map<string, string>();
  const pairBy = async (
    trait: (entry: Entry) => string | null,
    wanted: (entry: Entry) => string | null = trait,
  ): Promise<void> => {
    if (left.size === 0 || arrived.size === 0) return;
    const waiting = new Map<string | null, Entry[]>();
    await each([...left].reverse(), (entry) => {
      const name = trait(entry);
      if (name !== null && !waiting.get(name)?.push(entry)) waiting.set(name, [entry]);
    });
    await each(arrived, (after) => {
      const before = waiting.get(wanted(after))?.pop() ?? waiting.get(trait(after))?.pop();
      if (!before || !mayBeRename(before, after)) return;
      left.delete(before);
      arrived.delete(after);
      if (before.type === 'directory' && before.node !== after.node) earlier.set(after.node, before.node);
      pairs.push([before, after]);
    });
  };
  const place = ({ parent, key }: Entry): string => idOf({ parent, name: nameOf(key) });
  const earlierPlace = ({ parent, key }: Entry): string =>
    idOf({ parent: earlier.get(parent) ?? parent, name: nameOf(key) });
  await pairBy((entry) => entry.node);
  await pairBy(place, earlierPlace);
  await pairBy((entry) => (entry.size > 0 ? entry.hash : null));

  const changes: Change[] = [];
  await each(pairs, ([before, after]) => {
    if (![place(after), earlierPlace(after)].includes(place(before))) changes.push({ kind: 'renamed', before, after });
    else if (!sameContent(before, after)) changes.push({ kind: 'modified', before, after });
  });
  await each(left, (before) => changes.push({ kind: 'deleted', before }));
  await each(arrived, (after) => changes.push({ kind: 'added', after }));
  return sorted(changes, inOrder);
}

export function inOrder(a: Change, b: Change): number {
  const [first, second] = [subjectOf(a).key, subjectOf(b).key];
  return first === second ? Number(b.kind === 'deleted') - Number(a.kind === 'deleted') : first < second ? -1 : 1;
}

export interface ChangeSummary {
  path: TreePath;
  kind: Change['kind'];
  from?: TreePath;
  type: Entry['type'];
  size: number;
  mode?: { from: number; to: number };
  emptied?: true;
  same_bytes?: true;
  stays?: true;
  target?: string;
}

export function summarize(change: Change): ChangeSummary {
  const { before, after, kind } = change;
  const { path, type, size } = subjectOf(change);
  const same_bytes = (before && after && sameBytes(before, after)) || undefined;
  const mode = before && after && before.mode !== after.mode ? { from: before.mode, to: after.mode } : undefined;
  return {
    path,
    kind,
    from: before && after && before.key !== after.key ? before.path : undefined,
    type,
    size,
    mode,
    emptied: isEmptied(change) || undefined,
    same_bytes,
    stays: staysBehind(change) || undefined,
    target: after?.target ?? undefined,
  };
}

/**
 * The changes worth showing: a folder that came or went together with its contents is implied by them, while an empty
 * one is a change of its own.
 */
export async function withoutImpliedFolders(changes: Change[]): Promise<Change[]> {
  const [left, entered] = [new Set<PathKey>(), new Set<PathKey>()];
  await each(changes, ({ before, after }) => {
    if (before) left.add(parentOf(before.key));
    if (after) entered.add(parentOf(after.key));
  });
  return filter(changes, (change) => {
    const { type, key } = subjectOf(change);
    return type !== 'directory' || (change.before && change.after) || !(change.after ? entered : left).has(key);
  });
}

/** Names an outcome, so that an answer can be held to the one that was shown. */
export async function digestOfChanges(changes: Change[], besides = ''): Promise<string> {
  const digest = createHash('sha256').update(besides);
  const facts = (entry: Entry | undefined): unknown =>
    entry && [entry.path, entry.type, entry.hash, entry.target, entry.mode];
  await each(changes, ({ before, after }) => digest.update(JSON.stringify([facts(before), facts(after)])));
  return digest.digest('hex').slice(0, 32);
}
