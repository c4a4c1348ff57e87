/** How a branch differs from its merge base: its base commit, but for the slots that a merge has taken since. */
import { gather } from '../../storage/slices.ts';
import type { Bases } from '../catalog/bases.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { ROOT_ENTRY, sameContent, isLitterEntry, type Entry, type Difference } from '../catalog/entry.ts';
import type { Write } from '../catalog/rows.ts';
import type { LayerState } from '../catalog/layer-state.ts';
import { between } from '../catalog/tree.ts';
import { netChanges, type Change } from '../catalog/changes.ts';
import { namesOf, type PathKey } from '../base/paths.ts';
import { present } from '../base/errors.ts';
import type { Branch } from './branches.ts';

/** Looking at more slots than this would keep others waiting. */
const GLANCE = 500;

function unlessLitter(entry: Entry | undefined): Entry | undefined {
  return entry && isLitterEntry(entry) ? undefined : entry;
}

/** Litter is no change. */
export async function changesIn(differences: Difference[]): Promise<Change[]> {
  return netChanges(
    await gather(differences, ({ before, after }) => ({ before: unlessLitter(before), after: unlessLitter(after) })),
  );
}

export class Unmerged {
  readonly #catalog: Catalog;
  readonly #bases: Bases;

  constructor(catalog: Catalog, bases: Bases) {
    this.#catalog = catalog;
    this.#bases = bases;
  }

  /** Litter included. */
  async differences(branch: Branch): Promise<Difference[]> {
    const layer = this.#catalog.layer(branch.layer);
    const state = this.#catalog.state(layer);
    if (!this.#bases.any(layer)) return between(present(state.base, 'base'), state, state.touched());
    const base = await this.#bases.tree(layer);
    return between(base, state, state.touched(), base.slots());
  }

  async changes(branch: Branch): Promise<Change[]> {
    return changesIn(await this.differences(branch));
  }

  /** Quick. False only if `changes` has none. */
  mayHave(branch: Branch): boolean {
    const layer = this.#catalog.layer(branch.layer);
    const state = this.#catalog.state(layer);
    const slots = [...state.touched().take(GLANCE), ...this.#bases.of(layer).take(GLANCE)];
    return (
      slots.length >= GLANCE ||
      slots.some((slot) => {
        const taken = this.#bases.at(layer, slot);
        const [before, after] = [taken ? taken.after : state.base?.at(slot), state.at(slot)].map(unlessLitter);
        return !sameContent(before, after) || (after?.type === 'directory' && before?.node !== after.node);
      })
    );
  }

  /** Whether the branch has something else at this path than its merge base has. */
  at(branch: Branch, key: PathKey): boolean {
    const layer = this.#catalog.layer(branch.layer);
    if (layer.volume === null) return false;
    const state = this.#catalog.state(layer);
    let [before, after]: (Entry | undefined)[] = [ROOT_ENTRY, ROOT_ENTRY];
    for (const name of namesOf(key)) {
      const takenIn = (folder: Entry | undefined): Write | undefined =>
        folder && this.#bases.at(layer, { parent: folder.node, name });
      // A folder that was made again stands for the one before it, and a merge notes what it took under the new one.
      const taken =
        (after?.node === before?.node || this.#wasThere(state, after) ? undefined : takenIn(after)) ?? takenIn(before);
      before = taken ? taken.after : before && state.base?.child(before, name);
      after = after && state.child(after, name);
    }
    return !sameContent(before, after);
  }

  #wasThere(state: LayerState, folder: Entry | undefined): boolean {
    return !!folder && state.base?.byNode(folder.node) !== undefined;
  }
}
