/**
 * A person may have opened a file an hour before main replaced it. So the version that she had stays the base of her next
 * save, until she has read the new one. That has an access time before its others, which a read moves and a listing does not.
 */
import { rmSync } from 'node:fs';
import { statOf } from './disk.ts';
import { isUnwritten, seenIn, type Row, type Unread } from './inventory.ts';
import type { Site } from './site.ts';

export function stillUnread({ disk }: Site, { unread }: Row): Unread | null {
  const stats = unread?.witness && statOf(disk.room('unread', unread.witness.name));
  if (!stats || !unread.witness) return unread;
  const { placed } = unread.witness;
  // What she read after writing over it was her own.
  const wasRead =
    stats.atimeMs >= placed.ctime && (isUnwritten(placed, seenIn(stats)) || stats.atimeMs < stats.ctimeMs);
  return wasRead ? null : unread;
}

/** The version that an editor of hers may hold of this file. */
export function lastHad(site: Site, row: Row): Unread {
  const { hash, size } = stillUnread(site, row) ?? { hash: row.base_hash ?? '', size: row.base_size ?? 0 };
  return { hash, size };
}

export function dismissWitness({ disk }: Site, { unread }: Row): void {
  if (unread?.witness) rmSync(disk.room('unread', unread.witness.name), { force: true });
}

/** Once she has saved, reading no longer counts. */
export function fixBase(site: Site, row: Row): void {
  if (!row.unread?.witness) return;
  const [was, unread] = [{ ...row }, stillUnread(site, row)];
  site.inventory.update(row, { unread: unread && { hash: unread.hash, size: unread.size } });
  dismissWitness(site, was);
}
