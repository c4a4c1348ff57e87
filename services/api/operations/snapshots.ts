import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import type { OwnerSnapshot } from '../../core/history/snapshots.ts';
import { operation } from '../operation.ts';
import { listingOperations } from './listing.ts';
import { rollBack, rolledBack, rollingBack } from './trash.ts';
import * as field from '../fields.ts';

const { count, id: name } = field;
const password = field.password.optional();
const path = field.path.prefault('/');
const snapshot = z.object({ name: z.string(), kind: z.string(), commit: z.string(), created_at: field.time });
const retention = z.object({ hourly: count, daily: count, weekly: count, monthly: count });
const listing = listingOperations['files/list'];

function describe({ name, kind, commit_id, created_at }: OwnerSnapshot): z.input<typeof snapshot> {
  return { name, kind, commit: commit_id, created_at: rfc3339(created_at) };
}

export const snapshotOperations = {
  'operator/snapshots/create': operation({
    summary: 'Keep main as it is now, under a name, until you delete it',
    writes: true,
    input: { name: name.refine((text) => !text.includes('@'), '"@" is kept for scheduled snapshots') },
    output: snapshot.shape,
    run: async ({ box, lease }, input) => describe(await box.snapshots.create(lease.tree, input.name)),
  }),

  'operator/snapshots/list': operation({
    summary: 'List the named and scheduled snapshots, newest first',
    input: field.paging,
    output: { snapshots: z.array(snapshot), ...field.nextCursor },
    run({ box, lease }, input) {
      const { items, next_cursor } = field.pageOf(input, box.snapshots.list(lease.tree));
      return { snapshots: items.map(describe), next_cursor };
    },
  }),

  'operator/snapshots/browse': operation({
    summary: 'List a folder of a snapshot; its commit reads or exports the files',
    input: { name, path, ...field.paging },
    output: { ...listing.output.shape, commit: z.string() },
    async run(call, input) {
      const commit = call.box.snapshots.named(call.lease.tree, input.name).commit_id;
      return { commit, ...(await listing.run(call, { ...input, branch: 'main', commit })) };
    },
  }),

  'operator/snapshots/restore': operation({
    summary: 'Make a path, or the whole tree, as it is in a snapshot, as a new merge',
    writes: true,
    input: { name, path, ...rollingBack },
    output: rolledBack,
    run: (call, input) => rollBack(call, call.box.snapshots.named(call.lease.tree, input.name).commit_id, input),
  }),

  'operator/snapshots/delete': operation({
    summary: 'Stop keeping a snapshot; its space is freed once the trash window has passed',
    writes: true,
    input: { name, password },
    output: snapshot.shape,
    async run(call, input) {
      await call.requirePassword(input.password);
      const found = call.box.snapshots.named(call.lease.tree, input.name);
      await call.box.snapshots.delete(found, input.password);
      return describe(found);
    },
  }),

  'operator/snapshots/purge': operation({
    summary: "Show what destroying an old commit's files would free and lose; with now, do it",
    writes: true,
    input: { commit: field.id, now: z.boolean().default(false).describe('Destroy them, for good'), password },
    output: {
      purged: z.boolean(),
      freed_bytes: count,
      lost_versions: count,
      lost_trash: z.array(z.string()),
      lost_snapshots: z.array(z.string()),
    },
    async run(call, input) {
      const { snapshots, mainline } = call.box;
      const commit = mainline.commit(call.lease.tree, input.commit);
      if (!commit.kept) throw invalid('commit', 'its files are already gone.');
      const { files, bytes, trash, names } = await snapshots.stakes(commit);
      if (input.now) await call.requirePassword(input.password).then(() => snapshots.purge(commit, input.password));
      return {
        purged: input.now,
        freed_bytes: bytes,
        lost_versions: files,
        lost_trash: trash.map((entry) => entry.path),
        lost_snapshots: names,
      };
    },
  }),

  'operator/snapshots/retention': operation({
    summary: 'Show or set how many scheduled snapshots of each period are kept',
    writes: true,
    input: { ...retention.partial().shape, password },
    output: retention.shape,
    async run(call, input) {
      const { snapshots } = call.box;
      const current = snapshots.retention();
      const next = retention.parse({ ...current, ...input });
      if (retention.keyof().options.some((period) => next[period] < current[period]))
        await call.requirePassword(input.password);
      snapshots.setRetention(next);
      return next;
    },
  }),

  'operator/storage/usage': operation({
    summary: 'Show the room that is left, and what main, the trash, snapshots and branches hold',
    input: {},
    output: {
      available_bytes: count,
      main_bytes: count,
      trash_bytes: count,
      snapshot_bytes: count.describe('Earlier versions, besides the trash'),
      branches: z.array(
        z.object({ branch_id: count, branch: z.string(), state: z.string(), lease_id: z.string(), bytes: count }),
      ),
    },
    async run({ box, lease }) {
      const { main, trash, snapshots, branches } = await box.usage.of(lease.tree);
      return {
        available_bytes: await box.usage.available(),
        main_bytes: main,
        trash_bytes: trash,
        snapshot_bytes: snapshots,
        branches: branches.map(({ branch: { id, name, state, lease_id }, bytes }) => ({
          branch_id: id,
          branch: name,
          state,
          lease_id,
          bytes,
        })),
      };
    },
  }),
};
