import { foldersAbove, type PathKey } from '../base/paths.ts';
import type { Commit } from '../catalog/catalog.ts';
import { withoutImpliedFolders, subjectOf, keysOf, staysBehind, type Change } from '../catalog/changes.ts';
import type { Branch } from '../branches/branches.ts';
import type { Workspace } from '../branches/workspace.ts';
import type { Reader } from './reader.ts';
import { each, filter } from '../../storage/slices.ts';

interface Parts {
  workspace: Workspace;
}

export interface Diff {
  changes: Change[];
  /** Of all that the view sees, even if one path was asked for. */
  totals: Record<Change['kind'], number>;
}

/** How a branch differs from main. */
export class Diffs {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  baseOf(branch: Pick<Branch, 'layer'>): Commit {
    return this.#parts.workspace.base(branch);
  }

  /** Those that a view sees, or only the one `at` a path. */
  async shown(reader: Reader, all: Change[], at?: PathKey): Promise<Diff> {
    // A folder that only holds what stays behind would tell that something does.
    const holders = new Set<PathKey>();
    await each(all, (change) => staysBehind(change) && foldersAbove(keysOf(change), holders));
    const isOwn = (change: Change): boolean => change.kind !== 'added' || !holders.has(change.after.key);
    const changes = await withoutImpliedFolders(await reader.visible(await filter(all, isOwn)));
    const totals = { added: 0, modified: 0, deleted: 0, renamed: 0 };
    await each(changes, (change) => staysBehind(change) || totals[change.kind]++);
    return { changes: at ? await filter(changes, (change) => subjectOf(change).key === at) : changes, totals };
  }
}
