import pMap from 'p-map';
import { z } from 'zod';
import { DAY } from '../../core/base/limits.ts';
import { subjectOf, summarize } from '../../core/catalog/changes.ts';
import type { Commit } from '../../core/catalog/catalog.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { keyOf } from '../../core/base/paths.ts';
import { phrasesOf } from '../../core/features/provenance/phrases.ts';
import { CONFLICTS } from '../../core/merge/conflicts.ts';
import { filter } from '../../storage/slices.ts';
import type { Call } from '../call.ts';
import { operation } from '../operation.ts';
import { diffOf, diffReply, diffRequest } from './branches.ts';
import { boundsOf, dates } from './finding.ts';
import { intentPhrases } from './proposal-details.ts';
import * as field from '../fields.ts';

const { count, path } = field;
const text = z.string().optional();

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

const merge = commit.extend({
  role: text,
  intent_phrases: intentPhrases,
  undone_by: text.describe('The merge that undid it'),
});

function describeMerge({ box }: Call, found: Commit): z.input<typeof merge> {
  const role = box.leases.find(found.lease_id ?? '')?.role;
  return {
    ...describeCommit(found),
    role,
    intent_phrases: phrasesOf(found.intent, role, (name) => box.leases.roles(found.tree).includes(name)),
    undone_by: box.catalog.undoneBy(found.id),
  };
}

const reverting = {
  commit: field.id,
  whole_run: z.boolean().optional().describe('Every merge of its run'),
  resolve: field.resolve,
};

function mergesNamed({ box, lease }: Call, input: { commit: string; whole_run?: boolean }): Commit[] {
  const found = box.mainline.commit(lease.tree, input.commit);
  return input.whole_run ? box.commitLog.ofRun(found) : [found];
}

const roleOrPerson = field.composed(200).min(1).max(200);

export const historyOperations = {
  'operator/commits/list': operation({
    summary: "List main's merges, or those that touched a path, newest first",
    members: true,
    input: {
      path: path.prefault('/'),
      agent: roleOrPerson.optional().describe('Only those of this role; "operator" for what people did themselves'),
      person: roleOrPerson.toLowerCase().optional().describe("Only those of this person and of this person's agents"),
      ...dates,
      ...field.paging,
    },
    output: { commits: z.array(merge), ...field.nextCursor },
    async run(call, input) {
      const { box, lease } = call;
      const { since, before: until } = boundsOf(input, box.clock.now());
      const wanted = { role: input.agent, principal: input.person, since: since?.time, until: until?.time };
      const { items, next_cursor } = field.page(
        input,
        count,
        (before, most) => box.commitLog.touching(lease, keyOf(input.path), before, most, wanted),
        (item) => item.seq,
      );
      const told = await pMap(items, (found) => box.commitLog.asToldTo(lease, found), { concurrency: 1 });
      return { commits: told.map((found) => describeMerge(call, found)), next_cursor };
    },
  }),

  'operator/commits/authors': operation({
    summary: 'List the agents and the people by whom merges can be filtered',
    members: true,
    input: {},
    output: { agents: z.array(z.string()), people: z.array(z.string()) },
    run: ({ box, lease }) => box.commitLog.authors(lease),
  }),

  'operator/commits/unasked': operation({
    summary: 'List what agents merged without asking, run by run, latest first',
    members: true,
    input: {
      since: z.iso.datetime({ offset: true }).optional().describe('By default, 24 hours ago'),
      limit: z.number().int().min(1).max(1000).default(50),
    },
    output: {
      runs: z.array(
        z.object({
          commit: z.string().describe('Its latest merge'),
          time: field.time,
          role: z.string(),
          intent: text,
          intent_phrases: intentPhrases,
          merges: count,
          totals: diffReply.totals,
          within: z.string().describe('The deepest path that holds all that it changed'),
          undone: z.boolean(),
        }),
      ),
      truncated: z.boolean(),
    },
    async run({ box, lease }, { since, limit }) {
      const found = await box.unasked.since(lease, since ? Date.parse(since) : box.clock.now() - DAY, limit);
      const runs = found.runs.map(({ last, isUndone, ...rest }) => ({
        ...rest,
        commit: last.id,
        time: rfc3339(last.time),
        intent: last.intent ?? undefined,
        intent_phrases: phrasesOf(last.intent, rest.role),
        undone: isUndone,
      }));
      return { runs, truncated: found.more };
    },
  }),

  'operator/commits/show': operation({
    summary: 'Show a merge and what it changed',
    members: true,
    input: { commit: field.id, ...diffRequest },
    output: {
      ...merge.shape,
      before_commit: text.describe('The commit before it'),
      changes: diffReply.changes,
      run_merges: count.describe('How many merges of its run are not undone'),
      ...field.nextCursor,
    },
    async run(call, input) {
      const { box, lease } = call;
      const { commit: found, changes } = await box.commitLog.show(lease, input.commit);
      const at = input.at && keyOf(input.at);
      const { items, next_cursor } = field.pageOf(
        input,
        at ? await filter(changes, (change) => subjectOf(change).key === at) : changes,
      );
      const patches = input.patch ? await box.patches.from(box.views.reader(lease, undefined), undefined, items) : [];
      return {
        ...describeMerge(call, found),
        before_commit: box.catalog.commitAt(found.layer, found.seq - 1)?.id,
        changes: items.map((change, index) => ({ ...summarize(change), patch: patches[index] })),
        run_merges: box.commitLog.ofRun(found).filter(({ id }) => !box.catalog.undoneBy(id)).length,
        next_cursor,
      };
    },
  }),

  'operator/commits/preview_revert': operation({
    summary: 'Show what undoing a merge would do, and change nothing',
    members: true,
    input: { ...reverting, ...diffRequest },
    output: {
      merges: count.describe('How many it undoes'),
      conflicts: z
        .array(z.object({ path: z.string(), kind: z.string(), cause: z.string() }))
        .describe('While there are any, it shows no changes'),
      before_commit: z.string(),
      after_commit: text.describe('Has the files that come back whole'),
      preview: z.string().describe('Names this outcome, for revert'),
      ...diffReply,
    },
    async run(call, input) {
      const { commits, head, conflicts, effects, contents, digest } = await call.box.undo.preview(
        call.lease,
        mergesNamed(call, input),
        input.resolve ?? [],
      );
      return {
        merges: commits.length,
        conflicts: conflicts.map(({ path, kind }) => ({ path, kind, cause: CONFLICTS[kind] })),
        before_commit: head.id,
        after_commit: call.box.catalog.commitAt(head.layer, (commits.at(-1)?.seq ?? 0) - 1)?.id,
        preview: digest,
        ...(await diffOf(call, contents, conflicts.length ? [] : effects, input)),
      };
    },
  }),

  'operator/commits/revert': operation({
    summary: 'Undo a whole merge, as a new one',
    members: true,
    writes: true,
    input: {
      ...reverting,
      preview: field.id.optional().describe('Refuse if it would no longer do what the preview of this name showed'),
    },
    output: { commit: z.string() },
    async run(call, input) {
      return {
        commit: (await call.box.undo.revert(call.lease, mergesNamed(call, input), input.resolve ?? [], input.preview))
          .id,
      };
    },
  }),
};
