import type { PathKey } from '../../base/paths.ts';
import { digestOfChanges, keysOf, type Change } from '../../catalog/changes.ts';
import { sameContent } from '../../catalog/entry.ts';
import type { Exposure } from './exposures.ts';
import type { Alteration, Loss, Tolls } from './losses.ts';

/** What a proposal would do that its list of changes does not show. The policy decides which of it needs a person. */
export interface Harm extends Pick<Tolls, 'altered' | 'earlier'> {
  exposures: Exposure[];
  /** The paths that somebody relies on, by a grant or a member's folder. */
  named: PathKey[];
  /** Of the files that it deletes, how many have an identical copy that stays. */
  duplicates: number;
  /** And how many have none, as a person is shown it. No lease is told. */
  lastCopies?: number;
  /** The stored `.git` folders that lose much of their history. */
  gutted?: PathKey[];
}

const MOST_KEPT = 1000;

/** As the ledger keeps it, for a later look and for trying a policy: the worst first, and none of any file's words. */
export function forRecord(harm: Harm, effects: Change[]): Harm {
  const rank = ({ loss }: Alteration): number => (loss ? Number(loss.severity === 'worn') : 2);
  const ranks = Map.groupBy(harm.altered, rank);
  const altered = [0, 1, 2].flatMap((each) => ranks.get(each)?.slice(0, MOST_KEPT) ?? []).slice(0, MOST_KEPT);
  return {
    ...harm,
    altered: altered.map(({ loss, ...rest }) => ({ ...rest, loss: loss && { ...loss, removed: undefined } })),
    exposures: harm.exposures.slice(0, MOST_KEPT),
    gutted: harm.gutted?.slice(0, MOST_KEPT),
    named: effects.some(({ kind }) => kind === 'renamed') ? harm.named.slice(0, MOST_KEPT) : [],
  };
}

/** For a proposal that was judged before ledger format 5, when every change of content counted. */
export function presumedHarm(changes: Change[]): Harm {
  const altered = changes.flatMap((change) =>
    change.after?.type === 'file' && change.before && !sameContent(change.before, change.after)
      ? { path: change.after.path, keys: keysOf(change), node: change.before.node }
      : [],
  );
  return { altered, earlier: { altered: 0, worn: 0 }, exposures: [], named: [], duplicates: 0 };
}

/** In words for an agent, or for a terminal. It follows the file's path. */
export function describeLoss({ cause, kept, in_steps, sampled }: Loss): string {
  const share = `${sampled ? 'about ' : ''}${Math.round(100 * (1 - kept))}% of its content${in_steps ? ', with earlier changes' : ''}`;
  return {
    cut: `loses ${share}`,
    replaced: `has ${share}${in_steps ? ',' : ''} replaced`,
    kind: 'is no longer the kind of file that it was',
    broken: 'could be opened before, and now cannot',
    garbled: 'has letters replaced by the mark for an unknown one',
    picture: 'is replaced by a different picture',
    quality: 'is replaced by a much poorer copy',
    metadata: "loses the camera's date and details",
  }[cause];
}

export const LOSS_ADVICE =
  'Writing replaces the whole file, so to change a part use edit, and to add to it use append.';

/** `harm` is as `forRecord` gives it. */
export function digestOf(effects: Change[], { exposures, lastCopies }: Harm): Promise<string> {
  return digestOfChanges(effects, JSON.stringify([exposures, lastCopies]));
}
