import { NasError, invalid } from '../base/errors.ts';
import type { TreePath } from '../base/paths.ts';
import { isMember, type Lease, type Leases } from '../trust/leases.ts';
import type { Trust } from '../trust/trust.ts';
import type { Decision, Gate, Gates } from '../review/gates.ts';
import type { Review } from '../review/review.ts';
import type { Issued, LeaseRequest, Authority } from './authority.ts';
import type { Pairing } from './pairing.ts';
import type { Mainline } from '../history/mainline.ts';

interface Parts<Holders> {
  trust: Trust;
  leases: Leases;
  mainline: Mainline;
  gates: Gates;
  review: Review;
  authority: Authority;
  pairing: Pairing;
  forgetting: { forget(person: Lease, path: TreePath): Promise<Holders> };
}

interface Approval {
  /** Of a merge: the commit that the person was shown, and the paths to take or to leave out. */
  commit?: string;
  only?: TreePath[];
  except?: TreePath[];
  /** Of a pairing. */
  terms: Partial<LeaseRequest> & { role?: string };
}

interface Outcome<Holders> {
  commit?: string;
  issued?: Issued;
  forgotten?: { path: TreePath; holders: Holders };
}

/** Which gates a person may answer, and what an answer does for each kind. */
export class Answers<Holders> {
  readonly #parts: Parts<Holders>;

  constructor(parts: Parts<Holders>) {
    this.#parts = parts;
  }

  /** A member's list may be longer than `most`. */
  list(person: Lease, status: Gate['status'] | undefined, after: number | undefined, most: number): Gate[] {
    return this.#parts.gates
      .list(status, after, isMember(person) ? -1 : most)
      .filter((gate) => this.#mayAnswer(person, gate));
  }

  get(person: Lease, id: string): Gate {
    const gate = this.#parts.gates.get(id);
    if (this.#mayAnswer(person, gate)) return gate;
    throw new NasError('not_found', `There is no gate ${id}. List the gates.`);
  }

  async approve(person: Lease, id: string, approval: Approval, decision: Decision): Promise<Outcome<Holders>> {
    const { leases, mainline, gates, review, authority, pairing, forgetting } = this.#parts;
    const { commit, only, except, terms } = approval;
    const made = mainline.recall();
    if (made?.commit.proposal_id) return { commit: made.commit.id };
    const gate = gates.pending(this.get(person, id).id);
    if ((only ?? except) && gate.kind !== 'merge') throw invalid('only', 'only a merge can be approved in part.');
    if (gate.kind === 'pairing') return { issued: pairing.approve(gate, person, terms, decision) };
    const [stray] = Object.entries(terms).find(([, value]) => value !== undefined) ?? [];
    if (stray) throw invalid(stray, `only a pairing gate takes it, and this is a ${gate.kind} gate.`);
    if (gate.kind === 'merge') {
      const { merged_commit } = await review.approve(gate, commit, person, { reason: decision.reason, only, except });
      return { commit: merged_commit ?? undefined };
    }
    if (gate.kind === 'forget') {
      const inItsTree = leases.owner(leases.get(gate.lease_id).tree, person.principal);
      const path = gate.request.forget as TreePath;
      return { forgotten: { path, holders: await forgetting.forget(inItsTree, path) } };
    }
    authority.approve(gate, person, decision);
    return {};
  }

  async deny(person: Lease, id: string, decision: Decision): Promise<void> {
    const { gates, review } = this.#parts;
    const gate = gates.pending(this.get(person, id).id);
    if (gate.kind === 'merge') await review.deny(gate, decision);
    else gates.close(gate.id, 'denied', decision);
  }

  /** Anybody of the household may answer a request to pair, with folders of their own. */
  #mayAnswer(person: Lease, { kind, lease_id }: Gate): boolean {
    return kind === 'pairing' || this.#parts.trust.oversees(person, lease_id);
  }
}
