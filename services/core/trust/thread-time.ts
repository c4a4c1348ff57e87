import { performance } from 'node:perf_hooks';
import { LRUCache } from 'lru-cache';

interface Use {
  /** Milliseconds of work, which fade. */
  recent: number;
  /** Those for which it has not rested yet. */
  owed: number;
  at: number;
  /** It has several calls open. */
  floods: boolean;
}

const FADE_MS = 1000;
/** So a family that presses leaves three quarters of the time to the others. */
const REST_FACTOR = 3;
const LONGEST_REST_MS = 1000;
/** Less than this is what any ordinary call takes. */
const SLIGHT_MS = 20;
const REPORT_EVERY_MS = 2;
const NEIGHBOURS = 8;
const NEIGHBOUR_MS = 10_000;

const busyTime = (): number => performance.now() - performance.nodeTiming.idleTime;
const faded = ({ recent, at }: Use, now: number): number => recent * Math.exp((at - now) / FADE_MS);

/**
 * Who has had the server's one thread, and so who should give way. Timing each callback would cost more than it saves.
 * Instead, the busy time between two reports goes to the family that makes the second, or that had begun a step.
 */
export class ThreadTime {
  readonly #uses = new LRUCache<string, Use>({ maxSize: 4000, sizeCalculation: () => 1 });
  #reportedAt = busyTime();
  #reportDue = 0;
  #running: string | undefined;

  /** Whether a report is worth making, for a caller that could make one very often. */
  isStale(now: number): boolean {
    return now > this.#reportDue;
  }

  begin(family: string): void {
    this.#settle(this.#running);
    this.add(family, 0);
    this.#running = family;
  }

  /** The family has had the thread until now, and may go on. */
  worked(family: string): void {
    this.#settle(family);
    this.#running = family;
  }

  stopped(family: string): void {
    this.#settle(family);
    this.#running = undefined;
  }

  add(family: string, time: number): void {
    const now = performance.now();
    const use = this.#uses.get(family) ?? { recent: 0, owed: 0, at: now, floods: false };
    this.#uses.set(family, Object.assign(use, { recent: faded(use, now) + time, owed: use.owed + time, at: now }));
  }

  /** How long it is to wait before its next step. One that makes ordinary calls, one after another, never does. */
  restFor(family: string, isPressing: boolean, floods: boolean): number {
    const use = this.#uses.peek(family);
    if (!use) return 0;
    const { owed } = use;
    Object.assign(use, { owed: 0, floods });
    if (!isPressing && owed < SLIGHT_MS) return 0;
    // The longer its steps, the rarer a caller for whom it makes room.
    return this.outweighs(family, SLIGHT_MS + 10 * owed) ? Math.min(REST_FACTOR * owed, LONGEST_REST_MS) : 0;
  }

  /** Whether it has had clearly more than somebody who was served lately. A flood gives way sooner to one who is no flood. */
  outweighs(family: string, within = NEIGHBOUR_MS): boolean {
    const [own, now] = [this.#uses.peek(family), performance.now()];
    const weight = own ? faded(own, now) - SLIGHT_MS : 0;
    if (weight <= 0) return false;
    const margin = (other: Use): number => (own?.floods && !other.floods ? 0.25 : 1.25);
    return Iterator.from(this.#uses.values())
      .take(NEIGHBOURS)
      .some((other) => now - other.at < within && margin(other) * faded(other, now) < weight);
  }

  #settle(family: string | undefined): void {
    const since = this.#reportedAt;
    this.#reportedAt = busyTime();
    this.#reportDue = performance.now() + REPORT_EVERY_MS;
    if (family !== undefined) this.add(family, Math.max(0, this.#reportedAt - since));
  }
}
