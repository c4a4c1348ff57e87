/**
 * The one place that decides who may do what.
 *
 * A *caller* is whoever presented a token: the operator, or a lease. A *lease* lets one role act on paths of one tree,
 * for a time and a budget. Its *scope* is its grants less its exclusions. The operator acts through an *owner lease*
 * whose scope is the whole tree, so that every rule below the API is written once. A *member* of the household is an
 * operator whose owner lease covers only their folders, and who oversees only the leases that they gave.
 *
 * Take a lease with `read` on /docs, `write` and `propose` on /docs/drafts, and /docs/tax excluded:
 *
 *   list /                  shows only docs, as the way in
 *   read /docs/plan.md      allowed
 *   write /docs/plan.md     forbidden: visible, but not granted
 *   read /docs/tax/a.pdf    not_found, exactly as for a path that does not exist
 *   write to main           protected_tree, as for everyone
 */
import { LRUCache } from 'lru-cache';
import { NasError, notFound } from '../base/errors.ts';
import { sha256 } from '../base/ids.ts';
import type { Audit } from '../ledger/audit.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { LIMITS, MINUTE } from '../base/limits.ts';
import { keyOf, type PathKey, type TreePath } from '../base/paths.ts';
import { isMember, isOwner, isRun, OWNER, type Lease, type Leases } from './leases.ts';
import type { Action } from './scope.ts';
import type { Difference } from '../catalog/entry.ts';
import { each } from '../../storage/slices.ts';

export { OWNER };

/** A process that was killed never ends its run. A bridge that lives is heard from far more often than this. */
export const RUN_SILENCE = 10 * MINUTE;

type Via = 'token' | 'login' | 'browser';

export type Caller =
  | { kind: 'lease'; id: string; token: string; lease: Lease }
  | { kind: 'operator'; id: string; token: string; principal: string; via: Via };

export function operatorWith(token: string, via: Via, principal = OWNER): Caller {
  return { kind: 'operator', id: principal, token, principal, via };
}

export function unknownToken(): NasError {
  return new NasError(
    'unauthenticated',
    'This box does not know that token. Check it, log in again, or ask the owner.',
  );
}

export function requireOperator(caller: Caller): void {
  if (caller.kind === 'operator') return;
  throw new NasError('forbidden', "Only the box's operator may do this. A lease can ask through leases/request.", {
    problem: 'owner_only',
  });
}

export class Trust {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #audit: Audit;
  readonly #leases: Leases;
  /** By circle, the box's age at its last request. */
  readonly #heard = new LRUCache<string, number>({ max: 10_000 });
  readonly #started: number;

  constructor(ledger: Ledger, clock: Clock, audit: Audit, leases: Leases) {
    this.#ledger = ledger;
    this.#clock = clock;
    this.#audit = audit;
    this.#leases = leases;
    this.#started = clock.age();
  }

  /** Replaces the operator's lasting token. The appliance has none. */
  setOperatorToken(token: string | undefined): void {
    this.#ledger.setSetting('operator_token', token === undefined ? null : sha256(token));
  }

  authenticate(token: string | undefined): Caller {
    if (!token) throw new NasError('unauthenticated', 'No token was sent. Send "Authorization: Bearer TOKEN".');
    const lease = this.#leases.byToken(token);
    if (lease) return { kind: 'lease', id: lease.id, token, lease: this.#alive(lease) };
    if (this.#ledger.setting('operator_token') === sha256(token)) return operatorWith(token, 'token');
    throw unknownToken();
  }

  /** The lease as it stands now. Work that waited or streamed asks again, so that revocation is immediate. */
  reconfirm(lease: Lease): Lease {
    this.requireRunning(lease);
    const current = this.#leases.get(lease.id);
    return lease.inGrace && this.mayStayMounted(current) ? lease : this.#alive(current);
  }

  /** Alive, or within the grace that follows expiry. Revocation has none. */
  mayStayMounted({ state, expires_at, expires_age }: Lease): boolean {
    const end = { expires_at: expires_at + LIMITS.mountGrace, expires_age: expires_age + LIMITS.mountGrace };
    const endedEarly = state === 'expired' && !this.#clock.mayHavePassed({ expires_at, expires_age });
    return state !== 'revoked' && !endedEarly && !this.#clock.mayHavePassed(end);
  }

  /** As `reconfirm`, for a mount that only reads. */
  withGrace(lease: Lease): Lease {
    return this.#clock.mayHavePassed(lease) && this.mayStayMounted(lease)
      ? { ...lease, inGrace: true }
      : this.#alive(lease);
  }

  get paused(): boolean {
    return this.#ledger.setting<boolean>('agents_paused') ?? false;
  }

  set paused(paused: boolean) {
    this.#ledger.setSetting('agents_paused', paused);
  }

  requireRunning(lease: Lease): void {
    if (isOwner(lease) || !this.paused) return;
    const message = 'The owner has paused all agents. Stop, and tell the user; your work is kept.';
    throw new NasError('forbidden', message, { paused: true });
  }

  /** Whether a person answers for a lease, or a run for an earlier one. */
  oversees(caller: Lease, leaseId: string): boolean {
    if (!isOwner(caller)) return this.succeeds(caller, leaseId);
    return !isMember(caller) || this.#leases.get(leaseId).principal === caller.principal;
  }

  /**
   * Whether this is another run of the same standing lease that is over, and could do nothing that `run` cannot. What
   * the owner revoked passes to nobody.
   */
  succeeds(run: Lease, leaseId: string): boolean {
    const other = isRun(run) && leaseId !== run.id ? this.#leases.find(leaseId) : undefined;
    if (!other || !isRun(other) || other.parent !== run.parent) return false;
    const silence = Math.min(
      this.#clock.age() - (this.#heard.get(other.id) ?? this.#started),
      this.#clock.now() - other.created_at,
    );
    const isOver = other.state === 'expired' || (other.state === 'active' && silence >= RUN_SILENCE);
    return isOver && run.scope.covers(other.scope);
  }

  /** A member gives, approves and undoes only within their folders. Folders on the way in may be made. */
  authorizePerson(person: Lease, entries: ({ key: PathKey; type?: string } | undefined)[]): void {
    const { scope } = person;
    const isOutside = (entry: (typeof entries)[number]): boolean =>
      !!entry && !scope.allows('write', entry.key) && !(entry.type === 'directory' && scope.leadsIn(entry.key));
    if (isMember(person) && entries.some(isOutside))
      throw new NasError('forbidden', 'That reaches outside your folders. Ask the owner.', {
        problem: 'outside_your_folders',
      });
  }

  async authorizeDifferences(person: Lease, differences: Difference[]): Promise<void> {
    if (isMember(person)) await each(differences, ({ before, after }) => this.authorizePerson(person, [before, after]));
  }

  authorize(lease: Lease, action: Action, path: TreePath): void {
    const key = keyOf(path);
    if (lease.scope.allows(action, key) || (action === 'list' && lease.scope.leadsIn(key))) return;
    if (lease.scope.allows('list', key) || lease.scope.leadsIn(key)) {
      const message = `This lease may not ${action} ${path}. Work within its grants, or request more authority.`;
      throw new NasError('forbidden', message, { problem: 'path_forbidden', path, action });
    }
    this.#audit.record(lease.id, 'refusal', { code: 'not_found', action, path });
    throw notFound(path);
  }

  authorizeAnywhere(lease: Lease, action: Action): void {
    if (lease.scope.allowsAnywhere(action)) return;
    throw new NasError('forbidden', `This lease has no ${action} grant. Request more authority.`, {
      problem: 'outside_your_folders',
      action,
    });
  }

  /** A lease knows of its own branches only. The operator sees them all. */
  seesBranch(lease: Lease, branch: { lease_id: string; tree: string }): boolean {
    if (branch.lease_id === lease.id) return true;
    return isOwner(lease) && branch.tree === lease.tree && this.oversees(lease, branch.lease_id);
  }

  /** Nobody writes to main, or to another's branch: a commit's provenance must name who wrote it. */
  authorizeBranchWrite<Branch extends { lease_id: string }>(lease: Lease, branch: Branch | undefined): Branch {
    if (!branch) {
      throw new NasError('protected_tree', 'main changes only by a merge. Write to a branch, then propose it.', {
        problem: 'needs_working_copy',
      });
    }
    if (branch.lease_id !== lease.id) {
      throw new NasError('forbidden', 'That branch belongs to a lease. Create a branch of your own from it.', {
        problem: 'agents_working_copy',
      });
    }
    return branch;
  }

  #alive(lease: Lease): Lease {
    this.#heard.set(lease.circle, this.#clock.age());
    if (lease.state === 'revoked') {
      throw new NasError('lease_revoked', 'The owner revoked this lease. Stop, or ask the owner for a new one.');
    }
    if (lease.state === 'expired' || this.#clock.mayHavePassed(lease)) {
      this.#leases.expireDue();
      if (lease.parent === null || this.#leases.lapsed(lease.family).includes(lease.id))
        throw new NasError('lease_expired', 'This lease has expired. Ask the owner to renew it.', { renewable: true });
      throw new NasError('lease_expired', 'This lease has expired. Ask the owner for a new one.');
    }
    return lease;
  }
}
