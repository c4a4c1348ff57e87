import { RunningTime } from '../../plumbing/running-time.ts';
import type { Ledger } from './ledger.ts';

export interface TimeSource {
  wall(): number;
  monotonic(): number;
}

export const SYSTEM_TIME: TimeSource = { wall: () => Date.now(), monotonic: () => performance.now() };

export interface Deadline {
  expires_at: number;
  expires_age: number;
}

/**
 * A wall clock can be wrong by years, so every deadline is also set in the box's *age*: the time it has spent running.
 * Authority ends when either says so, and kept data goes only when both do.
 */
export class Clock {
  readonly #ledger: Ledger;
  readonly #source: TimeSource;
  readonly #running: RunningTime;
  #changes: number | undefined;

  /** While nothing else is written to the ledger, the age is noted in `file`, which is off the pool. */
  constructor(ledger: Ledger, source: TimeSource, file: string, storageId?: string) {
    this.#ledger = ledger;
    this.#source = source;
    const stored = { id: storageId, age: ledger.setting<number>('age') ?? 0 };
    this.#running = new RunningTime(file, stored, () => source.monotonic());
  }

  now(): number {
    return Math.floor(this.#source.wall());
  }

  age(): number {
    return this.#running.now();
  }

  /** Call it every few seconds, so that a power cut loses only minutes of the age. */
  tend(): void {
    const running = this.#running;
    const isInUse = this.#changes !== this.#ledger.changes;
    this.#changes = this.#ledger.changes;
    if ((isInUse && running.isStoreDue) || (running.isNoteDue && !running.note())) this.save();
  }

  save(): void {
    const age = this.age();
    this.#ledger.setSetting('age', age);
    this.#running.stored(age);
    this.#changes = this.#ledger.changes;
  }

  after(duration: number): Deadline {
    return { expires_at: this.now() + duration, expires_age: this.age() + duration };
  }

  mayHavePassed(deadline: Deadline): boolean {
    return this.now() >= deadline.expires_at || this.age() >= deadline.expires_age;
  }

  /** The parameters `@now` and `@age`, for queries. */
  reading(): { now: number; age: number } {
    return { now: this.now(), age: this.age() };
  }
}
