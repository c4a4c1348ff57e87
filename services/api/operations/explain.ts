import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import { operation } from '../operation.ts';
import { commit, describeCommit } from './history.ts';
import { checkResults, intentPhrases, readSummary } from './proposal-details.ts';
import { phrasesOf } from '../../core/features/provenance/phrases.ts';
import type { Episode } from '../../core/features/provenance/stories.ts';
import * as field from '../fields.ts';

const strings = z.array(z.string());
const text = z.string().optional();

const event = commit.extend({
  change: z.object({ kind: z.string(), path: z.string(), from: text }).optional().describe('Absent for a folder'),
  role: text,
  grants: z.array(z.object({ path: z.string(), actions: strings })).optional(),
  reads: readSummary.optional(),
  tainted_by: z.array(z.object({ path: z.string(), labels: strings })),
  intent_phrases: intentPhrases,
  checks: checkResults,
  gate: z.object({ gate_id: z.string(), reasons: strings, answer: text, decided_at: field.time.optional() }).optional(),
});

function describe({
  commit: found,
  change,
  role,
  grants,
  proposal,
  gate,
  taints,
  isKept,
}: Episode): z.input<typeof event> {
  return {
    ...describeCommit(found),
    kept: isKept,
    intent_phrases: phrasesOf(found.intent, role),
    change: change && { kind: change.kind, path: change.path, from: change.from },
    role,
    grants,
    reads: proposal?.summary.reads,
    checks: proposal?.summary.checks ?? [],
    tainted_by: taints,
    gate: gate && {
      gate_id: gate.id,
      reasons: gate.reasons.map(({ message }) => message),
      answer: gate.reason ?? undefined,
      decided_at: gate.decided_at === null ? undefined : rfc3339(gate.decided_at),
    },
  };
}

export const explainOperations = {
  'operator/explain': operation({
    summary: "Tell a path's story: who changed it, under which lease, having read what, approved by whom",
    members: true,
    input: { path: field.path, cursor: field.paging.cursor, limit: field.paging.limit.unwrap().default(50) },
    output: {
      path: z.string(),
      exists: z.boolean(),
      labels: strings,
      in_trash_until: field.time.optional(),
      unmerged: z
        .array(z.object({ branch: z.string(), lease_id: z.string(), gate_id: text, tainted_by: strings }))
        .describe('Branches that have changed it'),
      history: z.array(event).describe('Newest first'),
      ...field.nextCursor,
    },
    async run({ box: { stories }, lease }, input) {
      const { items, next_cursor } = field.page(
        input,
        field.count,
        stories.mergesOf(lease, input.path),
        (item) => item.seq,
      );
      const { inTrashUntil, episodes, ...story } = await stories.tell(lease, input.path, items);
      return {
        ...story,
        in_trash_until: inTrashUntil === undefined ? undefined : rfc3339(inTrashUntil),
        history: episodes.map(describe),
        next_cursor,
      };
    },
  }),
};
