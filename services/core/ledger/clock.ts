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
  readonly #offset: number;

  constructor(ledger: Ledger, source: TimeSource) {
    this.#ledger = ledger;
    this.#source = source;
    this.#offset = (ledger.setting<number>('age') ?? 0) - source.monotonic();
  }

  now(): number {
    return Math.floor(this.#source.wall());
  }

  age(): number {
    return Math.floor(this.#offset + this.#source.monotonic());
  }

  /** Unless it was saved within `slack`, which spares an idle box's disks. */
  save(slack = 0): void {
    if (this.age() - (this.#ledger.setting<number>('age') ?? 0) < slack) return;
    this.#ledger.lazily(() => this.#ledger.setSetting('age', this.age()));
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
