import { KeeperError, type Failure, type Output } from '../../protocol/verbs.ts';
import { RecordFile } from '../record.ts';
import type { Carry } from './courier.ts';
import { failureIn, type Time } from './line.ts';

const MINUTE = 60_000;
const INTERVAL = 5 * MINUTE;

/**
 * The address that says "down", for the monitors that are known to have one. Any other might take it for a sign of life,
 * and is told by silence.
 */
export function failureAddress(address: string): string | undefined {
  const url = new URL(address);
  const path = url.pathname.replace(/\/+$/, '');
  if (url.hostname === 'hc-ping.com' || /\/ping\/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(path)) {
    url.pathname = `${path}/fail`;
  } else if (/\/api\/push\/[^/]+$/.test(path)) {
    url.searchParams.set('status', 'down');
    url.searchParams.set('msg', 'Storage is not serving');
  } else return undefined;
  return url.href;
}

/** Tells a monitor that the box is alive and serving. How that went is kept only in memory, to spare the system disk. */
export class Ping {
  readonly #record: RecordFile<{ url?: string }>;
  readonly #carry: Carry;
  readonly #time: Time;
  #last: { goodAt?: number; failure?: Failure } = {};
  #dueAt = 0;
  #downSince: number | undefined;

  constructor(file: string, carry: Carry, time: Time) {
    this.#record = new RecordFile(file, {});
    this.#carry = carry;
    this.#time = time;
  }

  describe(): Output<'channels'>['ping'] {
    const { url } = this.#record.value;
    return url ? { host: new URL(url).host, isWithheld: this.#downSince !== undefined, ...this.#last } : undefined;
  }

  /** An address is kept only if a first ping gets through. */
  async set(url: string | undefined): Promise<void> {
    if (url)
      await this.#carry({ by: 'ping', url }).catch((error: Error) => {
        const { message, problem } = failureIn(error);
        const details = { ...problem, field: 'secret_url' };
        throw new KeeperError('invalid', `secret_url: a first ping failed (${message}). Check the address.`, details);
      });
    this.#record.update({ url });
    this.#last = { goodAt: this.#time.wall() };
    this.#dueAt = this.#time.monotonic() + INTERVAL;
  }

  /** A start or a short reset only delays the ping. The failure is signalled once it has lasted an interval. */
  async tend(isServing: boolean): Promise<void> {
    const { url } = this.#record.value;
    const now = this.#time.monotonic();
    if (isServing && now - (this.#downSince ?? now) >= INTERVAL) this.#dueAt = now;
    this.#downSince = isServing ? undefined : (this.#downSince ?? now);
    if (!url || now < this.#dueAt) return;
    const target = isServing ? url : now - (this.#downSince ?? now) >= INTERVAL && failureAddress(url);
    if (!target) return;
    const failure = await this.#carry({ by: 'ping', url: target }).then(() => undefined, failureIn);
    if (url !== this.#record.value.url) return;
    this.#last = failure ? { ...this.#last, failure } : { goodAt: this.#time.wall() };
    this.#dueAt = now + (failure ? MINUTE : INTERVAL);
  }
}
