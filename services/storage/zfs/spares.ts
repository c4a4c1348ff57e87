import { randomBytes } from 'node:crypto';
import type { KeeperClient } from '../../protocol/socket.ts';
import type { Snapshot } from '../engine.ts';

/** A tree gets one spare when the pool has been quiet for a moment, and the rest when it has rested. */
const QUIET_MS = 2000;
const RESTED_MS = 10_000;
const MOST_SPARES = 8;

interface Spare {
  origin: Snapshot;
  volume: string;
  quota: number | undefined;
  ready: Promise<boolean>;
}

/** What the engine does with a spare. */
interface Keeping {
  /** Whatever else a first write would wait for. */
  warm(volume: string): Promise<void>;
  forget(volume: string): void;
}

/**
 * Cloning waits for ZFS transactions, so each tree keeps clones of its head ready for the next branches. One of an
 * earlier head is never brought up to date: its branch would hold on to a snapshot that the ledger takes to be free.
 */
export class Spares {
  readonly #keeper: KeeperClient;
  readonly #keeping: Keeping;
  readonly #spares = new Set<Spare>();
  readonly #leaving = new Map<Spare, Promise<void>>();
  readonly #heads = new Map<string, Snapshot>();
  #timers: NodeJS.Timeout[] = [];
  /** How many each tree should have by now. None while there is other work. */
  #wanted = 0;
  #isTending = false;
  #stopped = false;
  #lastQuota: number | undefined;
  #working = 0;

  constructor(keeper: KeeperClient, keeping: Keeping, usualQuota?: number) {
    this.#keeper = keeper;
    this.#keeping = keeping;
    this.#lastQuota = usualQuota;
  }

  holds(volume: string): boolean {
    return [...this.#spares, ...this.#leaving.keys()].some((spare) => spare.volume === volume);
  }

  noteHead(head: Snapshot): void {
    this.#heads.set(head.volume, head);
  }

  /** No spare is made until a while after `work`. On a busy pool it would delay that work, and be out of date at once. */
  async after<Result>(work: Promise<Result>): Promise<Result> {
    this.#working++;
    this.#pause();
    try {
      return await work;
    } finally {
      const want = (count: number, delay: number): NodeJS.Timeout =>
        setTimeout(() => void this.#tend(count).catch(console.error), delay).unref();
      if (--this.#working === 0 && !this.#stopped) this.#timers = [want(1, QUIET_MS), want(MOST_SPARES, RESTED_MS)];
    }
  }

  async fork(origin: Snapshot, quota: number | undefined): Promise<string> {
    this.#lastQuota = quota ?? this.#lastQuota;
    const spares = this.#of(origin);
    const spare = spares.find((each) => each.quota === quota) ?? spares[0];
    if (spare && this.#spares.delete(spare) && (await spare.ready)) {
      if (spare.quota !== quota) await this.#keeper.ask('setQuota', { volume: spare.volume, quota });
      return spare.volume;
    }
    const volume = newForkId();
    await this.#keeper.ask('fork', { volume, origin, quota });
    return volume;
  }

  /** A clone keeps its origin from being destroyed. */
  async dropFrom(origin: Snapshot): Promise<void> {
    for (const spare of this.#of(origin)) void this.#drop(spare);
    const drops = [...this.#leaving].filter(([spare]) => spare.origin.snapshot === origin.snapshot);
    await Promise.all(drops.map(([, drop]) => drop));
  }

  /** The spares stay on the pool, and the next start sweeps them as orphans. */
  stop(): void {
    this.#stopped = true;
    this.#pause();
  }

  #pause(): void {
    this.#wanted = 0;
    this.#timers.forEach(clearTimeout);
  }

  /** Oldest first. */
  #of({ snapshot }: Snapshot): Spare[] {
    return [...this.#spares].filter(({ origin }) => origin.snapshot === snapshot);
  }

  /** One step at a time, so that work that comes meanwhile meets one command at most. */
  async #tend(wanted: number): Promise<void> {
    this.#wanted = wanted;
    if (this.#isTending) return;
    this.#isTending = true;
    try {
      for (let step; (step = this.#wanted > 0 && this.#nextStep());) await step;
    } finally {
      this.#isTending = false;
    }
  }

  #nextStep(): Promise<unknown> | undefined {
    const [neediest] = [...this.#heads.values()].sort((a, b) => this.#of(a).length - this.#of(b).length);
    const stale = [...this.#spares].filter(
      ({ origin }) => origin.snapshot !== this.#heads.get(origin.volume)?.snapshot,
    );
    const isShort = neediest && this.#of(neediest).length < this.#wanted;
    if (isShort && stale.length <= MOST_SPARES * this.#heads.size) return this.#make(neediest);
    // So a box that never rests destroys one for each that it makes.
    const mayStay = this.#wanted < MOST_SPARES ? MOST_SPARES * this.#heads.size : 0;
    return stale[0] && stale.length > mayStay ? this.#drop(stale[0]) : undefined;
  }

  /** One that failed keeps its place, so a full pool is not asked again and again. */
  #make(origin: Snapshot): Promise<boolean> {
    const spare = { origin, volume: newForkId(), quota: this.#lastQuota };
    const ready = this.#keeper.ask('fork', spare).then(
      () =>
        this.#keeping.warm(spare.volume).then(
          () => true,
          () => true,
        ),
      () => false,
    );
    this.#spares.add({ ...spare, ready });
    return ready;
  }

  /** One that could not be destroyed keeps its place, so that it is tried again. */
  #drop(spare: Spare): Promise<void> {
    const { volume } = spare;
    const drop = async (): Promise<void> => {
      await spare.ready;
      this.#keeping.forget(volume);
      await this.#keeper.ask('destroyFork', { volume }).catch((error: unknown) => {
        this.#spares.add({ ...spare, ready: Promise.resolve(false) });
        throw error;
      });
    };
    this.#spares.delete(spare);
    const dropped = drop().finally(() => this.#leaving.delete(spare));
    this.#leaving.set(spare, dropped);
    return dropped;
  }
}

function newForkId(): string {
  return `f${randomBytes(8).toString('hex')}`;
}
