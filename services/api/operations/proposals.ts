import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { phrasesOf } from '../../core/features/provenance/phrases.ts';
import { SIDES } from '../../core/formats/hunks.ts';
import { CHECKS } from '../../core/review/checks.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { PROPOSAL_STATUSES } from '../../core/review/proposals.ts';
import { isMember } from '../../core/trust/leases.ts';
import { operation } from '../operation.ts';
import { diffOf, diffReply, diffRequest } from './branches.ts';
import * as field from '../fields.ts';
import {
  checkResults,
  choice,
  detailsOf,
  intentPhrases,
  outcome,
  outcomeOf,
  proposalDetails,
} from './proposal-details.ts';

const { count } = field;
const strings = z.array(z.string());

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
    output: {
      ...outcome,
      left_out: strings.optional(),
      checks: checkResults.optional(),
      unchanged: z.boolean().optional().describe('There was nothing to merge'),
    },
    async run(call, input) {
      const { review, proposals } = call.box;
      const proposal = await review.propose(call.lease, await call.branch(input.branch), input.intent, input.checks);
      const { left_out, checks } = proposal.summary;
      const unchanged = proposals.isEmpty(proposal) || undefined;
      if (unchanged) call.notices.push('The branch had nothing to merge, so main is unchanged.');
      if (left_out.length)
        call.notices.push(`Left out because a .gitignore names them: ${left_out.slice(0, 10).join(', ')}.`);
      return {
        ...outcomeOf(proposal),
        left_out: left_out.length ? left_out : undefined,
        checks: checks?.length ? checks : undefined,
        unchanged,
      };
    },
  }),

  'proposals/show': operation({
    summary: 'Show a proposal: its status, changes and provenance',
    input: { proposal_id: field.id, ...diffRequest, ...choice },
    output: proposalDetails,
    run: (call, input) => detailsOf(call, call.box.review.get(call.lease, input.proposal_id), input),
  }),

  'proposals/withdraw': operation({
    summary: 'Withdraw a proposal; its changes stay in the branch',
    writes: true,
    input: {
      proposal_id: field.id,
      reason: field.prose.optional().describe('For the agent, from a person who sends it back'),
    },
    output: proposalDetails,
    async run(call, input) {
      const { review } = call.box;
      // The next run is told a reason as a person's words, which taint nothing.
      const isByAgent = call.caller.kind === 'lease';
      if (input.reason && isByAgent) call.notices.push('Only a person gives a reason, so yours is not kept.');
      const proposal = await review.withdraw(review.get(call.lease, input.proposal_id), {
        by: call.caller.id,
        reason: isByAgent ? undefined : input.reason,
        isByAgent,
      });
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
          principal: z.string(),
          intent: z.string().optional(),
          intent_phrases: intentPhrases,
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
        principal: box.leases.get(each.lease_id).principal,
        intent: each.intent ?? undefined,
        intent_phrases: phrasesOf(each.intent, box.leases.get(each.lease_id).role),
        created_at: rfc3339(each.created_at),
      }));
      return { proposals, next_cursor };
    },
  }),

  'operator/proposals/resolve': operation({
    summary: 'Settle one conflict; after the last, the proposal merges or goes to its gate',
    members: true,
    writes: true,
    input: {
      proposal_id: field.id,
      ...field.resolutionFields,
      hunks: z
        .array(z.enum(SIDES))
        .max(LIMITS.pageEntries)
        .optional()
        .describe('A side for each place where they clash, with take main or branch'),
      against: field.id.optional().describe("Refuse if main's side is no longer the one that this names"),
      reason: field.prose.optional().describe('For the agent'),
      dry_run: z.boolean().optional().describe('Change nothing, and give what the proposal would then do to main'),
    },
    output: {
      ...outcome,
      changes: diffReply.changes.optional(),
      text: z.string().optional().describe('With dry_run, the file as it would be'),
    },
    async run(call, input) {
      const { review, previews } = call.box;
      const { hunks, against, reason, take } = input;
      if (hunks && take !== 'main' && take !== 'branch')
        throw invalid('hunks', 'give it only with take main or branch.');
      const [proposal, answer] = [
        review.get(call.lease, input.proposal_id),
        { ...field.resolutionOf(input), hunks, against, reason },
      ];
      if (!input.dry_run) return outcomeOf(await review.resolve(proposal, answer, call.lease));
      const answered = await review.withAnswer(proposal, answer, call.lease);
      const { effects, contents, conflicts } = await previews.glance(answered);
      const text = await previews.joinedText({ ...answered, resolutions: proposal.resolutions }, answer);
      const { changes } = await diffOf(call, contents, effects, z.object(diffRequest).parse({ patch: true }));
      const status = conflicts.length ? 'conflicted' : proposal.status;
      return { ...outcomeOf({ ...proposal, status, conflicts }), changes, text };
    },
  }),

  'operator/proposals/retry': operation({
    summary: 'Judge a conflicted proposal again, against main as it is now',
    members: true,
    writes: true,
    input: { proposal_id: field.id },
    output: outcome,
    async run({ box: { review }, lease }, input) {
      return outcomeOf(await review.resolve(review.get(lease, input.proposal_id), undefined, lease));
    },
  }),
};
