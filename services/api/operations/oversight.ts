/** What a person does with the leases that they answer for. */
import pMap from 'p-map';
import { z } from 'zod';
import { DEFAULTS, LIMITS } from '../../core/base/limits.ts';
import { nameOf, type TreePath } from '../../core/base/paths.ts';
import { rfc3339 } from '../../core/base/time.ts';
import type { Lease } from '../../core/trust/leases.ts';
import type { Call } from '../call.ts';
import { operation } from '../operation.ts';
import { listBranch, listedBranch } from './branches.ts';
import { budgets, describe, described, issued, issuedBy, memory, terms } from './leases.ts';
import { readSummary } from './proposal-details.ts';
import * as field from '../fields.ts';

const { count } = field;
const MOST = { taints: 100, readers: 10 };
const strings = z.array(z.string());
const overseen = { ...described, exclude: strings, state: z.string() };

/** Or whoever had a login for its hour could stay for years. Undefined if nothing is asked. */
function confirmLasting(
  call: Call,
  { ttl = 0, password }: { ttl?: number; password?: string },
): Promise<void> | undefined {
  return ttl > DEFAULTS.leaseTtl && call.signIn?.kind === 'login' ? call.confirmPerson(password) : undefined;
}

function describeOverseen(lease: Lease): z.input<z.ZodObject<typeof overseen>> {
  return { ...describe(lease), exclude: lease.terms.exclude, state: lease.state };
}

export const oversightOperations = {
  'operator/leases/create': operation({
    summary: "Give a role a lease, and a branch at main's head",
    members: true,
    writes: true,
    input: { role: field.word, ...terms, run_id: field.word.optional(), memory, password: field.password.optional() },
    output: issued,
    // Not async, so that a lease that needs no password commits together with its idempotency key.
    run(call, { password, ...input }) {
      const grant = (): ReturnType<typeof issuedBy> =>
        issuedBy(call, call.box.authority.grant(call.lease, input.role, input));
      return confirmLasting(call, { ttl: input.ttl, password })?.then(grant) ?? grant();
    },
  }),

  'operator/leases/list': operation({
    summary: 'List the leases in force',
    members: true,
    input: {
      ended: z.boolean().optional().describe('Expired and revoked ones too'),
      top: z.boolean().optional().describe('Without children and runs'),
      ...field.paging,
    },
    output: { leases: z.array(z.object(overseen)), ...field.nextCursor },
    run({ box, tree, lease }, input) {
      const filter = { tree, ended: input.ended, top: input.top };
      const { items, next_cursor } = field.page(
        input,
        count,
        (after, most) => box.oversight.list(lease, filter, after, most),
        (item) => item.position,
      );
      return { leases: items.map(describeOverseen), next_cursor };
    },
  }),

  'operator/leases/inspect': operation({
    summary: 'Show a lease, what is left of its budgets, and the branches of it and its children',
    members: true,
    input: { lease_id: field.id },
    output: {
      ...overseen,
      budgets,
      daily_budgets: budgets,
      tainted_by: strings.describe('Of it or of any of its runs'),
      reads: z
        .array(readSummary.extend({ lease_id: z.string(), started_at: field.time, tainted_by: strings }))
        .describe('What it and its latest runs and children have read, newest first'),
      branches: z.array(listedBranch.extend({ used_at: field.time })),
      held_bytes: count.optional().describe('Once it has ended, what operator/leases/free would free'),
    },
    async run(call, input) {
      const { meter, labels, leases, reads, oversight } = call.box;
      const lease = oversight.lease(call.lease, input.lease_id);
      const line = leases.line(lease.id);
      const seen = (paths: string[]): string[] => oversight.nameable(call.lease, lease, paths as TreePath[]);
      return {
        ...describeOverseen(lease),
        budgets: meter.remaining(lease),
        daily_budgets: lease.terms.budgets,
        held_bytes: lease.state === 'active' ? undefined : (await call.box.leftovers.of(lease)).bytes,
        tainted_by: seen(labels.taintsAmong([lease.circle, ...line], MOST.taints)),
        reads: reads.readersAmong(line, MOST.readers).map((lease_id) => {
          const [{ circle, created_at }, summary] = [leases.get(lease_id), reads.summary(lease_id)];
          const tainted_by = seen(labels.taintsAmong([circle], MOST.taints));
          return { ...summary, paths: seen(summary.paths), lease_id, started_at: rfc3339(created_at), tainted_by };
        }),
        branches: await pMap(
          oversight.branchesOf(call.lease, lease),
          async (branch) => ({ ...(await listBranch(call, branch)), used_at: rfc3339(branch.touched_at) }),
          {
            concurrency: 1,
          },
        ),
      };
    },
  }),

  'operator/leases/browse': operation({
    summary: 'List a folder of main as a lease sees it, with what it may do to each entry',
    members: true,
    input: { lease_id: field.id, path: field.path.prefault('/'), ...field.paging },
    output: {
      entries: z.array(z.object({ name: z.string(), path: z.string(), type: z.string(), actions: strings })),
      ...field.nextCursor,
    },
    run(call, input) {
      const { oversight } = call.box;
      const lease = oversight.lease(call.lease, input.lease_id);
      const reader = oversight.viewOf(call.lease, lease, input.path);
      const { items, next_cursor } = field.page(
        input,
        z.string(),
        (after) => reader.list(input.path, after),
        (item) => nameOf(item.entry.key),
      );
      const entries = oversight
        .actionsOn(
          call.lease,
          lease,
          items.map(({ entry }) => entry),
        )
        .map(({ entry: { path, type }, actions }) => ({ name: nameOf(path), path, type, actions }));
      return { entries, next_cursor };
    },
  }),

  'operator/leases/renew': operation({
    summary: 'Give a lease a later end, counted from now; its token stays the same',
    writes: true,
    members: true,
    input: {
      lease_id: field.id,
      ttl: field.duration(LIMITS.leaseTtl),
      shorten: z.boolean().optional().describe('Even if the new end is sooner'),
      password: field.password.optional(),
    },
    output: overseen,
    async run(call, { lease_id, ttl, shorten, password }) {
      const { box, lease, notices } = call;
      await confirmLasting(call, { ttl, password });
      const before = box.oversight.lease(lease, lease_id);
      const after = box.authority.renew(before, ttl, shorten);
      if (after === before) notices.push('It already lasts longer, and is unchanged. To end it sooner, add "shorten".');
      return describeOverseen(after);
    },
  }),

  'operator/leases/revoke': operation({
    summary: 'End a lease and its children at once',
    writes: true,
    members: true,
    input: { lease_id: field.id },
    output: { revoked: strings, held_bytes: count.describe('What operator/leases/free would free') },
    async run(call, input) {
      const { authority, mounts, oversight, report } = call.box;
      const lease = oversight.lease(call.lease, input.lease_id);
      const revoked = authority.revoke(lease, call.caller.id);
      mounts.wake();
      await call.host.sharing?.sync().catch(report);
      const { bytes } = await call.box.leftovers.of(lease);
      if (bytes > 0) call.notices.push(`It still holds ${bytes} bytes. To free them: nas lease free ${lease.id}`);
      return { revoked, held_bytes: bytes };
    },
  }),

  'operator/leases/free': operation({
    summary:
      "Free an ended lease's unmerged work, and the earlier versions of what it alone wrote; main stays as it is",
    writes: true,
    input: { lease_id: field.id, password: field.password.optional() },
    output: { freed_bytes: count },
    async run(call, { lease_id, password }) {
      await call.requirePassword(password);
      return { freed_bytes: await call.box.leftovers.free(call.box.oversight.lease(call.lease, lease_id), password) };
    },
  }),

  'operator/leases/pause': operation({
    summary: 'Refuse every call of every lease, until resumed',
    writes: true,
    input: {},
    output: { paused: z.boolean() },
    run: ({ box }) => ({ paused: (box.trust.paused = true) }),
  }),

  'operator/leases/resume': operation({
    summary: 'Let paused leases work again',
    writes: true,
    input: {},
    output: { paused: z.boolean() },
    run: ({ box }) => ({ paused: (box.trust.paused = false) }),
  }),
};
