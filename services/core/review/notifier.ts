import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { MINUTE } from '../base/limits.ts';
import { isOwner, type Leases } from '../trust/leases.ts';
import type { Gates } from './gates.ts';
import { causeOf } from '../base/errors.ts';

interface Parts {
  ledger: Ledger;
  clock: Clock;
  leases: Leases;
  gates: Gates;
  name: () => string;
}

export interface Channel {
  endpoint: string;
  format: 'ntfy' | 'webhook';
  /** The control room's address, as the owner's devices reach it. */
  link: string;
}

const SEND_MS = 10_000;

class Refusal extends Error {
  readonly status: number;

  constructor(status: number) {
    super(`it answered ${status}`);
    this.status = status;
  }
}

export function failureOf(error: unknown): { cause: string; status?: number } {
  return { cause: causeOf(error), status: error instanceof Refusal ? error.status : undefined };
}

/** Tells the owner of new gates, and of the box's alerts. A message has a link, and no token, file name or word of an agent. */
export class Notifier {
  /** Those that stand now. Each is sent once. */
  alerts: { id: string; message: string }[] = [];
  shareAlerts: Notifier['alerts'] = [];
  readonly #parts: Parts;
  readonly #stop = new AbortController();
  #job: Promise<void> | undefined;
  #failure: { cause: string; status?: number; retryAt: number } | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get channel(): Channel | undefined {
    return this.#parts.ledger.setting<Channel | null>('notifications') ?? undefined;
  }

  set channel(channel: Channel | undefined) {
    this.#parts.ledger.setSetting('notifications', channel ?? null);
    this.#failure = undefined;
  }

  get failure(): { cause: string; status?: number } | undefined {
    return this.#failure;
  }

  async send({ endpoint, format, link }: Channel, event: string, text: string, page = ''): Promise<void> {
    const box = this.#parts.name();
    const url = new URL(`/#/${page}`, link).href;
    const { origin, pathname, search, username, password } = new URL(endpoint);
    const login = (username || password) && { authorization: `Basic ${btoa(unescape(`${username}:${password}`))}` };
    const response = await fetch(origin + pathname + search, {
      method: 'POST',
      headers: {
        ...login,
        ...(format === 'ntfy' ? { title: box, click: url } : { 'content-type': 'application/json' }),
      },
      body: format === 'ntfy' ? text : JSON.stringify({ event, box, url, text: `${text} ${url}` }),
      redirect: 'error',
      signal: AbortSignal.any([this.#stop.signal, AbortSignal.timeout(SEND_MS)]),
    });
    await response.body?.cancel();
    if (!response.ok) throw new Refusal(response.status);
  }

  /** Never fails: after an error it rests for a minute, and then tells of the gates that still wait. */
  deliver(): Promise<void> {
    const { channel } = this;
    const { clock } = this.#parts;
    if (!channel || (this.#failure?.retryAt ?? 0) > clock.age()) return Promise.resolve();
    return (this.#job ??= this.#sendNew(channel)
      .catch((error: unknown) => {
        if (isDeepStrictEqual(channel, this.channel))
          this.#failure = { ...failureOf(error), retryAt: clock.age() + MINUTE };
      })
      .finally(() => (this.#job = undefined)));
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#job;
  }

  async #sendNew(channel: Channel): Promise<void> {
    const { ledger, gates, leases } = this.#parts;
    for (const alert of [...this.alerts, ...this.shareAlerts]) {
      const { id, message } = alert;
      const told = ledger.setting<string[]>('alerted') ?? [];
      if (told.includes(id)) continue;
      await this.send(channel, 'alert', message, this.shareAlerts.includes(alert) ? 'shares' : 'storage');
      ledger.setSetting('alerted', [...told.slice(-100), id]);
      this.#failure = undefined;
    }
    for (const { id, kind, lease_id, position } of gates.list('pending', ledger.setting<number>('notified'))) {
      const lease = leases.get(lease_id);
      const asker = isOwner(lease) ? `A change by ${lease.principal}` : lease.role;
      const who = kind === 'pairing' ? 'A computer that wants to connect' : asker;
      await this.send(channel, 'gate_opened', `${who} is waiting for your answer.`, `gates/${id}`);
      ledger.setSetting('notified', position);
      this.#failure = undefined;
    }
  }
}
