import { z } from 'zod';
import { invalid, NasError } from '../../core/errors.ts';
import { rfc3339 } from '../../core/ledger/clock.ts';
import { ancestorsOf, keyOf, ROOT, type PathKey, type TreePath } from '../../core/paths.ts';
import type { Wish } from '../../core/proposals/authority.ts';
import { GATE_STATUSES, type Gate } from '../../core/proposals/gates.ts';
import type { PairingRequest } from '../../core/proposals/pairing.ts';
import { isMember } from '../../core/trust/leases.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { diffRequest } from './branches.ts';
import { issuedBy, memory, terms } from './leases.ts';
import { forgetNote, forgotten } from './memory.ts';
import { detailsOf, proposalDetails } from './proposals.ts';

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
  intent: z.string().optional().describe("The agent's own words"),
  code: z.string().optional().describe('For pairing: what the asking computer shows'),
  reason: z.string().optional().describe('What the person answered'),
  created_at: field.time,
});

function describe({ box }: Call, found: Gate): z.input<typeof gate> {
  const { id, kind, status, reasons, lease_id, proposal_id } = found;
  const { grants, ttl, budgets, egress, forget } = found.request as Wish & { forget?: string };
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
    reason_counts: Object.fromEntries(reasons.flatMap(({ code, count }) => (count ? [[code, count]] : []))),
    asks: { grants, ttl_seconds: ttl && Math.ceil(ttl / 1000), budgets, egress, forget },
    intent: (words as string | null) ?? undefined,
  };
}

/** Anybody of the household may answer a request to pair, with folders of their own. */
function mayAnswer({ box, lease }: Call, { kind, lease_id }: Gate): boolean {
  return kind === 'pairing' || box.trust.oversees(lease, lease_id);
}

function gateFor(call: Call, id: string): Gate {
  const found = call.box.gates.get(id);
  if (mayAnswer(call, found)) return found;
  throw new NasError('not_found', `There is no gate ${id}. List the gates.`);
}

function declining(
  only: TreePath[] | undefined,
  except: TreePath[] | undefined,
): ((key: PathKey) => boolean) | undefined {
  const covering = (paths: TreePath[] = []): ((key: PathKey) => boolean) => {
    const keys = new Set(paths.map(keyOf));
    return (key) => [ROOT, ...ancestorsOf(key), key].some((each) => keys.has(each));
  };
  const [isChosen, isExcepted] = [covering(only ?? [ROOT]), covering(except)];
  return (only ?? except) && ((key) => !isChosen(key) || isExcepted(key));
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
        (after, most) =>
          call.box.gates.list(status, after, isMember(call.lease) ? -1 : most).filter((each) => mayAnswer(call, each)),
        (item) => item.position,
      );
      return { gates: items.map((each) => describe(call, each)), next_cursor };
    },
  }),

  'operator/gates/show': operation({
    summary: 'Show a gate, with the proposal behind it',
    members: true,
    input: { gate_id: field.id, ...diffRequest },
    output: {
      ...gate.shape,
      gates: z.array(gate).describe('This gate, as gates/list gives it'),
      proposal: z.object(proposalDetails).optional(),
    },
    async run(call, input) {
      const found = gateFor(call, input.gate_id);
      const proposal = call.box.proposals.find(found.proposal_id ?? '');
      const shown = describe(call, found);
      return { ...shown, gates: [shown], proposal: proposal && (await detailsOf(call, proposal, input)) };
    },
  }),

  'operator/gates/approve': operation({
    summary: 'Approve a gate; a merge gate needs the commit that was shown, and a pairing gate needs grants',
    members: true,
    writes: true,
    input: {
      ...answer,
      ...pairedTerms.shape,
      only: z
        .array(field.pathNamed('only'))
        .optional()
        .describe('Merge just the changes under these paths, and deny the rest'),
      except: z
        .array(field.pathNamed('except'))
        .optional()
        .describe('Deny the changes under these paths, and merge the rest'),
      password: field.password.optional(),
    },
    output: {
      ...answered,
      lease_id: z.string().optional().describe('The lease that pairing made'),
      forgotten: z.object(forgotten).optional(),
    },
    async run(call, { gate_id, commit, reason, password, grants, exclude, ttl, role, memory, only, except }) {
      await call.confirmPerson(password);
      const { box, caller } = call;
      const found = box.gates.pending(gateFor(call, gate_id).id);
      const decision = { by: caller.id, reason };
      const status = 'approved' as const;
      const chosen = { grants, exclude, ttl, role, memory };
      const isDeclined = declining(only, except);
      if (isDeclined && found.kind !== 'merge') throw invalid('only', 'only a merge can be approved in part.');
      if (found.kind === 'pairing')
        return { status, lease_id: issuedBy(call, box.pairing.approve(found, call.lease, chosen, decision)).lease_id };
      const [stray] = Object.entries(chosen).find(([, value]) => value !== undefined) ?? [];
      if (stray) throw invalid(stray, `only a pairing gate takes it, and this is a ${found.kind} gate.`);
      if (found.kind === 'merge') {
        const { merged_commit } = await box.review.approve(found, commit, call.lease, { reason, isDeclined });
        return { status, commit: merged_commit ?? undefined };
      }
      if (found.kind === 'forget') {
        call.tree = box.leases.get(found.lease_id).tree;
        return { status, forgotten: await forgetNote(call, found.request.forget as TreePath) };
      }
      box.authority.approve(found, call.lease, decision);
      return { status };
    },
  }),

  'operator/gates/deny': operation({
    summary: 'Deny a gate; the agent is given the reason',
    members: true,
    writes: true,
    input: answer,
    output: answered,
    async run(call, { gate_id, reason }) {
      const { box, caller } = call;
      const found = box.gates.pending(gateFor(call, gate_id).id);
      if (found.kind === 'merge') await box.review.deny(found, { by: caller.id, reason });
      else box.gates.close(found.id, 'denied', { by: caller.id, reason });
      return { status: 'denied' as const };
    },
  }),
};
