/** What the folders that move in a set of changes take along, which a policy judges as it would their own moves. */
import { each, some, filter } from '../../../storage/slices.ts';
import type { Move } from '../../catalog/moves.ts';
import type { Entry } from '../../catalog/entry.ts';
import { walk, type TreeState } from '../../catalog/tree.ts';
import { isFolderMove, type Change } from '../../catalog/changes.ts';
import { keyOf, rebase, type PathKey } from '../../base/paths.ts';

export class Carried {
  readonly #state: TreeState;
  readonly #moves: Move[];
  /** The nodes that have a change of their own. */
  readonly #own: Map<string, Change['kind']>;

  private constructor(state: TreeState, moves: Move[], own: Map<string, Change['kind']>) {
    this.#state = state;
    this.#moves = moves;
    this.#own = own;
  }

  /** `state` is the tree after the changes. */
  static async by(changes: Change[], state: TreeState): Promise<Carried> {
    const moves = (await filter(changes, isFolderMove)) as Move[];
    const own = new Map<string, Change['kind']>();
    await each(moves.length ? changes : [], ({ kind, after }) => after && own.set(after.node, kind));
    return new Carried(state, moves, own);
  }

  /** Calls `visit` with each file and link, until it returns true. Says whether it did. */
  async some(visit: (change: Change) => boolean, matters: (move: Move) => boolean = () => true): Promise<boolean> {
    for (const move of this.#moves.filter(matters)) {
      const top = this.#state.byNode(move.after.node);
      const rides = (entry: Entry): boolean =>
        entry === top ||
        !this.#own.has(entry.node) ||
        (entry.type === 'directory' && this.#own.get(entry.node) === 'modified');
      const isLast = (entry: Entry | undefined): boolean =>
        !!top && !!entry && entry.type !== 'directory' && visit(along(move, top, entry));
      if (await some(walk(this.#state, top, rides), isLast)) return true;
    }
    return false;
  }

  /** The entries at those of these paths that lie inside either end of a move. */
  async at(keysWithin: (folder: PathKey) => PathKey[]): Promise<Change[]> {
    const found = new Map<string, Change>();
    await each(this.#moves, (move) => {
      const top = this.#state.byNode(move.after.node);
      for (const end of top ? [move.before, move.after] : []) {
        for (const key of keysWithin(end.key)) {
          const entry = top && this.#state.get(keyOf(rebase(key, end.key, top.key)));
          if (top && entry && !this.#own.has(entry.node)) found.set(entry.node, along(move, top, entry));
        }
      }
    });
    return [...found.values()];
  }
}

/** The move of an entry beneath `top`, which is the moved folder. */
function along(move: Move, top: Entry, entry: Entry): Change {
  const [before, after] = [move.before, move.after].map((end) => {
    const path = rebase(entry.path, top.path, end.path);
    return { ...entry, path, key: keyOf(path) };
  }) as [Entry, Entry];
  return { kind: 'renamed', before, after };
}
