import { NasError } from '../base/errors.ts';
import type { Lease } from '../trust/leases.ts';
import type { Branch, Branches } from './branches.ts';
import type { Reaper } from './reaper.ts';
import type { Runs } from './runs.ts';

interface Parts {
  branches: Branches;
  runs: Runs;
  reaper: Reaper;
}

/** Expired and discarded branches, while their unmerged work can still be recovered. */
export class EndedBranches {
  readonly #parts: Parts;
  readonly #observers: (() => void)[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  list(tree: string): Branch[] {
    const { branches, runs } = this.#parts;
    runs.expireDue();
    return branches.inState('expired', 'discarded').filter((branch) => branch.tree === tree);
  }

  /** Of several that had the name, the last, unless `id` says which. */
  recover(person: Lease, which: { name: string; id?: number }, newName: string | undefined): Promise<Branch> {
    const ended = this.list(person.tree).findLast(({ id, name }) => name === which.name && id === (which.id ?? id));
    if (ended) return this.#parts.runs.recover(person, ended, newName);
    throw new NasError('not_found', `No ended branch ${which.name} can be recovered. List the ended branches.`, {
      problem: 'working_copy_gone',
    });
  }

  observePurge(observer: () => void): void {
    this.#observers.push(observer);
  }

  /** Frees its space now. */
  async purge(tree: string, id: number): Promise<Branch> {
    const ended = this.list(tree).find((branch) => branch.id === id);
    if (!ended)
      throw new NasError('not_found', 'There is no such ended branch. Discard it, then list the ended ones.', {
        problem: 'working_copy_gone',
      });
    await this.drop(id);
    return ended;
  }

  async drop(id: number): Promise<void> {
    const { branches, reaper } = this.#parts;
    // It may have been recovered while this waited for its turn.
    await branches.queue(id, ({ state }) => state !== 'active' && branches.update(id, { state: 'gone' }));
    branches.untidy.add(id);
    await reaper.reap(() => false);
    for (const observer of this.#observers) observer();
  }
}
