/** What the owner does with the work of branches that have ended. */
import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { describeBranch, describedBranch } from './branch-facts.ts';

const { branchName, count } = field;

export const endedBranchOperations = {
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
    output: describedBranch,
    async run(call, input) {
      const which = { name: input.branch, id: input.branch_id };
      return describeBranch(call, await call.box.endedBranches.recover(call.lease, which, input.name));
    },
  }),
};
