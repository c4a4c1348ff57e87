import { newDirectory, type Entry } from '../catalog/entry.ts';
import type { Draft } from '../catalog/draft.ts';
import { childrenOf, holdsAny, type TreeState } from '../catalog/tree.ts';
import { asideName, childOf, keyOf, nameOf, parentOf, type TreePath } from '../base/paths.ts';
import type { Scope } from '../trust/scope.ts';
import { each } from '../../storage/slices.ts';

/** Puts entries into a draft without replacing anything: where a name is taken, by them or a parent, it uses another. */
export class Placer {
  readonly #draft: Draft;
  readonly #source: TreeState;
  readonly #scope: Scope;
  readonly #now: number;

  constructor(draft: Draft, { source, scope, now }: { source: TreeState; scope: Scope; now: number }) {
    this.#draft = draft;
    this.#source = source;
    this.#scope = scope;
    this.#now = now;
  }

  /** A new folder stands back for one that is there. One that comes with its contents never joins another's. */
  async place(entry: Entry, path: TreePath): Promise<Entry> {
    const draft = this.#draft;
    if (draft.get(keyOf(parentOf(path)))?.type !== 'directory') {
      const like = this.#source.get(keyOf(parentOf(path)));
      const isFree = like?.type === 'directory' && this.#isNew(like);
      const folder = await this.place(isFree ? like : newDirectory(parentOf(path), this.#now), parentOf(path));
      path = childOf(folder.path, nameOf(path));
    }
    entry = draft.unique(entry);
    const occupant = draft.get(keyOf(path));
    if (occupant?.type === 'directory' && entry.type === 'directory') {
      if (this.#isNew(entry)) return occupant;
      if (await this.makesWay(occupant)) return this.absorb(entry, occupant);
    }
    return draft.place(entry, occupant ? this.freeName(path) : path, this.#now);
  }

  /** Whether a folder gives its place to one that moves there: it is empty, or was only made to hold something. */
  async makesWay(folder: Entry): Promise<boolean> {
    return folder.type === 'directory' && (this.#isNew(folder) || !(await holdsAny(this.#draft, folder)));
  }

  /** Puts a folder in the place of one that makes way, and takes in what that holds. */
  async absorb(folder: Entry, occupant: Entry): Promise<Entry> {
    const placed = this.#draft.place(folder, occupant.path, this.#now);
    await this.#pour(occupant, placed);
    return placed;
  }

  freeName(path: TreePath): TreePath {
    for (let count = 1; ; count++) {
      const candidate = childOf(parentOf(path), asideName(nameOf(path), count));
      if (this.namesakes(candidate).length === 0 && !this.#source.get(keyOf(candidate))) return candidate;
    }
  }

  namesakes(path: TreePath): Entry[] {
    const folder = this.#draft.get(keyOf(parentOf(path)));
    return folder ? this.#draft.namesakes(folder, nameOf(path)) : [];
  }

  async #pour(from: Entry, into: Entry): Promise<void> {
    const draft = this.#draft;
    await each(await childrenOf(draft, from), async (child) => {
      draft.remove(child);
      const rival = draft.child(into, nameOf(child.key));
      if (rival?.type === 'directory' && child.type === 'directory' && this.#isNew(child))
        return this.#pour(child, rival);
      // What is hidden is hidden by its name, so it is the one to keep it.
      const yields = rival && this.#scope.excludes(rival.key);
      if (yields) {
        draft.remove(rival);
        draft.place(rival, this.freeName(rival.path), this.#now);
      }
      await this.place(child, childOf(into.path, nameOf(child.path)));
    });
  }

  #isNew({ node }: Entry): boolean {
    return this.#draft.under.byNode(node) === undefined;
  }
}
