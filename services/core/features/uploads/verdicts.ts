/** What becomes of one thing that a person uploads. The same rules answer before it is sent, and decide when it has come. */
import { NasError } from '../../base/errors.ts';
import {
  checkLength,
  childOf,
  isLitter,
  keyOf,
  markedName,
  nameOf,
  namesOf,
  parentOf,
  parsePath,
  repositoryOf,
  type TreePath,
} from '../../base/paths.ts';
import { ROOT_ENTRY, type Entry } from '../../catalog/entry.ts';
import type { TreeState } from '../../catalog/tree.ts';
import type { Scope } from '../../trust/scope.ts';

export const REFUSALS = ['litter', 'name_too_long', 'bad_name', 'case_clash', 'in_the_way', 'outside'] as const;

export interface Offer {
  /** Not yet validated, since one bad name must not refuse the rest. */
  path: string;
  type: 'file' | 'directory';
  size: number;
  sha256?: string;
  /** The hash of the version that the person agreed to replace. */
  replaces?: string;
  keep_both?: boolean;
}

export type Verdict =
  | { status: 'accepted'; path: TreePath }
  | { status: 'needs_hash' }
  | { status: 'present'; path: TreePath }
  | { status: 'taken'; existing: Entry }
  | { status: 'refused'; reason: (typeof REFUSALS)[number]; other?: TreePath };

export interface Sight {
  state: TreeState;
  scope: Scope;
  /** Given where bytes that the person has under any name count as present. */
  holderOf?: (hash: string) => TreePath | undefined;
  /** By name, the last number that it was given. Phones give thousands of photos one name. */
  numbers: Map<string, number>;
}

export function verdictOn(offer: Offer, sight: Sight): Verdict {
  try {
    return judge(offer, parsePath(offer.path), sight);
  } catch (error) {
    if (!(error instanceof NasError)) throw error;
    return { status: 'refused', reason: error.code === 'name_too_long' ? 'name_too_long' : 'bad_name' };
  }
}

function judge(offer: Offer, path: TreePath, sight: Sight): Verdict {
  const { scope, holderOf, numbers } = sight;
  if (!scope.allows('write', keyOf(path))) return { status: 'refused', reason: 'outside' };
  if (offer.type === 'file' && isLitter(nameOf(path))) return { status: 'refused', reason: 'litter' };
  if (offer.type === 'file' && holderOf) {
    if (!offer.sha256) return { status: 'needs_hash' };
    const holder = holderOf(offer.sha256);
    if (holder) return { status: 'present', path: holder };
  }
  // Numbered names are compared too, so that sending a file again never makes one more copy.
  for (let count = (holderOf && offer.keep_both && numbers.get(path)) || 1; ; count++) {
    numbers.set(path, count);
    const candidate = count === 1 ? path : childOf(parentOf(path), markedName(nameOf(path), String(count)));
    checkLength(candidate);
    const verdict = judgeAt(offer, candidate, sight);
    const isNameInUse =
      verdict.status === 'taken' ||
      (verdict.status === 'refused' && namesOf(verdict.other ?? ROOT_ENTRY.path).length === namesOf(path).length);
    if (!isNameInUse || !offer.keep_both || offer.type === 'directory' || path === ROOT_ENTRY.path) return verdict;
    if (!scope.allows('write', keyOf(parentOf(path)))) return { status: 'refused', reason: 'outside' };
  }
}

function judgeAt(offer: Offer, path: TreePath, { state, scope }: Sight): Verdict {
  const blockedBy = (entry: Entry): Verdict =>
    scope.sees(entry)
      ? { status: 'refused', reason: 'in_the_way', other: entry.path }
      : { status: 'refused', reason: 'outside' };
  let existing = ROOT_ENTRY;
  for (const name of namesOf(keyOf(path))) {
    if (existing.type !== 'directory') return blockedBy(existing);
    const child = state.child(existing, name);
    if (!child) {
      const twin = !repositoryOf(existing.key) && state.namesakes(existing, name).find((entry) => scope.sees(entry));
      return twin ? { status: 'refused', reason: 'case_clash', other: twin.path } : { status: 'accepted', path };
    }
    existing = child;
  }
  if (existing.type !== offer.type) return blockedBy(existing);
  if (offer.type === 'directory' || existing.hash === offer.sha256) return { status: 'present', path: existing.path };
  if (existing.size === offer.size && !offer.sha256) return { status: 'needs_hash' };
  return existing.hash === offer.replaces ? { status: 'accepted', path } : { status: 'taken', existing };
}
