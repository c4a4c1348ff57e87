import type { Branch, Branches } from '../branches/branches.ts';
import type { Freeze } from '../branches/freeze.ts';
import { supersedeConflicted, type Revisions } from '../branches/revisions.ts';
import type { Runs } from '../branches/runs.ts';
import type { Bases, Workspace } from '../branches/workspace.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { keysOf, netChanges, subjectOf, withoutImpliedFolders, type Change } from '../catalog/changes.ts';
import type { TreeState } from '../catalog/entry.ts';
import { runChecks, type CheckName, type CheckResult } from '../checks/checks.ts';
import { invalid, NasError, present } from '../errors.ts';
import { newId } from '../ids.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Landing, Mainline } from '../mainline/mainline.ts';
import { conflictError, type Resolution } from '../merge/conflicts.ts';
import type { Mergers } from '../merge/mergers.ts';
import { planMerge, type Plan } from '../merge/plan.ts';
import type { PathKey } from '../paths.ts';
import type { Policies } from '../policy/policies.ts';
import { reasonsToGate, Rules } from '../policy/verdict.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Labels } from '../trust/labels.ts';
import { isOwner, type Lease, type Leases } from '../trust/leases.ts';
import type { Reads } from '../trust/reads.ts';
import type { Trust } from '../trust/trust.ts';
import { gateError, type Decision, type Gate, type Gates } from './gates.ts';
import type { Proposal, Proposals } from './proposals.ts';
import { selectChanges, splitChanges } from './selection.ts';

interface Parts {
  ledger: Ledger;
  catalog: Catalog;
  clock: Clock;
  trust: Trust;
  leases: Leases;
  labels: Labels;
  reads: Reads;
  mainline: Mainline;
  mergers: Mergers;
  branches: Branches;
  workspace: Workspace;
  revisions: Revisions;
  runs: Runs;
  freeze: Freeze;
  gates: Gates;
  proposals: Proposals;
  policies: Policies;
  sandbox: Sandbox;
  report: (error: unknown) => void;
}

/** The life of a proposal: it merges, stops on a conflict, or waits at a gate. */
export class Review {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** A lease knows only of its own. */
  get(caller: Lease, id: string): Proposal {
    const proposal = this.#parts.proposals.find(id);
    if (proposal && (proposal.lease_id === caller.id || this.#parts.trust.oversees(caller, proposal.lease_id)))
      return proposal;
    throw new NasError('not_found', `There is no proposal ${id}. Use the id that proposing gave.`);
  }

  /** Returns only if it merged. */
  propose(caller: Lease, { id }: Branch, intent: string | undefined, checks: CheckName[] = []): Promise<Proposal> {
    const { branches, proposals, trust, leases, gates, ledger } = this.#parts;
    return branches.queue(id, async (branch) => {
      branches.requireActive(branch);
      trust.reconfirm(caller);
      const lease = leases.get(branch.lease_id);
      const { changes, left_out } = await selectChanges(this.#parts, lease, branch);
      if (changes.length === 0) trust.authorizeAnywhere(caller, 'propose');
      const waiting = proposals.openOn(id).findLast(({ gate_id }) => gate_id !== null);
      if (changes.length === 0 && waiting?.gate_id) throw gateError(gates.get(waiting.gate_id));
      if (!isOwner(caller)) this.#authorize(lease, changes);
      ledger.lazily(() => supersedeConflicted(ledger, branch));
      const summary = { left_out, requested: checks };
      return this.#requireMerged(await this.#submit(caller, branch, changes, intent ?? branch.intent, summary));
    });
  }

  /** For a personal branch: all but some paths, and no proposal at all if that is nothing. */
  proposeOwn(person: Lease, { id }: Branch, intent: string, without: PathKey[]): Promise<void> {
    const { branches, ledger } = this.#parts;
    return branches.queue(id, async (branch) => {
      const { changes } = await selectChanges(this.#parts, person, branches.requireActive(branch), { without });
      if (changes.length === 0) return;
      ledger.lazily(() => supersedeConflicted(ledger, branch));
      this.#requireMerged(await this.#submit(person, branch, changes, intent, { left_out: [] }));
    });
  }

  /** Merges one new file, a note or a task, and nothing else of its branch, unless that needs a person. Says why it did not. */
  proposeNote(caller: Lease, { id }: Branch, key: PathKey, intent = 'Remember a note'): Promise<string | undefined> {
    const { branches, labels } = this.#parts;
    return branches.queue(id, async (branch) => {
      if (labels.taints(caller).length) return 'The run is tainted: it read external content.';
      if (!caller.scope.allows('propose', key)) return 'This lease may not propose it.';
      const { changes } = await selectChanges(this.#parts, caller, branches.requireActive(branch), { only: key });
      const proposal = await this.#submit(caller, branch, changes, intent, { left_out: [], note: true });
      return proposal.status === 'merged' ? undefined : (proposal.reason ?? '');
    });
  }

  /** Merges exactly the commit that was shown, checked afresh against main. What `isDeclined` names is denied. */
  approve(
    gate: Gate,
    commit: string | undefined,
    person: Lease,
    { reason, isDeclined }: { reason?: string; isDeclined?: (key: PathKey) => boolean },
  ): Promise<Proposal> {
    const { ledger, proposals } = this.#parts;
    if (commit === undefined) throw invalid('commit', 'a merge gate needs the commit that was shown. See gates/show.');
    if (commit !== gate.commit_id) {
      throw new NasError('stale_read', "That is not this gate's commit. Look at the gate again before you approve.");
    }
    return this.#atGate(gate, async (proposal, branch) => {
      proposals.update(proposal.id, { reason: reason ?? null });
      const whole = proposals.changes(proposal.id);
      const { taken, declined } = isDeclined ? splitChanges(whole, isDeclined) : { taken: whole, declined: [] };
      const judge = async (): Promise<Proposal> =>
        this.#requireMerged(await this.#judge(proposal, branch, { person, approves: true }));
      if (declined.length === 0) return judge();
      if (taken.length === 0) throw invalid('except', 'it leaves nothing to approve. Deny the gate instead.');
      const narrow = (changes: Change[], summary: Proposal['summary']): void =>
        ledger.transaction(() => {
          proposals.setChanges(proposal.id, changes);
          proposals.update(proposal.id, { summary });
        });
      const paths = withoutImpliedFolders(declined).map((change) => subjectOf(change).path);
      narrow(taken, { ...proposal.summary, declined: { count: paths.length, paths: paths.slice(0, 100) } });
      const merged = await judge().catch((error: unknown) => {
        if (this.#reload(proposal).status !== 'merged') narrow(whole, proposal.summary);
        throw error;
      });
      await this.#withdrawFromBranch(proposal, this.#parts.branches.get(branch.id), declined);
      return merged;
    });
  }

  /** The changes leave the branch, and are kept as the checkpoint denied-PROPOSAL_ID. */
  deny(gate: Gate, decision: Decision): Promise<Proposal> {
    const { proposals } = this.#parts;
    return this.#atGate(gate, async (proposal, branch) => {
      await this.#withdrawFromBranch(proposal, branch, proposals.changes(proposal.id), () =>
        this.#close(proposal, 'denied', decision),
      );
      return this.#reload(proposal);
    });
  }

  /** The changes stay in the branch. */
  withdraw(stale: Proposal, decision: Decision, gateStatus: 'withdrawn' | 'expired' = 'withdrawn'): Promise<Proposal> {
    return this.#parts.branches.queue(stale.branch, () => {
      const proposal = this.#reload(stale);
      if (['merged', 'denied'].includes(proposal.status))
        throw invalid('proposal_id', `it is already ${proposal.status}.`);
      if (proposal.status !== 'withdrawn') this.#close(proposal, 'withdrawn', decision, gateStatus);
      return this.#reload(proposal);
    });
  }

  /** Settles one conflict. With the last one, the proposal is judged again. */
  resolve(stale: Proposal, resolution: Resolution, person: Lease): Promise<Proposal> {
    return this.#parts.branches.queue(stale.branch, (branch) => {
      const proposal = this.#reload(stale);
      if (proposal.status !== 'conflicted') throw invalid('proposal_id', `it is ${proposal.status}, not conflicted.`);
      const conflict = proposal.conflicts.find(({ key }) => key === resolution.key);
      if (!conflict)
        throw invalid('path', `the conflicts are at ${proposal.conflicts.map(({ path }) => path).join(', ')}.`);
      if (resolution.take === 'content' && (conflict.branch ?? conflict.main)?.type === 'directory') {
        throw invalid('take', 'a folder has no content. Take main, branch or both.');
      }
      this.#parts.trust.authorizePerson(person, [conflict.main, conflict.branch]);
      const resolutions = [...proposal.resolutions, { ...resolution, against: conflict.against }];
      this.#parts.proposals.update(proposal.id, { resolutions });
      return this.#judge({ ...proposal, resolutions }, branch, { person });
    });
  }

  /** Observes `Mainline`. */
  landed({ commit }: Landing): void {
    if (commit.proposal_id === null) return;
    this.#merged(present(this.#parts.proposals.find(commit.proposal_id), 'proposal'), commit.id, commit.approved_by);
  }

  /** Observes `Runs`. */
  branchEnded(branch: Branch): void {
    for (const proposal of this.#parts.proposals.openOn(branch.id)) {
      this.#close(proposal, 'withdrawn', { by: branch.lease_id, reason: 'Its branch ended.' });
    }
  }

  async #withdrawFromBranch(proposal: Proposal, branch: Branch, changes: Change[], also?: () => void): Promise<void> {
    const { revisions, leases } = this.#parts;
    await revisions.withdrawChanges(leases.get(branch.lease_id), branch, changes, () => {
      revisions.nameCommit(branch, `denied-${proposal.id}`, proposal.commit_id);
      also?.();
    });
  }

  #authorize(lease: Lease, changes: Change[]): void {
    for (const { kind, before, after } of changes) {
      if (kind === 'added' && after.type === 'directory' && lease.scope.leadsIn(after.key)) continue;
      for (const entry of [before, after]) if (entry) this.#parts.trust.authorize(lease, 'propose', entry.path);
    }
  }

  async #submit(
    caller: Lease,
    branch: Branch,
    changes: Change[],
    intent: string | null,
    facts: Pick<Proposal['summary'], 'left_out' | 'requested' | 'note'>,
  ): Promise<Proposal> {
    const { workspace, proposals, leases, labels, reads, clock } = this.#parts;
    const { id: lease_id, principal } = leases.get(branch.lease_id);
    const { run_id, tree } = branch;
    const commit = await workspace.seal(branch);
    const summary = { ...facts, run_id, principal, reads: reads.summary(lease_id, run_id) };
    const proposal: Proposal = {
      ...{ id: newId('pr'), branch: branch.id, lease_id, commit_id: commit.id, created_at: clock.now() },
      ...{
        status: 'pending',
        intent,
        reason: null,
        merged_commit: null,
        gate_id: null,
        conflicts: [],
        resolutions: [],
      },
      summary: { ...summary, labels: labels.of(tree, changes.flatMap(keysOf)) },
    };
    proposals.insert(proposal, changes);
    try {
      return await this.#judge(proposal, branch, { caller });
    } catch (error) {
      const { status, gate_id } = this.#reload(proposal);
      if (status === 'pending' && !gate_id)
        proposals.update(proposal.id, { status: 'withdrawn', reason: 'It failed.' });
      throw error;
    }
  }

  async #judge(
    proposal: Proposal,
    branch: Branch,
    by: { caller?: Lease; person?: Lease; approves?: true },
  ): Promise<Proposal> {
    const { ledger, mainline, workspace, catalog, mergers, clock, sandbox } = this.#parts;
    const { proposals, policies, leases, labels, branches, trust } = this.#parts;
    const changes = proposals.changes(proposal.id);
    const { scope } = leases.get(proposal.lease_id);
    const { policy, version } = policies.get(branch.tree);
    const rules = new Rules(policy, leases.lineage(leases.get(proposal.lease_id)));
    const { kind } = branch;
    await using contents = workspace.contents(branch.tree, branch);
    const planOn = (target: TreeState): Promise<Plan> =>
      planMerge({
        ...{ changes, source: catalog.stateAt(catalog.commit(proposal.commit_id)), target, contents, mergers },
        ...{
          scope: leases.get(proposal.lease_id).scope,
          resolutions: proposal.resolutions,
          byOwner: true,
          now: clock.now(),
        },
      });

    // Checks can be slow, so they run on a trial merge, before the tree's queue is taken.
    const { requested = [], note } = proposal.summary;
    const isFirstVerdict = !by.approves && !proposal.gate_id;
    let checks: CheckResult[] = [];
    if (isFirstVerdict && (requested.length || (rules.hasChecks() && kind === 'run'))) {
      const main = catalog.stateAt(mainline.head(branch.tree));
      const { draft } = await planOn(main);
      const effects = netChanges(draft.differences());
      const demands = (key: PathKey): ReturnType<Rules['demands']> => rules.demands(key);
      checks = await runChecks({ effects, main, merged: draft, scope, contents, sandbox, requested, demands });
    }

    await mainline.queue(branch.tree, async (turn) => {
      // While this waited, its lease may have been revoked, or another attempt at its task merged.
      branches.requireActive(branch);
      if (by.caller) trust.reconfirm(by.caller);
      const lease = leases.get(proposal.lease_id);
      const leaveInBranch = (reason: string): void => proposals.update(proposal.id, { status: 'withdrawn', reason });
      const { draft, conflicts } = await planOn(turn.state);
      if (conflicts.length && note) return leaveInBranch('Its folder conflicts with main.');
      if (conflicts.length) return proposals.update(proposal.id, { status: 'conflicted', conflicts });
      if (!by.approves && proposal.gate_id) return proposals.update(proposal.id, { status: 'pending', conflicts });

      const differences = draft.differences();
      trust.authorizePerson(
        by.person ?? by.caller ?? lease,
        differences.flatMap(({ before, after }) => [before, after]),
      );
      if (isFirstVerdict) {
        const taints = differences.length ? labels.taints(lease) : [];
        const summary = { ...proposal.summary, checks, taints: taints.slice(0, 100), policy_version: version };
        ledger.lazily(() => proposals.update(proposal.id, { summary }));
        const labelsOf = labels.reader(branch.tree);
        const reasons = reasonsToGate(netChanges(differences), { rules, taints, checks, labelsOf, kind });
        if (reasons.length && note) return leaveInBranch(reasons.map(({ message }) => message).join(' '));
        if (reasons.length) return this.#openGate(proposal, lease, changes, { reasons, request: { taints } });
      }
      const approved_by = by.person?.principal ?? (isOwner(lease) ? lease.principal : null);
      if (differences.length === 0) return this.#merged(proposal, turn.head.id, approved_by);
      const { run_id, principal } = proposal.summary;
      const provenance = { run_id, lease_id: lease.id, principal, intent: proposal.intent, proposal_id: proposal.id };
      await turn.merge(differences, contents, { ...provenance, approved_by });
    });
    const judged = this.#reload(proposal);
    if (judged.status === 'merged') {
      await this.#parts.revisions
        .moveUp(leases.get(branch.lease_id), branches.get(branch.id))
        .catch(this.#parts.report);
    }
    return judged;
  }

  #openGate(proposal: Proposal, lease: Lease, changes: Change[], question: Pick<Gate, 'reasons' | 'request'>): void {
    const { ledger, gates, proposals, freeze } = this.#parts;
    ledger.transaction(() => {
      const gate = gates.open(lease, {
        kind: 'merge',
        proposal_id: proposal.id,
        commit_id: proposal.commit_id,
        ...question,
      });
      proposals.update(proposal.id, { status: 'pending', conflicts: [], gate_id: gate.id });
      freeze.hold(proposal.branch, gate.id, changes.flatMap(keysOf));
    });
  }

  /** The merge base advances for the paths that were taken, to the version that was taken. */
  #merged(proposal: Proposal, commit: string, approver: string | null): void {
    const { ledger, proposals, workspace, branches, runs, gates, labels, leases } = this.#parts;
    ledger.transaction(() => {
      const branch = branches.get(proposal.branch);
      const changes = proposals.changes(proposal.id);
      const bases: Bases = new Map();
      for (const { before } of changes) if (before) bases.set(before.key, undefined);
      for (const { after } of changes) if (after) bases.set(after.key, after);
      workspace.setBases(branch.layer, bases);
      // A person who declined part of it has not vouched for the run.
      if (proposal.gate_id && !proposal.summary.declined)
        labels.clearTaints(leases.get(proposal.lease_id), gates.get(proposal.gate_id).request.taints as string[]);
      this.#close(proposal, 'merged', {
        by: approver ?? proposal.lease_id,
        reason: this.#reload(proposal).reason ?? undefined,
      });
      proposals.update(proposal.id, { merged_commit: commit, conflicts: [] });
      if (proposal.summary.note) return;
      branches.update(branch.id, { intent: null });
      if (changes.length) runs.concludeTask(branch);
    });
  }

  #close(
    proposal: Proposal,
    status: 'merged' | 'denied' | 'withdrawn',
    decision: Decision,
    gateStatus?: 'withdrawn' | 'expired',
  ): void {
    const { ledger, proposals, gates, freeze, branches, clock } = this.#parts;
    ledger.transaction(() => {
      proposals.update(proposal.id, { status, reason: decision.reason ?? null });
      branches.untidy.add(proposal.branch);
      if (!proposal.gate_id) return;
      gates.close(proposal.gate_id, gateStatus ?? (status === 'merged' ? 'approved' : status), decision);
      freeze.release(proposal.branch, proposal.gate_id);
      // A branch that outlived its TTL at a gate gets time to act on the answer.
      const branch = branches.get(proposal.branch);
      if (branch.state === 'active' && clock.mayHavePassed(branch)) branches.update(branch.id, clock.after(branch.ttl));
    });
  }

  #atGate(gate: Gate, work: (proposal: Proposal, branch: Branch) => Promise<Proposal>): Promise<Proposal> {
    const proposal = present(this.#parts.proposals.find(gate.proposal_id ?? ''), 'proposal');
    return this.#parts.branches.queue(proposal.branch, (branch) => {
      this.#parts.gates.pending(gate.id);
      return work(this.#reload(proposal), branch);
    });
  }

  #requireMerged(proposal: Proposal): Proposal {
    const { id, status, gate_id, conflicts } = proposal;
    if (status === 'merged') return proposal;
    const findings = proposal.summary.checks?.flatMap((check) => check.findings);
    if (status !== 'conflicted') throw gateError(this.#parts.gates.get(present(gate_id, 'gate')), findings);
    const advice =
      'Update the branch from main with "resolve" and propose again, or leave it for the owner to resolve.';
    throw conflictError(conflicts, advice, { proposal_id: id });
  }

  #reload({ id }: Proposal): Proposal {
    return present(this.#parts.proposals.find(id), 'proposal');
  }
}
