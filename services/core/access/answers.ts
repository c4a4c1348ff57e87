import { NasError, invalid } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import type { TreePath } from '../base/paths.ts';
import type { Policies } from '../review/policy/policies.ts';
import { lossesIn } from '../review/policy/verdict.ts';
import type { Proposals } from '../review/proposals.ts';
import type { Scales } from '../review/scales.ts';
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
  proposals: Proposals;
  policies: Policies;
  scales: Scales;
  authority: Authority;
  pairing: Pairing;
  forgetting: { forget(person: Lease, path: TreePath): Promise<Holders> };
}

interface Approval {
  /** Of a merge: the commit that the person was shown, and the paths to take or to leave out. */
  commit?: string;
  only?: TreePath[];
  except?: TreePath[];
  /** The digest of the preview that they were shown. */
  shown?: string;
  /** Also lets its role rewrite, from now on, the files that it loses content from. */
  remember?: boolean;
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
      .filter((gate) => this.#parts.trust.oversees(person, gate.lease_id));
  }

  get(person: Lease, id: string): Gate {
    const gate = this.#parts.gates.get(id);
    if (this.#parts.trust.oversees(person, gate.lease_id)) return gate;
    throw new NasError('not_found', `There is no gate ${id}. List the gates.`, { problem: 'gate_gone' });
  }

  async approve(person: Lease, id: string, approval: Approval, decision: Decision): Promise<Outcome<Holders>> {
    const { leases, mainline, gates, review, authority, pairing, forgetting } = this.#parts;
    const { commit, only, except, shown, remember, terms } = approval;
    const made = mainline.recall();
    if (made?.commit.proposal_id) return { commit: made.commit.id };
    const gate = gates.pending(this.get(person, id).id);
    if ((only ?? except) && gate.kind !== 'merge')
      throw invalid('only', 'only a merge can be approved in part.', { problem: 'gate_whole' });
    const keepRule = remember ? await this.#remembering(person, gate) : undefined;
    if (gate.kind === 'pairing') return { issued: pairing.approve(gate, person, terms, decision) };
    const [stray] = Object.entries(terms).find(([, value]) => value !== undefined) ?? [];
    if (stray)
      throw invalid(stray, `only a pairing gate takes it, and this is a ${gate.kind} gate.`, { problem: 'bad_value' });
    if (gate.kind === 'merge') {
      const { merged_commit } = await review.approve(gate, commit, person, {
        reason: decision.reason,
        only,
        except,
        shown,
      });
      keepRule?.();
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

  /** Refuses what cannot become a rule, and gives the way to write it once the gate is approved. */
  async #remembering(person: Lease, gate: Gate): Promise<() => void> {
    const { leases, proposals, policies, scales } = this.#parts;
    if (isMember(person))
      throw new NasError('forbidden', "Only the box's owner may add a rule.", { problem: 'owner_only' });
    const lease = leases.get(gate.lease_id);
    const harm = proposals.find(gate.proposal_id ?? '')?.summary.harm;
    const losses = harm ? await lossesIn(harm, scales.rulesFor(lease).rules) : [];
    if (losses.length === 0 || losses.length > LIMITS.rememberedPaths)
      throw invalid(
        'remember',
        `it takes a gate at which 1 to ${LIMITS.rememberedPaths} files lose content. For more, write a rule for their folder.`,
        { problem: 'remember_too_many', limit: LIMITS.rememberedPaths },
      );
    return () => {
      const declined = proposals.get(gate.proposal_id ?? '').summary.declined?.paths ?? [];
      const paths = losses.map(({ path }) => path).filter((path) => !declined.includes(path));
      policies.allowLosses(
        lease.tree,
        [...new Set(leases.lineage(lease).map(({ role }) => role))],
        paths,
        person.principal,
      );
    };
  }
}
