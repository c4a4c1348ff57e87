import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { Mutex } from 'async-mutex';
import { asTyped, COST, derive, newCode } from './codes.ts';
import { Guesses, type Guessed, type Tally } from './guesses.ts';
import { newFactor, stepOf, type Factor } from './second-factor.ts';
import { KeeperError, type Guesser } from './verbs.ts';

const OPEN_CLAIM_MS = 30 * 60_000;
const OFFER_MS = 30 * 60_000;
const SHORTEST_PASSWORD = 8;

interface Hashed {
  salt: string;
  hash: string;
  cost: typeof COST;
}

async function hashed(secret: string): Promise<Hashed> {
  const salt = randomBytes(16).toString('hex');
  return { salt, cost: COST, hash: (await derive(secret, salt, COST)).toString('hex') };
}

async function matches(secret: string, stored: Hashed | undefined): Promise<boolean> {
  if (!stored)
    throw new KeeperError('invalid', 'This box has no owner yet. Claim it first.', { problem: 'box_unclaimed' });
  return timingSafeEqual(await derive(secret, stored.salt, stored.cost), Buffer.from(stored.hash, 'hex'));
}

function requireLong(password: string, field = 'new_password'): void {
  if ([...password].length >= SHORTEST_PASSWORD) return;
  const details = { problem: 'short_password', field, limit: SHORTEST_PASSWORD };
  throw new KeeperError('invalid', `${field}: use at least ${SHORTEST_PASSWORD} characters.`, details);
}

export interface Secrets {
  password?: Hashed;
  recovery?: Hashed;
  factor?: Factor;
  guesses?: Tally;
}

interface Store {
  readonly value: Secrets;
  update(fields: Partial<Secrets>): void;
}

interface Settings {
  uptime: () => number;
  /** The wall clock, which only a second factor needs. */
  now: () => number;
  openClaim: boolean;
  /** Where strangers' guesses are counted, if not with the account. */
  strangers?: Guesses;
}

/** One person's password, second factor and recovery code, and the claim that sets them. Calls take turns. */
export class Account {
  /** Shown on the console only. */
  readonly setupCode = newCode(2);
  readonly #record: Store;
  readonly #settings: Settings;
  readonly #guesses: Guesses;
  readonly #turns = new Mutex();
  /** A second factor that no code has confirmed yet. */
  #offer: { factor: Factor; until: number } | undefined;

  constructor(store: Store, settings: Settings) {
    this.#record = store;
    this.#settings = settings;
    this.#guesses = new Guesses(store.value.guesses ?? {}, (guesses) => store.update({ guesses }), settings.uptime);
  }

  /** Stands in for a name that nobody has. No password is its own, and it is as slow to say so as any. */
  static ofNobody(strangers: Guesses): Account {
    const password = { salt: '', cost: COST, hash: randomBytes(32).toString('hex') };
    const settings = { uptime: () => 0, now: () => 0, openClaim: false, strangers };
    return new Account({ value: { password }, update: () => undefined }, settings);
  }

  get claimed(): boolean {
    return this.#record.value.password !== undefined;
  }

  get claimNeedsCode(): boolean {
    return !this.#settings.openClaim || this.#settings.uptime() >= OPEN_CLAIM_MS;
  }

  get hasFactor(): boolean {
    return this.#record.value.factor !== undefined;
  }

  /** Differs each time that a password is set, and tells nothing about it. */
  get stamp(): string {
    return hash('sha256', `stamp ${this.#record.value.password?.salt}`).slice(0, 32);
  }

  /** Returns the recovery code. */
  claim(password: string, code: string | undefined, from: Guesser): Promise<string> {
    return this.#turns.runExclusive(async () => {
      if (this.claimed)
        throw new KeeperError('exists', 'This box already has an owner. Log in instead.', { problem: 'box_claimed' });
      if (code === undefined && this.claimNeedsCode) {
        throw new KeeperError(
          'denied',
          "Give the set-up code from the box's screen, or restart the box and claim it within 30 minutes.",
          { problem: 'setup_code_required', field: 'code' },
        );
      }
      requireLong(password, 'password');
      if (code !== undefined) {
        this.#guessesOf(from).admit('setup', from);
        if (asTyped(code) !== asTyped(this.setupCode))
          this.#refuse('setup', from, 'That set-up code is wrong.', { problem: 'wrong_setup_code', field: 'code' });
      }
      return this.#renew(password);
    });
  }

  /** For somebody who has signed in already, and is asked again. */
  check(password: string | undefined, from: Guesser): Promise<void> {
    if (password === undefined)
      throw new KeeperError('denied', "This needs the owner's password.", {
        problem: 'password_needed',
        password_required: true,
      });
    return this.#with(password, from, () => undefined);
  }

  /** The right password alone forgives no wrong guess, or it would buy endless guesses at the code. */
  signIn(password: string, code: string | undefined, from: Guesser): Promise<void> {
    return this.#turns.runExclusive(async () => {
      await this.#tryPassword(password, from);
      const { factor } = this.#record.value;
      if (factor && code === undefined) {
        throw new KeeperError('denied', 'This also needs the code from the authenticator app, as "one_time_code".', {
          problem: 'code_required',
          secret_required: 'one_time_code',
          box_time: this.#time(),
        });
      }
      if (factor) this.#takeCode(factor, code ?? '', from);
      this.#guessesOf(from).right('password', from);
    });
  }

  async change(password: string, next: string, from: Guesser): Promise<void> {
    requireLong(next);
    await this.#with(password, from, async () => {
      this.#record.update({ password: await hashed(next) });
      this.#offer = undefined;
    });
  }

  /** For a caller that has shown its right some other way. A second factor stays. Returns the recovery code. */
  reset(password: string): Promise<string> {
    return this.#turns.runExclusive(async () => {
      requireLong(password);
      const code = await this.#renew(password);
      this.#forgetGuesses();
      return code;
    });
  }

  /** A recovery code works once, and takes the second factor away too. Returns the next one. */
  recover(code: string, password: string, from: Guesser): Promise<string> {
    return this.#turns.runExclusive(async () => {
      requireLong(password);
      this.#guessesOf(from).admit('recovery', from);
      if (!(await matches(asTyped(code), this.#record.value.recovery))) {
        const details = { problem: 'wrong_recovery_code', field: 'recovery_code' };
        this.#refuse('recovery', from, 'That recovery code is wrong.', details);
      }
      const next = await this.#renew(password, { factor: undefined });
      this.#forgetGuesses();
      return next;
    });
  }

  /** For somebody at the box's own keyboard. The password and the second factor stay until the code is used. */
  replaceRecoveryCode(): Promise<string> {
    return this.#turns.runExclusive(() => (this.#forgetGuesses(), this.#newRecoveryCode()));
  }

  renewRecoveryCode(password: string, from: Guesser): Promise<string> {
    return this.#with(password, from, () => this.#newRecoveryCode());
  }

  /** Returns a key for the authenticator app. Nothing changes until `confirmFactor`. */
  offerFactor(password: string, from: Guesser): Promise<string> {
    return this.#with(password, from, () => {
      this.#offer = { factor: newFactor(), until: this.#settings.uptime() + OFFER_MS };
      return this.#offer.factor.key;
    });
  }

  confirmFactor(code: string, from: Guesser): Promise<void> {
    return this.#turns.runExclusive(() => {
      if (!this.#offer || this.#settings.uptime() >= this.#offer.until) {
        const message = 'No key is waiting for its code. Begin again, and give the app the new key.';
        throw new KeeperError('missing', message, { problem: 'no_factor_offered' });
      }
      this.#guessesOf(from).admit('password', from);
      this.#takeCode(this.#offer.factor, code, from);
      this.#offer = undefined;
      this.#guessesOf(from).right('password', from);
    });
  }

  removeFactor(password: string, from: Guesser): Promise<void> {
    return this.#with(password, from, () => this.dropFactor());
  }

  /** For a caller that has shown its right some other way. */
  dropFactor(): void {
    this.#record.update({ factor: undefined });
    this.#offer = undefined;
    this.#forgetGuesses();
  }

  #guessesOf({ isKnown }: Guesser): Guesses {
    return (!isKnown && this.#settings.strangers) || this.#guesses;
  }

  #forgetGuesses(): void {
    this.#guesses.forget();
    this.#settings.strangers?.forget();
  }

  #with<Result>(password: string, from: Guesser, work: () => Promise<Result> | Result): Promise<Result> {
    return this.#turns.runExclusive(async () => {
      await this.#tryPassword(password, from);
      this.#guessesOf(from).right('password', from);
      return work();
    });
  }

  async #tryPassword(password: string, from: Guesser): Promise<void> {
    this.#guessesOf(from).admit('password', from);
    if (await matches(password, this.#record.value.password)) return;
    this.#refuse('password', from, 'That password is wrong.', { problem: 'wrong_password', field: 'password' });
  }

  /** A refusal gives the box's time, since under a wrong clock no code is right. */
  #takeCode(factor: Factor, code: string, from: Guesser): void {
    const used = stepOf(factor, code, this.#settings.now());
    if (used !== undefined && used > factor.used) return this.#record.update({ factor: { ...factor, used } });
    const details = { field: 'one_time_code', box_time: this.#time() };
    if (used !== undefined)
      this.#refuse('password', from, 'That code has been used. Wait for the next.', {
        problem: 'used_code',
        ...details,
      });
    const message =
      `That code is wrong. By the box's clock it is ${details.box_time}. If that is not so, no code can work: ` +
      'let the box reach a time server, or use the recovery code.';
    this.#refuse('password', from, message, { problem: 'wrong_code', ...details });
  }

  #refuse(secret: Guessed, from: Guesser, message: string, details: Record<string, unknown>): never {
    this.#guessesOf(from).wrong(secret, from);
    throw new KeeperError('denied', message, details);
  }

  #time(): string {
    return new Date(this.#settings.now()).toISOString();
  }

  async #newRecoveryCode(): Promise<string> {
    const code = newCode(5);
    this.#record.update({ recovery: await hashed(asTyped(code)) });
    return code;
  }

  async #renew(password: string, more: Secrets = {}): Promise<string> {
    const code = newCode(5);
    this.#record.update({ password: await hashed(password), recovery: await hashed(asTyped(code)), ...more });
    this.#offer = undefined;
    return code;
  }
}
