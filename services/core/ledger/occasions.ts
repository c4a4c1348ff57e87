import { DAY } from '../base/limits.ts';
import type { Clock } from './clock.ts';
import type { Ledger } from './ledger.ts';

/**
 * `in_use`: the ledger has just been written, so the disks are awake. `after_use`: a day has gone by since then.
 * `idle`: a further day, in which nothing can have changed but the time.
 */
export type Occasion = 'in_use' | 'after_use' | 'idle';

/** When to do work that can wait, so that it wakes no disk. Each taker needs its own. */
export class Occasions {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #delay: number;
  #changes: number | undefined;
  #usedAt: number | undefined;
  #last: { occasion: Occasion; age: number };

  /** An occasion follows a write by `delay`, so that long work does not hold up whoever wrote. */
  constructor({ ledger, clock }: { ledger: Ledger; clock: Clock }, delay = 0) {
    this.#ledger = ledger;
    this.#clock = clock;
    this.#delay = delay;
    this.#last = { occasion: 'in_use', age: clock.age() };
  }

  /** Call it every few seconds. */
  take(): Occasion | undefined {
    const [age, { changes }] = [this.#clock.age(), this.#ledger];
    if (changes !== this.#changes) this.#usedAt ??= age;
    this.#changes = changes;
    const isInUse = this.#usedAt !== undefined && age - this.#usedAt >= this.#delay;
    if (!isInUse && age - this.#last.age < DAY) return undefined;
    const occasion = isInUse ? 'in_use' : this.#last.occasion === 'in_use' ? 'after_use' : 'idle';
    if (isInUse) this.#usedAt = undefined;
    this.#last = { occasion, age };
    return occasion;
  }
}
