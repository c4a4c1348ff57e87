import { randomInt } from 'node:crypto';
import { invalid, NasError } from '../base/errors.ts';
import type { Clock, Deadline } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DEFAULTS, LIMITS } from '../base/limits.ts';
import type { Lease, Leases } from '../trust/leases.ts';
import { OWNER } from '../trust/trust.ts';
import { roleUnder, type Authority, type Issued, type LeaseRequest } from './authority.ts';
import type { Decision, Gate, Gates } from '../review/gates.ts';
import type { People } from './people.ts';

interface Parts {
  ledger: Ledger;
  clock: Clock;
  people: People;
  leases: Leases;
  gates: Gates;
  authority: Authority;
}

/** The asker makes its own token and sends only the hash, so the box has no secret to keep for it or to hand over. */
export type PairingRequest = { name: string; role: string; token_sha256: string; code: string; person?: string };

const ROLE_CHARACTERS = 64;

export function pairingDeadline({ created_at, created_age }: Gate): Deadline {
  return { expires_at: created_at + LIMITS.pairingWait, expires_age: created_age + LIMITS.pairingWait };
}

/** A stranger's request for a lease. It is a gate of the person whom it names, or else of the owner. */
export class Pairing {
  readonly #parts: Parts;
  /** By person, the box's age at each recent wrong code. */
  readonly #misses = new Map<string, number[]>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  request(asked: Omit<PairingRequest, 'code'>): Gate {
    const { gates, people, clock } = this.#parts;
    this.expire();
    const waiting = gates.pendingOfKind('pairing');
    if (waiting.length >= LIMITS.pendingPairings) {
      const soonest = Math.min(...waiting.map((gate) => pairingDeadline(gate).expires_age));
      const message = `${waiting.length} requests to pair already wait. Ask the owner to answer them, or try again later.`;
      throw new NasError('rate_limited', message, { retry_after: Math.ceil((soonest - clock.age()) / 1000) });
    }
    let code: string;
    do code = `${randomInt(100, 1000)}-${randomInt(100, 1000)}`;
    while (waiting.some(({ request }) => request.code === code));
    const message = `A computer asks to connect an agent. Approve only if its screen shows the code ${code}.`;
    // A name that nobody has is not refused, since that would tell a stranger who lives here.
    const person = people.leaseOf(people.find(asked.person ?? '')?.name ?? OWNER);
    const reserved = waiting.map(({ request }) => (request as PairingRequest).role);
    return gates.open(person, {
      kind: 'pairing',
      reasons: [{ code: 'pairing', message }],
      request: { ...asked, role: this.#ownRole(person, asked, reserved), code },
    });
  }

  get(id: string): Gate {
    this.expire();
    const gate = this.#parts.gates.find(id);
    if (gate?.kind === 'pairing') return gate;
    throw new NasError('not_found', 'There is no such request to pair. Ask again.');
  }

  /** A request that names nobody goes to whoever types its code. */
  claim(person: Lease, code: string): Gate {
    const { gates, leases, clock } = this.#parts;
    this.expire();
    const misses = (this.#misses.get(person.id) ?? []).filter((age) => clock.age() - age < LIMITS.pairingWait);
    if (misses.length >= LIMITS.pairingGuesses) {
      const retry_after = Math.ceil((Math.min(...misses) + LIMITS.pairingWait - clock.age()) / 1000);
      const details = { problem: 'pairing_guesses', field: 'code', retry_after };
      throw new NasError(
        'rate_limited',
        'Too many wrong codes. Wait, or ask again with: nas connect --for NAME',
        details,
      );
    }
    const gate = gates.pendingOfKind('pairing').find(({ request, lease_id }) => {
      const { principal } = leases.get(lease_id);
      return request.code === code && (principal === person.principal || (principal === OWNER && !request.person));
    });
    if (!gate) {
      this.#misses.set(person.id, [...misses, clock.age()]);
      throw new NasError('not_found', 'No request waits with that code. Read it again, or ask again.', {
        problem: 'pairing_code',
        field: 'code',
      });
    }
    gates.reassign(gate.id, leases.owner(DEFAULTS.tree, person.principal));
    return gates.get(gate.id);
  }

  /** The agent is that of the request's person, even when the owner answers for them. */
  approve(gate: Gate, by: Lease, terms: Partial<LeaseRequest> & { role?: string }, decision: Decision): Issued {
    const { ledger, leases, gates, authority } = this.#parts;
    this.expire();
    const asked = gates.pending(gate.id).request as PairingRequest;
    const person = leases.owner(by.tree, leases.get(gate.lease_id).principal);
    const { token_sha256 } = asked;
    const { grants, ttl = DEFAULTS.pairedLeaseTtl } = terms;
    if (!grants)
      throw invalid('grants', 'choose the folders that this agent gets, as in /docs:write,propose.', {
        problem: 'too_few',
        limit: 1,
      });
    if (leases.hasToken(token_sha256))
      throw invalid('gate_id', 'its token is already in use. Deny it.', { problem: 'pairing_token_used' });
    return ledger.transaction(() => {
      gates.close(gate.id, 'approved', decision);
      return authority.grant(person, terms.role ?? this.#ownRole(person, asked), {
        ...terms,
        grants,
        ttl,
        token_hash: token_sha256,
      });
    });
  }

  expire(): void {
    const { gates, clock } = this.#parts;
    for (const gate of gates.pendingOfKind('pairing')) {
      if (clock.mayHavePassed(pairingDeadline(gate)))
        gates.close(gate.id, 'expired', { by: 'box', reason: 'Nobody answered in time.' });
    }
  }

  /**
   * Leases of one role share their notes, so a role that another has had gets a number. A computer that pairs again,
   * once its lease has ended, gets back the one it had.
   */
  #ownRole(person: Lease, { name, role }: Pick<PairingRequest, 'name' | 'role'>, reserved: string[] = []): string {
    const { ledger, leases } = this.#parts;
    leases.expireDue();
    const holders = ledger.all<{ role: string; state: string; asker: string | null }>(
      `SELECT role, state, asker FROM leases LEFT JOIN (
         SELECT request ->> 'name' AS asker, request ->> 'token_sha256' AS hash FROM gates WHERE kind = 'pairing'
       ) ON hash = token_hash WHERE tree = @tree AND parent IS NULL`,
      { tree: person.tree },
    );
    const others = holders.filter(({ state, asker }) => state === 'active' || asker !== name);
    // Their folders of notes must differ on a share that is blind to case.
    const taken = new Set([...reserved, ...others.map((each) => each.role)].map((each) => each.toLowerCase()));
    const stem = [...role].slice(0, ROLE_CHARACTERS - 8).join('');
    let free = role;
    for (let number = 2; taken.has(roleUnder(person, free).toLowerCase()); number++) free = `${stem}-${number}`;
    return free;
  }
}
