import { randomBytes, timingSafeEqual } from 'node:crypto';
import { Mutex } from 'async-mutex';
import { asTyped, COST, derive, newCode } from './codes.ts';
import { KeeperError } from './verbs.ts';

const OPEN_CLAIM_MS = 30 * 60_000;
const FREE_ATTEMPTS = 5;
const LONGEST_WAIT_MS = 15 * 60_000;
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
  if (!stored) throw new KeeperError('invalid', 'This box has no owner yet. Claim it first.');
  return timingSafeEqual(await derive(secret, stored.salt, stored.cost), Buffer.from(stored.hash, 'hex'));
}

export interface Secrets {
  password?: Hashed;
  recovery?: Hashed;
  failures: number;
}

interface Store {
  readonly value: Secrets;
  update(fields: Partial<Secrets>): void;
}

/** One person's password and recovery code, and the claim that sets them. */
export class Account {
  /** Shown on the console only. */
  readonly setupCode = newCode(2);
  readonly #record: Store;
  readonly #uptime: () => number;
  readonly #openClaim: boolean;
  readonly #attempts = new Mutex();
  #lastFailure: number;

  constructor(store: Store, settings: { uptime: () => number; openClaim: boolean }) {
    this.#record = store;
    this.#uptime = settings.uptime;
    this.#openClaim = settings.openClaim;
    this.#lastFailure = settings.uptime();
  }

  get claimed(): boolean {
    return this.#record.value.password !== undefined;
  }

  get claimNeedsCode(): boolean {
    return !this.#openClaim || this.#uptime() >= OPEN_CLAIM_MS;
  }

  /** Returns the recovery code. */
  claim(password: string, code: string | undefined): Promise<string> {
    return this.#attempts.runExclusive(async () => {
      if (this.claimed) throw new KeeperError('exists', 'This box already has an owner. Log in instead.');
      if (code === undefined && this.claimNeedsCode) {
        throw new KeeperError(
          'denied',
          "Give the set-up code from the box's screen, or restart the box and claim it within 30 minutes.",
        );
      }
      if (code !== undefined) await this.#guess('set-up code', () => asTyped(code) === asTyped(this.setupCode));
      return this.#renew(password);
    });
  }

  check(password: string | undefined): Promise<void> {
    if (password === undefined)
      throw new KeeperError('denied', "This needs the owner's password.", { password_required: true });
    return this.#attempts.runExclusive(() =>
      this.#guess('password', () => matches(password, this.#record.value.password)),
    );
  }

  async change(password: string, next: string): Promise<void> {
    await this.check(password);
    this.#record.update({ password: await this.#hashPassword(next) });
  }

  /** For a caller that has shown its right some other way. Returns the recovery code. */
  async reset(password: string): Promise<string> {
    const code = await this.#renew(password);
    this.#record.update({ failures: 0 });
    return code;
  }

  /** A recovery code works once. Returns the next one. */
  recover(code: string, password: string): Promise<string> {
    return this.#attempts.runExclusive(async () => {
      await this.#guess('recovery code', () => matches(asTyped(code), this.#record.value.recovery));
      return this.#renew(password);
    });
  }

  /** For somebody at the box's own keyboard. The password stays until the code is used. */
  async replaceRecoveryCode(): Promise<string> {
    const code = newCode(5);
    this.#record.update({ recovery: await hashed(asTyped(code)), failures: 0 });
    return code;
  }

  #hashPassword(password: string): Promise<Hashed> {
    if ([...password].length >= SHORTEST_PASSWORD) return hashed(password);
    throw new KeeperError('invalid', `password: use at least ${SHORTEST_PASSWORD} characters.`);
  }

  async #renew(password: string): Promise<string> {
    const code = newCode(5);
    this.#record.update({ password: await this.#hashPassword(password), recovery: await hashed(asTyped(code)) });
    return code;
  }

  /** After a few wrong guesses each must wait twice as long as the last. A restart does not reset the count. */
  async #guess(what: string, isRight: () => Promise<boolean> | boolean): Promise<void> {
    const { failures } = this.#record.value;
    const pause = failures < FREE_ATTEMPTS ? 0 : Math.min(LONGEST_WAIT_MS, 5000 * 2 ** (failures - FREE_ATTEMPTS));
    const wait = Math.ceil((this.#lastFailure + pause - this.#uptime()) / 1000);
    if (wait > 0)
      throw new KeeperError('throttled', `Too many wrong guesses. Try again in ${wait} s.`, { retry_after: wait });
    if (await isRight()) return failures ? this.#record.update({ failures: 0 }) : undefined;
    this.#lastFailure = this.#uptime();
    this.#record.update({ failures: failures + 1 });
    throw new KeeperError('denied', `That ${what} is wrong.`);
  }
}
