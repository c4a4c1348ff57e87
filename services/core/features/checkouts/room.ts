import { statfs } from 'node:fs/promises';
import type { Site } from './site.ts';

/** Enough to delete, and to rename, on a full box. */
const LEAST_BYTES = 8 * 2 ** 20;
const SLACK_BYTES = 64 * 2 ** 20;

/**
 * Holds a checkout to the room that the box has, short of its reserve. ZFS counts cloned blocks against a quota though
 * they take no room, so the quota makes way for what comes from main.
 */
export class Room {
  readonly #site: Site;
  /** What may come from main before the quota is looked at again. */
  #granted = 0;
  #isSet = false;

  constructor(site: Site) {
    this.#site = site;
  }

  async make(bytes: number): Promise<void> {
    if (bytes > this.#granted) await this.#set(bytes + SLACK_BYTES, (free) => free < bytes + SLACK_BYTES);
    this.#granted -= bytes;
  }

  /** It writes only when others have used or freed much. */
  async fit(): Promise<void> {
    await this.#set(0, (free, room) => Math.abs(free - room) > Math.max(SLACK_BYTES, room / 20));
  }

  async #set(extra: number, isDue: (free: number, room: number) => boolean): Promise<void> {
    const { engine, disk, checkout } = this.#site;
    this.#granted = extra;
    if (!engine.folders.clones) return;
    const [{ blocks, bfree, bavail, bsize }, { availableBytes }] = await Promise.all([
      statfs(disk.dir),
      engine.usage(),
    ]);
    const room = Math.max(LEAST_BYTES, availableBytes);
    if (this.#isSet && !isDue(bavail * bsize, room)) return;
    await engine.folders.limit(checkout.volume, (blocks - bfree) * bsize + room + extra);
    this.#isSet = true;
  }
}
