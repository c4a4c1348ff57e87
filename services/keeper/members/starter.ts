/** Brings the pool in at a start of the box: it waits for late disks, and leaves what is doubtful to the owner. */
import { KeeperError, type Holdup } from '../../protocol/verbs.ts';
import { nameOf, unlessSuspended } from '../imported.ts';
import { judge, type Plan } from './judge.ts';
import { findDisks, type Found } from './labels.ts';
import { attachments } from './links.ts';
import type { Roster } from './roster.ts';
import { importFrom } from './zpool.ts';

const WAIT_MS = 120_000;
const RETRY_MS = 30_000;

export class Starter {
  /** It stands until the pool is open, so that the box does not call it missing in between. */
  holdup: Holdup | undefined;
  readonly #roster: Roster;
  #attachments: string | undefined;
  #disks: Found[] = [];
  #waitEnds = performance.now() + WAIT_MS;
  #retryAt = 0;

  constructor(roster: Roster) {
    this.#roster = roster;
  }

  /** Imports the pool if that needs nobody's word. Labels are read again only when disks have come or gone. */
  async attempt(guid: string): Promise<void> {
    const now = attachments().join();
    if (now !== this.#attachments) {
      const disks = await findDisks(guid);
      // An enclosure may be switched on long after the box.
      if (disks.length && !this.#disks.length) this.#waitEnds = performance.now() + WAIT_MS;
      [this.#attachments, this.#disks, this.#retryAt] = [now, disks, 0];
    }
    if (performance.now() < this.#retryAt) return;
    const plan = judge(this.#roster.members, this.#disks, performance.now() >= this.#waitEnds);
    if (!plan.holdup && plan.use.length) await this.#start(guid, plan, []);
    else this.holdup = plan.holdup;
  }

  /** The owner's choice to start from what is there, having been told of `reason`, and of no other. */
  async overrule(guid: string, reason: Holdup['reason']): Promise<void> {
    const told = this.#attachments;
    if (reason !== this.holdup?.reason || told !== attachments().join())
      throw new KeeperError('invalid', 'The disks are no longer as they were shown. Look again.', {
        problem: 'holdup_changed',
      });
    const plan = judge(this.#roster.members, this.#disks, true);
    if (!plan.use.length)
      throw new KeeperError('invalid', 'Too few of the disks are there to start. Connect the others.', {
        problem: 'disks_too_few',
      });
    if (reason !== 'waiting') return this.#start(guid, plan, ['-f']);
    this.#waitEnds = 0;
    await this.attempt(guid);
  }

  /** The owner's choice of a pool that is new to this box. Of two histories, they have yet to choose one. */
  async take(guid: string): Promise<void> {
    [this.#attachments, this.#disks] = [attachments().join(), await findDisks(guid)];
    this.#waitEnds = 0;
    const plan = judge([], this.#disks, true);
    if (!plan.use.length)
      throw new KeeperError('invalid', 'guid: too few disks of such a pool are there. List the disks.', {
        problem: 'disks_too_few',
      });
    this.#roster.keep([], guid);
    if (plan.aside.length) this.holdup = plan.holdup;
    else await this.#start(guid, plan, ['-f']);
  }

  async #start(guid: string, plan: Plan<Found>, options: string[]): Promise<void> {
    const before = this.#roster.members;
    this.#retryAt = performance.now() + RETRY_MS;
    // First, since the power may fail at the first write.
    this.#roster.keep(plan.members, guid);
    try {
      if (await unlessSuspended(plan.use[0]?.pool ?? '', () => importFrom(guid, plan, options))) return;
      [this.holdup, this.#retryAt] = [{ reason: 'foreign', absent: [], present: [] }, Infinity];
    } catch (error) {
      this.holdup = undefined;
      throw error;
    } finally {
      if (!nameOf(guid)) this.#roster.keep(before);
    }
  }
}
