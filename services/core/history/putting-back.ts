import { each } from '../../storage/slices.ts';
import { NasError, present } from '../base/errors.ts';
import {
  childOf,
  keyOf,
  markedName,
  nameOf,
  parentOf,
  rebase,
  unitOf,
  type PathKey,
  type TreePath,
} from '../base/paths.ts';
import type { Copy } from '../catalog/anchors.ts';
import { Draft } from '../catalog/draft.ts';
import { ROOT_ENTRY, sameBytes, type Entry } from '../catalog/entry.ts';
import { trailTo, type TreeState } from '../catalog/tree.ts';
import type { Scope } from '../trust/scope.ts';

/** Where something is restored to, when that is not where it was. */
export interface Destination {
  path: TreePath;
  /** It was written with a slash at its end. */
  isFolder: boolean;
}

export type Source = Pick<Entry, 'path' | 'type'> & { node?: string };

/** As for `mv`: another folder that exists, or that is written as one, takes it in under its own name. */
export function targetOf(head: TreeState, source: Source, to: Destination): TreePath {
  const key = keyOf(to.path);
  if (key === keyOf(source.path) && (source.type === 'directory' || !to.isFolder)) return to.path;
  const [name, occupant] = [nameOf(source.path), head.get(key)];
  const isInto = occupant?.type === 'directory' ? occupant.node !== source.node : to.isFolder;
  return name && isInto ? childOf(to.path, name) : to.path;
}

/** A draft of main with things from the trash in it. Folders join, and nothing is overwritten. */
export class PuttingBack {
  readonly draft: Draft;
  readonly copies: Copy[] = [];
  /** What got another name, because something else has its own. */
  readonly keptApart: { path: TreePath; beside: TreePath }[] = [];
  files = 0;
  /** Files that were there already, byte for byte. */
  identical = 0;
  readonly #scope: Scope;
  readonly #mark: string;
  readonly #now: number;

  constructor(head: TreeState, { scope, mark, now }: { scope: Scope; mark: string; now: number }) {
    this.draft = new Draft(head);
    this.#scope = scope;
    this.#mark = mark;
    this.#now = now;
  }

  /** Its folder, wherever that has moved. Folders above it that were deleted come back, with nothing else in them. */
  homeOf(top: Entry, held: TreeState): TreePath {
    const above = [ROOT_ENTRY, ...trailTo(held, parentOf(top.key))];
    const isOpen = (folder: Entry): boolean => {
      const now = this.draft.byNode(folder.node);
      return !!now && this.#scope.allows('write', keyOf(rebase(top.path, folder.path, now.path)));
    };
    const last = Math.max(0, above.findLastIndex(isOpen));
    let home = present(this.draft.byNode(above[last]?.node ?? ''), 'folder').path;
    for (const folder of above.slice(last + 1)) {
      const path = childOf(home, nameOf(folder.path));
      home = (this.#occupantOf(path) ?? this.#place(folder, path)).path;
    }
    return childOf(home, nameOf(top.path));
  }

  /** `members` come folders first. Gives the path of the first, which is refused rather than renamed if `isExact`. */
  async bring(members: Entry[], path: TreePath, isExact: boolean): Promise<TreePath> {
    const top = present(members[0], 'deleted entry');
    const landed = this.#settle(top, path, isExact);
    const folders = new Map([[top.node, landed]]);
    await each(members.slice(1), (member) => {
      const wanted = childOf(present(folders.get(member.parent), 'folder'), nameOf(member.path));
      const given = this.#settle(member, wanted, false);
      if (member.type === 'directory') folders.set(member.node, given);
    });
    return landed;
  }

  #settle(entry: Entry, path: TreePath, isExact: boolean): TreePath {
    const occupant = this.#occupantOf(path);
    if (!occupant) return this.#place(entry, path).path;
    if (occupant.node === entry.node && occupant.type === 'file' && occupant.size === 0 && entry.size > 0) {
      this.files++;
      return this.draft.place(entry, occupant.path, this.#now).path;
    }
    const isFolder = entry.type === 'directory';
    // Two repositories, or two packages, would make one broken one.
    if (isFolder && occupant.type === 'directory' && unitOf(entry) !== entry.key) return occupant.path;
    if (isExact) {
      const message = `${occupant.path} exists in main, and restoring never overwrites. Give "keep_both", or another path as "to".`;
      throw new NasError('already_exists', message, { problem: 'restore_taken', path: occupant.path });
    }
    if (isFolder || !sameBytes(occupant, entry)) return this.#keepApart(entry, path, occupant);
    this.identical++;
    return occupant.path;
  }

  #keepApart(entry: Entry, wanted: TreePath, occupant: Entry): TreePath {
    for (let count = 1; ; count++) {
      const mark = count > 1 ? `${this.#mark} ${count}` : this.#mark;
      const path = childOf(parentOf(wanted), markedName(nameOf(wanted), mark));
      if (this.#occupantOf(path)) continue;
      this.keptApart.push({ path, beside: occupant.path });
      // What hid or labelled it under its own name does so under this one.
      for (const key of new Set<PathKey>([entry.key, keyOf(wanted)])) this.copies.push({ from: [key], to: path });
      return this.#place(entry, path).path;
    }
  }

  #place(entry: Entry, path: TreePath): Entry {
    if (entry.type !== 'directory') this.files++;
    return this.draft.place(this.draft.unique(entry), path, this.#now);
  }

  /** A name of main's in other capitals is taken too. Two such names that were deleted together return together. */
  #occupantOf(path: TreePath): Entry | undefined {
    const { draft } = this;
    const key = keyOf(path);
    const folder = draft.get(parentOf(key));
    if (folder?.type !== 'directory') return undefined;
    return (
      draft.child(folder, nameOf(key)) ??
      draft.under.namesakes(folder, nameOf(key)).find((other) => this.#scope.sees(other) && draft.get(other.key))
    );
  }
}
