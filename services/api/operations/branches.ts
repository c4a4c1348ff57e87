import pMap from 'p-map';
import { z } from 'zod';
import type { Branch } from '../../core/branches/branches.ts';
import { summarize, type Change } from '../../core/catalog/changes.ts';
import { present } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { keyOf } from '../../core/base/paths.ts';
import { Contents } from '../../core/catalog/contents.ts';
import type { Weight } from '../../core/review/scales.ts';
import type { Call } from '../call.ts';
import { operation } from '../operation.ts';
import * as field from '../fields.ts';

const { branch, branchName, count } = field;
const checkpointName = z.string().trim().normalize().min(1).max(200);

const described = {
  branch: z.string(),
  base_commit: z.string(),
  expires_at: field.time,
  quota_bytes: count,
  run_id: z.string(),
};

function describe({ box }: Call, found: Branch): z.input<z.ZodObject<typeof described>> {
  const { name, expires_at, quota_bytes, run_id } = found;
  return {
    branch: name,
    base_commit: box.diffs.baseOf(found).id,
    expires_at: rfc3339(expires_at),
    quota_bytes,
    run_id,
  };
}

export const listedBranch = z.object({
  ...described,
  current: z.boolean(),
  lease_id: z.string(),
  role: z.string(),
  kind: z.string(),
  task: z.string().optional(),
  unmerged: count.describe('How many changes'),
  waiting: z.boolean().describe('Whether a proposal of it is open'),
});

export async function listBranch(call: Call, found: Branch): Promise<z.input<typeof listedBranch>> {
  const { diffs, leases, proposals } = call.box;
  const { id, lease_id, kind, task } = found;
  return {
    ...describe(call, found),
    current: id === call.lease.branch,
    lease_id,
    role: leases.get(lease_id).role,
    kind,
    task: task ?? undefined,
    waiting: proposals.openOn(id).length > 0,
    unmerged: await diffs.countUnmerged(found),
  };
}

export const diffRequest = {
  at: field.pathNamed('at').optional().describe('Only the change at this path'),
  patch: z.boolean().default(false).describe('Add a unified diff for each text file'),
  ...field.paging,
};

const kind = z.enum(['added', 'modified', 'deleted', 'renamed']);
export const diffReply = {
  changes: z.array(
    z.object({
      path: z.string(),
      kind,
      from: z.string().optional().describe('Its earlier path. A folder that is renamed takes along all that it holds'),
      type: z.string(),
      size: count,
      mode: z.object({ from: count, to: count }).optional(),
      emptied: z.boolean().optional(),
      same_bytes: z.boolean().optional(),
      stays: z.boolean().optional().describe('It keeps its path while its folder moves, being hidden from the lease'),
      target: z.string().optional().describe('Of a symbolic link'),
      patch: z.string().optional(),
      copy_at: z.string().optional().describe('At a gate, of a file that is deleted: where an identical one stays'),
    }),
  ),
  totals: z.record(kind, count).describe('Over all pages'),
  ...field.nextCursor,
};

/** `source` is the branch that has the changes or, for what main has or would have, where their bytes are. */
export async function diffOf(
  call: Call,
  source: Branch | Contents | undefined,
  changes: Change[],
  request: z.output<z.ZodObject<typeof diffRequest>>,
  duplicates?: Weight['duplicates'],
): Promise<z.input<z.ZodObject<typeof diffReply>>> {
  const { views, diffs, patches } = call.box;
  const of = source instanceof Contents ? undefined : source;
  const reader = views.reader(call.lease, of);
  const shown = await diffs.shown(reader, changes, request.at && keyOf(request.at));
  const { items, next_cursor } = field.pageOf(request, shown.changes);
  const texts = !request.patch
    ? []
    : await (of ? patches.of(reader, of, items) : patches.from(reader, source as Contents | undefined, items));
  const copyOf = ({ before }: Change): string | undefined =>
    duplicates?.get(before?.node ?? '')?.find(({ key }) => reader.lease.scope.allows('read', key))?.path;
  return {
    changes: items.map((change, index) => ({ ...summarize(change), patch: texts[index], copy_at: copyOf(change) })),
    totals: shown.totals,
    next_cursor,
  };
}

export const branchOperations = {
  'branches/create': operation({
    summary: 'Create a branch, and make it the current one',
    writes: true,
    input: {
      name: branchName,
      from: branchName.optional().describe('main (the default), or one of your branches'),
      ttl: field.duration(LIMITS.branchTtl).optional(),
      quota_bytes: field.size.optional(),
      attempts: z
        .number()
        .int()
        .min(1)
        .max(LIMITS.branchesPerLease)
        .optional()
        .describe('Make NAME/1 to NAME/N; merging one discards the rest'),
      kind: z
        .enum(['run', 'import', 'personal'])
        .optional()
        .describe("import and personal are a person's own, and do not become current"),
      password: field.password.optional(),
    },
    output: { ...described, attempts: z.array(z.string()).optional() },
    async run(call, input) {
      if (input.kind === 'personal') await call.confirmPerson(input.password);
      const created = await call.box.runs.create(call.lease, input);
      return {
        ...describe(call, present(created[0], 'branch')),
        attempts: input.attempts ? created.map(({ name }) => name) : undefined,
      };
    },
  }),

  'branches/list': operation({
    summary: 'List your branches',
    input: field.paging,
    output: {
      branches: z.array(listedBranch),
      ...field.nextCursor,
    },
    async run(call, input) {
      const { lease } = call;
      const { items, next_cursor } = field.pageOf(input, call.box.runs.list(lease));
      return { branches: await pMap(items, (each) => listBranch(call, each), { concurrency: 1 }), next_cursor };
    },
  }),

  'branches/switch': operation({
    summary: 'Make a branch the current one',
    writes: true,
    input: { branch: branchName },
    output: { branch: z.string() },
    run: (call, input) => ({ branch: call.box.runs.switch(call.lease, input.branch)?.name ?? input.branch }),
  }),

  'branches/update': operation({
    summary: 'Merge main into the branch',
    writes: true,
    input: { branch, resolve: field.resolve },
    output: described,
    run: (call, input) =>
      call.changing(input.branch, async (found) =>
        describe(call, await call.box.revisions.update(call.lease, found, input.resolve)),
      ),
  }),

  'branches/discard': operation({
    summary: 'End a branch without merging it',
    writes: true,
    input: { branch },
    output: { branch: z.string() },
    async run(call, input) {
      const { branches, runs, trust } = call.box;
      const { id, name } =
        input.branch === 'main'
          ? trust.authorizeBranchWrite<Branch>(call.lease, undefined)
          : await call.branch(input.branch);
      await branches.queue(id, (found) => runs.end(found, 'discarded'));
      return { branch: name };
    },
  }),

  'branches/diff': operation({
    summary: 'Show what the branch has not merged',
    input: { branch, ...diffRequest },
    output: diffReply,
    async run(call, input) {
      const found = await call.branch(input.branch);
      return diffOf(call, found, await call.box.diffs.unmerged(found), input);
    },
  }),

  'checkpoints/create': operation({
    summary: 'Name the branch as it is now',
    writes: true,
    input: { name: checkpointName, branch },
    output: { commit: z.string() },
    run: (call, input) =>
      call.changing(input.branch, async (found) => ({
        commit: (await call.box.revisions.createCheckpoint(found, input.name)).id,
      })),
  }),

  'checkpoints/restore': operation({
    summary: 'Undo what the branch changed since a checkpoint',
    writes: true,
    input: { name: checkpointName, branch, resolve: field.resolve },
    output: { commit: z.string() },
    run: (call, input) =>
      call.changing(input.branch, async (found) => ({
        commit: (await call.box.revisions.restore(call.lease, found, input.name, input.resolve)).id,
      })),
  }),

  'checkpoints/delete': operation({
    summary: 'Delete a checkpoint, freeing the quota that it holds',
    writes: true,
    input: { name: checkpointName, branch },
    output: { commit: z.string() },
    run: (call, input) =>
      call.changing(input.branch, (found) => {
        call.box.branches.untidy.add(found.id);
        return { commit: call.box.revisions.deleteCheckpoint(found, input.name).id };
      }),
  }),

  'checkpoints/list': operation({
    summary: "List the branch's checkpoints",
    input: { branch, ...field.paging },
    output: {
      checkpoints: z.array(z.object({ name: z.string(), commit: z.string(), created_at: field.time })),
      ...field.nextCursor,
    },
    async run(call, input) {
      const { items, next_cursor } = field.pageOf(
        input,
        call.box.revisions.checkpoints(await call.branch(input.branch)),
      );
      const checkpoints = items.map(({ name, commit_id, created_at }) => ({
        name,
        commit: commit_id,
        created_at: rfc3339(created_at),
      }));
      return { checkpoints, next_cursor };
    },
  }),

  'operator/branches/ended': operation({
    summary: 'List expired and discarded branches whose unmerged work can still be recovered',
    input: field.paging,
    output: {
      branches: z.array(
        z.object({
          branch_id: count,
          branch: z.string(),
          state: z.string(),
          lease_id: z.string(),
          recoverable_until: field.time,
        }),
      ),
      ...field.nextCursor,
    },
    run(call, input) {
      const { items, next_cursor } = field.pageOf(input, call.box.endedBranches.list(call.lease.tree));
      const branches = items.map(({ id, name, state, lease_id, expires_at }) => ({
        branch_id: id,
        branch: name,
        state,
        lease_id,
        recoverable_until: rfc3339(expires_at),
      }));
      return { branches, next_cursor };
    },
  }),

  'operator/branches/purge': operation({
    summary: "Free an ended branch's space now, giving up its unmerged work",
    writes: true,
    input: { branch_id: count, password: field.password.optional() },
    output: { branch: z.string() },
    async run(call, input) {
      await call.requirePassword(input.password);
      const ended = await call.box.endedBranches.purge(call.lease.tree, input.branch_id);
      return { branch: ended.name };
    },
  }),

  'operator/branches/recover': operation({
    summary: 'Take over an ended branch, as your current one',
    writes: true,
    input: {
      branch: branchName,
      branch_id: count.optional().describe('Which, if several had the name'),
      name: branchName.optional().describe('A new name'),
    },
    output: described,
    async run(call, input) {
      const which = { name: input.branch, id: input.branch_id };
      return describe(call, await call.box.endedBranches.recover(call.lease, which, input.name));
    },
  }),
};
