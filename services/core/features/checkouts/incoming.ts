import { chmodSync, lstatSync, lutimesSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { boxIsFull } from '../../base/errors.ts';
import type { Contents } from '../../catalog/contents.ts';
import type { Entry } from '../../catalog/entry.ts';
import { asBase, seenIn, type Row, type Unread } from './inventory.ts';
import type { Site } from './site.ts';
import { newSwapId, type Swap } from './swaps.ts';

/** Samba keeps a file's creation time, its Finder tags and its other streams in these. */
async function copyAttributes(from: string, to: string): Promise<void> {
  const { listAttributesSync, getAttributeSync, setAttributeSync } = await import('@napi-rs/xattr');
  for (const name of listAttributesSync(from)) {
    const value = name.startsWith('user.') && getAttributeSync(from, name);
    if (value) setAttributeSync(to, name, value);
  }
}

/** Readies main's version of a file, for the place that `row` has or, without one, for a free name. She last `had` another there. */
export async function prepare(
  site: Site,
  contents: Contents,
  entry: Entry,
  place: { parent: number; name: string; path: string },
  row: Row | undefined,
  had: Unread | undefined,
): Promise<Swap> {
  const { disk, engine, quota } = site;
  const { path, parent, name } = place;
  const id = newSwapId();
  const file = disk.room('incoming', id);
  if (!engine.folders.clones && entry.size > 2 ** 20 && entry.size > (await quota.roomOnBox(true))) throw boxIsFull();
  try {
    await contents.copyOut(entry, file);
    chmodSync(file, 0o644);
    if (row) await copyAttributes(disk.file(path), file);
    // As strings, since Node takes a negative number of seconds for the present.
    const [atime, mtime] = [Math.min(entry.mtime, Date.now()) - 2000, entry.mtime].map((time) =>
      String(time / 1000 + 5e-7),
    );
    lutimesSync(file, atime ?? 0, mtime ?? 0);
  } catch (error) {
    await rm(file, { force: true });
    throw error;
  }
  const seen = seenIn(lstatSync(file));
  const unread = had && had.hash !== entry.hash ? { ...had, witness: { name: id, placed: seen } } : null;
  const { hash, node } = entry;
  return {
    id,
    path,
    was: row && { id: row.id, inode: row.inode, born: row.born, size: row.size, mtime: row.mtime, ctime: row.ctime },
    next: { ...seen, parent, name, hash, ...asBase({ parent, name, hash, size: seen.size }, node), unread },
  };
}
