import { StorageError, type Engine } from '../../storage/engine.ts';
import type { Commit, Layer } from '../catalog/catalog.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { LIMITS } from '../limits.ts';
import type { Branch, Branches } from './branches.ts';
import type { Workspace } from './workspace.ts';

interface Parts {
  ledger: Ledger;
  engine: Engine;
  branches: Branches;
  workspace: Workspace;
  report: (error: unknown) => void;
}

/**
 * Frees the volumes and snapshots of branches once nothing needs them. The ledger lets go first, so a crash leaves only
 * storage that the ledger does not know, which `sweepOrphans` finds.
 */
export class Reaper {
  readonly #parts: Parts;
  #garbage: { volume: string; snapshot?: string }[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async reap(stopping: () => boolean): Promise<void> {
    const { branches } = this.#parts;
    for (const id of [...branches.untidy]) {
      if (stopping()) return;
      branches.untidy.delete(id);
      await branches.queue(id, (branch) => this.#release(branch));
    }
    const due = this.#garbage;
    this.#garbage = [];
    for (const garbage of due) if (!stopping()) await this.#destroy(garbage);
  }

  /** Run at start-up, before any branch is in use. */
  async sweepOrphans(): Promise<void> {
    const { ledger, engine, branches } = this.#parts;
    const layers = ledger.all<Layer>('SELECT * FROM layers WHERE kept AND branch IS NOT NULL');
    for (const { branch } of layers) if (branch !== null) branches.untidy.add(branch);
    const known = new Set(layers.map(({ volume }) => volume));
    for (const { volume, fork, snapshots } of await engine.inventory()) {
      // A snapshot of main goes only if the ledger says that it let go of it, never because the ledger does not know it.
      const isOrphan = (id: string): boolean => {
        const commit = ledger.get<Commit>('SELECT kept FROM commits WHERE id = @id', { id });
        return commit ? !commit.kept : fork;
      };
      if (fork && !known.has(volume)) this.#garbage.push({ volume });
      else this.#garbage.push(...snapshots.filter(isOrphan).map((snapshot) => ({ volume, snapshot })));
    }
  }

  #release(branch: Branch): void {
    const { ledger, workspace, branches } = this.#parts;
    const { id } = branch;
    const live = branch.state !== 'gone';
    const named = (sql: string): Commit[] =>
      live ? ledger.all(`SELECT * FROM commits WHERE id IN (${sql})`, { id, base: workspace.base(branch).id }) : [];
    const checkpoints = named('SELECT commit_id FROM checkpoints WHERE branch = @id');
    // A merged proposal's commit holds the merge base of the paths that it took, until the branch moves up.
    const proposals = named(
      `SELECT commit_id FROM proposals JOIN commits ON commits.id = commit_id JOIN layers ON layers.id = commits.layer
       WHERE proposals.branch = @id AND (status IN ('pending', 'conflicted') OR (status = 'merged' AND base = @base))`,
    );
    const cited = named(
      `SELECT commits.id FROM layers JOIN commits ON commits.layer = layers.id
       WHERE branch = @id AND layers.kept AND cited = 2 ORDER BY time DESC LIMIT ${LIMITS.citedCommitsPerBranch}`,
    );
    const needed = [...checkpoints, ...proposals, ...cited];
    // Restoring a checkpoint reads the first and last state of every later layer.
    const oldest = live ? Math.min(branch.layer, ...checkpoints.map(({ layer }) => layer)) : Infinity;

    ledger.transaction(() => {
      for (const layer of workspace.layers(branch)) {
        const { volume } = layer;
        if (workspace.isUploadingTo(volume)) branches.untidy.add(id);
        else if (layer.id < oldest && !needed.some((commit) => commit.layer === layer.id)) {
          this.#forget(layer);
          if (volume) this.#garbage.push({ volume });
          continue;
        }
        for (const commit of ledger.all<Commit>('SELECT * FROM commits WHERE layer = @id AND kept', { id: layer.id })) {
          const boundary = commit.seq === layer.seq - 1 || (commit.seq === 0 && layer.id > oldest);
          if (!volume || boundary || needed.some((other) => other.id === commit.id)) continue;
          ledger.update('commits', commit.id, { kept: 0 });
          this.#garbage.push({ volume, snapshot: commit.id });
        }
      }
    });
  }

  /** Its rows stay if a pointer names one of its commits, since they say which bytes that pointer means. */
  #forget({ id }: Layer): void {
    const { ledger } = this.#parts;
    ledger.update('layers', id, { kept: 0 });
    ledger.run('UPDATE commits SET kept = 0 WHERE layer = @id', { id });
    ledger.run('DELETE FROM bases WHERE layer = @id', { id });
    if (!ledger.get('SELECT 1 FROM commits WHERE layer = @id AND cited', { id })) {
      ledger.run('DELETE FROM entries WHERE layer = @id', { id });
    }
  }

  async #destroy(garbage: { volume: string; snapshot?: string }): Promise<void> {
    const { engine, report } = this.#parts;
    const { volume, snapshot } = garbage;
    try {
      await (snapshot ? engine.destroySnapshot({ volume, snapshot }) : engine.destroyFork(volume));
    } catch (error) {
      if (error instanceof StorageError && error.fault === 'busy') this.#garbage.push(garbage);
      else report(error);
    }
  }
}
