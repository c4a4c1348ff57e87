/**
 * Puts files into a checkout, and takes them out, beneath a Samba that knows nothing of it.
 *
 * Whatever has the name is first renamed away, and the new file is linked there only if the name is still free. So no save
 * is ever renamed over. What was taken away is kept until nobody has it open and it is seen to be unchanged. Each swap is
 * written down first, so that after a crash its effect is not taken for the person's doing.
 */
import { randomUUID } from 'node:crypto';
import { linkSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { each } from '../../../storage/slices.ts';
import { asideName } from '../../base/paths.ts';
import { statOf } from './disk.ts';
import { isUnchanged, isUnwritten, seenIn, type Base, type Row, type Seen, type Unread } from './inventory.ts';
import { discard } from './saves.ts';
import type { Site } from './site.ts';
import { dismissWitness } from './unread.ts';

export interface Swap {
  /** Names its files in `incoming`, `retired` and `unread`. */
  id: string;
  path: string;
  /** The file that goes. */
  was?: Seen & { id: number };
  /** The file that comes. */
  next?: Seen & Base & Pick<Row, 'parent' | 'name' | 'hash'> & { unread: Unread | null };
}

/** Samba lists a file as open a moment after it has opened it. */
const KEEP_MS = 2000;

export function newSwapId(): string {
  return randomUUID();
}

function link(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch (error) {
    if (['EEXIST', 'ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return false;
    throw error;
  }
}

/** Samba keeps a Mac's resource fork in this. */
export function forkOf(file: string): string {
  return `${dirname(file)}/._${basename(file)}`;
}

export class Swaps {
  readonly #site: Site;
  /** When the retired files are next looked at. */
  #clearAt: number | undefined;

  constructor(site: Site) {
    this.#site = site;
  }

  get isClearingDue(): boolean {
    return this.#site.clock.age() >= (this.#clearAt ?? Infinity);
  }

  /** Each new file is ready in `incoming`. `isFree` is asked at the last moment. Gives the swaps that were made. */
  async make(swaps: Swap[], isFree: (swap: Swap) => boolean): Promise<Swap[]> {
    const { ledger, disk, checkout, opens } = this.#site;
    if (swaps.length === 0) return [];
    await disk.flush(swaps.flatMap(({ id, next }) => (next ? disk.room('incoming', id) : [])));
    ledger.transaction(() => {
      for (const swap of swaps)
        ledger.insert('checkout_swaps', { id: swap.id, checkout: checkout.id, swap: JSON.stringify(swap) });
    });
    try {
      if (swaps.some(({ was }) => was)) await opens.refresh(disk);
      await each(swaps, (swap) => isFree(swap) && this.#apply(swap));
    } catch (error) {
      await this.#record(swaps);
      throw error;
    }
    return this.#record(swaps);
  }

  /** Finishes or drops those that were under way when the box stopped. */
  async recover(): Promise<void> {
    const { disk } = this.#site;
    await this.#record(this.#list(0));
    for (const name of readdirSync(disk.room('incoming'))) await rm(disk.room('incoming', name), { force: true });
    if (this.#list(1).length) this.#clearAt = 0;
  }

  /** A write that slipped into a file as it was being replaced comes back beside it, as a new file. */
  async clear(): Promise<void> {
    const { ledger, disk, opens, clock } = this.#site;
    await opens.refresh(disk);
    this.#clearAt = undefined;
    await each(this.#list(1), async ({ id, path, was }) => {
      const retired = disk.room('retired', id);
      const stats = statOf(retired);
      if (stats && opens.hasPath(path)) return void (this.#clearAt = clock.age() + KEEP_MS);
      if (stats && was && !isUnwritten(was, seenIn(stats))) await disk.flush([this.#rescue(retired, path)]);
      await rm(retired, { force: true });
      ledger.lazily(() => ledger.run('DELETE FROM checkout_swaps WHERE id = @id', { id }));
    });
  }

  #rescue(retired: string, path: string): string {
    const { disk } = this.#site;
    let folder = path.slice(0, path.lastIndexOf('/'));
    while (folder && disk.find(folder)?.type !== 'directory') folder = folder.slice(0, folder.lastIndexOf('/'));
    for (let count = 0; ; count++) {
      const file = disk.file(`${folder}/${count ? asideName(basename(path), count) : basename(path)}`);
      if (link(retired, file)) return file;
      if (!statOf(file)) throw new Error('A save that slipped into a replaced file has no folder to return to.');
    }
  }

  #apply({ id, path, was, next }: Swap): void {
    const { disk } = this.#site;
    if (was && !isUnchanged(was, disk.find(path))) return;
    if (was) renameSync(disk.file(path), disk.room('retired', id));
    if (!next || !link(disk.room('incoming', id), disk.file(path))) return;
    this.#release(id, next);
    const placed = disk.find(path);
    if (isUnwritten(next, placed)) next.ctime = placed.ctime;
  }

  #release(id: string, { unread }: NonNullable<Swap['next']>): void {
    const { disk } = this.#site;
    if (unread) renameSync(disk.room('incoming', id), disk.room('unread', id));
    else rmSync(disk.room('incoming', id));
  }

  /** The disk tells which were made. */
  async #record(swaps: Swap[]): Promise<Swap[]> {
    const { ledger, disk, inventory, owed, clock } = this.#site;
    const [made, retiring] = [new Set<Swap>(), new Set<Swap>()];
    await each(swaps, (swap) => {
      const { id, path, next } = swap;
      const [incoming, retired] = [next && statOf(disk.room('incoming', id)), statOf(disk.room('retired', id))];
      if (next ? !incoming || incoming.nlink > 1 : retired) made.add(swap);
      if (next && incoming && made.has(swap)) this.#release(id, next);
      if (!next && retired) rmSync(forkOf(disk.file(path)), { force: true });
      if (retired && !made.has(swap) && link(disk.room('retired', id), disk.file(path)))
        rmSync(disk.room('retired', id));
      else if (retired) retiring.add(swap);
    });
    await disk.flush(swaps.flatMap(({ id, path }) => [disk.file(path), disk.room('unread', id)]));
    await ledger.inSlices(swaps, (swap) => {
      const { id, was, next } = swap;
      const row = was && made.has(swap) ? inventory.get(was.id) : undefined;
      if (retiring.has(swap)) ledger.update('checkout_swaps', id, { done: 1 });
      else ledger.run('DELETE FROM checkout_swaps WHERE id = @id', { id });
      if (!made.has(swap)) return;
      if (row && !next) return discard(this.#site, row);
      if (row) dismissWitness(this.#site, row);
      if (row && next) inventory.update(row, next);
      else if (next) inventory.add({ ...next, type: 'file' });
      if (next?.node) owed.add(next.node);
    });
    if (retiring.size) this.#clearAt = clock.age() + KEEP_MS;
    // A file that is missing from `incoming` counts as placed, so its swap must be gone for good first.
    const unused = swaps.filter((swap) => swap.next && !made.has(swap));
    if (unused.length) ledger.sync();
    for (const { id } of unused) await rm(disk.room('incoming', id), { force: true });
    return [...made];
  }

  #list(done: 0 | 1): Swap[] {
    const sql = 'SELECT swap FROM checkout_swaps WHERE checkout = @id AND done = @done';
    const rows = this.#site.ledger.all<{ swap: string }>(sql, { id: this.#site.checkout.id, done });
    return rows.map(({ swap }) => JSON.parse(swap) as Swap);
  }
}
