import { totalmem } from 'node:os';

/** For the system, ZFS, the box itself, and the parsers that have no place. */
const KEPT_BYTES = 2 ** 30;

export interface Tenant {
  readonly isBusy: boolean;
  /** Ends its process, which is the only way to get a decoder's heap back, and leaves. */
  evict(): void;
}

/**
 * The places for parsers that may use all of their memory. A box has ten parsers, and one of 2 GiB has room for one
 * of those. A place is kept between jobs, until somebody else needs it.
 */
class Room {
  readonly #tenants = new Set<Tenant>();
  readonly #waiting = new Map<Tenant, { places: number; admit: () => void }>();

  async enter(tenant: Tenant, bytes: number): Promise<void> {
    if (this.#tenants.has(tenant)) return;
    const { promise, resolve: admit } = Promise.withResolvers<void>();
    this.#waiting.set(tenant, { places: Math.max(1, Math.floor((totalmem() - KEPT_BYTES) / bytes)), admit });
    this.review();
    await promise;
  }

  leave(tenant: Tenant): void {
    this.#waiting.get(tenant)?.admit();
    this.#waiting.delete(tenant);
    if (this.#tenants.delete(tenant)) this.review();
  }

  /** To be called when a tenant has finished a job. */
  review(): void {
    for (const [tenant, { places, admit }] of this.#waiting) {
      if (this.#tenants.size >= places) return [...this.#tenants].find(({ isBusy }) => !isBusy)?.evict();
      this.#waiting.delete(tenant);
      this.#tenants.add(tenant);
      admit();
    }
  }
}

/** One for the process, since the memory is the machine's. */
export const room = new Room();
