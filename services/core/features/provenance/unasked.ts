import { LRUCache } from 'lru-cache';
import { each, filter } from '../../../storage/slices.ts';
import { present } from '../../base/errors.ts';
import { isWithin, keyOf, parentOf, ROOT, type TreePath } from '../../base/paths.ts';
import type { Catalog, Commit } from '../../catalog/catalog.ts';
import { netChanges, staysBehind, subjectOf, withoutImpliedFolders, type Change } from '../../catalog/changes.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Lease, Leases } from '../../trust/leases.ts';
import type { Trust } from '../../trust/trust.ts';

interface Parts {
  catalog: Catalog;
  trust: Trust;
  leases: Leases;
  mainline: Mainline;
}

type Totals = Record<Change['kind'], number>;

export interface UnaskedRun {
  role: string;
  /** Its latest merge that no person approved. */
  last: Commit;
  merges: number;
  /** Each file counts once, by what first happened to it. */
  totals: Totals;
  /** The deepest path that holds all that it changed. */
  within: TreePath;
  isUndone: boolean;
}

interface Summary {
  /** Of the first few. */
  kinds: Map<string, Change['kind']>;
  rest: Totals;
  within: TreePath | undefined;
}

const MOST = { merges: 2000, nodes: 200 };
const nothing = (): Totals => ({ added: 0, modified: 0, deleted: 0, renamed: 0 });

function holding(within: TreePath | undefined, path: TreePath): TreePath {
  let folder = within ?? path;
  while (!isWithin(keyOf(path), keyOf(folder))) folder = parentOf(folder);
  return folder;
}

/** What agents have done to main without asking. */
export class Unasked {
  readonly #parts: Parts;
  readonly #summaries = new LRUCache<string, Summary>({ max: MOST.merges });

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** The runs that a person answers for, latest first. */
  async since(person: Lease, time: number, most: number): Promise<{ runs: UnaskedRun[]; more: boolean }> {
    const { catalog, trust, leases, mainline } = this.#parts;
    const all = catalog.mergesAfter(mainline.tree(person.tree).layer, time, undefined, MOST.merges);
    const merges = await filter(
      all,
      ({ approved_by, lease_id }) => !approved_by && trust.oversees(person, lease_id ?? ''),
    );
    const groups = [
      ...Map.groupBy(
        merges.toSorted((a, b) => b.seq - a.seq),
        ({ lease_id, run_id }) => `${lease_id} ${run_id}`,
      ).values(),
    ];
    const runs: UnaskedRun[] = [];
    for (const commits of groups.slice(0, most)) {
      const last = present(commits[0], 'commit');
      const [totals, kinds] = [nothing(), new Map<string, Change['kind']>()];
      let within: TreePath | undefined;
      await each(commits, async (commit) => {
        const summary = await this.#summaryOf(commit);
        for (const [node, kind] of summary.kinds) kinds.set(node, kind);
        for (const kind of Object.keys(totals) as Change['kind'][]) totals[kind] += summary.rest[kind];
        within = summary.within ? holding(within, summary.within) : within;
      });
      for (const kind of kinds.values()) totals[kind]++;
      const { role } = leases.get(last.lease_id ?? '');
      const isUndone = commits.every(({ id }) => catalog.undoneBy(id));
      const shown = within && person.scope.allows('list', keyOf(within)) ? within : ROOT;
      runs.push({ role, last, merges: commits.length, totals, within: shown, isUndone });
    }
    return { runs, more: groups.length > most || all.length === MOST.merges };
  }

  async #summaryOf(commit: Commit): Promise<Summary> {
    const known = this.#summaries.get(commit.id);
    if (known) return known;
    const summary: Summary = { kinds: new Map(), rest: nothing(), within: undefined };
    await each(
      await withoutImpliedFolders(await netChanges(await this.#parts.catalog.differencesOf(commit))),
      (change) => {
        if (staysBehind(change)) return;
        const { node, path } = subjectOf(change);
        if (summary.kinds.size < MOST.nodes) summary.kinds.set(node, change.kind);
        else summary.rest[change.kind]++;
        summary.within = holding(summary.within, path);
      },
    );
    this.#summaries.set(commit.id, summary);
    return summary;
  }
}
