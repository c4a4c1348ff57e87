import { notFound } from '../../base/errors.ts';
import { keyOf, isWithin, type PathKey, type TreePath } from '../../base/paths.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Commit, Catalog } from '../../catalog/catalog.ts';
import { summarize, netChanges, type ChangeSummary, type Change } from '../../catalog/changes.ts';
import type { Labels } from '../../trust/labels.ts';
import type { Lease, Leases } from '../../trust/leases.ts';
import type { Grant } from '../../trust/scope.ts';
import type { Trust } from '../../trust/trust.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Trash } from '../../history/trash.ts';
import type { Freeze } from '../../branches/freeze.ts';
import type { Runs } from '../../branches/runs.ts';
import type { Gate, Gates } from '../../review/gates.ts';
import type { Proposal, Proposals } from '../../review/proposals.ts';
import type { Review } from '../../review/review.ts';
import type { Views } from '../../view/views.ts';
import type { LayerState } from '../../catalog/layer-state.ts';
import type { Past } from '../../catalog/past.ts';
import type { Unmerged } from '../../branches/unmerged.ts';
import type { CommitLog } from './commit-log.ts';

interface Parts {
  catalog: Catalog;
  past: Past;
  trust: Trust;
  leases: Leases;
  labels: Labels;
  mainline: Mainline;
  trash: Trash;
  unmerged: Unmerged;
  freeze: Freeze;
  runs: Runs;
  gates: Gates;
  proposals: Proposals;
  review: Review;
  views: Views;
  workspace: Workspace;
  commitLog: CommitLog;
}

export interface Episode {
  commit: Commit;
  /** Absent for a folder. */
  change?: ChangeSummary;
  /** Whether the version that it left can still be read, from its own snapshot or a later one. */
  isKept: boolean;
  role?: string;
  grants?: Grant[];
  proposal?: Proposal;
  gate?: Gate;
  taints: { path: string; labels: string[] }[];
}

interface Story {
  path: TreePath;
  exists: boolean;
  labels: string[];
  inTrashUntil?: number;
  /** The branches that have changed it. */
  unmerged: { branch: string; lease_id: string; gate_id?: string; tainted_by: string[] }[];
  episodes: Episode[];
}

/** Who changed a path, under which lease, having read what, and approved by whom. */
export class Stories {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Gives the way to page through the merges that touched it, newest first. */
  mergesOf(person: Lease, path: TreePath): (before: number | undefined, most: number) => Commit[] {
    const { past, trust, mainline } = this.#parts;
    trust.authorize(person, 'read', path);
    const { layer, seq } = mainline.head(person.tree);
    return (before, most) => past.history(layer, keyOf(path), before ?? seq + 1, most);
  }

  /** `merges` is a page from `mergesOf`. */
  async tell(person: Lease, path: TreePath, merges: Commit[]): Promise<Story> {
    const { catalog, past, trust, leases, labels, mainline, trash, freeze, runs, views } = this.#parts;
    const { tree } = person;
    const key = keyOf(path);
    trust.authorize(person, 'read', path);
    const unmerged = runs
      .list(person)
      .filter((branch) => this.#parts.unmerged.at(branch, key))
      .map((branch) => ({
        branch: branch.name,
        lease_id: branch.lease_id,
        gate_id: freeze.gateAt(branch, key),
        tainted_by: labels.taints(leases.get(branch.lease_id)),
      }));
    if (merges.length === 0 && unmerged.length === 0) throw notFound(path);
    const nodes = new Set(past.versions(tree, key).flatMap(({ type, node }) => (type === 'directory' ? [] : node)));
    const episodes: Episode[] = [];
    for (const commit of merges) {
      const change = nodes.size ? await this.#changeIn(commit, nodes) : [];
      const [shown] = await views.reader(person, undefined).visible(change, commit);
      const isKept =
        shown?.after?.type === 'file' ? this.#parts.workspace.contents(tree).has(shown.after) : commit.kept === 1;
      const told = await this.#parts.commitLog.asToldTo(person, commit);
      episodes.push({ ...this.#episode(person, told, shown && summarize(shown)), isKept });
    }
    const current = catalog.stateAt(mainline.head(tree)).get(key);
    const binned = current ? undefined : (await trash.list(tree, (entry) => isWithin(key, entry.key)))[0];
    return {
      path: current?.path ?? path,
      exists: current !== undefined,
      labels: labels.of(tree, [key]),
      inTrashUntil: binned?.expires_at,
      unmerged,
      episodes,
    };
  }

  /** What a merge did to one of these files, itself or by moving its folder. */
  async #changeIn({ layer, seq }: Commit, nodes: Set<string>): Promise<Change[]> {
    const [earlier, later] = [seq - 1, seq].map((at) => this.#parts.catalog.stateAt({ layer, seq: at })) as [
      LayerState,
      LayerState,
    ];
    const pairs = [...nodes].map((node) => ({ before: earlier.byNode(node), after: later.byNode(node) }));
    const own = await netChanges(pairs.filter(({ before, after }) => before ?? after));
    const carried = pairs.flatMap(({ before, after }): Change[] =>
      before && after && before.key !== after.key ? [{ kind: 'renamed', before, after }] : [],
    );
    return (own.length ? own : carried).slice(-1);
  }

  #episode(person: Lease, commit: Commit, change: ChangeSummary | undefined): Omit<Episode, 'isKept'> {
    const { trust, leases, labels, gates, proposals, review } = this.#parts;
    const lease = leases.find(commit.lease_id ?? '');
    // A member sees who changed their file, but not what somebody else's agent may reach or has read.
    const isOverseen = lease !== undefined && trust.oversees(person, lease.id);
    const proposal = isOverseen ? proposals.find(commit.proposal_id ?? '') : undefined;
    const taints = proposal ? review.taintsOf(proposal) : [];
    return {
      commit,
      change,
      role: lease?.role,
      grants: isOverseen ? lease.terms.grants : undefined,
      proposal,
      gate: gates.find(proposal?.gate_id ?? ''),
      taints: taints.map((path) => ({ path, labels: labels.of(commit.tree, [keyOf(path as PathKey)]) })),
    };
  }
}
