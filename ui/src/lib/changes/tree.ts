import type { Reply, Source } from '../api.ts';

export type Change = Reply<'branches/diff'>['changes'][number];

/** Where the two sides of some changes can be read. */
export interface Sides {
  before: Source;
  after: Source;
  diffAt(path: string): Promise<Change[]>;
}

export interface Node {
  name: string;
  changes: Change[];
  /** For a folder: how much of a path lies above its children's names. */
  depth?: number;
}

export function isLoss({ kind, emptied }: Change): boolean {
  return kind === 'deleted' || emptied === true;
}

/** One level of the tree, with whatever loses data first. A chain of folders with nothing beside them is one node. */
export function nodesOf(changes: Change[], depth: number): Node[] {
  const folders = new Map<string, Change[]>();
  const files: Node[] = [];
  for (const change of changes) {
    const slash = change.path.indexOf('/', depth);
    const name = change.path.slice(depth, slash < 0 ? undefined : slash);
    if (slash < 0) files.push({ name, changes: [change] });
    else if (!folders.get(name)?.push(change)) folders.set(name, [change]);
  }
  const nodes = [...folders].map(([name, inside]): Node => {
    const [only, second] = nodesOf(inside, depth + name.length + 1);
    return only?.depth && !second
      ? { ...only, name: `${name}/${only.name}` }
      : { name, changes: inside, depth: depth + name.length + 1 };
  });
  const all = [...nodes, ...files];
  const losing = new Set(all.filter((node) => node.changes.some(isLoss)));
  return [...losing, ...all.filter((node) => !losing.has(node))];
}
