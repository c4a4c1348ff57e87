import { setImmediate } from 'node:timers/promises';
import type { Box } from '../box.ts';
import type { CheckName } from '../checks/checks.ts';
import type { Reason } from '../proposals/gates.ts';
import type { Proposal } from '../proposals/proposals.ts';
import type { Policy } from './document.ts';
import { reasonsToGate, Rules } from './verdict.ts';

export interface Replay {
  proposal: Proposal;
  role: string;
  /** Why the policy would have gated it. */
  reasons: Reason[];
  /** Checks that it would require, and that were not run then. Their files may be gone, so they are not run now. */
  unchecked: CheckName[];
}

/** Judges a tree's latest proposals again, with the taint and check results that they had, and today's labels. */
export async function dryRun(box: Box, tree: string, policy: Policy, most: number): Promise<Replay[]> {
  const { proposals, leases, labels, branches } = box;
  const replays: Replay[] = [];
  for (const proposal of proposals.judged(tree, most)) {
    const lease = leases.get(proposal.lease_id);
    const rules = new Rules(policy, leases.lineage(lease));
    const changes = proposals.changes(proposal.id);
    const required = new Set(
      changes.flatMap(({ after }) => (after?.type === 'file' ? rules.demands(after.key).checks : [])),
    );
    const { checks = [], requested = [] } = proposal.summary;
    const reasons = reasonsToGate(changes, {
      ...{ rules, taints: taintsOf(box, proposal), labelsOf: labels.reader(tree) },
      checks: checks.filter(({ name }) => required.has(name) || requested.includes(name)),
      kind: branches.get(proposal.branch).kind,
    });
    const unchecked = [...required].filter((name) => !checks.some((check) => check.name === name));
    replays.push({ proposal, role: lease.role, reasons, unchecked });
    await setImmediate();
  }
  return replays;
}

/** A proposal of ledger format 1 has its taint only in its gate. */
export function taintsOf({ gates }: Box, { summary, gate_id }: Proposal): string[] {
  return summary.taints ?? (gate_id ? (gates.get(gate_id).request.taints as string[]) : []);
}
