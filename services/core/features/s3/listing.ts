import { keyOf, type TreePath, type PathKey } from '../../base/paths.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Branches } from '../../branches/branches.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Reader } from '../../view/reader.ts';
import { horizonOf, type PathVersion, type Versions } from '../../view/versions.ts';
import { keysOf, rank, merged, folded, type Item } from './keys.ts';
import type { Slot } from '../../catalog/entry.ts';
import { between, byPath, type TreeState } from '../../catalog/tree.ts';
import { each, gather } from '../../../storage/slices.ts';

interface Parts {
  catalog: Catalog;
  branches: Branches;
  workspace: Workspace;
  versions: Versions;
}

interface Query {
  prefix: string;
  delimiter: string;
  /** The key at which the last page ended. */
  after: string;
  most: number;
}

/** Without `version`, a common prefix. */
export interface VersionRow {
  key: string;
  version?: PathVersion & { isLatest: boolean };
}

export class S3Listing {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  objects(reader: Reader, { prefix, delimiter, after, most }: Query): Item[] {
    return folded(keysOf(reader, prefix, after, delimiter === '/'), prefix, delimiter)
      .filter(({ key }) => rank(key) > rank(after))
      .take(most)
      .toArray();
  }

  /** Only versions whose bytes are still kept. With `afterCommit`, it goes on within the key `after`. */
  async versions(reader: Reader, query: Query & { afterCommit: string }): Promise<VersionRow[]> {
    const { catalog, branches, workspace, versions } = this.#parts;
    const { prefix, delimiter, after, afterCommit, most } = query;
    const { branch, lease } = reader;
    // A version's id is a commit, so the branch's latest writes need one.
    if (branch)
      await branches.queue(branch.id, async (now) => catalog.layer(now.layer).dirty && (await workspace.seal(now)));
    await using contents = branch ? workspace.contents(lease.tree, branch) : workspace.contents(lease.tree);
    const items = merged(keysOf(reader, prefix, after, delimiter === '/'), await this.#gone(reader, prefix));

    function* rows(): Generator<VersionRow> {
      for (const { key, isPrefix } of folded(items, prefix, delimiter)) {
        if (rank(key) < rank(after) || (key === after && (isPrefix || !afterCommit))) continue;
        if (isPrefix) yield { key };
        if (key.endsWith('/') || isPrefix) continue;
        const kept = versions
          .of(reader, keyOf(`/${key}` as TreePath))
          .filter(({ entry }) => !entry || contents.has(entry));
        const skipped = key === after ? kept.findIndex(({ commit }) => commit.id === afterCommit) + 1 : 0;
        for (const [at, version] of kept.entries().drop(skipped))
          yield { key, version: { ...version, isLatest: at === 0 } };
      }
    }
    return rows().take(most).toArray();
  }

  /** The keys that have only earlier versions. */
  async #gone(reader: Reader, prefix: string): Promise<Item[]> {
    const { catalog, versions } = this.#parts;
    const state = reader.state();
    const { layer, first, last } = horizonOf(reader);
    const keys = new Set<PathKey>();
    const compare = async (from: TreeState, to: TreeState, slots: Iterable<Slot>): Promise<void> =>
      each(await byPath(from, to, await between(from, to, slots)), ({ key, before }) => before && keys.add(key));
    const follow = (id: number, start: number, end: number): Promise<void> =>
      each(catalog.commitsBetween(id, start + 1, end), ({ seq }) =>
        compare(
          catalog.stateAt({ layer: id, seq: seq - 1 }),
          catalog.stateAt({ layer: id, seq }),
          catalog.writtenIn(id, seq),
        ),
      );
    await follow(layer, first, last);
    if (state.base) await follow(state.layer, -1, state.seq);
    return gather(keys, (key) => {
      if (!reader.lease.scope.allows('list', key) || state.get(key)?.type === 'file') return undefined;
      const name = versions
        .of(reader, key)
        .find(({ entry }) => entry)
        ?.entry?.path.slice(1);
      return name?.startsWith(prefix) ? { key: name } : undefined;
    });
  }
}
