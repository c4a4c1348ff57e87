import { isDeepStrictEqual } from 'node:util';
import type { Branch } from '../branches/branches.ts';
import type { Runs } from '../branches/runs.ts';
import { invalid, NasError } from '../base/errors.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DEFAULTS, LIMITS } from '../base/limits.ts';
import type { Mainline } from '../history/mainline.ts';
import { notesFolder } from '../trust/notes-folder.ts';
import { keyOf, type TreePath } from '../base/paths.ts';
import { BUDGETS, type Budgets, type Terms } from '../trust/terms.ts';
import { isMember, isOwner, isRun, PERSON_ROLE, type Lease, type Leases, type NewLease } from '../trust/leases.ts';
import type { Grant } from '../trust/scope.ts';
import type { Trust } from '../trust/trust.ts';
import type { Decision, Gate, Gates, Reason } from '../review/gates.ts';
import { rfc3339 } from '../base/time.ts';

interface Parts {
  ledger: Ledger;
  clock: Clock;
  trust: Trust;
  leases: Leases;
  mainline: Mainline;
  runs: Runs;
  gates: Gates;
}

export interface LeaseRequest {
  grants: Grant[];
  exclude?: TreePath[];
  ttl?: number;
  budgets?: Partial<Budgets>;
  quota_bytes?: number;
  requests_per_minute?: number;
  egress?: string[];
  run_id?: string;
  /** False withholds the role's folder of notes. */
  memory?: boolean;
  token_hash?: string;
}

/** More than a lease has. `ttl` counts from the approval, and a budget is the new daily total. */
export type Wish = { reason: string } & Partial<Pick<LeaseRequest, 'grants' | 'ttl' | 'budgets' | 'egress'>>;

export interface Issued {
  lease: Lease;
  token: string;
  branch: Branch;
}

function termsOf(request: LeaseRequest, defaults: Omit<Terms, 'grants'>): Terms {
  const budgets = Object.fromEntries(BUDGETS.map((name) => [name, request.budgets?.[name] ?? defaults.budgets[name]]));
  return {
    grants: request.grants,
    exclude: [...new Set([...defaults.exclude, ...(request.exclude ?? [])])],
    budgets: budgets as Budgets,
    quota_bytes: request.quota_bytes ?? defaults.quota_bytes,
    requests_per_minute: request.requests_per_minute ?? defaults.requests_per_minute,
    egress: request.egress ?? defaults.egress,
  };
}

/** A member's roles begin with their name, so that two people's agents never share notes. */
export function roleUnder(person: Lease, asked: string): string {
  const { principal } = person;
  return isMember(person) && !asked.startsWith(`${principal}.`) ? `${principal}.${asked}` : asked;
}

/** How authority is given, narrowed, widened and taken away. */
export class Authority {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  grant(person: Lease, asked: string, request: LeaseRequest): Issued {
    const { tree, principal } = person;
    const role = this.#ownRole(person, roleUnder(person, asked));
    this.#requireWithin(person, request.grants);
    const { budgets, quotaBytes, requestsPerMinute, leaseTtl } = DEFAULTS;
    const defaults = {
      exclude: [],
      egress: [],
      budgets,
      quota_bytes: quotaBytes,
      requests_per_minute: requestsPerMinute,
    };
    const deadline = this.#parts.clock.after(request.ttl ?? leaseTtl);
    return this.#issue({
      tree,
      role,
      principal,
      terms: { ...termsOf(request, defaults), memory: request.memory === false ? undefined : notesFolder(role) },
      run_id: request.run_id,
      token_hash: request.token_hash,
      ...deadline,
    });
  }

  /** A child is never wider, longer or richer than its parent, and inherits its exclusions. A handoff gives it a role. */
  attenuate(parent: Lease, request: LeaseRequest, role?: string): Issued {
    const { clock } = this.#parts;
    if (isOwner(parent)) return this.grant(parent, role ?? 'agent', request);
    const terms = termsOf(request, parent.terms);
    const { expires_at, expires_age } = request.ttl === undefined ? parent : clock.after(request.ttl);
    const wider = [
      ...terms.grants.flatMap(({ path, actions }) =>
        actions.filter((action) => !parent.scope.allows(action, keyOf(path))).map((action) => `${action} on ${path}`),
      ),
      ...(expires_at > parent.expires_at ? [`a ttl past ${rfc3339(parent.expires_at)}`] : []),
      ...BUDGETS.filter((name) => terms.budgets[name] > parent.terms.budgets[name]).map((name) => `more ${name}`),
      ...(['quota_bytes', 'requests_per_minute'] as const)
        .filter((n) => terms[n] > parent.terms[n])
        .map((n) => `more ${n}`),
      ...terms.egress.filter((host) => !parent.terms.egress.includes(host)).map((host) => `egress to ${host}`),
    ];
    if (wider.length) {
      throw new NasError('forbidden', `A child lease cannot exceed its parent, and this asks for ${wider.join(', ')}.`);
    }
    return this.#issueChild(
      parent,
      { terms, expires_at, expires_age: Math.min(expires_age, parent.expires_age) },
      role,
    );
  }

  /**
   * A child with all of its parent's terms, for one conversation. It starts untainted only under a lease that the owner
   * made, so the token of a run, which its model may see, cannot wash anything off.
   */
  startRun(parent: Lease): Issued {
    const { leases } = this.#parts;
    if (isOwner(parent)) throw new NasError('invalid_request', 'A run starts from a lease. Use a lease token.');
    // A process that was killed never ended its run, so the oldest makes way.
    const [oldest] = leases.familySize(parent.family) > LIMITS.childLeases ? leases.runsOf(parent.id) : [];
    if (oldest) this.endRun(oldest);
    const { terms, expires_at, expires_age } = parent;
    return this.#issueChild(parent, { terms, expires_at, expires_age, clean: parent.parent === null });
  }

  /** Branches that hold work stay until their own TTL, for the owner. */
  endRun(lease: Lease): void {
    const { ledger, leases, runs } = this.#parts;
    if (lease.parent === null) throw new NasError('invalid_request', 'Only a run or a child lease can end itself.');
    ledger.transaction(() => {
      this.#end(lease, 'expired', { by: lease.id, reason: 'The run ended.' });
      runs.discardEmpty(lease);
      const lapsed = leases.lapsed(lease.family);
      if (lapsed.includes(lease.id)) leases.setLapsed(lease.family, lapsed.toSpliced(lapsed.indexOf(lease.id), 1));
    });
  }

  /** For a process that stops while its lease is expired, so that no renewal brings its run back. */
  endLapsedRun(token: string): void {
    const { leases } = this.#parts;
    leases.expireDue();
    const run = leases.byToken(token);
    if (run && leases.lapsed(run.family).includes(run.id)) this.endRun(run);
  }

  /** Its children go with it. Its proposals and branches stay, for the owner to decide on. */
  revoke(lease: Lease, by: string): string[] {
    return this.#end(lease, 'revoked', { by, reason: 'The lease was revoked.' });
  }

  /** Gives a lease, even one that has expired, a new end. Its runs go on with it, and no child outlasts it. */
  renew(lease: Lease, ttl: number, mayShorten = false): Lease {
    const { ledger, leases, clock, runs } = this.#parts;
    if (lease.state === 'revoked' || lease.parent !== null)
      throw invalid('lease_id', 'a revoked lease, or a child, cannot be renewed. Create a lease.', {
        problem: 'not_renewable',
      });
    const deadline = clock.after(ttl);
    const lastsLonger = lease.expires_at > deadline.expires_at && lease.expires_age > deadline.expires_age;
    if (lease.state === 'active' && lastsLonger && !mayShorten) return lease;
    ledger.transaction(() => {
      for (const each of [lease, ...leases.lapsed(lease.id).map((id) => leases.get(id))]) {
        if (each.state !== 'expired') continue;
        leases.update(each.id, { state: 'active' });
        runs.resume(each);
      }
      leases.setLapsed(lease.id, []);
      leases.update(lease.id, deadline);
      for (const child of leases.list({ tree: lease.tree }).filter(({ family }) => family === lease.id)) {
        if (isRun(child) || child.expires_at > deadline.expires_at) leases.update(child.id, deadline);
      }
    });
    return leases.get(lease.id);
  }

  /** Asking twice gives the same gate. */
  ask(lease: Lease, wish: Wish): Gate {
    const { gates } = this.#parts;
    if (isOwner(lease)) throw new NasError('invalid_request', 'The operator has no lease to widen. Use a lease token.');
    const request = JSON.parse(JSON.stringify(wish)) as Gate['request'];
    const same = gates
      .ofLease(lease.id)
      .find((gate) => gate.status === 'pending' && isDeepStrictEqual(gate.request, request));
    const { grants, ttl, budgets, egress } = wish;
    const asks = {
      grants: grants?.map(({ path, actions }) => `${actions.join(', ')} on ${path}`).join('; '),
      ttl: ttl && `${Math.ceil(ttl / 60_000)} minutes from its approval`,
      budgets:
        budgets && `a daily budget of ${BUDGETS.flatMap((n) => (budgets[n] ? `${budgets[n]} ${n}` : [])).join(', ')}`,
      egress: egress && `egress to ${egress.join(', ')}`,
    };
    const reasons: Reason[] = Object.entries(asks).flatMap(([code, what]) =>
      what ? { code, message: `The lease asks for ${what}.` } : [],
    );
    if (lease.parent)
      reasons.push({ code: 'parents', message: 'The leases that it descends from would gain the same.' });
    return (
      same ?? gates.open(lease, { kind: reasons[0]?.code === 'egress' ? 'egress' : 'authority', reasons, request })
    );
  }

  /** Widens the lease's ancestors too, since a child is never wider than they are. */
  approve(gate: Gate, person: Lease, decision: Decision): void {
    const { ledger, leases, gates, clock, mainline } = this.#parts;
    const wish = gate.request as Wish;
    const asker = leases.get(gate.lease_id);
    if (asker.state !== 'active')
      throw invalid('gate_id', `its lease is ${asker.state}. Deny it, and create a new lease.`, {
        problem: 'asker_ended',
      });
    this.#requireWithin(person, wish.grants ?? []);
    const granted = (wish.grants ?? []).map(({ path }) => keyOf(path));
    const deadline = clock.after(wish.ttl ?? 0);
    ledger.transaction(() => {
      for (const lease of leases.lineage(asker)) {
        const { terms } = lease;
        const budgets = BUDGETS.map((name) => [name, Math.max(terms.budgets[name], wish.budgets?.[name] ?? 0)]);
        leases.update(lease.id, {
          terms: {
            ...terms,
            grants: [...terms.grants, ...(wish.grants ?? [])],
            exclude: terms.exclude.filter((path) => !granted.includes(keyOf(path))),
            budgets: Object.fromEntries(budgets) as Budgets,
            egress: [...new Set([...terms.egress, ...(wish.egress ?? [])])],
          },
          granted_seq: wish.grants ? mainline.head(lease.tree).seq : lease.granted_seq,
          expires_at: Math.max(lease.expires_at, deadline.expires_at),
          expires_age: Math.max(lease.expires_age, deadline.expires_age),
        });
      }
      // The standing lease's other runs last as long as it does.
      const { expires_at, expires_age } = leases.get(asker.family);
      for (const run of leases.runsOf(asker.family)) leases.update(run.id, { expires_at, expires_age });
      gates.close(gate.id, 'approved', decision);
    });
  }

  /** A role that only somebody else has had, such as an earlier member of the same name, holds their notes. */
  #ownRole(person: Lease, role: string): string {
    if (!isMember(person)) return role;
    for (let number = 1; ; number++) {
      const tried = number === 1 ? role : `${role}-${number}`;
      const givers = this.#parts.leases.giversOf(person.tree, tried);
      if (givers.length === 0 || givers.includes(person.principal)) return tried;
    }
  }

  #requireWithin(person: Lease, grants: Grant[]): void {
    this.#parts.trust.authorizePerson(
      person,
      grants.map(({ path }) => ({ key: keyOf(path) })),
    );
  }

  #end(lease: Lease, state: 'revoked' | 'expired', decision: Decision): string[] {
    const { ledger, leases, gates } = this.#parts;
    return ledger.transaction(() => {
      const ended = leases.end(lease.id, state);
      for (const { id, kind, status } of ended.flatMap((each) => gates.ofLease(each))) {
        if (status === 'pending' && ['authority', 'egress'].includes(kind)) gates.close(id, 'withdrawn', decision);
      }
      return ended;
    });
  }

  #issueChild(
    parent: Lease,
    fields: Pick<NewLease, 'terms' | 'expires_at' | 'expires_age' | 'clean'>,
    role = parent.role,
  ): Issued {
    const { leases } = this.#parts;
    if (leases.lineage(parent).length >= LIMITS.leaseDepth || leases.familySize(parent.family) > LIMITS.childLeases) {
      const message = `Leases nest ${LIMITS.leaseDepth} deep, with ${LIMITS.childLeases} live children in all. Use one that exists.`;
      throw new NasError('quota_exceeded', message);
    }
    const { tree, principal } = parent;
    return this.#issue({ tree, role, principal, parent, ...fields });
  }

  #issue(fields: Omit<NewLease, 'granted_seq'>): Issued {
    const { ledger, leases, mainline, runs } = this.#parts;
    if (fields.role === PERSON_ROLE && fields.parent?.role !== PERSON_ROLE)
      throw invalid('role', `"${PERSON_ROLE}" stands for a person. Use another name.`, { problem: 'role_reserved' });
    return ledger.transaction(() => {
      const { lease, token } = leases.create({ ...fields, granted_seq: mainline.head(fields.tree).seq });
      return { lease, token, branch: runs.start(lease, lease.run_id) };
    });
  }
}
