/** Changes by the folders that they leave and reach. */
import { parentOf, PICTURE } from '../format.ts';
import { isLoss, type Change } from './tree.ts';

export type Side = 'before' | 'after';

export interface Folder {
  path: string;
  changes: Change[];
}

export interface Folders {
  /** Those that lose entries, by a move or a deletion. Those with deletions come first. */
  before: Folder[];
  /** Those that gain entries. */
  after: Folder[];
  /** Those with pictures whose content changes. */
  retouched: Folder[];
  /** What a name and a picture do not tell in full. */
  others: Change[];
}

/** Fewer are taken in at a glance as a list. */
const MANY = { moves: 5, pictures: 3 };

const isMove = ({ kind, stays }: Change): boolean => kind === 'renamed' && !stays;
export const isPicture = ({ type, path }: Change): boolean => type === 'file' && PICTURE.test(path);
const isRewritten = ({ kind, type, same_bytes }: Change): boolean =>
  type !== 'directory' && (kind === 'modified' || kind === 'renamed') && !same_bytes;

export function pathOn(side: Side, { path, from }: Change): string {
  return side === 'before' ? (from ?? path) : path;
}

export function suitsFolders(changes: Change[]): boolean {
  return changes.filter(isMove).length >= MANY.moves || changes.filter(isPicture).length >= MANY.pictures;
}

/** Deletions first, and then by name. */
export function inOrder(changes: Change[], side: Side, language: string): Change[] {
  const { compare } = new Intl.Collator(language, { numeric: true });
  return changes.toSorted((a, b) => Number(isLoss(b)) - Number(isLoss(a)) || compare(pathOn(side, a), pathOn(side, b)));
}

function grouped(changes: Change[], side: Side, language: string): Folder[] {
  const folders = new Map<string, Change[]>();
  for (const change of [...changes.filter(isLoss), ...changes.filter((each) => !isLoss(each))]) {
    const path = parentOf(pathOn(side, change));
    if (!folders.get(path)?.push(change)) folders.set(path, [change]);
  }
  const { compare } = new Intl.Collator(language, { numeric: true });
  const losing = ({ changes: [first] }: Folder): number => Number(!!first && isLoss(first));
  return [...folders]
    .map(([path, inside]) => ({ path, changes: inside }))
    .sort((a, b) => losing(b) - losing(a) || compare(a.path, b.path));
}

export function foldersOf(changes: Change[], language: string): Folders {
  const by = (side: Side, test: (change: Change) => boolean): Folder[] => grouped(changes.filter(test), side, language);
  const isTold = (change: Change): boolean =>
    !change.mode &&
    !change.stays &&
    !change.emptied &&
    change.type !== 'symlink' &&
    (isPicture(change) || (change.kind !== 'modified' && !isRewritten(change)));
  return {
    before: by('before', (change) => change.kind === 'deleted' || isMove(change)),
    after: by('after', (change) => change.kind === 'added' || isMove(change)),
    retouched: by('after', (change) => isPicture(change) && isRewritten(change) && !change.stays),
    others: changes.filter((change) => !isTold(change)),
  };
}
