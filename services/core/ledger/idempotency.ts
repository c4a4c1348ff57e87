import { createCipheriv, createDecipheriv, hash, randomBytes } from 'node:crypto';
import { NasError, type ErrorCode } from '../errors.ts';
import { sha256 } from '../ids.ts';
import { DEFAULTS } from '../limits.ts';
import { Locks } from '../locks.ts';
import type { Clock } from './clock.ts';
import type { Ledger } from './ledger.ts';

type Outcome = { reply: unknown } | { error: { code: ErrorCode; message: string; details: Record<string, unknown> } };

/** These errors leave a gate or a proposal behind, so a repeat must not make another. */
const OUTCOMES: ErrorCode[] = ['gate_required', 'merge_conflict'];
const CIPHER = 'aes-256-gcm';

/** Replays the first outcome of a call. A reply may hold a new token, so it is stored encrypted with the caller's. */
export class Idempotency {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #calls = new Locks();

  constructor(ledger: Ledger, clock: Clock) {
    this.#ledger = ledger;
    this.#clock = clock;
  }

  once(token: string, key: string, call: unknown, work: () => Promise<unknown>): Promise<unknown> {
    const id = sha256(JSON.stringify(['id', token, key]));
    const secret = hash('sha256', JSON.stringify(['secret', token, key]), 'buffer');
    const request = sha256(JSON.stringify(call));
    return this.#calls.hold(id, async () => {
      const row = this.#ledger.get<{ request: string; outcome: Buffer }>('SELECT * FROM idempotency WHERE id = @id', {
        id,
      });
      if (row && row.request !== request) {
        throw new NasError(
          'idempotency_conflict',
          'This idempotency_key was used for a different call. Use a new key.',
        );
      }
      const outcome = row ? decrypt(secret, row.outcome) : await attempt(work);
      if (!row)
        this.#ledger.insert('idempotency', {
          id,
          request,
          outcome: encrypt(secret, outcome),
          created_age: this.#clock.age(),
        });
      if ('error' in outcome) throw new NasError(outcome.error.code, outcome.error.message, outcome.error.details);
      return outcome.reply;
    });
  }

  expire(): void {
    this.#ledger.run('DELETE FROM idempotency WHERE created_age < @age', {
      age: this.#clock.age() - DEFAULTS.idempotencyWindow,
    });
  }
}

async function attempt(work: () => Promise<unknown>): Promise<Outcome> {
  try {
    return { reply: await work() };
  } catch (error) {
    if (!(error instanceof NasError) || !OUTCOMES.includes(error.code)) throw error;
    return { error: { code: error.code, message: error.message, details: error.details } };
  }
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
