import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { parsePath, type TreePath } from '../../core/base/paths.ts';
import { rfc3339 } from '../../core/base/time.ts';
import type { Destination } from '../../core/history/putting-back.ts';
import type { TrashItem } from '../../core/history/trash-listing.ts';
import type { Call } from '../call.ts';
import { operation } from '../operation.ts';
import * as field from '../fields.ts';
import { timeOf } from './jobs.ts';

const { count, path } = field;
const to = z
  .string()
  .transform((given) => ({ path: parsePath(given, 'to'), isFolder: given.endsWith('/') }))
  .optional()
  .describe('Restore to this path instead. Into it, if it is a folder or ends with /');
export const dryRun = z.boolean().optional().describe('Count, and change nothing');
export const amount = z.object({ files: count, bytes: count });
const changed = z.boolean().describe('If not, commit is the head, and there is nothing to undo');

const item = z.object({
  entry_id: z.string(),
  path: z.string(),
  type: z.string(),
  files: count,
  bytes: count,
  sha256: z.string().optional(),
  deleted_at: field.time,
  expires_at: field.time,
  commit: z.string().describe('The merge that deleted it'),
  held_in: z.string().describe('A commit in which it can be read'),
  inside: z.boolean().describe('It is part of a deleted folder, so restore it with both entry_id and path'),
  restored_to: z.string().optional().describe('Where it is, if it was restored without its folder'),
});

function describe({ entry, path, type, files, bytes, hash, restoredTo }: TrashItem): z.input<typeof item> {
  return {
    entry_id: entry.id,
    path,
    type,
    files,
    bytes,
    sha256: hash ?? undefined,
    commit: entry.deleted_by,
    held_in: entry.held_in,
    deleted_at: rfc3339(entry.deleted_at),
    expires_at: rfc3339(entry.expires_at),
    inside: path !== entry.path,
    restored_to: restoredTo,
  };
}

export const rollingBack = { to, dry_run: dryRun };
export const rolledBack = {
  commit: z.string(),
  path: z.string().describe('Where it lands'),
  as_of: field.time.describe('When main became as the commit has it'),
  changed,
  returned: count.describe('Files that come back'),
  replaced: count.describe('Files that go back to their earlier content'),
  moved: count.describe('Files and folders that go back to their earlier place'),
  trashed: count.describe('Files that go to the trash'),
};

export async function rollBack(
  { box, lease }: Call,
  id: string,
  input: { path: TreePath; to?: Destination; dry_run?: boolean },
): Promise<z.input<z.ZodObject<typeof rolledBack>>> {
  const from = box.mainline.commit(lease.tree, id);
  const { commit, isChanged, ...counts } = await box.undo.restoreVersion(lease, from, {
    ...input,
    isDryRun: input.dry_run,
  });
  return { commit: commit.id, ...counts, as_of: rfc3339(from.time), changed: isChanged };
}

export const trashOperations = {
  'operator/trash/list': operation({
    summary: 'List what was deleted from main, newest first, or what a deleted folder held',
    members: true,
    input: {
      query: z.string().max(1000).optional().describe('Parts of a path. It also looks inside deleted folders'),
      entry_id: field.id.optional().describe('List inside this entry'),
      path: path.optional().describe('With entry_id, a folder in it'),
      ...field.paging,
    },
    output: { entries: z.array(item), ...field.nextCursor },
    async run({ box: { trashListing }, lease }, { query = '', entry_id, path, cursor, limit }) {
      if (entry_id ? query : path)
        throw invalid('entry_id', 'give it with a path, and never with a query.', { problem: 'bad_value' });
      const after = field.decodeCursor(cursor, z.tuple([count, count]));
      const { items, next } = await (entry_id
        ? trashListing.inside(lease, entry_id, path, after, limit)
        : trashListing.list(lease, query, after, limit));
      return { entries: items.map(describe), next_cursor: next && field.encodeCursor(next) };
    },
  }),

  'operator/trash/restore': operation({
    summary: 'Bring files or folders back from the trash. A folder joins what is there, and nothing is overwritten',
    members: true,
    writes: true,
    input: {
      path: path.optional().describe('The newest that was deleted there or, with entry_id, that part of the entry'),
      entry_id: field.id.optional(),
      items: z
        .array(
          z.union([
            field.id.transform((entry_id) => ({ entry_id, path: undefined })),
            z.strictObject({ entry_id: field.id, path: path.optional() }),
          ]),
        )
        .min(1)
        .max(LIMITS.pageEntries)
        .optional()
        .describe("Several, in one merge: entries' ids, or objects with entry_id and path"),
      to,
      keep_both: z.boolean().default(false).describe('If its name is taken, restore it under another'),
      mark: z
        .string()
        .trim()
        .regex(/^[\p{L}\p{M}\p{N} _-]{1,30}$/u, 'use up to 30 letters and digits')
        .default('restored')
        .describe('The word in such a name, as in "plan (restored).md"'),
    },
    output: {
      path: z.string(),
      commit: z.string(),
      changed,
      files: count,
      identical: count.describe('Files that were there already, byte for byte'),
      kept_apart: z.array(z.object({ path: z.string(), beside: z.string() })).describe('The first 200'),
      kept_apart_count: count,
    },
    async run({ box, lease }, { items, entry_id, path, to, keep_both, mark }) {
      if (!items === !(entry_id ?? path))
        throw invalid('entry_id', 'give it or a path, or else items.', { problem: 'required' });
      const wanted = (items ?? [{ entry_id, path }]).map((each) => ({ id: each.entry_id, path: each.path }));
      const restored = await box.undo.restoreFromTrash(lease, { wanted, to, keepBoth: keep_both, mark });
      return {
        path: restored.path,
        commit: restored.commit.id,
        changed: restored.isChanged,
        files: restored.files,
        identical: restored.identical,
        kept_apart: restored.keptApart,
        kept_apart_count: restored.keptApartCount,
      };
    },
  }),

  'operator/trash/empty': operation({
    summary: 'Empty the trash for good. Earlier versions of other files go too, unless a snapshot keeps them',
    writes: true,
    input: {
      dry_run: dryRun,
      newest: field.id.optional().describe('Refuse unless this entry, from a dry run, is still the newest'),
      password: field.password.optional(),
    },
    output: {
      entries: count,
      destroyed: count,
      kept: count.describe('Snapshots that a name or a branch still keeps'),
      at_stake: z
        .object({
          files: count,
          bytes: count,
          oldest_at: field.time.optional(),
          newest: z.string().optional(),
          lost: amount.describe('What nothing else keeps, earlier versions included'),
        })
        .optional()
        .describe('Of a dry run'),
    },
    async run(call, { dry_run, newest, password }) {
      const { box, lease } = call;
      if (dry_run) {
        const { entries, oldestAt, ...rest } = await box.stakes.ofEmptying(lease.tree);
        return { entries, destroyed: 0, kept: 0, at_stake: { ...rest, oldest_at: timeOf(oldestAt) } };
      }
      await call.requirePassword(password);
      return box.snapshots.emptyTrash(lease.tree, password, newest);
    },
  }),

  'operator/commits/restore': operation({
    summary: 'Make a path as it was in a commit, as a new merge',
    members: true,
    writes: true,
    input: { commit: field.id, path, ...rollingBack },
    output: rolledBack,
    run: (call, input) => rollBack(call, input.commit, input),
  }),
};
