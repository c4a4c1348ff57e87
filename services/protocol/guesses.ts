/**
 * How fast one secret may be guessed.
 *
 * Each guesser waits longer after each of its wrong guesses. Each wrong guess is also a debt on its crowd, which is paid
 * off slowly, and a crowd that owes too much waits as one. So many guessers are no faster than the debt is paid, and
 * one alone is too slow to run it up. Strangers are one crowd. Those that have signed in before are another, which
 * strangers cannot join.
 */
import { KeeperError, type Guesser } from './verbs.ts';

const MINUTE = 60_000;
const FREE_GUESSES = 5;
const FIRST_WAIT_MS = 5000;
const REPAID_EVERY_MS = 15 * MINUTE;
/** Longer than a repayment, so that one guesser never keeps a debt up. */
const LONGEST_WAIT_MS = 2 * REPAID_EVERY_MS;
/** One guesser that loses no time reaches 12. */
const MOST_DEBT = 20;
const FORGOTTEN_AFTER_MS = 24 * 60 * MINUTE;
const MOST_GUESSERS = 100;

export type Guessed = 'password' | 'recovery' | 'setup';

interface Crowd {
  /** The uptime of its last wrong guess, and that at which all of its debt is paid. */
  wrongAt: number;
  paidAt: number;
  /** The latest to be wrong is last. */
  guessers: { id: string; failures: number; at: number }[];
}

export type Tally = Partial<Record<`${Guessed} ${'known' | 'strangers'}`, Crowd>>;

function waitAfter(failures: number): number {
  return failures < FREE_GUESSES ? 0 : Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS * 2 ** (failures - FREE_GUESSES));
}

/** Uptime may have begun again since these were written. What then seems to lie ahead counts as just now. */
function resumed({ wrongAt, paidAt, guessers }: Crowd, now: number): Crowd {
  const ahead = Math.max(0, wrongAt - now);
  return {
    wrongAt: wrongAt - ahead,
    paidAt: paidAt - ahead,
    guessers: guessers.map((guesser) => ({ ...guesser, at: guesser.at - ahead })),
  };
}

export class Guesses {
  readonly #uptime: () => number;
  readonly #save: (tally: Tally) => void;
  /** It counts here first, so that a full disk gives no free guesses. */
  #tally: Tally;

  constructor(saved: Tally, save: (tally: Tally) => void, uptime: () => number) {
    this.#uptime = uptime;
    this.#save = save;
    this.#tally = Object.fromEntries(Object.entries(saved).map(([name, crowd]) => [name, resumed(crowd, uptime())]));
  }

  /** Throws unless it is this guesser's turn. */
  admit(secret: Guessed, from: Guesser): void {
    const { crowd, own } = this.#find(secret, from);
    const turn = Math.max(
      crowd.paidAt - (MOST_DEBT - 1) * REPAID_EVERY_MS,
      own ? own.at + waitAfter(own.failures) : -Infinity,
    );
    const seconds = Math.ceil((turn - this.#uptime()) / 1000);
    if (seconds <= 0) return;
    const details = { problem: 'too_many_guesses', retry_after: seconds, seconds };
    throw new KeeperError('throttled', `Too many wrong guesses. Try again in ${seconds} s.`, details);
  }

  wrong(secret: Guessed, from: Guesser): void {
    const { name, crowd, own } = this.#find(secret, from);
    const at = this.#uptime();
    const others = crowd.guessers.filter((guesser) => guesser !== own);
    const guessers = [...others, { id: from.id, failures: (own?.failures ?? 0) + 1, at }].slice(-MOST_GUESSERS);
    this.#tally[name] = { wrongAt: at, paidAt: Math.max(crowd.paidAt, at) + REPAID_EVERY_MS, guessers };
    this.#save(this.#tally);
  }

  /** The crowd's debt stays, or each sign-in would give the others a fresh start. */
  right(secret: Guessed, from: Guesser): void {
    const { name, crowd, own } = this.#find(secret, from);
    if (own) this.#tally[name] = { ...crowd, guessers: crowd.guessers.filter((guesser) => guesser !== own) };
    // Left on the disk, a debt that is long paid would seem new after each restart.
    const now = this.#uptime();
    const isOpen = ({ wrongAt, paidAt, guessers }: Crowd): boolean =>
      paidAt > now || (guessers.length > 0 && now - wrongAt < FORGOTTEN_AFTER_MS);
    const open = Object.entries(this.#tally).filter(([, each]) => isOpen(each));
    if (!own && open.length === Object.keys(this.#tally).length) return;
    try {
      this.#save((this.#tally = Object.fromEntries(open)));
    } catch (error) {
      // A full disk must not keep out whoever could free it.
      console.error((error as Error).message);
    }
  }

  forget(): void {
    this.#save((this.#tally = {}));
  }

  #find(secret: Guessed, from: Guesser): { name: keyof Tally; crowd: Crowd; own?: Crowd['guessers'][number] } {
    const name = `${secret} ${from.isKnown ? 'known' : 'strangers'}` as const;
    const { wrongAt = 0, paidAt = 0, guessers: all = [] } = this.#tally[name] ?? {};
    const guessers = all.filter(({ at }) => this.#uptime() - at < FORGOTTEN_AFTER_MS);
    return { name, crowd: { wrongAt, paidAt, guessers }, own: guessers.find(({ id }) => id === from.id) };
  }
}
