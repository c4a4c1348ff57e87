/** Takes back the disks that return to a running pool, and resumes it if it was suspended. */
import { setTimeout } from 'node:timers/promises';
import { command } from '../command.ts';
import { isSuspended, unlessSuspended } from '../imported.ts';
import { hasDiverged } from '../members/judge.ts';
import { findDisks } from '../members/labels.ts';
import { attachments, deviceAt, isLinked, link, linkOf } from '../members/links.ts';
import type { Roster } from '../members/roster.ts';

const FIRST_RETRY_MS = 5000;
const LAST_RETRY_MS = 600_000;
/** A `zpool clear` hangs if the pool is suspended again under it, and only another one frees it. */
const CLEAR_MS = 30_000;
const MOST_HUNG = 8;

/** What happened in a turn. */
export interface News {
  /** The guids of the disks that had dropped out, and are in again. */
  rejoined: string[];
  wasSuspended: boolean;
}

export class Returns {
  /** Back, and yet to be opened by ZFS. */
  readonly pending = new Set<string>();
  readonly #roster: Roster;
  #attachments: string | undefined;
  #wasSuspended = false;
  #retry = { at: 0, after: FIRST_RETRY_MS };
  #clearing = 0;

  constructor(roster: Roster) {
    this.#roster = roster;
  }

  /** Has the next turn read the labels again, though no disk has come or gone. */
  lookAgain(): void {
    this.#attachments = undefined;
  }

  /** One turn. It never waits on a suspended pool for long. Undefined if nothing has changed. */
  async tend(pool: string, poolGuid: string): Promise<News | undefined> {
    const now = attachments().join();
    const hasChanged = now !== this.#attachments;
    if (hasChanged) await this.#admit(poolGuid);
    this.#attachments = now;
    if (isSuspended(pool)) {
      this.#wasSuspended = true;
      await this.#resume(pool);
      if (isSuspended(pool)) return undefined;
    }
    const wasSuspended = this.#wasSuspended;
    const rejoined = await this.#rejoin(pool);
    this.#wasSuspended = false;
    return hasChanged || wasSuspended || rejoined.length ? { rejoined, wasSuspended } : undefined;
  }

  async #admit(poolGuid: string): Promise<void> {
    const roster = this.#roster;
    const linked = roster.members.map(({ guid }) => deviceAt(linkOf(guid)));
    if (linked.every(Boolean)) return;
    const disks = await findDisks(poolGuid, linked);
    for (const member of roster.members.toSorted((a, b) => Number(b.isCurrent) - Number(a.isCurrent))) {
      const disk = disks.find(({ guid }) => guid === member.guid);
      // One that is behind must not stand in for those that are not.
      if (!disk || isLinked(member.guid) || (!member.isCurrent && roster.absent.length)) continue;
      if (hasDiverged(roster.members, member, disk)) {
        roster.amend(member.guid, { isAside: true });
        continue;
      }
      roster.amend(member.guid, { leftAt: undefined });
      link(member.guid, disk.attachment);
      this.pending.add(member.guid);
      this.#retry = { at: 0, after: FIRST_RETRY_MS };
    }
  }

  /**
   * Only with every disk that was current. The transaction that is under way may have reached just one of them, and ZFS
   * would finish it on another. Without them, a restart goes back to the last whole one, and replays the log.
   */
  async #resume(pool: string): Promise<void> {
    const { at, after } = this.#retry;
    if (this.#roster.absent.length || performance.now() < at || this.#clearing >= MOST_HUNG) return;
    this.#retry = { at: performance.now() + after, after: Math.min(2 * after, LAST_RETRY_MS) };
    for (const { guid, isCurrent } of this.#roster.members) if (isCurrent) this.pending.add(guid);
    this.#clearing++;
    const cleared = command('zpool', ['clear', pool])
      .catch(() => undefined)
      .finally(() => this.#clearing--);
    await Promise.race([cleared, setTimeout(CLEAR_MS)]);
    if (!isSuspended(pool)) this.#retry = { at: performance.now() + FIRST_RETRY_MS, after: FIRST_RETRY_MS };
  }

  /**
   * Not by `zpool online`. With autoexpand that rewrites the partition table, and then waits for the pool while it holds
   * the lock that `zpool clear` needs.
   */
  async #rejoin(pool: string): Promise<string[]> {
    for (const guid of this.pending) if (!isLinked(guid)) this.pending.delete(guid);
    if (!this.pending.size || this.#roster.absent.length) return [];
    const rejoined = [...this.pending];
    await unlessSuspended(pool, () => command('zpool', ['reopen', pool]));
    // On their way out they gave errors, and ZFS may have faulted them for those.
    for (const guid of rejoined) await unlessSuspended(pool, () => command('zpool', ['clear', pool, guid]));
    this.pending.clear();
    return rejoined;
  }
}
