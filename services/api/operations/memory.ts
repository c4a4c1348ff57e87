import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import type { TreePath } from '../../core/base/paths.ts';
import { fitTokens } from '../../core/view/tokens.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { budgeted, fitting, query, ranked, rankedReply } from './ranked.ts';
import type { Holder } from '../../core/features/memory/forgetting.ts';

const { count, branch } = field;
const strings = z.array(z.string());
const kind = z.string().trim().toLowerCase().min(1).max(64).optional();
const MOST_HOLDERS = 100;

const note = z.object({
  path: z.string(),
  title: z.string().optional(),
  content: z.string(),
  cut: z.boolean().optional().describe('The content, and maybe the sources, are only their start'),
  kind: z.string(),
  sources: strings.describe('Less those outside the lease'),
  changed_sources: strings.describe('Those that have changed or gone since'),
  review_status: field.reviewStatus,
  pointer: z.string(),
});

export const forgotten = {
  path: z.string(),
  snapshots: z
    .array(
      z.object({ commit: z.string(), names: strings, branch: z.string().optional(), until: field.time.optional() }),
    )
    .describe('The newest that still hold its bytes. One without "until" stays until you delete it'),
  snapshot_count: count,
  held_until: field.time.optional().describe('When the last of them is due to go'),
};

export function describeForgotten(path: TreePath, holders: Holder[]): z.input<z.ZodObject<typeof forgotten>> {
  const last = holders.reduce((latest, { until = Infinity }) => Math.max(latest, until), 0);
  const namedFirst = holders.toSorted((a, b) => b.names.length - a.names.length).slice(0, MOST_HOLDERS);
  return {
    path,
    snapshot_count: holders.length,
    held_until: last > 0 && last < Infinity ? rfc3339(last) : undefined,
    snapshots: namedFirst.map(({ until, ...holder }) => ({ ...holder, until: until ? rfc3339(until) : undefined })),
  };
}

/** A first note that is too long for the budget comes cut, rather than not at all. */
async function cutToFit(whole: z.input<typeof note>, budget: number): Promise<z.input<typeof note>> {
  if ((await fitting([whole], budget)).count) return whole;
  for (let room = budget; room > 0; room = Math.floor(room * 0.8)) {
    const content = whole.content.slice(0, (await fitTokens(whole.content, room)).length);
    const few = async (list: string[]): Promise<string[]> => list.slice(0, (await fitting(list, room)).count);
    const [sources, changed_sources] = [await few(whole.sources), await few(whole.changed_sources)];
    const cut = { ...whole, content, sources, changed_sources, cut: true };
    if ((await fitting([cut], budget)).count) return cut;
  }
  return whole;
}

export const memoryOperations = {
  'memory/remember': operation({
    summary: 'Keep a note for later runs of this role',
    writes: true,
    input: {
      content: z
        .string()
        .refine((text) => text.trim() && text.isWellFormed() && !text.includes('\0'), 'it must be text'),
      title: z.string().trim().max(200).optional(),
      kind: kind.describe('Such as fact, preference or procedure'),
      sources: z.array(z.string().trim().min(1).max(16_000)).max(100).default([]).describe('Pointers, paths or URLs'),
      branch,
    },
    output: { path: z.string(), pointer: z.string(), merged: z.boolean() },
    async run(call, { content, title, kind, sources, branch }) {
      const reader = await call.reader(branch);
      const note = { content, title: title || undefined, kind, sources };
      const { path, pointer, held } = await call.box.memory.remember(call.lease, reader.branch, note);
      if (held !== undefined) call.notices.push(`${held} The note stays on the branch until you propose it.`);
      return { path, pointer, merged: held === undefined };
    },
  }),

  'memory/recall': operation({
    summary: "Find this role's notes; without a query, the newest",
    input: { query: query.optional(), kind, role: field.word.optional().describe('Whose notes'), ...ranked, branch },
    output: { notes: z.array(note), ...rankedReply },
    async run(call, input) {
      const reader = await call.reader(input.branch);
      const start = field.decodeCursor(input.cursor, count) ?? 0;
      const found = await call.box.memory.recall(reader, { ...input, most: start + input.limit + 1 });
      call.notices.push(...found.notices);
      const page = found.notes.slice(start, start + input.limit);
      const notes: z.input<typeof note>[] = page.map(({ entry, title, content, kind, sources, pointer, ...rest }) => ({
        path: entry.path,
        title,
        content,
        kind,
        sources,
        changed_sources: rest.changedSources,
        review_status: rest.reviewStatus,
        pointer,
      }));
      const { budget_tokens: budget } = input;
      if (notes[0] && budget) notes[0] = await cutToFit(notes[0], budget);
      const { kept, ...rest } = await budgeted(call, notes, {
        start,
        budget,
        more: found.notes.length > start + input.limit,
      });
      for (const [at, { entry }] of page.entries()) {
        const shown = kept[at];
        if (shown) reader.account(entry, Buffer.byteLength(shown.content), true);
      }
      return { notes: kept, ...rest, truncated: rest.truncated || kept[0]?.cut === true };
    },
  }),

  'operator/memory/forget': operation({
    summary: 'Remove a note from main, branches, history, search and pointers, for good',
    members: true,
    writes: true,
    input: { path: field.path, password: field.password.optional() },
    output: forgotten,
    async run(call, { path, password }) {
      await call.confirmPerson(password);
      return describeForgotten(path, await call.box.forgetting.forget(call.lease, path));
    },
  }),
};
