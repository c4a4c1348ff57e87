/**
 * A crash can come between a step that the receiver took on the disk, and its record. Taken for the person's doing, that step
 * would undo whatever main has done there since. So what is found just as the checkout's head has it counts as received.
 */
import { nameOf } from '../../base/paths.ts';
import { servedName, storedName } from '../../base/share-names.ts';
import type { LayerState } from '../../catalog/layer-state.ts';
import type { Found } from './disk.ts';
import { asBase, isUnwritten, type Row } from './inventory.ts';
import type { Site } from './site.ts';

export class Interrupted {
  readonly #site: Site;
  /** Main as the receiver last saw it. */
  readonly #state: LayerState;

  constructor(site: Site) {
    const { catalog, mainline, leases, checkout } = site;
    this.#site = site;
    this.#state = catalog.stateAt({ layer: mainline.tree(leases.treeOf(checkout.lease_id)).layer, seq: checkout.seq });
  }

  /** For a row that has turned up in `folder`: how to record it, if it was moved there or is a folder that was made there. */
  brought(row: Row, found: Found, folder: Row, name: string): Partial<Row> | undefined {
    const { inventory, leases, checkout } = this.#site;
    const above = folder.node === null ? undefined : this.#state.byNode(folder.node);
    const entry = above && this.#state.child(above, storedName(name));
    if (entry?.type !== row.type || servedName(nameOf(entry.path)) !== name || row.branch) return undefined;
    const place = { parent: folder.id, name };
    if (row.node === null) {
      const isMade = row.type === 'directory' && !inventory.byNode(entry.node);
      if (!isMade || !leases.get(checkout.lease_id).scope.sees(entry)) return undefined;
      return { ...asBase({ ...place, hash: null, size: 0 }, entry.node), changed_age: null };
    }
    if (row.node !== entry.node) return undefined;
    const base = { base_parent: folder.id, base_name: name };
    const isSaved = row.written === 1 || row.hash !== row.base_hash || !isUnwritten(row, found);
    return isSaved ? base : { ...base, hash: row.hash, changed_age: null };
  }
}
