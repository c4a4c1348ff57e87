import { AsyncLocalStorage } from 'node:async_hooks';
import { createCipheriv, createDecipheriv, hash, randomBytes } from 'node:crypto';
import { NasError, type ErrorCode } from '../base/errors.ts';
import { sha256 } from '../base/ids.ts';
import { DEFAULTS, MINUTE } from '../base/limits.ts';
import { Locks } from '../base/locks.ts';
import type { Clock } from './clock.ts';
import type { Ledger } from './ledger.ts';

type Outcome = { reply: unknown } | { error: { code: ErrorCode; message: string; details: Record<string, unknown> } };

/** These errors leave a gate or a proposal behind, so a repeat must not make another. */
const OUTCOMES: ErrorCode[] = ['gate_required', 'merge_conflict'];
const CIPHER = 'aes-256-gcm';

/** The proof that a keyed call made a change. It goes into the change's own transaction, or into its intent. */
export interface Receipt {
  id: string;
  request: string;
  /** Encrypted, in base64. */
  outcome: string;
}

interface KeyedCall {
  id: string;
  request: string;
  secret: Buffer;
  /** What the call set going may outlive it, and is then no part of it. */
  isOver: boolean;
}

/**
 * Replays the first outcome of a call. A reply may hold a new token, so it is stored encrypted with the caller's.
 *
 * A call that never waits commits together with its key. One that does wait leaves a receipt with each *step* that
 * changes something. If it is cut short and repeated it runs again, and recalls those steps in place of taking them.
 */
export class Idempotency {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #calls = new Locks();
  readonly #current = new AsyncLocalStorage<KeyedCall>();
  #expiredAt = -Infinity;

  constructor(ledger: Ledger, clock: Clock) {
    this.#ledger = ledger;
    this.#clock = clock;
  }

  once(token: string, key: string, input: unknown, work: () => unknown): Promise<unknown> {
    const call: KeyedCall = {
      id: sha256(JSON.stringify(['id', token, key])),
      secret: hash('sha256', JSON.stringify(['secret', token, key]), 'buffer'),
      request: sha256(JSON.stringify(input)),
      isOver: false,
    };
    return this.#calls.hold(call.id, async () => {
      try {
        // An idle box's sweep leaves old keys for later.
        if (this.#clock.age() - this.#expiredAt >= MINUTE) this.expire();
        const outcome = this.#stored(call, call.id) ?? (await this.#current.run(call, () => this.#attempt(call, work)));
        if ('error' in outcome) throw new NasError(outcome.error.code, outcome.error.message, outcome.error.details);
        return outcome.reply;
      } finally {
        call.isOver = true;
      }
    });
  }

  /** What this step gave, if an earlier try of the current call took it. */
  recall<Result>(step: string): Result | undefined {
    const call = this.#call();
    const outcome = call && this.#stored(call, `${call.id} ${step}`);
    return outcome && 'reply' in outcome ? (outcome.reply as Result) : undefined;
  }

  /** Undefined unless the current call has a key. `result` must be plain data. */
  receipt(step: string, result: unknown): Receipt | undefined {
    const call = this.#call();
    return call && receiptOf(call, `${call.id} ${step}`, { reply: result });
  }

  /** Call inside the transaction that makes the change. */
  keep(receipt: Receipt | undefined): void {
    if (!receipt) return;
    const row = { ...receipt, outcome: Buffer.from(receipt.outcome, 'base64'), age: this.#clock.age() };
    this.#ledger.run('INSERT OR REPLACE INTO idempotency VALUES (@id, @request, @outcome, @age)', row);
  }

  /** A step that is one transaction. */
  step<Result extends object | string>(step: string, work: () => Result): Result {
    return (
      this.recall<Result>(step) ??
      this.#ledger.transaction(() => {
        const result = work();
        this.keep(this.receipt(step, result));
        return result;
      })
    );
  }

  /** For a step that its call has undone, so that a repeat takes it again. */
  revoke(step: string): void {
    const call = this.#call();
    if (call) this.#ledger.run('DELETE FROM idempotency WHERE id = @id', { id: `${call.id} ${step}` });
  }

  expire(): void {
    this.#expiredAt = this.#clock.age();
    this.#ledger.run('DELETE FROM idempotency WHERE created_age < @age', {
      age: this.#clock.age() - DEFAULTS.idempotencyWindow,
    });
  }

  #call(): KeyedCall | undefined {
    const call = this.#current.getStore();
    return call?.isOver ? undefined : call;
  }

  #stored({ request, secret }: KeyedCall, id: string): Outcome | undefined {
    const sql = 'SELECT * FROM idempotency WHERE id = @id';
    const row = this.#ledger.get<{ request: string; outcome: Buffer }>(sql, { id });
    if (!row || row.request === request) return row && decrypt(secret, row.outcome);
    throw new NasError('idempotency_conflict', 'This idempotency_key was used for a different call. Use a new key.');
  }

  async #attempt(call: KeyedCall, work: () => unknown): Promise<Outcome> {
    const conclude = (outcome: Outcome): Outcome => {
      this.keep(receiptOf(call, call.id, outcome));
      return outcome;
    };
    const fail = (error: unknown): Outcome => {
      if (!(error instanceof NasError) || !OUTCOMES.includes(error.code)) throw error;
      return conclude({ error: { code: error.code, message: error.message, details: error.details } });
    };
    const { rest } = this.#ledger.transaction(() => {
      let reply: unknown;
      try {
        reply = work();
      } catch (error) {
        // What it recorded before it was refused, such as the refusal, is kept.
        return { rest: Promise.try(fail, error) };
      }
      return {
        rest: reply instanceof Promise ? reply.then((late) => conclude({ reply: late }), fail) : conclude({ reply }),
      };
    });
    return rest;
  }
}

function receiptOf({ request, secret }: KeyedCall, id: string, outcome: Outcome): Receipt {
  return { id, request, outcome: encrypt(secret, outcome).toString('base64') };
}

function encrypt(secret: Buffer, outcome: Outcome): Buffer {
  const nonce = randomBytes(12);
  const cipher = createCipheriv(CIPHER, secret, nonce);
  const text = Buffer.concat([cipher.update(JSON.stringify(outcome)), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), text]);
}

function decrypt(secret: Buffer, stored: Buffer): Outcome {
  const decipher = createDecipheriv(CIPHER, secret, stored.subarray(0, 12)).setAuthTag(stored.subarray(12, 28));
  return JSON.parse(Buffer.concat([decipher.update(stored.subarray(28)), decipher.final()]).toString()) as Outcome;
}
