import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { DAY } from '../../core/base/limits.ts';
import { rfc3339 } from '../../core/base/time.ts';
import type { OwnerSnapshot, Retention } from '../../core/history/snapshots.ts';
import { meaning } from '../../protocol/problems.ts';
import type { Call } from '../call.ts';
import { timeOf } from './jobs.ts';
import { operation } from '../operation.ts';
import { listingOperations } from './listing.ts';
import { amount, dryRun, rollBack, rolledBack, rollingBack } from './trash.ts';
import * as field from '../fields.ts';

const { count, id: name } = field;
const password = field.password.optional();
const path = field.path.prefault('/');
const snapshot = z.object({ name: z.string(), kind: z.string(), commit: z.string(), created_at: field.time });
const retention = z.object({ hourly: count, daily: count, weekly: count, monthly: count });
const trashWindow = field
  .duration(3650 * DAY)
  .refine(
    (window) => window >= DAY,
    meaning('it must be at least a day', { problem: 'time_short', limit_seconds: DAY / 1000 }),
  )
  .optional();
const listing = listingOperations['files/list'];

function describe({ name, kind, commit_id, created_at }: OwnerSnapshot): z.input<typeof snapshot> {
  return { name, kind, commit: commit_id, created_at: rfc3339(created_at) };
}

/** Whatever can refuse comes before anything is saved. */
async function keep(call: Call, next: Retention, window: number | undefined, password?: string): Promise<void> {
  const { snapshots, trash } = call.box;
  const current = snapshots.retention();
  const isFewer = retention.keyof().options.some((period) => next[period] < current[period]);
  if (isFewer || (window && window < trash.window())) await call.requirePassword(password);
  if (window) await call.host.system?.keeper.ask('setWindow', { window, password });
  snapshots.setRetention(next, window ?? trash.window());
  // The sweep tries again.
  if (isFewer) await snapshots.dropSurplus().catch(call.box.report);
}

export const snapshotOperations = {
  'operator/snapshots/create': operation({
    summary: 'Keep main as it is now, under a name, until you delete it',
    writes: true,
    input: {
      name: name.refine(
        (text) => !text.includes('@'),
        meaning('"@" is kept for scheduled snapshots', { problem: 'snapshot_name' }),
      ),
    },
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
    input: { name, dry_run: dryRun, password },
    output: {
      ...snapshot.shape,
      lost: amount.optional().describe('Of a dry run: what main and the other snapshots lack'),
    },
    async run(call, input) {
      const { snapshots, stakes } = call.box;
      if (!input.dry_run) await call.requirePassword(input.password);
      const found = snapshots.named(call.lease.tree, input.name);
      if (input.dry_run) return { ...describe(found), lost: await stakes.ofDeleting([found]) };
      await snapshots.delete(found, input.password);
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
      if (!commit.kept) throw invalid('commit', 'its files are already gone.', { problem: 'version_gone' });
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
    summary: 'Show or set how many scheduled snapshots of each period are kept, and the trash window, all at once',
    writes: true,
    input: { ...retention.partial().shape, trash_window: trashWindow, dry_run: dryRun, password },
    output: {
      ...retention.shape,
      trash_window: z.string(),
      at_stake: z
        .object({
          snapshots: count.describe('How many would be deleted'),
          oldest_at: field.time.optional(),
          newest_at: field.time.optional(),
          lost: amount.describe('What only those have'),
          expired: amount.describe('Earlier versions that the shorter window would end at once'),
        })
        .optional()
        .describe('Of a dry run'),
    },
    async run(call, input) {
      const { snapshots, trash, stakes } = call.box;
      const next = retention.parse({ ...snapshots.retention(), ...input });
      const window = input.trash_window ?? trash.window();
      const kept = { ...next, trash_window: `${window / DAY}d` };
      if (!input.dry_run) return keep(call, next, input.trash_window, input.password).then(() => kept);
      const { dropped, lost, expired } = await stakes.ofKeeping(next, window);
      const times = dropped.map(({ created_at }) => created_at).sort((a, b) => a - b);
      const span = { oldest_at: timeOf(times[0]), newest_at: timeOf(times.at(-1)) };
      return { ...kept, at_stake: { snapshots: dropped.length, ...span, lost, expired } };
    },
  }),

  'operator/trash/window': operation({
    summary: 'Show or set how long deletions and overwrites stay recoverable',
    writes: true,
    input: { window: trashWindow, password },
    output: { window: z.string() },
    async run(call, { window, password }) {
      if (window) await keep(call, call.box.snapshots.retention(), window, password);
      return { window: `${call.box.trash.window() / DAY}d` };
    },
  }),
};
