import type { Box } from './box.ts';
import type { Layer } from './catalog/catalog.ts';
import { present } from './errors.ts';
import { pinOf } from './mainline/snapshots.ts';

/**
 * A backup has the ledger and main's snapshots, and neither branches nor pins. On storage that the ledger has not met,
 * this ends the branches whose volumes are not there, and pins again what the ledger keeps. Idempotent.
 */
export async function adoptStorage(box: Box, storageId: string): Promise<void> {
  const { ledger, engine, branches, runs, mainline, trash, snapshots, catalog } = box;
  if (ledger.setting('storage') === storageId) return;
  const stored = new Set((await engine.inventory()).map(({ volume }) => volume));
  for (const { volume, branch } of ledger.all<Layer>('SELECT * FROM layers WHERE kept AND branch IS NOT NULL')) {
    if (!volume || stored.has(volume)) continue;
    const lost = branches.get(present(branch, 'branch'));
    ledger.transaction(() => {
      runs.end(lost, 'discarded');
      branches.update(lost.id, { state: 'gone' });
      ledger.run('UPDATE layers SET dirty = 0, intent = NULL WHERE branch = @branch', { branch });
    });
  }
  for (const { id: tree } of mainline.trees()) {
    for (const commit of new Set(trash.list(tree).map(({ held_in }) => held_in)))
      await engine.pin(mainline.snapshotOf(catalog.commit(commit)), 'trash');
    for (const { commit_id, kind } of snapshots.list(tree))
      await engine.pin(mainline.snapshotOf(catalog.commit(commit_id)), pinOf(kind));
  }
  ledger.setSetting('storage', storageId);
}
