/**
 * Strangers' guesses at the passwords of members, and of names that nobody has. Both are counted, stored and made to
 * wait in one way, so that no refusal tells a member's name from any other.
 */
import { Mutex } from 'async-mutex';
import { Guesses, type Tally } from '../../protocol/guesses.ts';
import { sha256 } from '../base/ids.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';

/** Names share so many counts, since a count for each name that anybody makes up would grow without end. */
const LOTS = 256;

export class Strangers {
  /** Each guess costs 64 MiB for a moment, and trying many names at once must not multiply that. */
  readonly turns = new Mutex();
  readonly #parts: { ledger: Ledger; clock: Clock };
  readonly #lots = new Map<string, Guesses>();

  constructor(parts: { ledger: Ledger; clock: Clock }) {
    this.#parts = parts;
  }

  at(name: string): Guesses {
    const { ledger, clock } = this.#parts;
    const id = `strangers ${parseInt(sha256(name).slice(0, 8), 16) % LOTS}`;
    const save = (tally: Tally): void => ledger.setSetting(id, tally);
    const guesses = this.#lots.get(id) ?? new Guesses(ledger.setting<Tally>(id) ?? {}, save, () => clock.age());
    this.#lots.set(id, guesses);
    return guesses;
  }
}
