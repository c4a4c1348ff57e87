import { z } from 'zod';
import { CHECKS } from '../../core/review/checks.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { CONFLICTS } from '../../core/merge/conflicts.ts';
import { keyOf, type TreePath } from '../../core/base/paths.ts';
import { PROPOSAL_STATUSES, type Proposal } from '../../core/review/proposals.ts';
import { isMember, isOwner } from '../../core/trust/leases.ts';
import type { Call } from '../call.ts';
import { operation } from '../operation.ts';
import { diffOf, diffReply, diffRequest } from './branches.ts';
import * as field from '../fields.ts';

const { count } = field;
const strings = z.array(z.string());
const conflict = z.object({
  path: z.string(),
  kind: z.string(),
  cause: z.string(),
  patch: z.string().optional().describe("From main's side to the branch's"),
});

const outcome = {
  proposal_id: z.string(),
  status: z.enum(PROPOSAL_STATUSES),
  commit: z.string().describe("main's commit once merged; until then, the branch's commit that it is pinned to"),
  gate_id: z.string().optional(),
  reason: z.string().optional(),
  conflicts: z.array(conflict).optional(),
};

function outcomeOf({
  id,
  status,
  merged_commit,
  commit_id,
  gate_id,
  reason,
  conflicts,
}: Proposal): z.input<z.ZodObject<typeof outcome>> {
  return {
    proposal_id: id,
    status,
    commit: merged_commit ?? commit_id,
    gate_id: gate_id ?? undefined,
    reason: reason ?? undefined,
    conflicts:
      status === 'conflicted' ? conflicts.map(({ path, kind }) => ({ path, kind, cause: CONFLICTS[kind] })) : undefined,
  };
}

export const readSummary = z.object({ files: count, bytes: count, paths: strings.describe('The first hundred') });
export const checkResults = z.array(
  z.object({
    name: z.string(),
    passed: z.boolean(),
    required: z.boolean(),
    findings: z.array(z.object({ path: z.string(), line: count.optional(), message: z.string() })),
  }),
);

export const proposalDetails = {
  ...outcome,
  ...diffReply,
  branch: z.string(),
  intent: z.string().optional(),
  provenance: z.object({
    run_id: z.string(),
    lease_id: z.string(),
    role: z.string(),
    principal: z.string(),
    reads: readSummary,
    tainted: z.boolean(),
    tainted_by: strings.describe('As far as the caller may see'),
  }),
  checks: checkResults,
  labels: strings,
  left_out: strings.describe('What a stored Git repository ignores'),
  declined: z.object({ count, paths: strings }).optional().describe('What a person denied while approving the rest'),
};

export async function detailsOf(
  call: Call,
  proposal: Proposal,
  request: z.output<z.ZodObject<typeof diffRequest>>,
): Promise<z.input<z.ZodObject<typeof proposalDetails>>> {
  const { branches, proposals, leases } = call.box;
  const { lease_id, summary, intent } = proposal;
  const { run_id, principal, reads, labels, left_out, checks = [] } = summary;
  const taints = call.box.review.taintsOf(proposal);
  const tainted_by = taints.filter((path) => call.lease.scope.allows('list', keyOf(path as TreePath)));
  const branch = branches.get(proposal.branch);
  const result = outcomeOf(proposal);
  if (result.conflicts && request.patch && isOwner(call.lease)) {
    const at = request.at && keyOf(request.at);
    const sides = proposal.conflicts.map(({ key, main, branch }) =>
      key === (at ?? key) ? { before: main, after: branch } : {},
    );
    const patches = await call.box.patches.of(call.box.views.reader(call.lease, branch), branch, sides);
    result.conflicts = result.conflicts.map((each, index) => ({ ...each, patch: patches[index] }));
  }
  return {
    ...result,
    ...(await diffOf(call, branch, await proposals.changes(proposal), request)),
    branch: branch.name,
    intent: intent ?? undefined,
    checks,
    labels,
    left_out,
    declined: summary.declined,
    provenance: {
      run_id,
      lease_id,
      role: leases.get(lease_id).role,
      principal,
      reads,
      tainted: taints.length > 0,
      tainted_by,
    },
  };
}

export const proposalOperations = {
  'proposals/create': operation({
    summary: "Ask to merge the branch's changes into main",
    writes: true,
    input: {
      intent: field.intent,
      into: z.literal('main').optional(),
      checks: z.array(z.enum(CHECKS)).max(20).optional().describe('Besides those that the owner requires'),
      branch: field.branch,
    },
    output: { ...outcome, left_out: strings.optional(), checks: checkResults.optional() },
    async run(call, input) {
      const { review, proposals } = call.box;
      const proposal = await review.propose(call.lease, await call.branch(input.branch), input.intent, input.checks);
      const { left_out, checks } = proposal.summary;
      if (proposals.isEmpty(proposal)) call.notices.push('The branch had nothing to merge, so main is unchanged.');
      if (left_out.length)
        call.notices.push(`Left out because a .gitignore names them: ${left_out.slice(0, 10).join(', ')}.`);
      return {
        ...outcomeOf(proposal),
        left_out: left_out.length ? left_out : undefined,
        checks: checks?.length ? checks : undefined,
      };
    },
  }),

  'proposals/show': operation({
    summary: 'Show a proposal: its status, changes and provenance',
    input: { proposal_id: field.id, ...diffRequest },
    output: proposalDetails,
    run: (call, input) => detailsOf(call, call.box.review.get(call.lease, input.proposal_id), input),
  }),

  'proposals/withdraw': operation({
    summary: 'Withdraw a proposal; its changes stay in the branch',
    writes: true,
    input: { proposal_id: field.id },
    output: proposalDetails,
    async run(call, input) {
      const { review } = call.box;
      const proposal = await review.withdraw(review.get(call.lease, input.proposal_id), { by: call.caller.id });
      return detailsOf(call, proposal, z.object(diffRequest).parse({}));
    },
  }),

  'operator/proposals/list': operation({
    summary: 'List proposals, newest first',
    members: true,
    input: { status: z.enum(PROPOSAL_STATUSES).optional(), ...field.paging },
    output: {
      proposals: z.array(
        z.object({
          ...outcome,
          branch: z.string(),
          role: z.string(),
          intent: z.string().optional(),
          created_at: field.time,
        }),
      ),
      ...field.nextCursor,
    },
    run({ box, lease }, input) {
      const { items, next_cursor } = field.page(
        input,
        count,
        (before, most) =>
          box.proposals
            .list(input.status, before, isMember(lease) ? -1 : most)
            .filter(({ lease_id }) => box.trust.oversees(lease, lease_id)),
        (item) => item.position,
      );
      const proposals = items.map((each) => ({
        ...outcomeOf(each),
        branch: box.branches.get(each.branch).name,
        role: box.leases.get(each.lease_id).role,
        intent: each.intent ?? undefined,
        created_at: rfc3339(each.created_at),
      }));
      return { proposals, next_cursor };
    },
  }),

  'operator/proposals/resolve': operation({
    summary: 'Settle one conflict; after the last, the proposal merges or goes to its gate',
    members: true,
    writes: true,
    input: { proposal_id: field.id, ...field.resolutionFields },
    output: outcome,
    async run(call, input) {
      const { review } = call.box;
      return outcomeOf(
        await review.resolve(review.get(call.lease, input.proposal_id), field.resolutionOf(input), call.lease),
      );
    },
  }),
};
