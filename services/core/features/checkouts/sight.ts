import { keyOf, nameOf, ROOT, unitOf, type TreePath } from '../../base/paths.ts';
import { servedName, storedName } from '../../base/share-names.ts';
import type { Commit } from '../../catalog/catalog.ts';
import { ROOT_ENTRY, type Entry } from '../../catalog/entry.ts';
import type { LayerState } from '../../catalog/layer-state.ts';
import { walk } from '../../catalog/tree.ts';
import { each } from '../../../storage/slices.ts';
import type { Lease } from '../../trust/leases.ts';
import type { Row } from './inventory.ts';
import type { Site } from './site.ts';

/** What a person sees of main's head, and which of it stands for each row of her checkout. */
export class Sight {
  readonly lease: Lease;
  readonly head: Commit;
  readonly state: LayerState;
  readonly #site: Site;

  /** Notes as owed whatever has changed up to that head, or with `wholly` whatever differs. */
  static async take(site: Site, wholly = false): Promise<Sight> {
    const sight = new Sight(site);
    const { checkout } = site;
    const { seq } = sight.head;
    const folders = JSON.stringify(sight.lease.scope.roots('list'));
    if (wholly || folders !== checkout.folders) await sight.#compareAll();
    else if (seq !== checkout.seq) await sight.#follow();
    if (seq !== checkout.seq || folders !== checkout.folders) site.ledger.lazily(() => site.note({ seq, folders }));
    return sight;
  }

  /** Notes nothing, so what main has changed since may not be owed yet. */
  static glance(site: Site): Sight {
    return new Sight(site);
  }

  private constructor(site: Site) {
    this.#site = site;
    this.lease = site.leases.get(site.checkout.lease_id);
    this.head = site.mainline.head(this.lease.tree);
    this.state = site.catalog.stateAt(this.head);
  }

  /** A share has no symbolic links, so none can lead out of it. */
  shows(entry: Entry | undefined): entry is Entry {
    return !!entry && entry.type !== 'symlink' && this.lease.scope.sees(entry);
  }

  byNode(node: string | null): Entry | undefined {
    const entry = node === null ? undefined : this.state.byNode(node);
    return this.shows(entry) ? entry : undefined;
  }

  /** The same node or, failing that, what has taken its place. */
  of(row: Row | undefined): Entry | undefined {
    if (!row?.node) return undefined;
    return (
      this.byNode(row.node) ?? this.stranger(this.of(this.#site.inventory.get(row.base_parent)), row, row.base_name)
    );
  }

  /** What main has of this type and name, in any case, that the checkout has no row for. */
  stranger(folder: Entry | undefined, { type }: Row, name: string | null): Entry | undefined {
    const stored = storedName(name ?? '').normalize();
    const namesakes = folder ? [this.state.child(folder, stored) ?? this.state.namesakes(folder, stored)].flat() : [];
    return namesakes.find(
      (entry) => entry.type === type && this.shows(entry) && !this.#site.inventory.byNode(entry.node),
    );
  }

  /** Whether the row's base is this entry. */
  agrees(row: Row | undefined, entry: Entry): boolean {
    if (entry.key === ROOT) return true;
    const folder = row && this.#site.inventory.get(row.base_parent);
    return (
      folder?.node === entry.parent && row?.base_name === servedName(nameOf(entry.path)) && row.base_hash === entry.hash
    );
  }

  /** The row of the package folder that is, or holds, this one. It is sound only as a whole. */
  unitOf(row: Row | undefined): Row | undefined {
    const { inventory } = this.#site;
    if (!row) return undefined;
    const path = inventory.pathOf(row);
    if (path === undefined) return this.unitIn(this.byNode(row.node));
    const unit = unitOf({ key: keyOf(path as TreePath), type: row.type });
    let top: Row | undefined = unit && row;
    for (let up = path.split('/').length - (unit?.split('/').length ?? 0); top && up > 0; up--)
      top = inventory.get(top.parent);
    return top?.type === 'directory' ? top : undefined;
  }

  unitIn(entry: Entry | undefined): Row | undefined {
    const unit = entry && unitOf(entry);
    const top = unit && this.state.get(unit);
    return top?.type === 'directory' ? this.#site.inventory.byNode(top.node) : undefined;
  }

  async #follow(): Promise<void> {
    const { catalog, checkout, inventory, owed, ledger } = this.#site;
    const { layer, seq } = this.head;
    const earlier = catalog.stateAt({ layer, seq: checkout.seq });
    const arrived: Entry[] = [];
    await ledger.inSlices(catalog.writtenIn(layer, checkout.seq + 1, seq), (slot) => {
      const [before, after] = [earlier.at(slot), this.state.at(slot)];
      if (before && before.node !== after?.node && inventory.byNode(before.node)) owed.add(before.node);
      if (!this.shows(after)) return;
      const row = inventory.byNode(after.node);
      if (!this.agrees(row, after)) owed.add(after.node);
      // It may come from where she cannot see, with all that it holds.
      if (!row && after.type === 'directory' && earlier.byNode(after.node)) arrived.push(after);
    });
    for (const folder of arrived) await this.#compare(folder);
    await each(this.lease.scope.hiddenIn(ROOT), (key) => {
      const { node = '' } = this.state.get(key) ?? {};
      if (inventory.byNode(node)) owed.add(node);
    });
  }

  async #compareAll(): Promise<void> {
    const { inventory, owed, ledger } = this.#site;
    await this.#compare(ROOT_ENTRY);
    const top = inventory.byNode(ROOT_ENTRY.node);
    await ledger.inSlices(top ? inventory.walk(top) : [], ({ node }) => node && !this.byNode(node) && owed.add(node));
  }

  #compare(top: Entry): Promise<void> {
    const { inventory, owed, ledger } = this.#site;
    return ledger.inSlices(
      walk(this.state, top, (entry) => this.shows(entry)),
      (entry) => entry && !this.agrees(inventory.byNode(entry.node), entry) && owed.add(entry.node),
    );
  }
}
