/** Allows a burst, and then one at each interval. `now` must never go back. */
export class Allowance {
  readonly #burst: number;
  readonly #interval: number;
  readonly #now: () => number;
  #fullAt = 0;

  constructor(burst: number, interval: number, now: () => number) {
    this.#burst = burst;
    this.#interval = interval;
    this.#now = now;
  }

  /** Until the next is allowed. */
  get wait(): number {
    return Math.max(0, this.#fullAt - this.#now() - (this.#burst - 1) * this.#interval);
  }

  spend(): void {
    this.#fullAt = Math.max(this.#fullAt, this.#now()) + this.#interval;
  }
}
