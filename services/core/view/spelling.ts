import { each } from '../../storage/slices.ts';
import { NasError } from '../base/errors.ts';
import { nameOf, parentOf, repositoryOf } from '../base/paths.ts';
import type { Draft } from '../catalog/draft.ts';
import type { Difference } from '../catalog/entry.ts';
import type { Scope } from '../trust/scope.ts';

/** Refuses a new name that differs from its neighbour's only in case, since macOS and Windows can show only one of the two. */
export function requireDistinctNames(draft: Draft, differences: Difference[], scope: Scope): Promise<void> {
  return each(differences, ({ before, after }) => {
    const folder = !before && after && !repositoryOf(after.key) ? draft.get(parentOf(after.key)) : undefined;
    const twin =
      after &&
      folder &&
      draft.namesakes(folder, nameOf(after.key)).find((other) => other.key !== after.key && scope.sees(other));
    if (!twin) return;
    const message = `${twin.path} exists, and ${after.path} would differ from it only in case. Use that spelling, or another name.`;
    throw new NasError('already_exists', message, { problem: 'path_twin', path: after.path, suggestion: twin.path });
  });
}
