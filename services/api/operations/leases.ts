import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { LIMITS } from '../../core/base/limits.ts';
import type { Issued } from '../../core/access/authority.ts';
import { brief } from '../../core/features/briefing/briefing.ts';
import { gateError } from '../../core/review/gates.ts';
import { isMember, type Lease } from '../../core/trust/leases.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { sharePage, standing, standingOf } from './standing.ts';

const { count } = field;
const strings = z.array(z.string());
const ttl = field.duration(LIMITS.leaseTtl).optional();
export const budgets = z.object({ read_bytes: count, write_bytes: count, requests: count });

export const memory = z.boolean().optional().describe("False withholds the role's folder of notes");

export const terms = {
  grants: field.grants,
  exclude: field.exclude.optional().describe('Paths inside the grants that stay hidden'),
  ttl,
  budgets: field.budgets.optional().describe('Per day'),
  quota_bytes: field.size.optional(),
  requests_per_minute: z.number().int().min(1).optional(),
  egress: field.egress.optional().describe("Hosts that the agent's runtime may let it reach"),
};

export const issued = {
  lease_id: z.string(),
  token: z.string(),
  run_id: z.string(),
  branch: z.string(),
  expires_at: field.time,
};

export function issuedBy(call: Call, { lease, token, branch }: Issued): z.input<z.ZodObject<typeof issued>> {
  if (isMember(call.lease)) call.box.people.refresh(call.lease.principal);
  return {
    lease_id: lease.id,
    token,
    run_id: lease.run_id,
    branch: branch.name,
    expires_at: rfc3339(lease.expires_at),
  };
}

/** Without exclusions: their names are outside the lease. */
export const described = {
  lease_id: z.string(),
  parent_id: z.string().optional(),
  role: z.string(),
  run_id: z.string(),
  principal: z.string(),
  tree: z.string(),
  grants: z.array(z.object({ path: z.string(), actions: strings })),
  egress: strings,
  memory: z.string().optional().describe("The folder of its role's notes"),
  quota_bytes: count,
  expires_at: field.time,
};

export function describe({
  id,
  parent,
  role,
  run_id,
  principal,
  tree,
  terms,
  expires_at,
}: Lease): z.input<z.ZodObject<typeof described>> {
  const { grants, egress, quota_bytes, memory } = terms;
  return {
    lease_id: id,
    parent_id: parent ?? undefined,
    role,
    run_id,
    principal,
    tree,
    grants,
    egress,
    memory,
    quota_bytes,
    expires_at: rfc3339(expires_at),
  };
}

export const leaseOperations = {
  'leases/show': operation({
    summary: 'Show your lease, its branch, what is left of its budgets, its gates, and what earlier runs left',
    input: field.paging,
    output: {
      ...described,
      branch: z.string(),
      budgets: budgets.describe('What is left today'),
      daily_budgets: budgets,
      tainted: z.boolean(),
      ...standing,
      ...field.nextCursor,
    },
    async run(call, input) {
      const { meter, labels, leases } = call.box;
      call.keepsBase = true;
      const { branch } = await call.reader(undefined);
      const lease = leases.get(call.lease.id);
      const { grants, egress, ...rest } = describe(lease);
      const lists = sharePage(input, { grants, egress, ...(await standingOf(call.box, lease)) });
      if (lists.next_cursor) call.notices.push('Its lists are cut short. Pass next_cursor as cursor for the rest.');
      return {
        ...rest,
        branch: branch?.name ?? 'main',
        budgets: meter.remaining(lease),
        daily_budgets: lease.terms.budgets,
        tainted: labels.taints(lease).length > 0,
        ...lists,
        left_work: lists.left_work.length ? lists.left_work : undefined,
      };
    },
  }),

  'leases/attenuate': operation({
    summary: 'Make a narrower child lease, with a branch of its own',
    writes: true,
    input: terms,
    output: issued,
    run: (call, input) => issuedBy(call, call.box.authority.attenuate(call.lease, input)),
  }),

  'leases/start_run': operation({
    summary: 'Start a run of its own for one process: a child lease with the same terms, and a branch',
    writes: true,
    input: { briefing: z.boolean().default(true).describe('Tell it, as the notice, what happened since earlier runs') },
    output: issued,
    async run(call, { briefing }) {
      const { box } = call;
      const run = box.idempotency.step('run', () => issuedBy(call, box.authority.startRun(call.lease)));
      const news = briefing && (await brief(box, box.leases.get(run.lease_id)).catch(box.report));
      if (news) call.notices.push(news);
      return run;
    },
  }),

  'leases/end_run': operation({
    summary: 'End this run; its unmerged work stays for the owner and for later runs',
    writes: true,
    input: {},
    output: { lease_id: z.string() },
    run({ box, lease }) {
      box.authority.endRun(lease);
      return { lease_id: lease.id };
    },
  }),

  'leases/end_expired_run': operation({
    summary: 'End a run whose lease has expired, so that a renewal leaves its work to later runs',
    public: true,
    input: { run_token: z.string().max(200) },
    output: {},
    run({ box }, { run_token }) {
      box.authority.endLapsedRun(run_token);
      return {};
    },
  }),

  'leases/request': operation({
    summary: 'Ask a person for more authority, for egress, or to forget a note; the answer is the error gate_required',
    writes: true,
    input: {
      reason: field.prose.min(1),
      grants: field.grants.optional(),
      ttl,
      budgets: terms.budgets,
      egress: terms.egress,
      forget: field.pathNamed('forget').optional().describe('The path of a note'),
    },
    output: {},
    async run(call, { reason, grants, ttl, budgets, egress, forget }) {
      const wantsMore = grants ?? ttl ?? (Object.keys(budgets ?? {}).length || egress?.length);
      if (forget && wantsMore) throw invalid('forget', 'ask for it on its own.');
      if (forget) throw gateError(call.box.forgetting.ask(await call.reader(undefined), forget, reason));
      if (!wantsMore) throw invalid('grants', 'say what you need, with one of grants, ttl, budgets, egress or forget.');
      throw gateError(call.box.authority.ask(call.lease, { reason, grants, ttl, budgets, egress }));
    },
  }),
};
