/** `files/history`: main's merges, as far as a lease may know of them. */
import { filter, Pace } from '../../storage/slices.ts';
import { invalid } from '../base/errors.ts';
import { isWithin, type PathKey } from '../base/paths.ts';
import type { Catalog, Commit } from '../catalog/catalog.ts';
import { keysOf, netChanges, withoutImpliedFolders, type Change } from '../catalog/changes.ts';
import type { Entry } from '../catalog/entry.ts';
import type { Mainline } from '../history/mainline.ts';
import type { Reader } from './reader.ts';

interface Parts {
  catalog: Catalog;
  mainline: Mainline;
}

export interface Merge {
  commit: Commit;
  changes: Change[];
  /** An intent may speak of any of its merge's files, so it is told only to a lease that may read them all. */
  intent?: string;
}

export interface Looking {
  key: PathKey;
  /** A commit, or a time. */
  since?: string | number;
  /** The last commit of the previous page. */
  before?: string;
}

function numberOf({ catalog, mainline }: Parts, tree: string, id: string, field: string): number {
  const commit = catalog.findCommit(id);
  if (commit?.tree !== tree)
    throw invalid(field, `there is no commit ${id}. Use one from a pointer or a merge, or a time.`, {
      problem: 'change_gone',
    });
  return commit.layer === mainline.tree(tree).layer ? commit.seq : (catalog.stateAt(commit).base?.seq ?? 0);
}

async function asSeen(
  { catalog }: Parts,
  reader: Reader,
  commit: Commit,
  follows: (change: Change) => boolean,
): Promise<Merge> {
  const previous = catalog.commitAt(commit.layer, commit.seq - 1);
  const [earlier, later] = [reader.leaseAt(previous).scope, reader.leaseAt(commit).scope];
  const sideOf = (entry: Entry | undefined, at: Commit | undefined, scope: typeof later): Entry | undefined =>
    entry && scope.allows('list', entry.key) && reader.survivedUntilGrant(entry, at) ? entry : undefined;
  const all = await withoutImpliedFolders(await netChanges(await catalog.differencesOf(commit)));
  const seen: Change[] = [];
  const untold = await filter(all, (change) => {
    const [before, after] = [sideOf(change.before, previous, earlier), sideOf(change.after, commit, later)];
    const isWhole = before === change.before && after === change.after;
    // A move across the edge of what it sees is, to the lease, an arrival or a departure.
    const known: Change | undefined = isWhole
      ? change
      : after
        ? { kind: 'added', after }
        : before && { kind: 'deleted', before };
    if (known && follows(known)) seen.push(known);
    return !isWhole || (before && !earlier.allows('read', before.key)) || (after && !later.allows('read', after.key));
  });
  return { commit, changes: seen, intent: untold.length ? undefined : (commit.intent ?? undefined) };
}

/** Newest first. A merge of which the lease sees nothing does not exist. `reader` is of main. */
export async function* mergesOf(parts: Parts, reader: Reader, { key, since, before }: Looking): AsyncGenerator<Merge> {
  const { scope, tree } = reader.lease;
  const head = parts.mainline.head(tree);
  const first =
    typeof since === 'string'
      ? numberOf(parts, tree, since, 'since')
      : since
        ? parts.catalog.seqAt(head.layer, since)
        : 0;
  const roots = scope.allows('list', key) ? [key] : scope.roots('list').filter((root) => isWithin(root, key));
  const node = reader.state().get(key)?.node;
  const pace = new Pace();
  for (let next = before === undefined ? head.seq + 1 : numberOf(parts, tree, before, 'cursor'); ;) {
    const [commit] = roots.flatMap((root) => reader.lastMerge(root, next) ?? []).sort((a, b) => b.seq - a.seq);
    if (!commit || commit.seq <= first) return;
    next = commit.seq;
    if (pace.isDue) await pace.rest();
    // What is at the path now may have had another name then.
    const names = [key, ...(node ? [parts.catalog.stateAt(commit).byNode(node)?.key ?? key] : [])];
    const follows = (change: Change): boolean =>
      keysOf(change).some((at) =>
        names.some((name) => isWithin(at, name) || (change.kind === 'renamed' && isWithin(name, at))),
      );
    const merge = await asSeen(parts, reader, commit, follows);
    if (merge.changes.length) yield merge;
  }
}
