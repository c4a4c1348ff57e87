import { z } from 'zod';
import type { Entry } from '../../core/catalog/entry.ts';
import { present } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { nameOf, parsePath } from '../../core/base/paths.ts';
import { appending, replacing } from '../../core/view/texts.ts';
import { fitItems, tooSmall } from '../../core/view/tokens.ts';
import type { Writer } from '../../core/view/writer.ts';
import type { Call } from '../call.ts';
import { operation } from '../operation.ts';
import type { Lease } from '../../core/trust/leases.ts';
import * as field from '../fields.ts';

const { path, branch, intent, count } = field;
export const commit = field.id.optional().describe('As of this commit');
const mode = z.number().int().min(0).max(0o7777).optional().describe('Permission bits; an existing file keeps its own');
const written = { path: z.string(), size: count, sha256: z.string().optional() };

const entry = z.object({
  name: z.string(),
  path: z.string(),
  type: z.enum(['file', 'directory', 'symlink']),
  size: count,
  mtime: field.time,
  mode: count,
  sha256: z.string().optional(),
  target: z.string().optional(),
});

/** A hash or a link's target tells of the contents, so both need `read`. */
function describe(
  { scope }: Lease,
  { path, key, type, size, mtime, mode, hash, target }: Entry,
): z.input<typeof entry> {
  const contents = scope.allows('read', key) && { sha256: hash ?? undefined, target: target ?? undefined };
  return { name: nameOf(path), path, type, size, mtime: rfc3339(mtime), mode, ...contents };
}

export function unmerged<Reply>(call: Call, reply: Reply): Reply {
  call.notices.push('This change is on the branch only. Propose it to merge it into main.');
  return reply;
}

export function receipt({ path, size, hash }: Entry): z.input<z.ZodObject<typeof written>> {
  return { path, size, sha256: hash ?? undefined };
}

async function warned(call: Call, writer: Writer, entry: Entry): Promise<ReturnType<typeof receipt>> {
  const warning = await call.box.warnings.of(call.lease, writer.branch, entry);
  if (warning) call.notices.push(warning);
  return unmerged(call, receipt(entry));
}

export const fileOperations = {
  'files/list': operation({
    summary: 'List a folder',
    input: { path: path.prefault('/'), branch, commit, budget_tokens: field.budgetTokens, ...field.paging },
    output: {
      entries: z.array(entry.extend({ labels: z.array(z.string()), review_status: field.reviewStatus })),
      tokens: count.optional().describe('Of the entries as JSON, when a budget was given'),
      truncated: z.boolean().optional(),
      ...field.nextCursor,
    },
    async run(call, input) {
      const reader = await call.reader(input.branch);
      const { items, next_cursor } = field.page(
        input,
        z.string(),
        (after) => reader.list(input.path, after, input.commit),
        (item) => nameOf(item.entry.key),
      );
      const entries = items.map((item) => ({
        ...describe(reader.leaseIn(input.commit), item.entry),
        labels: item.labels,
        review_status: item.reviewStatus,
      }));
      if (!input.budget_tokens) return { entries, next_cursor };
      const { count: fitting, tokens } = await fitItems(entries, input.budget_tokens);
      if (fitting === entries.length) return { entries, tokens, truncated: next_cursor !== undefined, next_cursor };
      const last = items[fitting - 1];
      if (!last) throw tooSmall();
      const after = field.encodeCursor(nameOf(last.entry.key));
      return { entries: entries.slice(0, fitting), tokens, truncated: true, next_cursor: after };
    },
  }),

  'files/stat': operation({
    summary: 'Describe several paths; null stands for one that is not there',
    input: { paths: z.array(z.string()).min(1).max(LIMITS.pageEntries), branch },
    output: { entries: z.array(entry.nullable()) },
    async run(call, input) {
      const reader = await call.reader(input.branch);
      const found = await reader.statAll(input.paths.map((each) => parsePath(each, 'paths')));
      return { entries: found.map((each) => (each ? describe(reader.lease, each) : null)) };
    },
  }),

  'files/write': operation({
    summary: 'Write a whole file to the branch, making missing folders',
    writes: true,
    input: { path, content: z.string(), encoding: field.encoding, mode, intent, branch },
    output: written,
    async run(call, input) {
      const bytes = field.bytesOf(input.content, input.encoding);
      const writer = await call.writer(input.branch);
      if (input.encoding !== 'base64')
        return warned(call, writer, await writer.writeText(input.path, input.content, input));
      const item = { type: 'file', path: input.path, mode: input.mode, bytes: [bytes], size: bytes.length } as const;
      const [result] = await writer.put([item], input.intent);
      return warned(call, writer, present(result, 'written entry'));
    },
  }),

  'files/edit': operation({
    summary: 'Replace text that occurs exactly once in a file',
    writes: true,
    input: { path, old_text: z.string().min(1), new_text: z.string(), intent, branch },
    output: written,
    async run(call, input) {
      const writer = await call.writer(input.branch);
      const edit = replacing(input.path, input.old_text, input.new_text);
      return warned(call, writer, await writer.revise(input.path, edit, { intent: input.intent }));
    },
  }),

  'files/append': operation({
    summary: 'Add text at the end of a file, making it if it is missing',
    writes: true,
    input: {
      path,
      content: z.string().refine((text) => text.isWellFormed(), 'it is not valid Unicode'),
      intent,
      branch,
    },
    output: written,
    async run(call, input) {
      const writer = await call.writer(input.branch);
      const entry = await writer.revise(input.path, appending(input.content), { intent: input.intent, orNew: true });
      return unmerged(call, receipt(entry));
    },
  }),

  'files/mkdir': operation({
    summary: 'Make a folder',
    writes: true,
    input: { path, mode, intent, branch },
    output: { path: z.string() },
    async run(call, input) {
      await (
        await call.writer(input.branch)
      ).put([{ type: 'directory', path: input.path, mode: input.mode }], input.intent);
      return unmerged(call, { path: input.path });
    },
  }),

  'files/delete': operation({
    summary: 'Delete a file or folder from the branch',
    writes: true,
    input: { path, recursive: z.boolean().default(false), intent, branch },
    output: { path: z.string(), deleted: count },
    async run(call, input) {
      const deleted = await (await call.writer(input.branch)).delete(input.path, input.recursive, input.intent);
      return unmerged(call, { path: input.path, deleted });
    },
  }),

  'files/move': operation({
    summary: 'Move or rename a file or folder',
    writes: true,
    input: { from: field.pathNamed('from'), to: field.pathNamed('to'), intent, branch },
    output: { path: z.string() },
    async run(call, input) {
      const moved = await (await call.writer(input.branch)).move(input.from, input.to, input.intent);
      return unmerged(call, { path: moved.path });
    },
  }),
};
