/** Works out what a proposal would do to main, and why that needs a person. A verdict, a preview and an approval all ask here. */
import { each, filter, gather } from '../../storage/slices.ts';
import type { Branch } from '../branches/branches.ts';
import type { Copy } from '../catalog/anchors.ts';
import type { Catalog, Commit } from '../catalog/catalog.ts';
import { isDeletion, netChanges, type Change } from '../catalog/changes.ts';
import type { Contents } from '../catalog/contents.ts';
import type { Difference, Entry } from '../catalog/entry.ts';
import type { Past } from '../catalog/past.ts';
import type { TreeState } from '../catalog/tree.ts';
import type { Mergers } from '../formats/mergers.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { planMerge, type Plan } from '../merge/plan.ts';
import type { Labels } from '../trust/labels.ts';
import type { Lease, Leases } from '../trust/leases.ts';
import type { CheckResult } from './checks.ts';
import type { Reason } from './gates.ts';
import type { Exposures } from './harm/exposures.ts';
import type { Harm } from './harm/harm.ts';
import type { Losses, Tolls } from './harm/losses.ts';
import { gutted } from './harm/repositories.ts';
import type { Wear } from './harm/wear.ts';
import type { Policies } from './policy/policies.ts';
import { Rules } from './policy/rules.ts';
import { reasonsToGate } from './policy/verdict.ts';
import type { Proposal } from './proposals.ts';

interface Parts {
  ledger: Ledger;
  catalog: Catalog;
  past: Past;
  clock: Clock;
  leases: Leases;
  labels: Labels;
  mergers: Mergers;
  policies: Policies;
  losses: Losses;
  exposures: Exposures;
  wear: Wear;
}

/** A proposal, or the part of it that a person takes, on one commit of main. */
export interface Case {
  proposal: Proposal;
  branch: Branch;
  changes: Change[];
  /** What stays where it is, though its folder moves. */
  kept?: Entry[];
  head: Commit;
  contents: Contents;
}

export interface Planned extends Plan {
  differences: Difference[];
  effects: Change[];
}

export interface Weight {
  reasons: Reason[];
  harm: Harm;
  tolls?: Tolls;
  copies: Copy[];
  /** By the node of a file that is deleted: where the same bytes stay. */
  duplicates: Map<string, Entry[]>;
  rules: Rules;
  version: number;
}

const MOST_DUPLICATES = 10_000;

export class Scales {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** By default, those in force. */
  rulesFor(lease: Lease, asOf?: number): { rules: Rules; version: number } {
    const { policy, version } = this.#parts.policies.get(lease.tree, asOf);
    return { rules: new Rules(policy, this.#parts.leases.lineage(lease)), version };
  }

  /** With conflicts, it has no differences and no effects. */
  async plan({ proposal, changes, kept, head, contents }: Case): Promise<Planned> {
    const { catalog, leases, mergers, clock } = this.#parts;
    const plan = await planMerge({
      changes,
      source: catalog.stateAt(catalog.commit(proposal.commit_id)),
      target: catalog.stateAt(head),
      contents,
      mergers,
      scope: leases.get(proposal.lease_id).scope,
      resolutions: proposal.resolutions,
      kept,
      byOwner: true,
      now: clock.now(),
    });
    const differences = plan.conflicts.length ? [] : await plan.draft.differences();
    return { ...plan, differences, effects: await netChanges(differences) };
  }

  async weigh(
    { proposal, branch, head, contents }: Case,
    { draft, effects }: Planned,
    facts: { taints: string[]; checks: CheckResult[] },
  ): Promise<Weight> {
    const { leases, labels, losses, exposures } = this.#parts;
    const { tree, kind } = branch;
    const lease = leases.get(proposal.lease_id);
    const seen = new Set(proposal.resolutions.flatMap(({ key, isWhole }) => (isWhole ? key : [])));
    const isJudged = kind === 'run';
    const { alarms } = proposal.summary;
    const tolls =
      isJudged || alarms
        ? await losses.of(effects, head, { lease, run_id: proposal.summary.run_id }, contents, seen)
        : undefined;
    const sight = isJudged ? await exposures.of(lease, effects, head, draft, contents) : undefined;
    const copies = sight?.copies ?? (kind === 'import' ? [] : await exposures.copiesBy(lease, effects, head));
    const deleted = await gather(effects, (change) =>
      isDeletion(change) && change.before?.size ? change.before : undefined,
    );
    const duplicates = await this.#duplicates(deleted, head, draft);
    const harm: Harm = {
      altered: tolls?.altered ?? [],
      earlier: tolls?.earlier ?? { altered: 0, worn: 0 },
      exposures: sight?.exposures ?? [],
      named: sight?.named ?? [],
      // The lease reads this number.
      duplicates: (
        await filter(duplicates.values(), (places) => places.some(({ key }) => lease.scope.allows('read', key)))
      ).length,
      lastCopies: deleted.length - duplicates.size,
      gutted: isJudged ? await gutted(effects, draft, contents) : undefined,
    };
    // A merge that came before this one in the queue may have moved what a rule names.
    const { rules, version } = this.rulesFor(lease);
    const reasons = await reasonsToGate(effects, {
      ...facts,
      rules,
      kind,
      harm,
      state: draft,
      labelsOf: labels.reader(tree),
      labelledWithin: (folder) => labels.within(tree, folder),
    });
    reasons.unshift(...(alarms ?? []).filter(({ code }) => !reasons.some((reason) => reason.code === code)));
    return { reasons, harm, tolls, copies, duplicates, rules, version };
  }

  /** Once it has merged as `commit`. What no person saw adds to its family's day. */
  async record(lease: Lease, commit: Commit, weight: Weight, wasApproved: boolean): Promise<void> {
    const { ledger, wear } = this.#parts;
    const { tolls, rules, reasons, duplicates } = weight;
    const { seq } = commit;
    // The copy that stays now stands for the one that went.
    const heirs = new Set(tolls?.heirs);
    await each(duplicates.values(), (staying) => staying.forEach(({ node }) => heirs.add(node)));
    if (heirs.size) await ledger.inSlices(heirs, (node) => wear.settle(node, { seq: 0, inherits: seq }));
    if (!tolls) return;
    if (wasApproved) {
      if (reasons.some(({ code }) => code === 'many_files' || code === 'loses_content')) await wear.clear(lease.family);
      return;
    }
    await ledger.inSlices(tolls.excused, (node) => wear.settle(node, { seq, inherits: 0 }));
    await ledger.inSlices(tolls.altered, ({ node, keys, loss }) => {
      if (!rules.counts('loses_content', keys)) wear.settle(node, { seq, inherits: 0 });
      const worn = Number(!!loss && rules.counts('loses_content', keys));
      if (worn || rules.counts('many_files', keys)) wear.add(lease.family, { node, seq: seq - 1, worn });
    });
  }

  async #duplicates(deleted: Entry[], head: Commit, result: TreeState): Promise<Weight['duplicates']> {
    const { catalog, past } = this.#parts;
    const state = catalog.stateAt(head);
    const found = new Map<string, Entry[]>();
    await each(deleted.slice(0, MOST_DUPLICATES), ({ node, hash }) => {
      const holders = hash ? past.holdersOf(state, hash).now : [];
      const staying = holders
        .flatMap((holder) => result.byNode(holder.node) ?? [])
        .filter((entry) => entry.hash === hash);
      if (staying.length) found.set(node, staying);
    });
    return found;
  }
}
