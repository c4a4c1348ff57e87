import { some } from '../../../storage/slices.ts';
import { NasError } from '../../base/errors.ts';
import { isWithin, type PathKey } from '../../base/paths.ts';
import type { Commit, Catalog } from '../../catalog/catalog.ts';
import { withoutImpliedFolders, netChanges, type Change } from '../../catalog/changes.ts';
import type { Slot } from '../../catalog/entry.ts';
import { isMember, type Lease, type Leases } from '../../trust/leases.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Views } from '../../view/views.ts';
import type { MergeFilter, Past } from '../../catalog/past.ts';

interface Parts {
  catalog: Catalog;
  past: Past;
  mainline: Mainline;
  leases: Leases;
  views: Views;
}

/** Main's merges, as far as they touch what a person may see. */
export class CommitLog {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Those that touched `key` or what is beneath it, newest first. The first `most` are complete. */
  touching(person: Lease, key: PathKey, before: number | undefined, most: number, filter?: MergeFilter): Commit[] {
    const { past, mainline } = this.#parts;
    const { scope, tree } = person;
    const { layer, seq } = mainline.head(tree);
    const roots = scope.allows('read', key) ? [key] : scope.roots('read').filter((root) => isWithin(root, key));
    const found = roots.flatMap((root) => past.history(layer, root, before ?? seq + 1, most, filter));
    return [...new Map(found.map((commit) => [commit.id, commit])).values()].sort((a, b) => b.seq - a.seq);
  }

  /** The agents and people by whom a person may want to filter: for a member, her own agents and herself. */
  authors(person: Lease): { agents: string[]; people: string[] } {
    const { past, mainline, leases } = this.#parts;
    const all = past
      .authors(mainline.head(person.tree).layer)
      .filter(({ lease_id }) => !isMember(person) || leases.get(lease_id).principal === person.principal);
    const distinct = (names: string[]): string[] => [...new Set(names)].sort();
    return {
      agents: distinct(all.flatMap(({ role }) => (role === 'operator' ? [] : role))),
      people: distinct(all.map(({ principal }) => principal)),
    };
  }

  /** A merge whose every change is hidden does not exist. */
  async show(person: Lease, id: string): Promise<{ commit: Commit; changes: Change[] }> {
    const { catalog, mainline, views } = this.#parts;
    const commit = mainline.commit(person.tree, id);
    const all = await withoutImpliedFolders(await netChanges(await catalog.differencesOf(commit)));
    const changes = await views.reader(person, undefined).visible(all, commit);
    if (all.length && !changes.length)
      throw new NasError('not_found', `main has no commit ${commit.id}. List the commits.`, { problem: 'change_gone' });
    return { commit: await this.asToldTo(person, commit), changes };
  }

  /** A merge's intent may speak of any of its files, so a member is told it only if all of them were theirs to see. */
  async asToldTo(person: Lease, commit: Commit): Promise<Commit> {
    const { catalog, leases } = this.#parts;
    if (!isMember(person) || commit.intent === null || commit.principal === person.principal) return commit;
    const sides = [commit.seq - 1, commit.seq].map((seq) => ({
      state: catalog.stateAt({ layer: commit.layer, seq }),
      scope: leases.asOf(person, seq).scope,
    }));
    const isHidden = (slot: Slot): boolean =>
      sides.some(({ state, scope }) => {
        const entry = state.at(slot);
        return entry && !scope.sees(entry);
      });
    return (await some(catalog.writtenIn(commit.layer, commit.seq), isHidden)) ? { ...commit, intent: null } : commit;
  }

  /** Every merge of the run that made this one. */
  ofRun(commit: Commit): Commit[] {
    return this.#parts.catalog.ofRun(commit);
  }
}
