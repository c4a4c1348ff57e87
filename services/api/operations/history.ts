import { z } from 'zod';
import { summarize } from '../../core/catalog/changes.ts';
import type { Commit } from '../../core/catalog/catalog.ts';
import { invalid } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { keyOf } from '../../core/base/paths.ts';
import { fold } from '../../core/features/search/words.ts';
import { operation } from '../operation.ts';
import { diffReply } from './branches.ts';
import * as field from '../fields.ts';

const { count, path } = field;
const text = z.string().optional();
const to = field.pathNamed('to').optional().describe('Restore to this path instead');

export const commit = z.object({
  commit: z.string(),
  time: field.time,
  run_id: text,
  lease_id: text,
  principal: text,
  intent: text,
  proposal_id: text,
  approved_by: text,
  kept: z.boolean().describe('Whether its files can still be read'),
});

export function describeCommit(found: Commit): z.input<typeof commit> {
  const names = ['run_id', 'lease_id', 'principal', 'intent', 'proposal_id', 'approved_by'] as const;
  const provenance = Object.fromEntries(names.map((name) => [name, found[name] ?? undefined]));
  return { commit: found.id, time: rfc3339(found.time), ...provenance, kept: found.kept === 1 };
}

export const historyOperations = {
  'operator/trash/list': operation({
    summary: 'List what was deleted from main, newest first',
    members: true,
    input: { query: z.string().max(1000).optional().describe('Part of a path'), ...field.paging },
    output: {
      entries: z.array(
        z.object({
          entry_id: z.string(),
          path: z.string(),
          type: z.string(),
          files: count,
          bytes: count,
          deleted_at: field.time,
          expires_at: field.time,
          commit: z.string().describe('The merge that deleted it'),
          held_in: z.string().describe('A commit in which it can be read'),
        }),
      ),
      ...field.nextCursor,
    },
    run({ box, lease }, input) {
      const { items, next_cursor } = field.page(
        input,
        count,
        (before, most) =>
          box.trash
            .visibleTo(lease, before, input.query ? -1 : most)
            .filter(({ key }) => fold(key).includes(fold(input.query?.trim() ?? ''))),
        (item) => item.position,
      );
      const entries = items.map(({ id, path, type, files, bytes, deleted_at, expires_at, deleted_by, held_in }) => ({
        entry_id: id,
        path,
        type,
        files,
        bytes,
        commit: deleted_by,
        held_in,
        deleted_at: rfc3339(deleted_at),
        expires_at: rfc3339(expires_at),
      }));
      return { entries, next_cursor };
    },
  }),

  'operator/trash/restore': operation({
    summary: 'Bring a file or folder back from the trash; never overwrites',
    members: true,
    writes: true,
    input: { path: path.optional(), entry_id: field.id.optional(), to },
    output: { path: z.string(), commit: z.string() },
    async run({ box, lease }, input) {
      const which = input.entry_id ? { id: input.entry_id } : input.path && { path: input.path };
      if (!which || (input.entry_id && input.path)) throw invalid('entry_id', 'give either it or a path.');
      const restored = await box.undo.restoreFromTrash(lease, which, input.to);
      return { path: restored.path, commit: restored.commit.id };
    },
  }),

  'operator/trash/empty': operation({
    summary: 'Empty the trash for good. Earlier versions of other files go too, unless a snapshot keeps them',
    writes: true,
    input: { password: field.password.optional() },
    output: { entries: count, destroyed: count, kept: count.describe('Snapshots that a name or a branch still keeps') },
    async run(call, { password }) {
      await call.requirePassword(password);
      return call.box.snapshots.emptyTrash(call.lease.tree, password);
    },
  }),

  'operator/commits/list': operation({
    summary: "List main's merges, or those that touched a path, newest first",
    members: true,
    input: { path: path.prefault('/'), ...field.paging },
    output: { commits: z.array(commit.extend({ role: text })), ...field.nextCursor },
    run({ box, lease }, input) {
      const { items, next_cursor } = field.page(
        input,
        count,
        (before, most) => box.commitLog.touching(lease, keyOf(input.path), before, most),
        (item) => item.seq,
      );
      const commits = items.map((found) => ({
        ...describeCommit(found),
        role: box.leases.find(found.lease_id ?? '')?.role,
      }));
      return { commits, next_cursor };
    },
  }),

  'operator/commits/show': operation({
    summary: 'Show a merge and what it changed',
    members: true,
    input: { commit: field.id, ...field.paging },
    output: {
      ...commit.shape,
      changes: diffReply.changes,
      run_merges: count.describe('How many merges its run has made'),
      ...field.nextCursor,
    },
    async run({ box, lease }, input) {
      const { commit: found, changes } = await box.commitLog.show(lease, input.commit);
      const { items, next_cursor } = field.pageOf(input, changes);
      return {
        ...describeCommit(found),
        changes: items.map(summarize),
        run_merges: box.commitLog.ofRun(found).length,
        next_cursor,
      };
    },
  }),

  'operator/commits/revert': operation({
    summary: 'Undo a whole merge, as a new one',
    members: true,
    writes: true,
    input: {
      commit: field.id,
      whole_run: z.boolean().optional().describe('Every merge of its run'),
      resolve: field.resolve,
    },
    output: { commit: z.string() },
    async run({ box, lease }, input) {
      const found = box.mainline.commit(lease.tree, input.commit);
      const commits = input.whole_run ? box.commitLog.ofRun(found) : [found];
      return { commit: (await box.undo.revert(lease, commits, input.resolve ?? [])).id };
    },
  }),

  'operator/commits/restore': operation({
    summary: 'Make a path as it was in a commit, as a new merge',
    members: true,
    writes: true,
    input: { commit: field.id, path, to },
    output: { commit: z.string() },
    async run({ box, lease }, input) {
      return {
        commit: (
          await box.undo.restoreVersion(lease, box.mainline.commit(lease.tree, input.commit), input.path, input.to)
        ).id,
      };
    },
  }),
};
