import { newToken, sha256 } from '../ids.ts';
import { SYSTEM_TIME, type TimeSource } from '../ledger/clock.ts';
import { HOUR } from '../limits.ts';

/** Operator tokens that the owner's password buys. They live in memory, so they work with no pool, and end at a restart. */
export class Sessions {
  readonly #time: TimeSource;
  readonly #ends = new Map<string, number>();

  constructor(time = SYSTEM_TIME) {
    this.#time = time;
  }

  open(): { token: string; expiresAt: number } {
    const now = this.#time.monotonic();
    for (const [hash, end] of this.#ends) if (end <= now) this.#ends.delete(hash);
    const token = newToken('nas_operator');
    this.#ends.set(sha256(token), now + HOUR);
    return { token, expiresAt: this.#time.wall() + HOUR };
  }

  has(token: string): boolean {
    return this.#time.monotonic() < (this.#ends.get(sha256(token)) ?? -Infinity);
  }

  endAll(): void {
    this.#ends.clear();
  }
}
