import { childOf, isWithin, ROOT, type PathKey } from '../../base/paths.ts';
import { idOf, slotOf, type Entry, type Slot } from '../../catalog/entry.ts';
import type { LayerState } from '../../catalog/layer-state.ts';
import { walk } from '../../catalog/tree.ts';
import { isSearched, type Place } from './index-file.ts';

/**
 * The part of one view that a search looks at. It joins places to paths, and terms to the folders above a place, by the
 * names that this view has: what another branch calls a folder counts for nothing.
 */
export class Outlook {
  readonly #state: LayerState;
  readonly #roots: PathKey[];
  /** For each term, the slots in which some view has had a folder with that term in its name. */
  readonly #named: Map<string, Slot>[];
  readonly #termsAbove = new Map<string, boolean[]>();

  constructor(state: LayerState, roots: PathKey[], named: Map<string, Slot>[] = []) {
    this.#state = state;
    this.#roots = roots;
    this.#named = named;
  }

  /** A quick test, which asks the catalog once for each folder. */
  reaches({ parent, name }: Slot): boolean {
    const folder = this.#state.folder(parent);
    return folder !== undefined && this.#roots.some((root) => isWithin(childOf(folder.key, name) as PathKey, root));
  }

  /** The file of a place, if this view has that version there. */
  fileAt(place: Place): Entry | undefined {
    const entry = this.#state.at(place);
    return entry?.hash === place.hash && isSearched(entry) ? entry : undefined;
  }

  /** For each term, whether it is in the name of this folder or of one above it. */
  termsIn(node: string): boolean[] {
    let found = this.#termsAbove.get(node);
    if (found) return found;
    const folder = this.#state.folder(node);
    if (!folder || folder.key === ROOT) found = this.#named.map(() => false);
    else {
      const [above, id] = [this.termsIn(folder.parent), idOf(slotOf(folder))];
      found = this.#named.map((slots, term) => above[term] === true || slots.has(id));
    }
    this.#termsAbove.set(node, found);
    return found;
  }

  /** The files whose folders alone have every term, with gaps, so that no step is long. */
  *filesByFolders(): Generator<Entry | undefined> {
    const hasAll = (node: string): boolean => this.termsIn(node).every(Boolean);
    const enter = (entry: Entry): boolean =>
      isSearched(entry) && this.#roots.some((root) => isWithin(entry.key, root) || isWithin(root, entry.key));
    const tops = new Map<PathKey, Entry>();
    for (const slots of this.#named) {
      for (const slot of slots.values()) {
        const folder = this.#state.at(slot);
        if (folder?.type === 'directory' && hasAll(folder.node) && !hasAll(folder.parent)) tops.set(folder.key, folder);
        yield undefined;
      }
    }
    for (const key of [...tops.keys()].sort())
      for (const entry of walk(this.#state, tops.get(key), enter)) yield entry?.type === 'file' ? entry : undefined;
  }
}
