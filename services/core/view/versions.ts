import type { Commit, Catalog } from '../catalog/catalog.ts';
import type { Entry } from '../catalog/entry.ts';
import type { PathKey } from '../base/paths.ts';
import type { Reader } from './reader.ts';
import type { Past } from '../catalog/past.ts';

interface Parts {
  catalog: Catalog;
  past: Past;
}

/** Without `entry`, the commit that deleted it. */
export interface PathVersion {
  entry?: Entry;
  commit: Commit;
}

/** The first of main's commits that a view may look back to. */
export function horizonOf(reader: Reader): { layer: number; first: number; last: number } {
  const state = reader.state();
  const { layer, seq } = state.base ?? state;
  return { layer, first: Math.min(reader.lease.granted_seq, seq), last: seq };
}

export class Versions {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** A file's committed versions in a view, newest first: the branch's own, then main's back to the lease's grant. */
  of(reader: Reader, key: PathKey): PathVersion[] {
    const { catalog, past } = this.#parts;
    const state = reader.state();
    const { layer, first, last } = horizonOf(reader);
    const own = state.base ? past.timeline(state.layer, key).map((row) => ({ ...row, layer: state.layer })) : [];
    const inherited = past
      .timeline(layer, key)
      .filter(({ since, until }) => since <= last && (until ?? Infinity) > first)
      .map(({ entry, since }) => ({ entry, layer, since: Math.max(since, first) }));
    const versions = [...own, ...inherited].flatMap(({ entry, layer, since }) => {
      const commit = catalog.commitAt(layer, since);
      // The name may have been another folder's then.
      return commit && reader.leaseAt(commit).scope.allows('list', key)
        ? { entry: entry?.type === 'file' ? entry : undefined, commit }
        : [];
    });
    return versions.filter(({ entry }, at) => entry ?? versions[at + 1]?.entry);
  }
}
