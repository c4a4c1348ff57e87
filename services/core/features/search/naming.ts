/** Search by parts of names. It walks the catalog, so it waits for no index and touches no content. */
import { each } from '../../../storage/slices.ts';
import { matcherOf } from '../../base/glob.ts';
import { nameOf, ROOT, type PathKey } from '../../base/paths.ts';
import { Outlook } from './outlook.ts';
import type { QueryParts, Request, Results } from './ranking.ts';
import { Shortlist } from './shortlist.ts';
import { fold, spelledOut } from './words.ts';

const MOST_FOLDERS = 20;

const plain = (text: string): string => fold(text).replace(/[\s_-]+/g, ' ');
const spellingsOf = (text: string): string[] =>
  (/[^\0-\x7f]/.test(text) ? [text, spelledOut(text)] : [text]).map(plain);

/** Every piece must be in the name, or in the path if it has a slash. A query with `*` or `?` may also be a glob for the name. */
export function nameTestOf(query: string): (key: PathKey) => boolean {
  const pieces = query
    .trim()
    .split(/\s+/)
    .map((piece) => ({ inPath: piece.includes('/'), typed: spellingsOf(piece) }));
  const glob = /[*?]/.test(query) ? matcherOf(query.trim().replace(/^\//, '')) : undefined;
  return (key) => {
    const names = spellingsOf(nameOf(key));
    const hasAll = pieces.every(({ inPath, typed }) =>
      (inPath ? spellingsOf(key) : names).some((name) => typed.some((piece) => piece && name.includes(piece))),
    );
    return hasAll || (glob?.(query.includes('/') ? key.slice(1) : nameOf(key)) ?? false);
  };
}

export async function byName(
  { catalog, host }: QueryParts,
  request: Request,
  query: string,
): Promise<Results & { folders: PathKey[] }> {
  const outlook = new Outlook(catalog.stateAt(request.views[0]), request);
  const matches = nameTestOf(query);
  const files = new Shortlist(host, request);
  const folders = new Shortlist(host, { ...request, most: MOST_FOLDERS, counting: false });
  await each(outlook.entries(), (entry) => {
    if (!entry || entry.key === ROOT || !matches(entry.key) || !outlook.includes(entry.key)) return undefined;
    const list = entry.type === 'directory' ? folders : files;
    const { key, node, hash } = entry;
    return list.wants(key) ? list.add({ key, node, hash: hash ?? '', part: null }) : undefined;
  });
  return { ...(await files.results()), folders: (await folders.results()).matches.map(({ key }) => key) };
}
