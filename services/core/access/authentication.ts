import { LEASE_TOKEN, type Lease, type Leases } from '../trust/leases.ts';
import type { Meter } from '../trust/meter.ts';
import type { Caller, Trust } from '../trust/trust.ts';

interface Parts {
  trust: Trust;
  leases: Leases;
  meter: Meter;
  shares: { leaseOf(token: string): Lease | undefined };
  mounts: { find(lease: Lease, id: string): object | undefined };
}

export const SHARE_TOKEN = 'nas_share_';

/** Set on the routes that a mount uses. `id` is given where it only reads, which outlasts its lease by a grace. */
export interface Mounted {
  id?: string;
  polling?: boolean;
}

/** Without a ledger such a token cannot be checked, and its holder must not be told that it is bad. */
export function needsLedger(token: string | undefined): boolean {
  return [LEASE_TOKEN, SHARE_TOKEN].some((prefix) => token?.startsWith(prefix));
}

/** Who holds a token that the ledger knows. `Sessions` answers for those that a password bought. */
export class Authentication {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** A share's token opens only the routes that a mount uses. */
  callerOf(token: string | undefined, mounted: Mounted | undefined): Caller {
    const { trust, shares, leases, mounts } = this.#parts;
    const shared = token?.startsWith(SHARE_TOKEN) && mounted ? shares.leaseOf(token) : undefined;
    const lease = shared ?? (token && mounted?.id ? leases.byToken(token) : undefined);
    if (!token || !lease) return trust.authenticate(token);
    const isMounted = mounted?.id && mounts.find(lease, mounted.id);
    return { kind: 'lease', id: lease.id, token, lease: isMounted ? trust.withGrace(lease) : trust.reconfirm(lease) };
  }

  /** For a gateway that has proved by its own means, a signature or a key, that the caller holds this lease. */
  holderOf(lease: Lease): Caller {
    return { kind: 'lease', id: lease.id, token: '', lease: this.#parts.trust.reconfirm(lease) };
  }

  /** Counts a lease's request, or refuses it. */
  admit(lease: Lease, mounted: Mounted | undefined): void {
    // A mount must go on polling to learn that a pause is over, or that its budget has refilled.
    if (mounted?.polling) return;
    this.#parts.trust.requireRunning(lease);
    this.#parts.meter.admit(lease);
  }
}
