/** Tells what a person did from what she left: which file is a save of which, however her editor got there. */
import { each, filter } from '../../../storage/slices.ts';
import { hasMoved, type Row } from './inventory.ts';
import type { Site } from './site.ts';
import { dismissWitness } from './unread.ts';

/**
 * A folder that is gone takes what it held, and whatever stands in the place of something that is gone stands for it. So
 * does a new file in the place of one that was moved aside. Gives the branches whose saves have been overtaken by that.
 */
export async function interpret(site: Site, isSettled: (row: Row) => boolean): Promise<Set<number>> {
  const { inventory, clock, ledger } = site;
  const goneFolders = await filter(inventory.changed(), (row) => row.parent === null && row.type === 'directory');
  for (const folder of goneFolders.filter(isSettled)) {
    const [, ...inside] = await filter(inventory.walk(folder), () => true);
    const changed_age = Math.min(clock.age(), folder.changed_age ?? Infinity);
    await ledger.inSlices(inside.reverse(), (row) => inventory.update(row, { parent: null, changed_age }));
  }

  const overtaken = new Set<number>();
  const isEmptied = (row: Row): boolean => row.parent === null && !!inventory.children(row).next().done;
  for (let trades = 1; trades > 0;) {
    trades = 0;
    await each(await filter(inventory.changed(), (row) => row.node && hasMoved(row)), ({ id }) => {
      const row = inventory.get(id);
      const heir = row?.node ? inventory.at(row.base_parent, row.base_name) : undefined;
      if (!row || heir?.type !== row.type || heir.id === id || heir.changed_age === null) return;
      const isSave = row.type === 'file' ? row.parent === null || !heir.node : isEmptied(row) && !heir.node;
      if (!isSave) return;
      for (const { branch } of [row, heir]) if (branch) overtaken.add(branch);
      if (row.branch ?? heir.branch) return;
      inventory.trade(row, heir);
      inventory.update(heir, { hash: null });
      trades++;
    });
  }

  await ledger.inSlices(await filter(inventory.changed(), (row) => !row.node && !row.branch && isEmptied(row)), (row) =>
    discard(site, row),
  );
  return overtaken;
}

export function discard(site: Site, row: Row): void {
  site.inventory.remove(row);
  site.watcher.forget(row.id);
  dismissWitness(site, row);
}
