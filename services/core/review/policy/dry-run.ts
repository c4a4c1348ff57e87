import { setImmediate } from 'node:timers/promises';
import type { CheckName } from '../checks.ts';
import type { Reason } from '../gates.ts';
import { presumedHarm } from '../harm/harm.ts';
import type { Proposal, Proposals } from '../proposals.ts';
import type { Policy } from './document.ts';
import { Rules } from './rules.ts';
import { reasonsToGate } from './verdict.ts';
import type { Leases } from '../../trust/leases.ts';
import type { Labels } from '../../trust/labels.ts';
import type { Branches } from '../../branches/branches.ts';
import type { Review } from '../review.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Change } from '../../catalog/changes.ts';
import { Carried } from './carried.ts';
import { each } from '../../../storage/slices.ts';

interface Parts {
  catalog: Catalog;
  leases: Leases;
  labels: Labels;
  branches: Branches;
  proposals: Proposals;
  review: Review;
}

export interface Replay {
  proposal: Proposal;
  role: string;
  /** Why the policy would have gated it. */
  reasons: Reason[];
  /** Checks that it would require, and that were not run then. Their files may be gone, so they are not run now. */
  unchecked: CheckName[];
}

export class DryRun {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Judges what agents last proposed again, with the losses, taint and check results that they had, and today's labels. */
  async replay(tree: string, policy: Policy, most: number): Promise<Replay[]> {
    const { catalog, proposals, leases, labels, branches, review } = this.#parts;
    const replays: Replay[] = [];
    for (const proposal of proposals.judged(tree, most)) {
      const lease = leases.get(proposal.lease_id);
      const rules = new Rules(policy, leases.lineage(lease));
      const changes = await proposals.changes(proposal, false);
      const state = catalog.stateAt(catalog.commit(proposal.commit_id));
      const required = new Set<CheckName>();
      const demand = ({ after }: Change): boolean => {
        for (const name of after?.type === 'file' ? rules.demands(after.key).checks : []) required.add(name);
        return false;
      };
      if (rules.hasChecks()) {
        await each(changes, demand);
        await (await Carried.by(changes, state)).some(demand);
      }
      const { checks = [], requested = [] } = proposal.summary;
      const reasons = await reasonsToGate(changes, {
        state,
        harm: proposal.summary.harm ?? presumedHarm(changes),
        labelledWithin: (folder) => labels.within(tree, folder),
        rules,
        taints: review.taintsOf(proposal),
        labelsOf: labels.reader(tree),
        checks: checks.filter(({ name }) => required.has(name) || requested.includes(name)),
        kind: branches.get(proposal.branch).kind,
      });
      const unchecked = [...required].filter((name) => !checks.some((check) => check.name === name));
      replays.push({ proposal, role: lease.role, reasons, unchecked });
      await setImmediate();
    }
    return replays;
  }
}
