import type { Catalog, Commit } from '../catalog/catalog.ts';
import { identical, type Entry } from '../catalog/entry.ts';
import type { Scope } from '../trust/scope.ts';

export interface Touch {
  before?: Entry;
  after?: Entry;
}

/**
 * What commits of main changed within a scope, a slot at a time, so that a caller may stop early in a large one. Any
 * other slot gives undefined, which lets the caller rest.
 */
export function* touchesIn(catalog: Catalog, scope: Scope, commits: Iterable<Commit>): Generator<Touch | undefined> {
  for (const { layer, seq } of commits) {
    const states = [seq - 1, seq].map((at) => catalog.stateAt({ layer, seq: at }));
    for (const slot of catalog.writtenIn(layer, seq)) {
      const [before, after] = states
        .map((state) => state.at(slot))
        .map((entry) => (entry && scope.allows('list', entry.key) ? entry : undefined));
      const isSameFolder = before?.type === 'directory' && before.node === after?.node;
      yield isSameFolder || identical(before, after) ? undefined : { before, after };
    }
  }
}
