import { Pace } from '../../../storage/slices.ts';
import { matcherOf } from '../../base/glob.ts';
import { childOf, isWithin, nameOf, ROOT, type PathKey } from '../../base/paths.ts';
import { idOf, slotOf, type Entry, type Slot } from '../../catalog/entry.ts';
import type { LayerState } from '../../catalog/layer-state.ts';
import { walk } from '../../catalog/tree.ts';
import { kindOfName, type Filters } from './filters.ts';
import { isSearched, type Place } from './index-file.ts';

/** Where a search looks. It spares work, and the host still judges every match. */
export interface Reach {
  roots: PathKey[];
  excluded: PathKey[];
  /** What `glob` is relative to. */
  under: PathKey;
  glob?: string;
  filters?: Filters;
}

/**
 * The part of one view that a search looks at. It joins places to paths, and terms to the folders above a place, by the
 * names that this view has: what another branch calls a folder counts for nothing.
 */
export class Outlook {
  readonly #state: LayerState;
  readonly #reach: Reach;
  readonly #matchesGlob: ((relative: string) => boolean) | undefined;
  /** For each term, the slots in which some view has had a folder with that term in its name. */
  readonly #named: Map<string, Slot>[];
  readonly #isInDates: (file: Entry) => boolean;
  readonly #termsAbove = new Map<string, boolean[]>();

  constructor(
    state: LayerState,
    reach: Reach,
    named: Map<string, Slot>[] = [],
    isInDates: (file: Entry) => boolean = () => true,
  ) {
    this.#isInDates = isInDates;
    this.#state = state;
    this.#reach = reach;
    this.#matchesGlob = reach.glob === undefined ? undefined : matcherOf(reach.glob);
    this.#named = named;
  }

  /** It asks the catalog once for each folder. */
  keyOf({ parent, name }: Slot): PathKey | undefined {
    const folder = this.#state.folder(parent);
    return folder && (childOf(folder.key, name) as PathKey);
  }

  includes(key: PathKey): boolean {
    const { roots, excluded, under, filters } = this.#reach;
    if (filters?.kind && kindOfName(key) !== filters.kind) return false;
    if (!roots.some((root) => isWithin(key, root)) || excluded.some((top) => isWithin(key, top))) return false;
    return this.#matchesGlob?.(key === under ? nameOf(key) : key.slice(under === ROOT ? 1 : under.length + 1)) ?? true;
  }

  /** A quick test. */
  reaches(slot: Slot): boolean {
    const key = this.keyOf(slot);
    return key !== undefined && this.includes(key);
  }

  /** All beneath the roots, with gaps, whatever the glob. */
  *entries(): Generator<Entry | undefined> {
    const roots = [...new Set(this.#reach.roots)];
    for (const root of roots.filter((one) => !roots.some((other) => other !== one && isWithin(one, other))))
      yield* walk(this.#state, this.#state.get(root), this.#enters);
  }

  /** The files in reach, unless finding them means passing more than `most` entries. */
  async fewFiles(most: number): Promise<Entry[] | undefined> {
    if (this.#reach.roots.includes(ROOT)) return undefined;
    const [files, pace] = [[] as Entry[], new Pace()];
    for (const entry of this.entries()) {
      if (entry && most-- <= 0) return undefined;
      if (entry?.type === 'file' && this.includes(entry.key)) files.push(entry);
      if (pace.isDue) await pace.rest();
    }
    return files;
  }

  /** The file of a place, if this view has that version there. */
  fileAt(place: Place): Entry | undefined {
    const entry = this.#state.at(place);
    return entry?.hash === place.hash && isSearched(entry) && this.#isInDates(entry) ? entry : undefined;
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
    const tops = new Map<PathKey, Entry>();
    for (const slots of this.#named) {
      for (const slot of slots.values()) {
        const folder = this.#state.at(slot);
        if (folder?.type === 'directory' && hasAll(folder.node) && !hasAll(folder.parent)) tops.set(folder.key, folder);
        yield undefined;
      }
    }
    for (const key of [...tops.keys()].sort())
      for (const entry of walk(this.#state, tops.get(key), this.#enters))
        yield entry?.type === 'file' && this.includes(entry.key) && this.#isInDates(entry) ? entry : undefined;
  }

  readonly #enters = (entry: Entry): boolean => {
    const { roots, excluded } = this.#reach;
    return (
      (entry.type === 'symlink' || isSearched(entry)) &&
      !excluded.includes(entry.key) &&
      roots.some((root) => isWithin(entry.key, root) || isWithin(root, entry.key))
    );
  };
}
