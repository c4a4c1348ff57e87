/** What a lease allows, and how the ledger stores it: with anchors for paths, so that they follow what they name. */
import { pathsOf, type Anchor, type Anchors } from '../catalog/anchors.ts';
import { keyOf, type TreePath } from '../base/paths.ts';
import type { Action, Grant, Scope } from './scope.ts';

export const BUDGETS = ['requests', 'read_bytes', 'write_bytes'] as const;
export type Budgets = Record<(typeof BUDGETS)[number], number>;

export interface Terms {
  grants: Grant[];
  exclude: TreePath[];
  budgets: Budgets;
  quota_bytes: number;
  requests_per_minute: number;
  egress: string[];
  /** The folder of its role's notes, which it may write and propose besides its grants. */
  memory?: TreePath;
}

type Stored = Omit<Terms, 'grants' | 'exclude'> & {
  grants: { anchor: Anchor; actions: Action[] }[];
  exclude: Anchor[];
};

/** A grant that `earlier` terms have too keeps their anchor, and with it the names that it had before. */
export function storeTerms(anchors: Anchors, tree: string, terms: Terms, earlier: string | undefined): string {
  const known = anchors.places(earlier ? (JSON.parse(earlier) as Stored).grants.map(({ anchor }) => anchor) : []);
  const stored: Stored = {
    ...terms,
    grants: terms.grants.map(({ path, actions }) => ({ anchor: anchors.at(tree, 'moves', path, known), actions })),
    exclude: terms.exclude.map((path) => anchors.at(tree, 'spreads', path)),
  };
  return JSON.stringify(stored);
}

/**
 * With the grants where they were in main's commit number `seq`. A grant follows a move only as far as `giver` reaches,
 * so that moving a folder away from somebody also takes it from those whom they gave it.
 */
export function loadTerms(
  anchors: Anchors,
  text: string,
  seq: number,
  giver: () => Scope | undefined,
): { terms: Terms; moved_seq: number } {
  const stored = JSON.parse(text) as Stored;
  const granted = stored.grants.map(({ anchor }) => anchor);
  const places = Map.groupBy(anchors.places([...granted, ...stored.exclude]), ({ anchor }) => anchor);
  const moved_seq = Math.max(0, ...granted.map((anchor) => places.get(anchor)?.at(-1)?.since ?? 0));
  const limit = moved_seq > 0 ? giver() : undefined;
  const grants = stored.grants.flatMap(({ anchor, actions }) =>
    pathsOf(places.get(anchor) ?? [], anchor, seq).flatMap((path) => {
      const allowed = actions.filter((action) => limit?.allows(action, keyOf(path)) ?? true);
      return allowed.length ? { path, actions: allowed } : [];
    }),
  );
  const exclude = [...new Set(stored.exclude.flatMap((anchor) => pathsOf(places.get(anchor) ?? [], anchor)))];
  return { terms: { ...stored, grants, exclude }, moved_seq };
}
