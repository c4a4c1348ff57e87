import { z } from 'zod';
import { netChanges, summarize, withoutImpliedFolders } from '../../core/catalog/changes.ts';
import type { Commit } from '../../core/catalog/catalog.ts';
import { invalid } from '../../core/errors.ts';
import { rfc3339 } from '../../core/ledger/clock.ts';
import { keyOf } from '../../core/paths.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { diffReply } from './branches.ts';

const { count, path } = field;
const text = z.string().optional();
const to = field.pathNamed('to').optional().describe('Restore to this path instead');

export const commit = z.object({
  ...{ commit: z.string(), time: field.time, run_id: text, lease_id: text, principal: text, intent: text },
  ...{ proposal_id: text, approved_by: text, kept: z.boolean().describe('Whether its files can still be read') },
});

export function describeCommit(found: Commit): z.input<typeof commit> {
  const names = ['run_id', 'lease_id', 'principal', 'intent', 'proposal_id', 'approved_by'] as const;
  const provenance = Object.fromEntries(names.map((name) => [name, found[name] ?? undefined]));
  return { commit: found.id, time: rfc3339(found.time), ...provenance, kept: found.kept === 1 };
}

export const historyOperations = {
  'operator/trash/list': operation({
    summary: 'List what was deleted from main, newest first',
    input: field.paging,
    output: {
      entries: z.array(
        z.object({
          ...{ entry_id: z.string(), path: z.string(), type: z.string(), files: count, bytes: count },
          ...{
            deleted_at: field.time,
            expires_at: field.time,
            commit: z.string().describe('The merge that deleted it'),
          },
        }),
      ),
      ...field.nextCursor,
    },
    run({ box, lease }, input) {
      const { items, next_cursor } = field.page(
        input,
        count,
        (before, most) => box.trash.list(lease.tree, before, most),
        (item) => item.position,
      );
      const entries = items.map(({ id, path, type, files, bytes, deleted_at, expires_at, deleted_by }) => ({
        ...{ entry_id: id, path, type, files, bytes, commit: deleted_by },
        ...{ deleted_at: rfc3339(deleted_at), expires_at: rfc3339(expires_at) },
      }));
      return { entries, next_cursor };
    },
  }),

  'operator/trash/restore': operation({
    summary: 'Bring a file or folder back from the trash; never overwrites',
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

  'operator/commits/list': operation({
    summary: "List main's merges, or those that touched a path, newest first",
    input: { path: path.prefault('/'), ...field.paging },
    output: { commits: z.array(commit), ...field.nextCursor },
    run({ box, lease }, input) {
      const { layer, seq } = box.mainline.head(lease.tree);
      const history = (before: number | undefined, most: number): Commit[] =>
        box.catalog.history(layer, keyOf(input.path), before ?? seq + 1, most);
      const { items, next_cursor } = field.page(input, count, history, (item) => item.seq);
      return { commits: items.map(describeCommit), next_cursor };
    },
  }),

  'operator/commits/show': operation({
    summary: 'Show a merge and what it changed',
    input: { commit: field.id, ...field.paging },
    output: { ...commit.shape, changes: diffReply.changes, ...field.nextCursor },
    run({ box, lease }, input) {
      const found = box.mainline.commit(lease.tree, input.commit);
      const { items, next_cursor } = field.pageOf(
        input,
        withoutImpliedFolders(netChanges(box.catalog.differencesOf(found))),
      );
      return { ...describeCommit(found), changes: items.map(summarize), next_cursor };
    },
  }),

  'operator/commits/revert': operation({
    summary: 'Undo a whole merge, as a new one',
    writes: true,
    input: { commit: field.id, resolve: field.resolve },
    output: { commit: z.string() },
    async run({ box, lease }, input) {
      return {
        commit: (await box.undo.revert(lease, box.mainline.commit(lease.tree, input.commit), input.resolve ?? [])).id,
      };
    },
  }),

  'operator/commits/restore': operation({
    summary: 'Make a path as it was in a commit, as a new merge',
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
