/** Git deletes its own files as it packs them, which needs nobody. This tells that from a history that is thrown away. */
import { buffer } from 'node:stream/consumers';
import { each, gather } from '../../../storage/slices.ts';
import { repositoryOf, type PathKey } from '../../base/paths.ts';
import type { Change } from '../../catalog/changes.ts';
import type { Contents } from '../../catalog/contents.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { TreeState } from '../../catalog/tree.ts';

const OBJECT = /\/objects\/([\da-f]{2}\/[\da-f]{38,62}|pack\/[^/]+\.pack)$/;
/** Git LFS and git-annex keep a large file's only copy here, and never pack it. */
const LARGE_FILE = /\/(lfs|annex)\/objects\//;
const PACK_HEADER = 12;

const holdsHistory = (entry: Entry | undefined): entry is Entry =>
  entry?.type === 'file' && !!repositoryOf(entry.key) && (OBJECT.test(entry.key) || LARGE_FILE.test(entry.key));

async function objectsIn(entry: Entry, contents: Contents): Promise<number> {
  if (!entry.key.endsWith('.pack')) return Number(entry.size > 0);
  if (entry.size < PACK_HEADER) return 0;
  const header = await buffer(await contents.open(entry, { start: 0, end: PACK_HEADER - 1 }));
  return header.toString('latin1', 0, 4) === 'PACK' ? header.readUInt32BE(8) : 0;
}

/**
 * The `.git` folders that stay, and get back under half of the objects that they give up. An object's file never
 * changes, so one that does is given up for good.
 */
export async function gutted(effects: Change[], result: TreeState, contents: Contents): Promise<PathKey[]> {
  const relevant = await gather(effects, ({ before, after }) => {
    const [was, is] = [before, after].map((entry) => (holdsHistory(entry) ? entry : undefined));
    return was?.hash === is?.hash ? undefined : { was, is };
  });
  const balances = new Map<PathKey | undefined, number>();
  const add = (entry: Entry, amount: number): unknown =>
    balances.set(repositoryOf(entry.key), (balances.get(repositoryOf(entry.key)) ?? 0) + amount);
  await each(relevant.some(({ was }) => was) ? relevant : [], async ({ was, is }) => {
    if (was) add(was, is || LARGE_FILE.test(was.key) ? -Infinity : -(await objectsIn(was, contents)));
    else if (is) add(is, 2 * (await objectsIn(is, contents)));
  });
  return gather(balances, ([key, balance]) => (key && balance < 0 && result.get(key) ? key : undefined));
}
