/** Keeps one checkout in step while its folder is there: a look at the hints, then a sending, then a receiving. */
import { readdirSync, rmSync } from 'node:fs';
import { each } from '../../../storage/slices.ts';
import { DAY, MINUTE } from '../../base/limits.ts';
import { ROOT_ENTRY } from '../../catalog/entry.ts';
import { Occasions } from '../../ledger/occasions.ts';
import { Bursts } from './bursts.ts';
import { Courier } from './courier.ts';
import { letEventsIn, Looker } from './looker.ts';
import { Receiver } from './receiver.ts';
import { Room } from './room.ts';
import { Sender } from './sender.ts';
import { Sight } from './sight.ts';
import type { Site } from './site.ts';
import { Swaps } from './swaps.ts';
import { fixBase, stillUnread } from './unread.ts';
import { PreviousVersions } from './versions.ts';

/** A long receiving lets her own saves through this often. */
const TURN_MS = 5000;
const RETRY_MS = 2000;
const UPKEEP_MS = 5000;

export class Passes {
  readonly site: Site;
  /** Something that she may no longer see is open. */
  mustCut = false;
  readonly #looker: Looker;
  readonly #bursts: Bursts;
  readonly #courier: Courier;
  readonly #sender: Sender;
  readonly #swaps: Swaps;
  readonly #room: Room;
  readonly #versions: PreviousVersions;
  /** For the daily scan and comparison, which read every folder, and so move its access time. */
  readonly #occasions: Occasions;
  readonly #due = { scan: 0, comparison: 0, receiving: 0, upkeep: 0 };

  static async begin(site: Site): Promise<Passes> {
    const passes = new Passes(site);
    site.inventory.rewind(site.clock.age());
    await passes.#swaps.recover();
    await passes.#courier.recover();
    passes.#due.comparison = site.clock.age() + DAY;
    return passes;
  }

  private constructor(site: Site) {
    this.site = site;
    this.#looker = new Looker(site);
    this.#bursts = new Bursts(site.clock);
    this.#courier = new Courier(site);
    this.#sender = new Sender(site, this.#bursts, this.#courier);
    this.#swaps = new Swaps(site);
    this.#room = new Room(site);
    this.#occasions = new Occasions(site, MINUTE);
    this.#versions = new PreviousVersions(site);
  }

  /** Does what is due. With `hurry`, all that can be done, since nobody can reach the share. Says whether it moved anything. */
  async run(hurry: boolean): Promise<boolean> {
    const { clock, checkout, mainline, leases } = this.site;
    const due = this.#due;
    if (hurry) await letEventsIn();
    // An answer moves the checkout's head on, and the first look needs the one at which it stopped.
    const wasNews = !this.#looker.hasLooked && (await this.#look());
    const isAnswered = await this.#courier.collect();
    if (isAnswered) this.#bursts.retryIn(0);
    const occasion = this.#occasions.take();
    const isNight = occasion !== undefined && occasion !== 'idle' && clock.age() >= due.comparison;
    if (isNight) due.scan = 0;
    const isNews = (await this.#look()) || wasNews;
    const sends = hurry || this.#bursts.isDue;
    const isSent = sends && (await this.#send(hurry));

    const hasMoved = (): boolean => mainline.head(leases.treeOf(checkout.lease_id)).seq !== checkout.seq;
    // A sending notes what is owed, even if nothing goes.
    const isWanted = sends || isAnswered || isNight || hasMoved() || clock.age() >= due.receiving;
    const isReceived = isWanted && (await this.#receive(isNight, hurry));
    if (isNight) await this.#tidy();
    if (this.#swaps.isClearingDue) await this.#swaps.clear();

    this.#versions.isBehind ||= isSent || isReceived;
    if (hurry || checkout.stale_versions || clock.age() >= due.upkeep) {
      due.upkeep = clock.age() + UPKEEP_MS;
      await this.#room.fit();
      await this.#versions.tend(checkout.filled === 1 && !this.mustCut && !isNews && !hasMoved());
    }
    return isNews || isSent || isReceived;
  }

  /** Notes what has happened on either side, for the next pass to act on. */
  async takeNote(): Promise<Sight> {
    const { watcher, opens, disk } = this.site;
    await opens.refresh(disk);
    await letEventsIn();
    if (watcher.isPartlyBlind) this.#due.scan = 0;
    await this.#look();
    this.#due.receiving = 0;
    return Sight.take(this.site);
  }

  /** Her folders may have changed. */
  reconsider(): void {
    this.#due.receiving = 0;
    this.#bursts.retryIn(0);
  }

  async #look(): Promise<boolean> {
    const { clock, watcher } = this.site;
    if (watcher.hasOverflowed() || clock.age() >= this.#due.scan) {
      await this.#looker.suspectAll();
      this.#due.scan = Infinity;
    }
    if (!watcher.hasHints) return false;
    const news = await this.#looker.look();
    if (watcher.isPartlyBlind) this.#due.scan = Math.min(this.#due.scan, clock.age() + MINUTE);
    this.#bursts.heard(news);
    return news.changes > 0;
  }

  async #send(hurry: boolean): Promise<boolean> {
    const { watcher, inventory } = this.site;
    // What seems to be gone may have moved to where no watch is.
    if (watcher.isPartlyBlind && inventory.changed().some(({ parent, branch }) => parent === null && !branch)) {
      this.#due.scan = 0;
      await this.#look();
    }
    return this.#sender.send(hurry);
  }

  async #receive(wholly: boolean, hurry: boolean): Promise<boolean> {
    const { clock, owed, opens, checkout, stopping } = this.site;
    const receiver = new Receiver(this.site, await Sight.take(this.site, wholly), this.#swaps, this.#room);
    const end = performance.now() + TURN_MS;
    const isEnough = (): boolean => stopping.aborted || (!hurry && performance.now() > end);
    if (!owed.list().next().done) await receiver.run(isEnough);
    const isCutShort = isEnough();
    this.mustCut = receiver.mustCut;
    const isStuck = owed.list().every(({ trouble }) => trouble && trouble !== 'open');
    const wait = owed.list().next().done ? Infinity : isStuck ? MINUTE : RETRY_MS;
    this.#due.receiving = clock.age() + (isCutShort ? 0 : wait);
    if (!checkout.filled && !isCutShort) this.site.note({ filled: 1 });
    await opens.recall();
    return receiver.steps > 0;
  }

  /** Lets go of the witnesses and bases that are no longer needed. */
  async #tidy(): Promise<void> {
    const { site } = this;
    const { inventory, disk, clock } = site;
    const top = inventory.byNode(ROOT_ENTRY.node);
    const kept = (['unread', 'bases'] as const).map((room) => ({ room, names: new Set(readdirSync(disk.room(room))) }));
    await each(top ? inventory.walk(top) : [], (row) => {
      if (row.unread?.witness && !stillUnread(site, row)) fixBase(site, row);
      for (const name of [
        row.unread?.witness?.name,
        row.unread?.hash,
        row.branch && row.hash,
        row.changed_age && row.base_hash,
      ])
        for (const { names } of kept) names.delete(String(name));
    });
    for (const { room, names } of kept) await each(names, (name) => rmSync(disk.room(room, name), { force: true }));
    this.#due.comparison = clock.age() + DAY;
  }
}
