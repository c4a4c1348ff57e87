import type { Catalog } from '../catalog/catalog.ts';
import { present } from '../base/errors.ts';
import { pinOf, type Snapshots } from '../history/snapshots.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Engine } from '../../storage/engine.ts';
import type { Mainline } from '../history/mainline.ts';
import type { Trash } from '../history/trash.ts';
import type { Branches } from './branches.ts';
import { MOST_ROOM } from './quota.ts';
import type { Runs } from './runs.ts';

interface Parts {
  ledger: Ledger;
  engine: Engine;
  catalog: Catalog;
  mainline: Mainline;
  trash: Trash;
  snapshots: Snapshots;
  branches: Branches;
  runs: Runs;
}

export class RestoredStorage {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /**
   * A backup has the ledger and main's snapshots, and neither branches nor pins. On storage that the ledger has not met,
   * this ends the branches whose volumes are not there, and pins again what the ledger keeps. Idempotent.
   */
  async adopt(storageId: string): Promise<void> {
    const { ledger, engine, branches, runs, mainline, trash, snapshots, catalog } = this.#parts;
    if (ledger.setting('storage') === storageId) return;
    const stored = new Set((await engine.inventory()).map(({ volume }) => volume));
    for (const { volume, branch } of catalog.branchLayers()) {
      if (!volume || stored.has(volume)) continue;
      const lost = branches.get(present(branch, 'branch'));
      ledger.transaction(() => {
        runs.end(lost, 'discarded');
        branches.update(lost.id, { state: 'gone' });
        for (const { id } of catalog.layersOf(lost.id)) catalog.updateLayer(id, { dirty: 0, intent: null });
      });
    }
    for (const { id: tree } of mainline.trees()) {
      for (const commit of new Set(trash.entries(tree).map(({ held_in }) => held_in)))
        await engine.pin(mainline.snapshotOf(catalog.commit(commit)), 'trash');
      for (const { commit_id, kind } of snapshots.list(tree))
        await engine.pin(mainline.snapshotOf(catalog.commit(commit_id)), pinOf(kind));
    }
    ledger.setSetting(MOST_ROOM, 0);
    ledger.setSetting('storage', storageId);
  }
}
