import { NasError } from '../base/errors.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DAY, MINUTE } from '../base/limits.ts';
import { BUDGETS, type Budgets } from './terms.ts';
import { isOwner, type Account, type Lease, type Leases } from './leases.ts';

const NOTHING: Budgets = { requests: 0, read_bytes: 0, write_bytes: 0 };

/** Budgets and rate limits. Whatever a lease spends, each of its ancestors spends too. Budgets refill daily. */
export class Meter {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #leases: Leases;
  /** Per lease, the box's age at which its rate allowance is whole again. */
  readonly #rested = new Map<string, number>();
  /** Per lease, the requests that are not in the ledger yet. They go with its next write there, or with `flush`. */
  readonly #unwritten = new Map<string, number>();

  constructor(ledger: Ledger, clock: Clock, leases: Leases) {
    this.#ledger = ledger;
    this.#clock = clock;
    this.#leases = leases;
  }

  remaining(lease: Lease): Budgets {
    return this.#remaining(this.#leases.accounts(lease.id));
  }

  /** Counts one request, against the rate limit and the budget. */
  admit(lease: Lease): void {
    if (isOwner(lease)) return;
    const now = this.#clock.age();
    const lineage = this.#leases.accounts(lease.id);
    const next = lineage.map(({ id, terms }) => ({
      id,
      rested: Math.max(now, this.#rested.get(id) ?? 0) + MINUTE / terms.requests_per_minute,
    }));
    const wait = Math.ceil((Math.floor(Math.max(...next.map(({ rested }) => rested))) - now - MINUTE) / 1000);
    if (wait > 0) {
      const message = `This lease is over its rate limit. Wait ${wait} s, then try again.`;
      throw new NasError('rate_limited', message, { retry_after: wait });
    }
    if (this.#remaining(lineage).requests < 1) throw exhausted('requests', 0);
    for (const { id, rested } of next) {
      this.#rested.set(id, rested);
      this.#unwritten.set(id, (this.#unwritten.get(id) ?? 0) + 1);
    }
  }

  spend(lease: Lease, budget: 'read_bytes' | 'write_bytes', amount: number): void {
    if (isOwner(lease) || amount === 0) return;
    const lineage = this.#leases.accounts(lease.id);
    const remaining = this.#remaining(lineage)[budget];
    if (amount > remaining) throw exhausted(budget, remaining);
    this.#ledger.lazily(() => lineage.forEach((member) => this.#write(member, budget, amount)));
  }

  flush(): void {
    this.#ledger.lazily(() =>
      [...this.#unwritten.keys()].forEach((id) => this.#write(this.#leases.get(id), 'requests', 0)),
    );
    const now = this.#clock.age();
    for (const [id, rested] of this.#rested) if (rested <= now) this.#rested.delete(id);
  }

  #write(lease: Account, budget: keyof Budgets, amount: number): void {
    const spent = this.#spent(lease);
    this.#leases.update(lease.id, { ...spent, [budget]: spent[budget] + amount, period: this.#period(lease) });
    this.#unwritten.delete(lease.id);
  }

  #remaining(lineage: Account[]): Budgets {
    const left = (budget: keyof Budgets): number =>
      Math.max(0, Math.min(...lineage.map((member) => member.terms.budgets[budget] - this.#spent(member)[budget])));
    return Object.fromEntries(BUDGETS.map((budget) => [budget, left(budget)])) as Budgets;
  }

  #period(lease: Account): number {
    return Math.max(lease.period, Math.floor((this.#clock.now() - lease.created_at) / DAY));
  }

  #spent(lease: Account): Budgets {
    const { requests, read_bytes, write_bytes } = this.#period(lease) === lease.period ? lease : NOTHING;
    return { requests: requests + (this.#unwritten.get(lease.id) ?? 0), read_bytes, write_bytes };
  }
}

export function exhausted(budget: keyof Budgets, remaining: number): NasError {
  const message = `This lease has ${remaining} ${budget} left today, too few for this. Request a larger budget, or stop.`;
  return new NasError('budget_exhausted', message, { budget, remaining });
}
