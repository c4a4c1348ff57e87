import { randomInt } from 'node:crypto';
import { invalid, NasError } from '../base/errors.ts';
import type { Clock, Deadline } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DEFAULTS, LIMITS } from '../base/limits.ts';
import type { Lease, Leases } from '../trust/leases.ts';
import { OWNER } from '../trust/trust.ts';
import type { Authority, Issued, LeaseRequest } from './authority.ts';
import type { Decision, Gate, Gates } from '../review/gates.ts';

interface Parts {
  ledger: Ledger;
  clock: Clock;
  leases: Leases;
  gates: Gates;
  authority: Authority;
}

/** The asker makes its own token and sends only the hash, so the box has no secret to keep for it or to hand over. */
export type PairingRequest = { name: string; role: string; token_sha256: string; code: string };

export function pairingDeadline({ created_at, created_age }: Gate): Deadline {
  return { expires_at: created_at + LIMITS.pairingWait, expires_age: created_age + LIMITS.pairingWait };
}

/** A stranger's request for a lease, which is a gate that nobody's lease opened. */
export class Pairing {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  request(asked: Omit<PairingRequest, 'code'>): Gate {
    const { gates, leases, clock } = this.#parts;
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
    return gates.open(leases.owner(DEFAULTS.tree, OWNER), {
      kind: 'pairing',
      reasons: [{ code: 'pairing', message }],
      request: { ...asked, code },
    });
  }

  get(id: string): Gate {
    this.expire();
    const gate = this.#parts.gates.find(id);
    if (gate?.kind === 'pairing') return gate;
    throw new NasError('not_found', 'There is no such request to pair. Ask again.');
  }

  approve(gate: Gate, owner: Lease, terms: Partial<LeaseRequest> & { role?: string }, decision: Decision): Issued {
    const { ledger, leases, gates, authority } = this.#parts;
    this.expire();
    const { role, token_sha256 } = gates.pending(gate.id).request as PairingRequest;
    const { grants, ttl = DEFAULTS.pairedLeaseTtl } = terms;
    if (!grants) throw invalid('grants', 'choose the folders that this agent gets, as in /docs:write,propose.');
    if (leases.hasToken(token_sha256)) throw invalid('gate_id', 'its token is already in use. Deny it.');
    return ledger.transaction(() => {
      gates.close(gate.id, 'approved', decision);
      return authority.grant(owner, terms.role ?? role, { ...terms, grants, ttl, token_hash: token_sha256 });
    });
  }

  expire(): void {
    const { gates, clock } = this.#parts;
    for (const gate of gates.pendingOfKind('pairing')) {
      if (clock.mayHavePassed(pairingDeadline(gate)))
        gates.close(gate.id, 'expired', { by: 'box', reason: 'Nobody answered in time.' });
    }
  }
}
