import type { Catalog, Commit, Layer } from '../catalog/catalog.ts';
import type { LayerState } from '../catalog/layer-state.ts';
import { inverse, netChanges, type Change } from '../catalog/changes.ts';
import type { Contents } from '../catalog/contents.ts';
import { Draft } from '../catalog/draft.ts';
import { sameContent, type TreeState } from '../catalog/entry.ts';
import { NasError } from '../errors.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { LIMITS } from '../limits.ts';
import type { Mainline } from '../mainline/mainline.ts';
import { conflictError, type Resolution } from '../merge/conflicts.ts';
import type { Mergers } from '../merge/mergers.ts';
import { planMerge, type MergeInput, type Plan } from '../merge/plan.ts';
import type { PathKey } from '../paths.ts';
import type { Lease } from '../trust/leases.ts';
import type { Reads } from '../trust/reads.ts';
import type { Branch } from './branches.ts';
import type { Freeze } from './freeze.ts';
import type { Workspace } from './workspace.ts';

export interface Checkpoint {
  name: string;
  commit_id: string;
  created_at: number;
}

interface Parts {
  ledger: Ledger;
  catalog: Catalog;
  clock: Clock;
  mainline: Mainline;
  workspace: Workspace;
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
    const existing = this.checkpoints(branch);
    if (existing.some((checkpoint) => checkpoint.name === name)) {
      throw new NasError('already_exists', `The branch already has a checkpoint ${name}. Use another name.`);
    }
    if (existing.length >= LIMITS.checkpointsPerBranch) {
      throw new NasError('quota_exceeded', `A branch holds at most ${existing.length} checkpoints. Delete one first.`);
    }
    const commit = await this.#parts.workspace.seal(branch);
    this.nameCommit(branch, name, commit.id);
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
    const commit = this.checkpoint(branch, name);
    this.#parts.ledger.run('DELETE FROM checkpoints WHERE branch = @id AND name = @name', { id: branch.id, name });
    return commit;
  }

  /** Moves the branch to main's head, or to `onto`, with its unmerged work merged over it. */
  async update(lease: Lease, branch: Branch, resolutions: Resolution[] = [], onto?: Commit): Promise<Branch> {
    const { workspace, mainline, catalog } = this.#parts;
    const head = onto ?? mainline.head(branch.tree);
    if (head.id === workspace.base(branch).id && workspace.bases(branch).size === 0) return branch;
    await using contents = workspace.contents(branch.tree, branch);
    const differences = workspace.differences(branch);
    const target = catalog.stateAt(head);
    const frozen = this.#parts.freeze.of(branch);
    for (const { key, before } of differences) {
      if (frozen.has(key) && !sameContent(before, target.get(key))) this.#parts.freeze.requireThawed(branch, key);
    }
    const input = { changes: netChanges(differences), source: workspace.state(branch), target, resolutions };
    const { draft, conflicts } = await this.#plan(lease, contents, input);
    if (conflicts.length) {
      throw conflictError(
        conflicts,
        'Read main\'s side with branch "main", then update again with "resolve" for each path.',
      );
    }
    const keys = draft.differences().map(({ key }) => key);
    return await this.#move(branch, { base: head, state: draft, keys, bases: new Map() }, contents);
  }

  /** Updates a branch that has nothing unmerged. */
  async moveUp(lease: Lease, branch: Branch): Promise<Branch> {
    return this.#parts.workspace.unmerged(branch).length ? branch : this.update(lease, branch);
  }

  /** Undoes what the branch itself changed since the checkpoint, newest first, and keeps what came from main. */
  async restore(lease: Lease, branch: Branch, name: string, resolutions: Resolution[] = []): Promise<Commit> {
    const { workspace } = this.#parts;
    const stretches = this.#ownStretches(branch, this.checkpoint(branch, name)).reverse();
    const undoings = stretches.map(({ start, end }) => {
      const keys = new Set([...start.touched(), ...end.touched()]);
      const changes = netChanges([...keys].map((key) => ({ key, before: end.get(key), after: start.get(key) })));
      return { changes, source: start };
    });
    return workspace.seal(await this.#undo(lease, branch, undoings, resolutions));
  }

  /** Takes a denied proposal's changes out of its branch. `also` joins the last transaction. */
  async withdrawChanges(lease: Lease, branch: Branch, changes: Change[], also: () => void): Promise<Branch> {
    const { workspace } = this.#parts;
    const source = new Draft(workspace.state(branch));
    for (const { after } of changes) if (after) source.set(after.key, undefined);
    for (const { before } of changes) if (before) source.set(before.key, before);
    // Other work may have taken a name that comes back. Both stay.
    const keepBoth = changes.flatMap(({ before }) => (before ? [{ key: before.key, take: 'both' as const }] : []));
    return this.#undo(lease, branch, [{ changes: changes.map(inverse), source }], keepBoth, also);
  }

  async #undo(
    lease: Lease,
    branch: Branch,
    undoings: Pick<MergeInput, 'changes' | 'source'>[],
    resolutions: Resolution[],
    denial?: () => void,
  ): Promise<Branch> {
    const { workspace, reads } = this.#parts;
    await using contents = workspace.contents(branch.tree, branch);
    const present = workspace.state(branch);
    const undone = new Set<PathKey>();
    let state: TreeState = present;
    for (const undoing of undoings) {
      const { draft, conflicts } = await this.#plan(lease, contents, {
        ...undoing,
        target: state,
        resolutions,
        undo: true,
      });
      if (conflicts.length) {
        throw conflictError(
          conflicts,
          'Restore again with "resolve": take main to keep the file, branch for the checkpoint\'s.',
        );
      }
      for (const { key } of draft.differences()) undone.add(key);
      state = draft;
    }
    if (undone.size === 0 && !denial) return branch;
    const to = {
      base: workspace.base(branch),
      state,
      keys: [...present.touched(), ...undone],
      bases: workspace.bases(branch),
    };
    if (denial) return await workspace.rebuild(branch, to, contents, denial);
    return await this.#move(branch, to, contents, () =>
      undone.forEach((key) => reads.noteOwn(lease, key, state.get(key))),
    );
  }

  /** A proposal that stopped on a conflict was pinned to the old layer, so it no longer stands for the branch. */
  #move(
    branch: Branch,
    to: Parameters<Workspace['rebuild']>[1],
    contents: Contents,
    also?: () => void,
  ): Promise<Branch> {
    const { workspace, freeze, ledger } = this.#parts;
    const present = workspace.state(branch);
    for (const key of freeze.of(branch).keys()) {
      if (!sameContent(present.get(key), to.state.get(key))) freeze.requireThawed(branch, key);
    }
    return workspace.rebuild(branch, to, contents, () => {
      supersedeConflicted(ledger, branch);
      also?.();
    });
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
