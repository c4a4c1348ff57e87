import type { Catalog, Commit, Layer } from '../catalog/catalog.ts';
import type { LayerState } from '../catalog/layer-state.ts';
import { netChanges, inverses, type Change } from '../catalog/changes.ts';
import type { Contents } from '../catalog/contents.ts';
import { Draft } from '../catalog/draft.ts';
import { sameContent, type Difference } from '../catalog/entry.ts';
import { between, type TreeState } from '../catalog/tree.ts';
import { NasError, present } from '../base/errors.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { LIMITS } from '../base/limits.ts';
import type { Mainline } from '../history/mainline.ts';
import { conflictError, type Resolution } from '../merge/conflicts.ts';
import type { Mergers } from '../formats/mergers.ts';
import { planMerge, type MergeInput, type Plan } from '../merge/plan.ts';
import type { Lease, Leases } from '../trust/leases.ts';
import type { Reads } from '../trust/reads.ts';
import type { Branch } from './branches.ts';
import type { Freeze } from './freeze.ts';
import type { Workspace, Rebuilt } from './workspace.ts';
import type { Idempotency } from '../ledger/idempotency.ts';
import { changesIn, type Unmerged } from './unmerged.ts';
import { each, gather } from '../../storage/slices.ts';

export interface Checkpoint {
  name: string;
  commit_id: string;
  created_at: number;
}

type Undoing = Pick<MergeInput, 'changes' | 'source'>;

interface Parts {
  ledger: Ledger;
  catalog: Catalog;
  clock: Clock;
  mainline: Mainline;
  workspace: Workspace;
  unmerged: Unmerged;
  leases: Leases;
  idempotency: Idempotency;
  freeze: Freeze;
  mergers: Mergers;
  reads: Reads;
}

/** What changes a branch as a whole: checkpoints, restoring one, and taking in main. Callers hold the branch's queue. */
export class Revisions {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  checkpoints({ id }: Branch): Checkpoint[] {
    return this.#parts.ledger.all('SELECT * FROM checkpoints WHERE branch = @id ORDER BY rowid', { id });
  }

  checkpoint(branch: Branch, name: string): Commit {
    const found = this.checkpoints(branch).find((checkpoint) => checkpoint.name === name);
    if (found) return this.#parts.catalog.commit(found.commit_id);
    throw new NasError('not_found', `The branch ${branch.name} has no checkpoint ${name}. List the checkpoints.`);
  }

  async createCheckpoint(branch: Branch, name: string): Promise<Commit> {
    const { catalog, workspace, idempotency } = this.#parts;
    const made = idempotency.recall<string>('checkpoint');
    if (made) return catalog.commit(made);
    const existing = this.checkpoints(branch);
    if (existing.some((checkpoint) => checkpoint.name === name)) {
      throw new NasError('already_exists', `The branch already has a checkpoint ${name}. Use another name.`);
    }
    if (existing.length >= LIMITS.checkpointsPerBranch) {
      throw new NasError('quota_exceeded', `A branch holds at most ${existing.length} checkpoints. Delete one first.`);
    }
    const commit = await workspace.seal(branch);
    idempotency.step('checkpoint', () => {
      this.nameCommit(branch, name, commit.id);
      return commit.id;
    });
    return commit;
  }

  nameCommit(branch: Branch, name: string, commit_id: string): void {
    this.#parts.ledger.insert('checkpoints', {
      branch: branch.id,
      name,
      commit_id,
      created_at: this.#parts.clock.now(),
    });
  }

  deleteCheckpoint(branch: Branch, name: string): Commit {
    return this.#parts.idempotency.step('checkpoint', () => {
      const commit = this.checkpoint(branch, name);
      this.#parts.ledger.run('DELETE FROM checkpoints WHERE branch = @id AND name = @name', { id: branch.id, name });
      return commit;
    });
  }

  /** Moves the branch to main's head, or to `onto`, with its unmerged work merged over it. */
  async update(lease: Lease, branch: Branch, resolutions: Resolution[] = [], onto?: Commit): Promise<Branch> {
    return this.#update(lease, branch, await this.#parts.unmerged.differences(branch), resolutions, onto);
  }

  /** Updates a branch that has nothing unmerged. */
  async moveUp(lease: Lease, branch: Branch): Promise<Branch> {
    const differences = await this.#parts.unmerged.differences(branch);
    return (await changesIn(differences)).length ? branch : this.#update(lease, branch, differences, []);
  }

  /** Undoes what the branch itself changed since the checkpoint, newest first, and keeps what came from main. */
  async restore(lease: Lease, branch: Branch, name: string, resolutions: Resolution[] = []): Promise<Commit> {
    const undoings: Undoing[] = [];
    for (const { start, end } of this.#ownStretches(branch, this.checkpoint(branch, name)).reverse())
      undoings.push({
        changes: await netChanges(await between(end, start, start.touched(), end.touched())),
        source: start,
      });
    return this.#parts.workspace.seal(await this.#undo(lease, branch, undoings, resolutions));
  }

  /** Takes a denied proposal's changes out of its branch. `also` joins the last transaction. */
  async withdrawChanges(lease: Lease, branch: Branch, changes: Change[], also: () => void): Promise<Branch> {
    const source = new Draft(this.#parts.workspace.state(branch));
    await each(changes, ({ after }) => after && source.remove(after));
    // Other work may have taken a name that comes back. Both stay.
    const keepBoth = await gather(
      changes,
      ({ before }) => before && { key: source.put(before).key, take: 'both' as const },
    );
    return this.#undo(lease, branch, [{ changes: await inverses(changes), source }], keepBoth, also);
  }

  async #update(
    lease: Lease,
    branch: Branch,
    differences: Difference[],
    resolutions: Resolution[],
    onto?: Commit,
  ): Promise<Branch> {
    const { workspace, mainline, catalog, freeze, leases } = this.#parts;
    const head = onto ?? mainline.head(branch.tree);
    if (head.id === workspace.base(branch).id && !workspace.hasBases(branch)) return branch;
    await using contents = workspace.contents(branch.tree, branch);
    const target = catalog.stateAt(head);
    await each(freeze.any(branch) ? differences : [], ({ before, after }) => {
      const { key } = present(before ?? after, 'entry');
      if (!sameContent(before, target.get(key))) freeze.requireThawed(branch, key);
    });
    const input = { changes: await netChanges(differences), source: workspace.state(branch), target, resolutions };
    const { draft, conflicts } = await this.#plan(leases.asOf(leases.get(lease.id), head.seq), contents, input);
    if (conflicts.length) {
      throw conflictError(
        conflicts,
        'Read main\'s side with branch "main", then update again with "resolve" for each path.',
      );
    }
    return await this.#move(branch, draft, { base: head, differences: await draft.differences(), bases: [] }, contents);
  }

  async #undo(
    lease: Lease,
    branch: Branch,
    undoings: Undoing[],
    resolutions: Resolution[],
    denial?: () => void,
  ): Promise<Branch> {
    const { workspace, reads } = this.#parts;
    await using contents = workspace.contents(branch.tree, branch);
    const current = workspace.state(branch);
    const whole = new Draft(current);
    for (const undoing of undoings) {
      const input = { ...undoing, target: whole, resolutions, undo: true };
      const { draft, conflicts } = await this.#plan(workspace.leaseOn(lease, branch), contents, input);
      if (conflicts.length) {
        throw conflictError(
          conflicts,
          'Restore again with "resolve": take main to keep the file, branch for the checkpoint\'s.',
        );
      }
      await each(await draft.differences(), (difference) => whole.set(difference, difference.after));
    }
    const undone = await whole.differences();
    if (undone.length === 0 && !denial) return branch;
    const to = {
      base: workspace.base(branch),
      differences: await between(present(current.base, 'base'), whole, current.touched(), undone),
      bases: await workspace.basesOf(branch),
    };
    if (denial) return await workspace.rebuild(branch, to, contents, denial);
    const moved = await this.#move(branch, whole, to, contents);
    await reads.noteOwn(lease, workspace.state(moved), undone);
    return moved;
  }

  /** A proposal that stopped on a conflict was pinned to the old layer, so it no longer stands for the branch. */
  async #move(branch: Branch, state: TreeState, to: Rebuilt, contents: Contents): Promise<Branch> {
    const { workspace, freeze, ledger } = this.#parts;
    const current = workspace.state(branch);
    await each(
      freeze.of(branch),
      ({ key }) => sameContent(current.get(key), state.get(key)) || freeze.requireThawed(branch, key),
    );
    return workspace.rebuild(branch, to, contents, () => supersedeConflicted(ledger, branch));
  }

  /** Consecutive layers over one base differ only by the branch's own doing. Between bases, main's changes came in. */
  #ownStretches(branch: Branch, since: Commit): { start: LayerState; end: LayerState }[] {
    const { catalog, workspace } = this.#parts;
    const stretches: { start: LayerState; end: LayerState }[] = [];
    let previous: Layer | undefined;
    for (const layer of workspace.layers(branch).filter(({ id }) => id >= since.layer)) {
      const continued = layer.base === previous?.base ? stretches.pop() : undefined;
      stretches.push({
        start: continued?.start ?? catalog.state(layer, previous ? 0 : since.seq),
        end: catalog.state(layer),
      });
      previous = layer;
    }
    return stretches;
  }

  #plan(
    lease: Lease,
    contents: Contents,
    input: Omit<MergeInput, 'scope' | 'contents' | 'mergers' | 'now'>,
  ): Promise<Plan> {
    return planMerge({
      ...input,
      scope: lease.scope,
      contents,
      mergers: this.#parts.mergers,
      now: this.#parts.clock.now(),
    });
  }
}

export function supersedeConflicted(ledger: Ledger, { id }: Branch): void {
  ledger.run(
    `UPDATE proposals SET status = 'withdrawn', reason = 'The branch moved on.'
     WHERE branch = @id AND status = 'conflicted' AND gate_id IS NULL`,
    { id },
  );
}
