import { StorageError, type Engine } from '../../storage/engine.ts';
import type { Commit, Catalog } from '../catalog/catalog.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { LIMITS } from '../base/limits.ts';
import type { Branch, Branches } from './branches.ts';
import type { Workspace } from './workspace.ts';
import type { Rows } from '../catalog/rows.ts';
import { present } from '../base/errors.ts';
import type { Freeze } from './freeze.ts';

interface Parts {
  ledger: Ledger;
  engine: Engine;
  catalog: Catalog;
  rows: Rows;
  freeze: Freeze;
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
    const { catalog, rows, branches, freeze } = this.#parts;
    for (const id of [...branches.untidy]) {
      if (stopping()) return;
      branches.untidy.delete(id);
      const spent = await branches.queue(id, (branch) => {
        this.#release(branch);
        return freeze.spent(branch);
      });
      for (const gate of spent) await freeze.clear(id, gate);
    }
    for (const id of rows.doomed()) {
      // A layer that is being built looks the same, until its branch's queue is free.
      const isDoomed = await branches.queue(
        present(catalog.layer(id).branch, 'branch'),
        () => catalog.layer(id).doomed,
      );
      if (isDoomed && !stopping()) await rows.clear(id);
    }
    const due = this.#garbage;
    this.#garbage = [];
    for (const garbage of due) if (!stopping()) await this.#destroy(garbage);
  }

  /** Run at start-up, before any branch is in use. */
  async sweepOrphans(): Promise<void> {
    const { catalog, engine, branches } = this.#parts;
    const layers = catalog.branchLayers();
    for (const { branch } of layers) if (branch !== null) branches.untidy.add(branch);
    const known = new Set(layers.map(({ volume }) => volume));
    for (const { volume, fork, snapshots } of await engine.inventory()) {
      // A snapshot of main goes only if the ledger says that it let go of it, never because the ledger does not know it.
      const isOrphan = (id: string): boolean => {
        const commit = catalog.findCommit(id);
        return commit ? !commit.kept : fork;
      };
      if (fork && !known.has(volume)) this.#garbage.push({ volume });
      else this.#garbage.push(...snapshots.filter(isOrphan).map((snapshot) => ({ volume, snapshot })));
    }
  }

  #release(branch: Branch): void {
    const { ledger, catalog, rows, workspace, branches } = this.#parts;
    const { id } = branch;
    const live = branch.state !== 'gone';
    const named = (sql: string): Commit[] =>
      live ? ledger.all<{ commit_id: string }>(sql, { id }).map(({ commit_id }) => catalog.commit(commit_id)) : [];
    const checkpoints = named('SELECT commit_id FROM checkpoints WHERE branch = @id');
    // A merged proposal's commit holds the merge base of the paths that it took, until the branch moves up.
    const { base } = catalog.layer(branch.layer);
    const overBase = workspace
      .layers(branch)
      .flatMap((layer) => (layer.base === base ? [...catalog.keptCommits(layer.id)] : []));
    const wasMerged = (commit: Commit): unknown =>
      ledger.get(`SELECT 1 FROM proposals WHERE branch = @id AND status = 'merged' AND commit_id = @commit`, {
        id,
        commit: commit.id,
      });
    const proposals = [
      ...named(`SELECT commit_id FROM proposals WHERE branch = @id AND status IN ('pending', 'conflicted')`),
      ...(live ? overBase.filter(wasMerged) : []),
    ];
    const cited = live ? catalog.cited(id, LIMITS.citedCommitsPerBranch) : [];
    const needed = [...checkpoints, ...proposals, ...cited];
    // Restoring a checkpoint reads the first and last state of every later layer.
    const oldest = live ? Math.min(branch.layer, ...checkpoints.map(({ layer }) => layer)) : Infinity;

    ledger.transaction(() => {
      for (const layer of workspace.layers(branch)) {
        const { volume } = layer;
        if (workspace.isUploadingTo(volume)) branches.untidy.add(id);
        else if (layer.id < oldest && !needed.some((commit) => commit.layer === layer.id)) {
          rows.release(layer.id);
          if (volume) this.#garbage.push({ volume });
          continue;
        }
        for (const commit of [...catalog.keptCommits(layer.id)]) {
          const boundary = commit.seq === layer.seq - 1 || (commit.seq === 0 && layer.id > oldest);
          if (!volume || boundary || needed.some((other) => other.id === commit.id)) continue;
          catalog.updateCommit(commit.id, { kept: 0 });
          this.#garbage.push({ volume, snapshot: commit.id });
        }
      }
    });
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
