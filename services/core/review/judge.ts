import { NasError } from '../base/errors.ts';
import type { Branch, Branches } from '../branches/branches.ts';
import type { Freeze } from '../branches/freeze.ts';
import { supersedeConflicted, type Revisions } from '../branches/revisions.ts';
import type { Runs } from '../branches/runs.ts';
import type { Bases } from '../catalog/bases.ts';
import type { Workspace } from '../branches/workspace.ts';
import type { Catalog, Commit } from '../catalog/catalog.ts';
import { type Change } from '../catalog/changes.ts';
import { runChecks, type CheckResult } from './checks.ts';
import { newId } from '../base/ids.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Mainline } from '../history/mainline.ts';
import { keyOf, type PathKey } from '../base/paths.ts';
import { digestOf, forRecord, type Harm } from './harm/harm.ts';
import type { Losses } from './harm/losses.ts';
import type { Sandbox } from '../formats/sandbox/sandbox.ts';
import type { Labels } from '../trust/labels.ts';
import { isOwner, type Lease, type Leases } from '../trust/leases.ts';
import type { Reads } from '../trust/reads.ts';
import type { Trust } from '../trust/trust.ts';
import type { Decision, Gate, Gates } from './gates.ts';
import type { Rules } from './policy/rules.ts';
import type { Previews } from './previews.ts';
import type { Proposal, Proposals } from './proposals.ts';
import { slotOf, type Entry } from '../catalog/entry.ts';
import type { Unmerged } from '../branches/unmerged.ts';
import { gather } from '../../storage/slices.ts';
import type { Case, Scales } from './scales.ts';

export interface Parts {
  ledger: Ledger;
  catalog: Catalog;
  clock: Clock;
  trust: Trust;
  leases: Leases;
  labels: Labels;
  reads: Reads;
  mainline: Mainline;
  branches: Branches;
  workspace: Workspace;
  unmerged: Unmerged;
  bases: Bases;
  revisions: Revisions;
  runs: Runs;
  freeze: Freeze;
  gates: Gates;
  proposals: Proposals;
  scales: Scales;
  losses: Losses;
  previews: Previews;
  sandbox: Sandbox;
  report: (error: unknown) => void;
}

/** Whether somebody would gain sight of something, of whom the gate said nothing. */
function revealsMore({ exposures }: Harm, shown: Harm | undefined, rules: Rules): boolean {
  const told = new Set(shown?.exposures.flatMap(({ from, to }) => to.map((name) => `${name} ${from}`)));
  return exposures.some(
    ({ path, from, to }) =>
      rules.counts('reveals', [path, from].map(keyOf)) && to.some((name) => !told.has(`${name} ${from}`)),
  );
}

/** Whether a copy that the gate said would stay has gone since. */
function takesMore({ lastCopies = 0 }: Harm, shown: Harm | undefined): boolean {
  return lastCopies > (shown?.lastCopies ?? Infinity);
}

/** Decides what becomes of a proposal, and records it. The caller holds the branch's queue. */
export class Judge {
  readonly #parts: Parts;
  /** The proposals that are merging now and take all that their branch holds. One that lands after a crash is not here. */
  readonly #exhaustive = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Records a proposal of these changes, and judges it. */
  async submit(
    caller: Lease,
    branch: Branch,
    changes: Change[],
    intent: string | null,
    facts: Pick<Proposal['summary'], 'left_out' | 'requested' | 'note' | 'alarms'>,
  ): Promise<Proposal> {
    const { workspace, proposals, leases, labels, reads, clock } = this.#parts;
    const lease = leases.get(branch.lease_id);
    const { id: lease_id, principal } = lease;
    const { run_id } = branch;
    const commit = await workspace.seal(branch);
    const summary = { ...facts, run_id, principal, reads: reads.summary(lease_id, run_id) };
    const proposal: Proposal = {
      id: newId('pr'),
      branch: branch.id,
      lease_id,
      commit_id: commit.id,
      created_at: clock.now(),
      status: 'pending',
      intent,
      reason: null,
      merged_commit: null,
      gate_id: null,
      conflicts: [],
      resolutions: [],
      summary: { ...summary, labels: await labels.touchedBy(lease, changes) },
    };
    try {
      await proposals.insert(proposal, changes);
      return await this.decide(proposal, branch, changes, { caller });
    } catch (error) {
      const { status, gate_id } = proposals.find(proposal.id) ?? {};
      if (status === 'pending' && !gate_id)
        proposals.update(proposal.id, { status: 'withdrawn', reason: 'It failed.' });
      throw error;
    }
  }

  /** Returns the proposal as it then stands: merged, conflicted, or at a gate. */
  async decide(
    proposal: Proposal,
    branch: Branch,
    changes: Change[],
    by: { caller?: Lease; person?: Lease; approves?: { shown?: string }; kept?: Entry[] },
  ): Promise<Proposal> {
    const { ledger, mainline, workspace, proposals, leases, labels, branches, trust, gates, scales, losses } =
      this.#parts;
    await using contents = workspace.contents(branch.tree, branch);
    const on = (head: Commit): Case => ({ proposal, branch, changes, kept: by.kept, head, contents });
    const { note } = proposal.summary;
    const gate = gates.find(proposal.gate_id ?? '');

    // Checks and comparisons can be slow, so they run before the tree's queue is taken.
    const checks = gate ? (proposal.summary.checks ?? []) : await this.#check(on(mainline.head(branch.tree)));
    if (branch.kind === 'run' || proposal.summary.alarms) await losses.prepare(changes, contents);

    using marked = new DisposableStack();
    if (!gate && !note && !this.#parts.freeze.any(branch) && (await workspace.holdsOnly(branch, changes))) {
      this.#exhaustive.add(proposal.id);
      marked.defer(() => this.#exhaustive.delete(proposal.id));
    }

    await mainline.queue(branch.tree, async (turn) => {
      // While this waited, its lease may have been revoked, or another attempt at its task merged.
      branches.requireActive(branch);
      if (by.caller) trust.reconfirm(by.caller);
      const lease = leases.get(proposal.lease_id);
      const leaveInBranch = (reason: string): void => proposals.update(proposal.id, { status: 'withdrawn', reason });
      const planned = await scales.plan(on(turn.head));
      const { conflicts, differences, effects } = planned;
      if (conflicts.length && note) return leaveInBranch('Its folder conflicts with main.');
      if (conflicts.length) return proposals.update(proposal.id, { status: 'conflicted', conflicts });

      const taints = gate ? (gate.request.taints as string[]) : differences.length ? labels.taints(lease) : [];
      const weight = await scales.weigh(on(turn.head), planned, { taints, checks });
      const { reasons, version } = weight;
      const harm = forRecord(weight.harm, effects);
      const restate = (fields: Partial<Proposal['summary']> = {}): void => {
        const summary = { ...proposals.get(proposal.id).summary, harm, ...fields };
        ledger.lazily(() => proposals.update(proposal.id, { summary, status: 'pending', conflicts }));
        if (gate) gates.restate(gate.id, reasons);
      };
      if (gate && !by.approves) return restate();
      await trust.authorizeDifferences(leases.get((by.person ?? by.caller ?? lease).id), differences);
      if (by.approves) {
        const { shown } = by.approves;
        if (
          shown === undefined
            ? revealsMore(harm, proposal.summary.harm, weight.rules) || takesMore(harm, proposal.summary.harm)
            : shown !== (await digestOf(effects, harm))
        ) {
          restate();
          throw new NasError('stale_read', 'Approving would no longer do what the gate showed. Look at it again.', {
            problem: 'gate_outdated',
          });
        }
      } else {
        restate({ checks, taints: taints.slice(0, 100), policy_version: version });
        if (reasons.length && note) return leaveInBranch(reasons.map(({ message }) => message).join(' '));
        if (reasons.length) return this.#openGate(proposal, lease, changes, { reasons, request: { taints } });
      }

      const approved_by = by.person?.principal ?? (isOwner(lease) ? lease.principal : null);
      if (differences.length === 0)
        return ledger.transaction(await this.prepareMerged(proposals.get(proposal.id), turn.head.id, approved_by));
      // Planning may have been long.
      branches.requireActive(branch);
      if (by.caller) trust.reconfirm(by.caller);
      const { run_id, principal } = proposal.summary;
      const provenance = { run_id, lease_id: lease.id, principal, intent: proposal.intent, proposal_id: proposal.id };
      const commit = await turn.merge(differences, contents, { ...provenance, approved_by }, { copies: weight.copies });
      await scales.record(lease, commit, weight, !!by.approves).catch(this.#parts.report);
    });

    const judged = proposals.get(proposal.id);
    // After a partial approval, the caller first takes the rest out of the branch.
    if (judged.status === 'merged' && !judged.summary.declined) {
      await this.#parts.revisions
        .moveUp(leases.get(branch.lease_id), branches.get(branch.id))
        .catch(this.#parts.report);
    }
    return judged;
  }

  /**
   * The merge base advances for the paths that were taken, to the version that was taken. A branch that is left with nothing
   * starts over from the merge instead. Gives what to run inside the transaction that makes it so.
   */
  async prepareMerged(proposal: Proposal, commit: string, approver: string | null): Promise<() => void> {
    const { ledger, catalog, proposals, bases, branches, workspace, runs, gates, labels, leases } = this.#parts;
    const startsOver = this.#exhaustive.has(proposal.id) && !proposals.isEmpty(proposal);
    const changes = startsOver ? [] : await proposals.changes(proposal, true);
    const layer = catalog.layer(branches.get(proposal.branch).layer);
    if (!startsOver)
      await bases.stage(
        layer,
        await gather(changes, ({ before }) => before && slotOf(before)),
        await gather(changes, ({ after }) => after && { ...slotOf(after), after }),
      );
    return () => {
      const branch = branches.get(proposal.branch);
      if (startsOver) workspace.startOver(branch, commit);
      else bases.publish(layer);
      // A person who declined part of it has not vouched for the run.
      if (proposal.gate_id && !proposal.summary.declined)
        labels.clearTaints(leases.get(proposal.lease_id), gates.get(proposal.gate_id).request.taints as string[]);
      this.close(proposal, 'merged', {
        by: approver ?? proposal.lease_id,
        reason: proposals.get(proposal.id).reason ?? undefined,
      });
      proposals.update(proposal.id, { merged_commit: commit, conflicts: [] });
      if (startsOver) supersedeConflicted(ledger, branch);
      if (proposal.summary.note) return;
      branches.update(branch.id, { intent: null });
      if (startsOver || changes.length) runs.concludeTask(branch);
    };
  }

  close(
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
      freeze.release(proposal.gate_id);
      // A branch that outlived its TTL at a gate gets time to act on the answer.
      const branch = branches.get(proposal.branch);
      if (branch.state === 'active' && clock.mayHavePassed(branch)) branches.update(branch.id, clock.after(branch.ttl));
    });
  }

  /** On a trial merge. */
  async #check(trial: Case): Promise<CheckResult[]> {
    const { catalog, leases, scales, sandbox } = this.#parts;
    const { proposal, branch, head, contents } = trial;
    const { requested = [] } = proposal.summary;
    const lease = leases.get(proposal.lease_id);
    const { rules } = scales.rulesFor(lease);
    if (!requested.length && !(rules.hasChecks() && branch.kind === 'run')) return [];
    const { draft: merged, effects } = await scales.plan(trial);
    const demands = (key: PathKey): ReturnType<Rules['demands']> => rules.demands(key);
    return runChecks({
      effects,
      main: catalog.stateAt(head),
      merged,
      scope: lease.scope,
      contents,
      sandbox,
      requested,
      demands,
    });
  }

  async #openGate(
    proposal: Proposal,
    lease: Lease,
    changes: Change[],
    question: Pick<Gate, 'reasons' | 'request'>,
  ): Promise<void> {
    const { ledger, gates, proposals, freeze, branches } = this.#parts;
    const id = newId('gt');
    branches.untidy.add(proposal.branch);
    await freeze.prepare(proposal.branch, id, changes);
    ledger.transaction(() => {
      branches.requireActive(branches.get(proposal.branch));
      gates.open(lease, {
        id,
        kind: 'merge',
        proposal_id: proposal.id,
        commit_id: proposal.commit_id,
        ...question,
      });
      proposals.update(proposal.id, { status: 'pending', conflicts: [], gate_id: id });
      freeze.hold(id);
    });
  }
}
