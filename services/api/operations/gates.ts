import { z } from 'zod';
import { invalid } from '../../core/errors.ts';
import { rfc3339 } from '../../core/ledger/clock.ts';
import type { TreePath } from '../../core/paths.ts';
import { GATE_STATUSES, type Gate } from '../../core/proposals/gates.ts';
import type { PairingRequest } from '../../core/proposals/pairing.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { diffRequest } from './branches.ts';
import { memory, terms } from './leases.ts';
import { forgetNote, forgotten } from './memory.ts';
import { detailsOf, proposalDetails } from './proposals.ts';

const gate = z.object({
  gate_id: z.string(),
  kind: z.string(),
  status: z.enum(GATE_STATUSES),
  reasons: z.array(z.string()),
  reason_codes: z.array(z.string()),
  commit: z.string().optional(),
  proposal_id: z.string().optional(),
  lease_id: z.string(),
  role: z.string(),
  intent: z.string().optional().describe("The agent's own words"),
  code: z.string().optional().describe('For pairing: what the asking computer shows'),
  reason: z.string().optional().describe('What the person answered'),
  created_at: field.time,
});

function describe({ box }: Call, found: Gate): z.input<typeof gate> {
  const { id, kind, status, reasons, lease_id, proposal_id } = found;
  const pairing = kind === 'pairing' ? (found.request as PairingRequest) : undefined;
  const words = proposal_id ? box.proposals.find(proposal_id)?.intent : (pairing?.name ?? found.request.reason);
  return {
    ...{
      gate_id: id,
      kind,
      status,
      lease_id,
      role: pairing?.role ?? box.leases.get(lease_id).role,
      code: pairing?.code,
      created_at: rfc3339(found.created_at),
    },
    ...{
      commit: found.commit_id ?? undefined,
      proposal_id: proposal_id ?? undefined,
      reason: found.reason ?? undefined,
    },
    reasons: reasons.map(({ message, paths }) => (paths ? `${message} See ${paths.slice(0, 3).join(', ')}` : message)),
    reason_codes: reasons.map(({ code }) => code),
    intent: (words as string | null) ?? undefined,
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
    input: { status: z.enum([...GATE_STATUSES, 'all']).default('pending'), ...field.paging },
    output: { gates: z.array(gate), ...field.nextCursor },
    run(call, input) {
      const status = input.status === 'all' ? undefined : input.status;
      const { items, next_cursor } = field.page(
        input,
        field.count,
        (after, most) => call.box.gates.list(status, after, most),
        (item) => item.position,
      );
      return { gates: items.map((each) => describe(call, each)), next_cursor };
    },
  }),

  'operator/gates/show': operation({
    summary: 'Show a gate, with the proposal behind it',
    input: { gate_id: field.id, ...diffRequest },
    output: {
      ...gate.shape,
      gates: z.array(gate).describe('This gate, as gates/list gives it'),
      proposal: z.object(proposalDetails).optional(),
    },
    async run(call, input) {
      const found = call.box.gates.get(input.gate_id);
      const proposal = call.box.proposals.find(found.proposal_id ?? '');
      const shown = describe(call, found);
      return { ...shown, gates: [shown], proposal: proposal && (await detailsOf(call, proposal, input)) };
    },
  }),

  'operator/gates/approve': operation({
    summary: 'Approve a gate; a merge gate needs the commit that was shown, and a pairing gate needs grants',
    writes: true,
    input: { ...answer, ...pairedTerms.shape, password: field.password.optional() },
    output: {
      ...answered,
      lease_id: z.string().optional().describe('The lease that pairing made'),
      forgotten: z.object(forgotten).optional(),
    },
    async run(call, { gate_id, commit, reason, password, grants, exclude, ttl, role, memory }) {
      await call.confirmPerson(password);
      const { box, caller } = call;
      const found = box.gates.pending(gate_id);
      const decision = { by: caller.id, reason };
      const status = 'approved' as const;
      const chosen = { grants, exclude, ttl, role, memory };
      if (found.kind === 'pairing')
        return { status, lease_id: box.pairing.approve(found, call.lease, chosen, decision).lease.id };
      const [stray] = Object.entries(chosen).find(([, value]) => value !== undefined) ?? [];
      if (stray) throw invalid(stray, `only a pairing gate takes it, and this is a ${found.kind} gate.`);
      if (found.kind === 'merge')
        return { status, commit: (await box.review.approve(found, commit, decision)).merged_commit ?? undefined };
      if (found.kind === 'forget') {
        call.tree = box.leases.get(found.lease_id).tree;
        return { status, forgotten: await forgetNote(call, found.request.forget as TreePath) };
      }
      box.authority.approve(found, decision);
      return { status };
    },
  }),

  'operator/gates/deny': operation({
    summary: 'Deny a gate; the agent is given the reason',
    writes: true,
    input: answer,
    output: answered,
    async run({ box, caller }, { gate_id, reason }) {
      const found = box.gates.pending(gate_id);
      if (found.kind === 'merge') await box.review.deny(found, { by: caller.id, reason });
      else box.gates.close(found.id, 'denied', { by: caller.id, reason });
      return { status: 'denied' as const };
    },
  }),
};
