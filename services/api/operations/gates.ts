import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import type { Wish } from '../../core/access/authority.ts';
import { closingOf, phrasesOf } from '../../core/features/provenance/phrases.ts';
import { GATE_STATUSES, type Gate } from '../../core/review/gates.ts';
import type { PairingRequest } from '../../core/access/pairing.ts';
import { isOwner } from '../../core/trust/leases.ts';
import type { Call } from '../call.ts';
import { operation } from '../operation.ts';
import { diffRequest } from './branches.ts';
import { issuedBy, memory, terms } from './leases.ts';
import { describeForgotten, forgotten } from './memory.ts';
import { choice, intentPhrases, previewFor } from './proposal-details.ts';
import { detailsOf, proposalDetails } from './proposal-details.ts';
import * as field from '../fields.ts';

const gate = z.object({
  gate_id: z.string(),
  kind: z.string(),
  status: z.enum(GATE_STATUSES),
  reasons: z.array(z.string()),
  reason_codes: z.array(z.string()),
  reason_counts: z.record(z.string(), field.count).describe('By code, how many files each reason is about'),
  asks: z
    .object({
      grants: z.array(z.object({ path: z.string(), actions: z.array(z.string()) })),
      ttl_seconds: field.count,
      budgets: z.record(z.string(), field.count),
      egress: z.array(z.string()),
      forget: z.string(),
    })
    .partial()
    .describe('What a gate that is not a merge asks for'),
  commit: z.string().optional(),
  proposal_id: z.string().optional(),
  lease_id: z.string(),
  role: z.string(),
  person: z.string().optional().describe('The person who made the change, or for whom a request to pair is'),
  share_of: z.string().optional().describe('The person through whose share it was saved'),
  intent: z.string().optional().describe("The agent's own words"),
  intent_phrases: intentPhrases,
  code: z.string().optional().describe('For pairing: what the asking computer shows'),
  reason: z.string().optional().describe('What the person answered'),
  closing: z.string().optional().describe('The code of that reason, where the box itself closed the gate'),
  created_at: field.time,
});

function describe({ box }: Call, found: Gate): z.input<typeof gate> {
  const { id, kind, status, reasons, lease_id, proposal_id } = found;
  const { grants, ttl, budgets, egress, forget } = found.request as Wish & { forget?: string };
  const pairing = kind === 'pairing' ? (found.request as PairingRequest) : undefined;
  const proposal = box.proposals.find(proposal_id ?? '');
  const lease = box.leases.get(lease_id);
  const words = proposal ? proposal.intent : (pairing?.name ?? found.request.reason);
  return {
    gate_id: id,
    kind,
    status,
    lease_id,
    role: pairing?.role ?? lease.role,
    person: isOwner(lease) ? lease.principal : undefined,
    share_of: proposal?.summary.alarms && proposal.summary.principal,
    code: pairing?.code,
    created_at: rfc3339(found.created_at),
    commit: found.commit_id ?? undefined,
    proposal_id: proposal_id ?? undefined,
    reason: found.reason ?? undefined,
    closing: closingOf(found.reason),
    reasons: reasons.map(({ message, paths }) => (paths ? `${message} See ${paths.slice(0, 3).join(', ')}` : message)),
    reason_codes: reasons.map(({ code }) => code),
    reason_counts: Object.fromEntries(reasons.flatMap(({ code, count }) => (count ? [[code, count]] : []))),
    asks: { grants, ttl_seconds: ttl && Math.ceil(ttl / 1000), budgets, egress, forget },
    intent: (words as string | null) ?? undefined,
    intent_phrases: phrasesOf(proposal?.intent, lease.role),
  };
}

const answer = {
  gate_id: field.id,
  commit: field.id.optional().describe('The commit that gates/show gave'),
  reason: field.prose.optional(),
};
const pairedTerms = z
  .object({ grants: terms.grants, exclude: terms.exclude, ttl: terms.ttl, role: field.word, memory })
  .partial();
const answered = { status: z.enum(GATE_STATUSES), commit: z.string().optional() };

export const gateOperations = {
  'operator/gates/list': operation({
    summary: 'List gates, by default the pending ones',
    members: true,
    input: { status: z.enum([...GATE_STATUSES, 'all']).default('pending'), ...field.paging },
    output: { gates: z.array(gate), ...field.nextCursor },
    run(call, input) {
      const status = input.status === 'all' ? undefined : input.status;
      const { items, next_cursor } = field.page(
        input,
        field.count,
        (after, most) => call.box.answers.list(call.lease, status, after, most),
        (item) => item.position,
      );
      return { gates: items.map((each) => describe(call, each)), next_cursor };
    },
  }),

  'operator/gates/show': operation({
    summary: 'Show a gate, with what approving it would do to main',
    members: true,
    input: { gate_id: field.id, ...diffRequest, ...choice },
    output: {
      ...gate.shape,
      gates: z.array(gate).describe('This gate, as gates/list gives it'),
      proposal: z.object(proposalDetails).optional(),
    },
    async run(call, input) {
      const found = call.box.answers.get(call.lease, input.gate_id);
      const proposal = call.box.proposals.find(found.proposal_id ?? '');
      const preview = proposal && (await previewFor(call, proposal, input));
      const shown = describe(call, { ...found, reasons: preview?.weight?.reasons ?? found.reasons });
      return { ...shown, gates: [shown], proposal: proposal && (await detailsOf(call, proposal, input, preview)) };
    },
  }),

  'operator/gates/approve': operation({
    summary: 'Approve a gate; a merge gate needs the commit that was shown, and a pairing gate needs grants',
    members: true,
    writes: true,
    input: {
      ...answer,
      ...pairedTerms.shape,
      ...choice,
      preview: field.id.optional().describe('Refuse if approving would no longer do what gates/show gave with this'),
      remember: z
        .boolean()
        .optional()
        .describe('Add a rule, so that this role may rewrite the files that lose content here'),
      password: field.password.optional(),
    },
    output: {
      ...answered,
      lease_id: z.string().optional().describe('The lease that pairing made'),
      forgotten: z.object(forgotten).optional(),
    },
    async run(
      call,
      { gate_id, commit, reason, password, grants, exclude, ttl, role, memory, only, except, preview, remember },
    ) {
      await call.confirmPerson(password);
      const { box, caller, lease } = call;
      const approval = {
        commit,
        only,
        except,
        shown: preview,
        remember,
        terms: { grants, exclude, ttl, role, memory },
      };
      const outcome = await box.answers.approve(lease, gate_id, approval, { by: caller.id, reason });
      return {
        status: 'approved' as const,
        commit: outcome.commit,
        lease_id: outcome.issued && issuedBy(call, outcome.issued).lease_id,
        forgotten: outcome.forgotten && describeForgotten(outcome.forgotten.path, outcome.forgotten.holders),
      };
    },
  }),

  'operator/gates/deny': operation({
    summary: 'Deny a gate; the agent is given the reason',
    members: true,
    writes: true,
    input: answer,
    output: answered,
    async run({ box, caller, lease }, { gate_id, reason }) {
      await box.answers.deny(lease, gate_id, { by: caller.id, reason });
      return { status: 'denied' as const };
    },
  }),
};
