import { each } from '../../storage/slices.ts';
import { isAside, keyOf, parentOf, rebase, ROOT, type PathKey, type TreePath } from '../base/paths.ts';
import type { Change } from './changes.ts';
import type { Entry } from './entry.ts';

export interface Move {
  before: Entry;
  after: Entry;
}

/** Where a set of changes takes each path. */
export class Moves {
  /** The new entries that are named as a conflict's other side is. */
  readonly asides: Entry[] = [];
  readonly #byOrigin = new Map<PathKey, Move>();
  readonly #nodes = new Set<string>();

  static async of(changes: Change[]): Promise<Moves> {
    const moves = new Moves();
    await each(changes, (change) => {
      if (change.after && change.kind !== 'modified' && isAside(change.after.key)) moves.asides.push(change.after);
      if (change.kind !== 'renamed') return;
      moves.#byOrigin.set(change.before.key, change);
      moves.#nodes.add(change.after.node);
    });
    return moves;
  }

  get size(): number {
    return this.#byOrigin.size;
  }

  values(): Iterable<Move> {
    return this.#byOrigin.values();
  }

  /** Whether this entry came to where it is by a move of its own. */
  brought({ node }: Entry): boolean {
    return this.#nodes.has(node);
  }

  /** The move of this path or, failing that, of the nearest folder above it. */
  carrying(key: PathKey): Move | undefined {
    for (; key !== ROOT && this.size > 0; key = parentOf(key))
      if (this.#byOrigin.has(key)) return this.#byOrigin.get(key);
    return undefined;
  }

  where(path: TreePath): TreePath {
    const move = this.carrying(keyOf(path));
    return move ? rebase(path, move.before.path, move.after.path) : path;
  }
}
