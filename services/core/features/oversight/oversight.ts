import { NasError } from '../../base/errors.ts';
import { keyOf, type TreePath } from '../../base/paths.ts';
import type { Entry } from '../../catalog/entry.ts';
import { isMember, type Lease, type Leases } from '../../trust/leases.ts';
import { roleOfNote } from '../../trust/notes-folder.ts';
import { ACTIONS, type Action } from '../../trust/scope.ts';
import type { Trust } from '../../trust/trust.ts';
import type { Branch } from '../../branches/branches.ts';
import type { Runs } from '../../branches/runs.ts';
import type { Reader } from '../../view/reader.ts';
import type { Views } from '../../view/views.ts';

interface Parts {
  trust: Trust;
  leases: Leases;
  runs: Runs;
  views: Views;
}

/** What a person may know of the leases that they answer for. */
export class Oversight {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  lease(person: Lease, id: string): Lease {
    const { trust, leases } = this.#parts;
    leases.expireDue();
    const found = leases.named(id);
    if (trust.oversees(person, id)) return found;
    throw new NasError('not_found', `There is no lease ${id}. List the leases.`, { problem: 'agent_gone' });
  }

  list(
    person: Lease,
    filter: { tree?: string; ended?: boolean; top?: boolean },
    after: number | undefined,
    most: number,
  ): ReturnType<Leases['list']> {
    const { leases } = this.#parts;
    leases.expireDue();
    return leases.list({ ...filter, principal: isMember(person) ? person.principal : undefined }, after, most);
  }

  /** With those of its children. */
  branchesOf(person: Lease, lease: Lease): Branch[] {
    const { leases, runs } = this.#parts;
    return runs
      .list(person)
      .filter(({ lease_id }) => leases.lineage(leases.get(lease_id)).some(({ id }) => id === lease.id));
  }

  /** Main as the lease sees it, which may be more than the person does: pass what it lists through `actionsOn`. */
  viewOf(person: Lease, lease: Lease, path: TreePath): Reader {
    this.#parts.trust.authorize(person, 'list', path);
    return this.#parts.views.reader(lease, undefined);
  }

  /**
   * Of the paths that a lease has read, those that the person may be told. A member's agent may have been granted more
   * than the member has, and the name of a note that is gone may tell what was to be forgotten.
   */
  nameable(person: Lease, lease: Lease, paths: TreePath[]): TreePath[] {
    const main = this.#parts.views.reader(lease, undefined).state();
    return paths.filter((path) => {
      const key = keyOf(path);
      return person.scope.allows('list', key) && (!roleOfNote(key) || main.get(key));
    });
  }

  /** What the lease may do to each of the entries that the person sees. */
  actionsOn(person: Lease, lease: Lease, entries: Entry[]): { entry: Entry; actions: Action[] }[] {
    return entries
      .filter((entry) => person.scope.sees(entry))
      .map((entry) => ({ entry, actions: ACTIONS.filter((action) => lease.scope.allows(action, entry.key)) }));
  }
}
