import { repositoryOf, type PathKey, type TreePath } from '../paths.ts';
import { sameBytes, sameContent, type Difference, type Entry } from './entry.ts';

/** What happened to one file or folder, wherever it went. */
export type Change =
  | { kind: 'added'; before?: undefined; after: Entry }
  | { kind: 'deleted'; before: Entry; after?: undefined }
  | { kind: 'modified' | 'renamed'; before: Entry; after: Entry };

/** The entry that a change is listed under. */
export function subjectOf(change: Change): Entry {
  return change.kind === 'deleted' ? change.before : change.after;
}

export function keysOf({ before, after }: Change): PathKey[] {
  return [...new Set([before?.key, after?.key])].filter((key) => key !== undefined);
}

export function inverse(change: Change): Change {
  if (change.kind === 'added') return { kind: 'deleted', before: change.after };
  if (change.kind === 'deleted') return { kind: 'added', after: change.before };
  return { kind: change.kind, before: change.after, after: change.before };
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
  return before.type === after.type && (!repositoryOf(after.key) || repositoryOf(before.key) !== undefined);
}

/**
 * Pairs what left with what arrived: by node (a move), then by path (an edit, however the editor saved it), then by
 * bytes (a copy whose original was deleted). What stays single was deleted or added.
 */
export function netChanges(differences: Difference[]): Change[] {
  const left = new Set(differences.flatMap(({ before }) => before ?? []));
  const arrived = new Set(differences.flatMap(({ after }) => after ?? []));
  const changes: Change[] = [];

  const pairBy = (trait: (entry: Entry) => string | null): void => {
    const waiting = Map.groupBy([...left].reverse(), trait);
    waiting.delete(null);
    for (const after of arrived) {
      const before = waiting.get(trait(after))?.pop();
      if (!before || !mayBeRename(before, after)) continue;
      left.delete(before);
      arrived.delete(after);
      if (before.key !== after.key) changes.push({ kind: 'renamed', before, after });
      else if (!sameContent(before, after)) changes.push({ kind: 'modified', before, after });
    }
  };
  pairBy((entry) => entry.node);
  pairBy((entry) => entry.key);
  pairBy((entry) => (entry.size > 0 ? entry.hash : null));

  for (const before of left) changes.push({ kind: 'deleted', before });
  for (const after of arrived) changes.push({ kind: 'added', after });
  return changes.sort((a, b) => {
    const [first, second] = [subjectOf(a).key, subjectOf(b).key];
    return first === second ? Number(b.kind === 'deleted') - Number(a.kind === 'deleted') : first < second ? -1 : 1;
  });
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
    from: kind === 'renamed' ? before.path : undefined,
    type,
    size,
    mode,
    emptied: isEmptied(change) || undefined,
    same_bytes,
    target: after?.target ?? undefined,
  };
}

/**
 * The changes worth showing: a folder that came, went or moved together with its contents is implied by them, while an
 * empty one is a change of its own.
 */
export function withoutImpliedFolders(changes: Change[]): Change[] {
  const parents = new Set(changes.flatMap(keysOf).map((key) => key.slice(0, key.lastIndexOf('/'))));
  return changes.filter(
    (change) =>
      change.kind === 'modified' || subjectOf(change).type !== 'directory' || !parents.has(subjectOf(change).key),
  );
}
