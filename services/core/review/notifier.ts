import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { MINUTE } from '../base/limits.ts';
import { isOwner, type Leases } from '../trust/leases.ts';
import type { Gates } from './gates.ts';
import { Outbox, type Entry, type Notice } from '../../protocol/outbox.ts';
import { MOST_SHARE_ALERTS, type Input } from '../../protocol/verbs.ts';
import { failureOf, post, postingOf, type Channel, type Posting, type Undelivered } from '../../protocol/webhook.ts';

interface Parts {
  ledger: Ledger;
  clock: Clock;
  leases: Leases;
  gates: Gates;
  name: () => string;
}

type ShareNotice = Notice & { kind: 'share_stuck' | 'share_scrambled' };

/**
 * Tells the owner's endpoint of new gates, and of shares' alerts. The keeper sends the box's own there. A message has a
 * link, and no token, file name or word of an agent.
 */
export class Notifier {
  /** Those that stand now, once that is known. */
  shareAlerts: ShareNotice[] | undefined;
  readonly #parts: Parts;
  readonly #outbox: Outbox;
  readonly #stop = new AbortController();
  /** Kept here so that the keeper can be told of them without a read of the pool. */
  #settings: { channel?: Channel; told: string[] } | undefined;
  #job: Promise<void> | undefined;
  #failure: (Undelivered & { retryAt: number }) | undefined;

  constructor(parts: Parts) {
    const { ledger, clock } = (this.#parts = parts);
    const read = (): Entry[] => ledger.setting<Entry[]>('outbox') ?? [];
    this.#outbox = new Outbox({ read, write: (entries) => ledger.setSetting('outbox', entries) }, () => clock.now());
  }

  get channel(): Channel | undefined {
    return this.#saved.channel;
  }

  set channel(channel: Channel | undefined) {
    if (channel && !this.channel) this.#outbox.reopen(this.shareAlerts ?? []);
    this.#parts.ledger.setSetting('notifications', channel ?? null);
    this.#settings = { ...this.#saved, channel };
    this.#failure = undefined;
  }

  get failure(): Undelivered | undefined {
    return this.#failure;
  }

  forKeeper(): Input<'checkIn'>['ledger'] {
    const shares = this.shareAlerts
      ?.slice(0, MOST_SHARE_ALERTS)
      .map(({ kind, subject }) => ({ kind, person: subject }));
    return { ...this.#saved, shares };
  }

  send(channel: Channel, posting: Posting): Promise<void> {
    return post(channel, this.#parts.name(), posting, this.#stop.signal);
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

  /** `told` has the ids of the alerts that earlier releases sent. */
  get #saved(): { channel?: Channel; told: string[] } {
    const { ledger } = this.#parts;
    return (this.#settings ??= {
      channel: ledger.setting<Channel | null>('notifications') ?? undefined,
      told: ledger.setting<string[]>('alerted') ?? [],
    });
  }

  async #sendNew(channel: Channel): Promise<void> {
    const { ledger, gates, leases } = this.#parts;
    if (this.shareAlerts) this.#outbox.follow(this.shareAlerts, this.#saved.told);
    for (const word of this.#outbox.due()) {
      await this.send(channel, postingOf(word, 'shares'));
      this.#outbox.sent([word]);
      this.#failure = undefined;
    }
    for (const { id, kind, lease_id, position } of gates.list('pending', ledger.setting<number>('notified'))) {
      const lease = leases.get(lease_id);
      const asker = isOwner(lease) ? `A change by ${lease.principal}` : lease.role;
      const who = kind === 'pairing' ? 'A computer that wants to connect' : asker;
      await this.send(channel, {
        event: 'gate_opened',
        text: `${who} is waiting for your answer.`,
        page: `gates/${id}`,
      });
      ledger.setSetting('notified', position);
      this.#failure = undefined;
    }
  }
}
