import type { Branch } from '../branches/branches.ts';
import { supersedeConflicted } from '../branches/revisions.ts';
import { subjectOf, withoutImpliedFolders, staysBehind, type Change } from '../catalog/changes.ts';
import type { CheckName } from './checks.ts';
import { invalid, NasError, present } from '../base/errors.ts';
import type { Landing } from '../history/mainline.ts';
import { conflictError } from '../merge/conflicts.ts';
import { keyOf, type PathKey, type TreePath } from '../base/paths.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { gateError, type Decision, type Gate, type Reason } from './gates.ts';
import { describeLoss } from './harm/harm.ts';
import type { Answer, Choice, Proposal } from './proposals.ts';
import { selectChanges } from './selection.ts';
import { Judge, type Parts } from './judge.ts';
import { each, gather, filter } from '../../storage/slices.ts';

/** What agents and people do with a proposal: make it, approve, deny or withdraw it, and resolve its conflicts. */
export class Review {
  readonly #parts: Parts;
  readonly #judge: Judge;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#judge = new Judge(parts);
  }

  /** A proposal of ledger format 1 has its taint only in its gate. */
  taintsOf({ summary, gate_id }: Proposal): string[] {
    return summary.taints ?? (gate_id ? (this.#parts.gates.get(gate_id).request.taints as string[]) : []);
  }

  /** A lease knows only of its own. */
  get(caller: Lease, id: string): Proposal {
    const proposal = this.#parts.proposals.find(id);
    if (proposal && (proposal.lease_id === caller.id || this.#parts.trust.oversees(caller, proposal.lease_id)))
      return proposal;
    throw new NasError('not_found', `There is no proposal ${id}. Use the id that proposing gave.`, {
      problem: 'proposal_gone',
    });
  }

  /** Returns only if it merged. */
  propose(caller: Lease, { id }: Branch, intent: string | undefined, checks: CheckName[] = []): Promise<Proposal> {
    const { branches, proposals, trust, leases, gates, ledger, mainline, workspace } = this.#parts;
    return branches.queue(id, async (branch) => {
      const made = mainline.recall();
      if (made) return proposals.get(present(made.commit.proposal_id, 'proposal'));
      branches.requireActive(branch);
      trust.reconfirm(caller);
      const lease = leases.get(branch.lease_id);
      const { changes, left_out } = await selectChanges(this.#parts, lease, branch);
      if (changes.length === 0) trust.authorizeAnywhere(caller, 'propose');
      const waiting = proposals.openOn(id).findLast(({ gate_id }) => gate_id !== null);
      if (changes.length === 0 && waiting?.gate_id) throw gateError(gates.get(waiting.gate_id));
      if (!isOwner(caller)) await this.#authorize(workspace.leaseOn(lease, branch), changes);
      ledger.lazily(() => supersedeConflicted(ledger, branch));
      const summary = { left_out, requested: checks };
      return this.#requireMerged(await this.#judge.submit(caller, branch, changes, intent ?? branch.intent, summary));
    });
  }

  /** For a person's branch: just these changes, whose `before` may be older than the branch. The caller holds its queue. */
  submitOwn(person: Lease, branch: Branch, changes: Change[], intent: string, alarms?: Reason[]): Promise<Proposal> {
    return this.#judge.submit(person, branch, changes, intent, { left_out: [], alarms });
  }

  /** Merges one new file, a note or a task, and nothing else of its branch, unless that needs a person. Says why it did not. */
  proposeNote(caller: Lease, { id }: Branch, key: PathKey, intent = 'Remember a note'): Promise<string | undefined> {
    const { branches, labels } = this.#parts;
    return branches.queue(id, async (branch) => {
      if (labels.taints(caller).length) return 'The run is tainted: it read external content.';
      if (!caller.scope.allows('propose', key)) return 'This lease may not propose it.';
      const { changes } = await selectChanges(this.#parts, caller, branches.requireActive(branch), key);
      const proposal = await this.#judge.submit(caller, branch, changes, intent, { left_out: [], note: true });
      return proposal.status === 'merged' ? undefined : (proposal.reason ?? '');
    });
  }

  /** Merges exactly the commit that was shown, checked afresh against main. What the choice leaves out is denied. */
  approve(
    gate: Gate,
    commit: string | undefined,
    person: Lease,
    { reason, shown, ...given }: { reason?: string; shown?: string } & Choice,
  ): Promise<Proposal> {
    const { proposals, previews } = this.#parts;
    if (commit === undefined)
      throw invalid('commit', 'a merge gate needs the commit that was shown. See gates/show.', {
        problem: 'gate_outdated',
      });
    if (commit !== gate.commit_id) {
      throw new NasError('stale_read', "That is not this gate's commit. Look at the gate again before you approve.", {
        problem: 'gate_outdated',
      });
    }
    return this.#atGate(gate, async (proposal, branch) => {
      const choice = (given.only ?? given.except) ? given : proposal.summary.choice;
      const { whole, taken, declined: left, kept } = await previews.divide(proposal, choice);
      const isPartial = left.size > 0 || kept.length > 0;
      const declined = await filter(whole, (one) => left.has(one));
      if (declined.length && taken.length === 0)
        throw invalid('except', 'it leaves nothing to approve. Deny the gate instead.', {
          problem: 'nothing_to_approve',
        });
      const paths = await gather(await withoutImpliedFolders(declined), (change) =>
        staysBehind(change) ? undefined : subjectOf(change).path,
      );
      await each(kept, ({ path }) => paths.push(path));
      const note = (part: Proposal['summary']['declined']): void =>
        proposals.update(proposal.id, {
          reason: reason ?? null,
          summary: { ...proposals.get(proposal.id).summary, choice, declined: part },
        });
      await proposals.decline(proposal, whole, left);
      note(isPartial ? { count: paths.length, paths: paths.slice(0, 100) } : undefined);
      const merged = await this.#judge
        .decide(proposal, branch, taken, { person, approves: { shown }, kept })
        .then((judged) => this.#requireMerged(judged))
        .catch((error: unknown) => {
          if (isPartial && proposals.get(proposal.id).status !== 'merged') note(undefined);
          throw error;
        });
      if (isPartial) {
        const { branches, revisions, leases } = this.#parts;
        await this.#withdrawFromBranch(proposal, branches.get(branch.id), declined);
        await revisions.moveUp(leases.get(branch.lease_id), branches.get(branch.id));
      }
      return merged;
    });
  }

  /** The changes leave the branch, and are kept as the checkpoint denied-PROPOSAL_ID. */
  deny(gate: Gate, decision: Decision): Promise<Proposal> {
    const { proposals } = this.#parts;
    return this.#atGate(gate, async (proposal, branch) => {
      await this.#withdrawFromBranch(proposal, branch, await proposals.changes(proposal), () =>
        this.#judge.close(proposal, 'denied', decision),
      );
      return this.#parts.proposals.get(proposal.id);
    });
  }

  /** The changes stay in the branch. */
  withdraw(
    stale: Proposal,
    decision: Decision & { isByAgent?: boolean },
    gateStatus: 'withdrawn' | 'expired' = 'withdrawn',
  ): Promise<Proposal> {
    return this.#parts.branches.queue(stale.branch, () => {
      const proposal = this.#parts.proposals.get(stale.id);
      if (['merged', 'denied'].includes(proposal.status))
        throw invalid('proposal_id', `it is already ${proposal.status}.`, { problem: 'gate_answered' });
      if (proposal.status === 'withdrawn') return proposal;
      const isByAgent = decision.by === proposal.lease_id || decision.isByAgent;
      this.#parts.ledger.transaction(() => {
        if (!isByAgent)
          this.#parts.proposals.update(proposal.id, { summary: { ...proposal.summary, sent_back: true } });
        this.#judge.close(
          proposal,
          'withdrawn',
          {
            ...decision,
            reason: decision.reason ?? (isByAgent ? undefined : 'A person sent it back.'),
          },
          gateStatus,
        );
      });
      return this.#parts.proposals.get(proposal.id);
    });
  }

  /** Settles one conflict. With the last one, or with none where main has since cleared them, the proposal is judged again. */
  resolve(stale: Proposal, answer: Answer | undefined, person: Lease): Promise<Proposal> {
    const { branches, proposals, previews } = this.#parts;
    return branches.queue(stale.branch, async (branch) => {
      const { resolutions } = await this.withAnswer(proposals.get(stale.id), answer, person);
      proposals.update(stale.id, { resolutions });
      const proposal = proposals.get(stale.id);
      const { taken, kept } = await previews.divide(proposal, proposal.summary.choice);
      return this.#judge.decide(proposal, branch, taken, { person, kept });
    });
  }

  /** The proposal as it would be with one more conflict settled. Nothing is recorded. */
  async withAnswer(stored: Proposal, answer: Answer | undefined, person: Lease): Promise<Proposal> {
    const { previews, trust } = this.#parts;
    const proposal = answer ? await previews.including(stored, answer.key) : stored;
    const { conflicts, contents } = ['conflicted', 'pending'].includes(proposal.status)
      ? await previews.glance(proposal)
      : {};
    if (!conflicts || !contents || (proposal.status === 'pending' && conflicts.length === 0))
      throw invalid('proposal_id', `it is ${proposal.status}, not conflicted.`, { problem: 'conflict_settled' });
    if (!answer) return proposal;
    const [recorded, current] = [proposal.conflicts, conflicts].map((all) => all.find(({ key }) => key === answer.key));
    const conflict = recorded ?? current;
    if (!conflict)
      throw invalid('path', `the conflicts are at ${conflicts.map(({ path }) => path).join(', ')}.`, {
        problem: 'conflict_settled',
      });
    if (answer.against && answer.against !== current?.against)
      throw new NasError('stale_read', `${conflict.path} has changed in main since it was shown. Look at it again.`, {
        problem: 'path_changed',
        path: conflict.path,
      });
    if (answer.take === 'content' && (conflict.branch ?? conflict.main)?.type === 'directory')
      throw invalid('take', 'a folder has no content. Take main, branch or both.', {
        problem: 'path_is_folder',
        path: conflict.path,
      });
    trust.authorizePerson(person, [conflict.main, conflict.branch, current?.main]);
    const hunks = await previews.hunksOf(current ?? conflict, contents);
    if (answer.hunks && answer.hunks.length !== hunks?.length)
      throw invalid('hunks', `this conflict has ${hunks?.length ?? 'no'} places to choose at. Give a side for each.`, {
        problem: 'choose_each_place',
      });
    if (answer.hunks?.some((side, at) => side === 'both' && !hunks?.[at]?.joins))
      throw invalid('hunks', 'a key has one value. Take main or branch for it.', { problem: 'choose_one_side' });
    const given = {
      ...answer,
      against: answer.against ?? conflict.against,
      isWhole: !hunks || answer.take === 'content',
    };
    return { ...proposal, resolutions: [...proposal.resolutions, given] };
  }

  /** Observes `Mainline`. */
  async landing({ commit }: Landing): Promise<(() => void) | undefined> {
    if (commit.proposal_id === null) return undefined;
    return this.#judge.prepareMerged(this.#parts.proposals.get(commit.proposal_id), commit.id, commit.approved_by);
  }

  /** Observes `Runs`. */
  branchEnded(branch: Branch): void {
    for (const proposal of this.#parts.proposals.openOn(branch.id)) {
      this.#judge.close(proposal, 'withdrawn', { by: branch.lease_id, reason: 'Its branch ended.' });
    }
  }

  async #withdrawFromBranch(proposal: Proposal, branch: Branch, changes: Change[], also?: () => void): Promise<void> {
    const { revisions, leases } = this.#parts;
    await revisions.withdrawChanges(leases.get(branch.lease_id), branch, changes, () => {
      revisions.nameCommit(branch, `denied-${proposal.id}`, proposal.commit_id);
      also?.();
    });
  }

  #authorize(lease: Lease, changes: Change[]): Promise<void> {
    return each(changes, (change) => {
      const { kind, before, after } = change;
      if (kind === 'added' && after.type === 'directory' && lease.scope.leadsIn(after.key)) return;
      // The planner leaves it as main has it.
      if (staysBehind(change) && lease.scope.excludes(subjectOf(change).key)) return;
      for (const entry of [before, after]) if (entry) this.#parts.trust.authorize(lease, 'propose', entry.path);
    });
  }

  #atGate(gate: Gate, work: (proposal: Proposal, branch: Branch) => Promise<Proposal>): Promise<Proposal> {
    const proposal = this.#parts.proposals.get(gate.proposal_id ?? '');
    return this.#parts.branches.queue(proposal.branch, (branch) => {
      this.#parts.gates.pending(gate.id);
      return work(this.#parts.proposals.get(proposal.id), branch);
    });
  }

  /** As far as its lease can see them. */
  #lossesOf({ lease_id, gate_id, summary }: Proposal): { path: string; loss: string }[] {
    const { scope } = this.#parts.leases.get(lease_id);
    const { paths = [] } =
      this.#parts.gates.find(gate_id ?? '')?.reasons.find(({ code }) => code === 'loses_content') ?? {};
    return paths.flatMap((path) => {
      const loss = summary.harm?.altered.find((alteration) => alteration.path === path)?.loss;
      return loss && scope.allows('read', keyOf(path as TreePath)) ? { path, loss: describeLoss(loss) } : [];
    });
  }

  #requireMerged(proposal: Proposal): Proposal {
    const { id, status, gate_id, conflicts } = proposal;
    if (status === 'merged') return proposal;
    const findings = proposal.summary.checks?.flatMap((check) => check.findings);
    if (status !== 'conflicted')
      throw gateError(this.#parts.gates.get(present(gate_id, 'gate')), findings, this.#lossesOf(proposal));
    const advice =
      'Update the branch from main with "resolve" and propose again, or leave it for the owner to resolve.';
    throw conflictError(conflicts, advice, { proposal_id: id });
  }
}
