import pMap from 'p-map';
import { z } from 'zod';
import type { Branch } from '../../core/branches/branches.ts';
import { inherit, leftBranch, takeUp } from '../../core/access/succession.ts';
import { leftWork } from '../../core/features/briefing/briefing.ts';
import { countedChanges, proposable } from '../../core/view/proposable.ts';
import { subjectOf, summarize, type Change } from '../../core/catalog/changes.ts';
import { present } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { keyOf } from '../../core/base/paths.ts';
import { Contents } from '../../core/catalog/contents.ts';
import type { Weight } from '../../core/review/scales.ts';
import type { Call } from '../call.ts';
import { operation } from '../operation.ts';
import * as field from '../fields.ts';
import { describeBranch, describedBranch } from './branch-facts.ts';
import { endedBranchOperations } from './ended-branches.ts';

const { branch, branchName, count } = field;
const MOST_LEFT_OUT = 10;
const checkpointName = field.composed(200).min(1).max(200);

export const listedBranch = z.object({
  ...describedBranch,
  current: z.boolean(),
  lease_id: z.string(),
  role: z.string(),
  kind: z.string(),
  task: z.string().optional(),
  unmerged: count.describe('How many changes'),
  waiting: z.boolean().describe('Whether a proposal of it is open'),
  left: z.boolean().optional().describe('An earlier run left it. Switching to it takes it up'),
});

export async function listBranch(call: Call, found: Branch): Promise<z.input<typeof listedBranch>> {
  const { leases, proposals } = call.box;
  const { id, lease_id, kind, task } = found;
  return {
    ...describeBranch(call, found),
    current: id === call.lease.branch,
    lease_id,
    role: leases.get(lease_id).role,
    kind,
    task: task ?? undefined,
    waiting: proposals.openOn(id).length > 0,
    unmerged: (await countedChanges(call.box, found)).length,
  };
}

export const diffRequest = {
  at: field.pathNamed('at').optional().describe('Only the change at this path'),
  patch: z.boolean().default(false).describe('Add a unified diff for each text file or document'),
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
  if (of) await inherit(call.box, call.lease, of);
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
    output: { ...describedBranch, attempts: z.array(z.string()).optional() },
    async run(call, input) {
      if (input.kind === 'personal') await call.confirmPerson(input.password);
      const created = await call.box.runs.create(call.lease, input);
      return {
        ...describeBranch(call, present(created[0], 'branch')),
        attempts: input.attempts ? created.map(({ name }) => name) : undefined,
      };
    },
  }),

  'branches/list': operation({
    summary: 'List your branches, then those that your earlier runs left',
    input: field.paging,
    output: {
      branches: z.array(listedBranch),
      ...field.nextCursor,
    },
    async run(call, input) {
      const { lease, box } = call;
      const all = [
        ...box.runs.list(lease).map((found) => ({ found, left: undefined })),
        ...(await leftWork(box, lease)).map(({ branch: found, name }) => ({ found: { ...found, name }, left: true })),
      ];
      const { items, next_cursor } = field.pageOf(input, all);
      const branches = await pMap(items, async ({ found, left }) => ({ ...(await listBranch(call, found)), left }), {
        concurrency: 1,
      });
      return { branches, next_cursor };
    },
  }),

  'branches/switch': operation({
    summary: 'Make a branch the current one, or take up one that an earlier run left',
    writes: true,
    input: { branch: branchName },
    output: { branch: z.string() },
    run(call, input) {
      const left = leftBranch(call.box, call.lease, input.branch);
      if (!left) return { branch: call.box.runs.switch(call.lease, input.branch)?.name ?? input.branch };
      return takeUp(call.box, call.lease, left).then(({ name }) => {
        call.notices.push(
          'It is now yours. See its work with branches/diff, and what was denied with checkpoints/list.',
        );
        if (left.isTainted) call.notices.push('Its run had read external content, so this run is now tainted too.');
        return { branch: name };
      });
    },
  }),

  'branches/update': operation({
    summary: 'Merge main into the branch',
    writes: true,
    input: { branch, resolve: field.resolve },
    output: describedBranch,
    run: (call, input) =>
      call.changing(input.branch, async (found) =>
        describeBranch(call, await call.box.revisions.update(call.lease, found, input.resolve)),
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
    output: {
      ...diffReply,
      left_out: z.array(z.string()).optional().describe('The first of what a stored Git repository ignores'),
    },
    async run(call, input) {
      const found = leftBranch(call.box, call.lease, input.branch)?.branch ?? (await call.branch(input.branch));
      const { changes, ignored } = await proposable(call.box, found);
      const diff = await diffOf(call, found, changes, input);
      const seen = await call.box.views.reader(call.lease, found).visible(ignored);
      const left_out = seen.slice(0, MOST_LEFT_OUT).map((change) => subjectOf(change).path);
      return { ...diff, left_out: left_out.length ? left_out : undefined };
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
      const found = leftBranch(call.box, call.lease, input.branch)?.branch ?? (await call.branch(input.branch));
      await inherit(call.box, call.lease, found);
      const { items, next_cursor } = field.pageOf(input, call.box.revisions.checkpoints(found));
      const checkpoints = items.map(({ name, commit_id, created_at }) => ({
        name,
        commit: commit_id,
        created_at: rfc3339(created_at),
      }));
      return { checkpoints, next_cursor };
    },
  }),

  ...endedBranchOperations,
};
