/** The names that best suit what a person has typed, or with no words the newest files. It waits for no index. */
import { each } from '../../../storage/slices.ts';
import { byKey, nameOf } from '../../base/paths.ts';
import type { Entry } from '../../catalog/entry.ts';
import { entriesNamed } from '../../catalog/named.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { datingOf, isInDates, kindOfName } from './filters.ts';
import { isSearched } from './index-file.ts';
import { nameTestOf } from './naming.ts';
import { Outlook } from './outlook.ts';
import type { QueryParts, Request } from './ranking.ts';
import { fold } from './words.ts';

const JUDGED_AT_ONCE = 1000;

interface Candidate {
  entry: Entry;
  /** The lowest comes first. */
  rank: number;
}

const inOrder = (a: Candidate, b: Candidate): number => a.rank - b.rank || byKey(a.entry, b.entry);

/** What any name in ASCII that matches must hold, however its other letters are spelled. */
function surestPiece(query: string): string {
  const pieces = /[*?]/.test(query) ? [] : query.split(/\s+/).filter((piece) => !piece.includes('/'));
  const runs = pieces.flatMap((piece) => piece.normalize().match(/[a-z\d]+/gi) ?? []);
  return runs.sort((a, b) => b.length - a.length)[0] ?? '';
}

/** Folders first. Then a name that starts so, one with a word that does, and the rest; the shortest first in each. */
function rankOf({ key, type }: Entry, first: string): number {
  const name = fold(nameOf(key));
  const at = name.indexOf(first);
  const fit = at === 0 ? 0 : at > 0 && !/[\p{L}\p{N}]/u.test(name.charAt(at - 1)) ? 1 : 2;
  return ((type === 'directory' ? 0 : 3) + fit) * 1000 + name.length;
}

export async function byBestNames(
  { catalog, ledger, index, host }: QueryParts & { ledger: Ledger },
  request: Request,
  query: string,
): Promise<Entry[]> {
  const { filters = {}, most, search, under } = request;
  const state = catalog.stateAt(request.views[0]);
  const outlook = new Outlook(state, { ...request, filters: undefined });
  const [typed = ''] = query.trim().split(/\s+/);
  const [first, matches] = [fold(typed), typed ? nameTestOf(query) : () => true];
  const isDated = !!(filters.since ?? filters.before);
  const onlyFolders = filters.kind === 'folder';
  const isOfKind = ({ type, key }: Entry): boolean =>
    type === 'directory'
      ? onlyFolders || (!!typed && !filters.kind && !isDated)
      : !filters.kind || kindOfName(key) === filters.kind;

  let kept: Candidate[] = [];
  const offered: Candidate[] = [];
  const judge = async (): Promise<void> => {
    const batch = offered.splice(0).sort(inOrder);
    const admitted: Candidate[] = [];
    while (batch.length && admitted.length < most) {
      const some = batch.splice(0, most);
      const sightings = some.map(({ entry: { key, node, hash } }) => ({ key, node, hash: hash ?? '' }));
      const verdicts = await host('admit', search, sightings);
      admitted.push(...some.filter((_, at) => verdicts[at]));
    }
    kept = [...kept, ...admitted].sort(inOrder).slice(0, most);
  };

  await each(entriesNamed(ledger, state, { piece: surestPiece(query), onlyFolders }), (entry) => {
    if (!entry || entry.key === under || !isOfKind(entry) || !outlook.includes(entry.key)) return undefined;
    if (!matches(entry.key) || !isSearched(entry)) return undefined;
    const dating = isDated || !typed ? datingOf(index, entry) : undefined;
    if (dating && !isInDates(filters, dating)) return undefined;
    const rank = typed ? rankOf(entry, first) : onlyFolders ? entry.key.split('/').length : -(dating?.value ?? 0);
    const last = kept[most - 1];
    if (last && inOrder({ entry, rank }, last) > 0) return undefined;
    return offered.push({ entry, rank }) >= JUDGED_AT_ONCE ? judge() : undefined;
  });
  await judge();
  return kept.map(({ entry }) => entry);
}
