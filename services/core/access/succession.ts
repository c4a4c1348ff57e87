/**
 * What a run inherits from the earlier runs of its standing lease. `Trust.succeeds` says which those are.
 *
 * Whatever such a run wrote, down to a name, may repeat what it had read. So a run is told freely only the box's words
 * and a person's, and to look at the rest is to take on that run's taint and its read manifest.
 */
import { NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import type { Branch, Branches } from '../branches/branches.ts';
import type { Runs } from '../branches/runs.ts';
import type { Audit } from '../ledger/audit.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Gate, Gates } from '../review/gates.ts';
import type { Labels } from '../trust/labels.ts';
import { isRun, type Lease, type Leases } from '../trust/leases.ts';
import type { Reads } from '../trust/reads.ts';
import type { Trust } from '../trust/trust.ts';

export interface SuccessionParts {
  ledger: Ledger;
  clock: Clock;
  audit: Audit;
  trust: Trust;
  leases: Leases;
  labels: Labels;
  reads: Reads;
  branches: Branches;
  runs: Runs;
  gates: Gates;
}

export interface LeftBranch {
  branch: Branch;
  /** What the later run calls it. */
  name: string;
  isTainted: boolean;
}

const MOST = { branches: LIMITS.branchesPerLease, gates: 2 * LIMITS.pendingGatesPerLease };
const OF_OTHER_RUNS =
  'JOIN leases ON leases.id = lease_id WHERE parent = @parent AND circle = leases.id AND circle != @id';

/** Newest first. One that has expired counts for as long as the owner could recover it. */
export function leftBranches(parts: SuccessionParts, run: Lease): LeftBranch[] {
  const { ledger, trust, leases, labels, branches, runs } = parts;
  if (!isRun(run)) return [];
  const sql = `SELECT branches.* FROM branches ${OF_OTHER_RUNS} AND branches.state IN ('active', 'expired')
               ORDER BY branches.id DESC`;
  return ledger
    .all<Branch>(sql, { parent: run.parent, id: run.id })
    .values()
    .filter((branch) => trust.succeeds(run, branch.lease_id) && runs.holdsWork(branch))
    .take(MOST.branches)
    .map((branch) => {
      const isTainted = labels.taints(leases.get(branch.lease_id)).length > 0;
      const isTaken = (branches.named(run.tree, branch.name) ?? branch).id !== branch.id;
      const isOwnName = branch.name === `${run.role}/${branch.run_id}`;
      const name = isTaken || (isTainted && !isOwnName) ? `${run.role}/run_left_${branch.id}` : branch.name;
      return { branch, name, isTainted };
    })
    .toArray();
}

export function leftBranch(parts: SuccessionParts, run: Lease, name: string | undefined): LeftBranch | undefined {
  return name === undefined ? undefined : leftBranches(parts, run).find((left) => left.name === name);
}

/** Those that wait, then the latest that a person answered or let lapse. */
export function leftGates({ ledger, trust, gates }: SuccessionParts, run: Lease): Gate[] {
  if (!isRun(run)) return [];
  const sql = `SELECT gates.id, lease_id FROM gates ${OF_OTHER_RUNS}
               AND (status != 'withdrawn' OR decided_by NOT IN (SELECT id FROM leases))
               ORDER BY status = 'pending' DESC, decided_at DESC LIMIT ${2 * MOST.gates}`;
  return ledger
    .all<Gate>(sql, { parent: run.parent, id: run.id })
    .filter(({ lease_id }) => trust.succeeds(run, lease_id))
    .slice(0, MOST.gates)
    .map(({ id }) => gates.get(id));
}

/** Call before a run is shown what is on a branch. If another run holds it, this one has then read what that one had. */
export async function inherit({ leases, labels, reads }: SuccessionParts, run: Lease, branch: Branch): Promise<void> {
  if (!isRun(run) || branch.lease_id === run.id) return;
  const { circle } = leases.get(branch.lease_id);
  labels.inherit(run, circle);
  await reads.inherit(run, circle);
}

/** Makes it the run's own, and its current branch. */
export function takeUp(parts: SuccessionParts, caller: Lease, { branch: left, name }: LeftBranch): Promise<Branch> {
  const { ledger, clock, audit, trust, leases, branches, runs } = parts;
  return branches.queue(left.id, async (branch) => {
    const requireLeft = (): void => {
      const { state, lease_id } = branches.get(left.id);
      if (['active', 'expired'].includes(state) && trust.succeeds(caller, lease_id)) return;
      throw new NasError('not_found', `${name} is no longer there to take up. See branches/list.`);
    };
    requireLeft();
    runs.requireRoom(caller, 1);
    await inherit(parts, caller, branch);
    return ledger.transaction(() => {
      // Its run may have been heard from meanwhile.
      requireLeft();
      const { id: lease_id, run_id } = trust.reconfirm(caller);
      if (branches.named(caller.tree, name)?.id !== branch.id) branches.requireFreeName(caller.tree, name);
      branches.update(branch.id, { name, lease_id, run_id, state: 'active', ...clock.after(branch.ttl) });
      leases.update(lease_id, { branch: branch.id });
      audit.record(lease_id, 'branch_taken_up', { branch: name, from: branch.lease_id });
      return branches.get(branch.id);
    });
  });
}
