import { z } from 'zod';
import type { Entry } from '../../core/catalog/entry.ts';
import { present } from '../../core/errors.ts';
import { rfc3339 } from '../../core/ledger/clock.ts';
import { LIMITS } from '../../core/limits.ts';
import { nameOf, parsePath } from '../../core/paths.ts';
import { readPage } from '../../core/view/pages.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const { path, branch, intent, count } = field;
const commit = field.id.optional().describe('As of this commit');
const line = z.number().int().min(1).optional();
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
function describe(call: Call, { path, key, type, size, mtime, mode, hash, target }: Entry): z.input<typeof entry> {
  const contents = call.lease.scope.allows('read', key) && { sha256: hash ?? undefined, target: target ?? undefined };
  return { name: nameOf(path), path, type, size, mtime: rfc3339(mtime), mode, ...contents };
}

export function unmerged<Reply>(call: Call, reply: Reply): Reply {
  call.notices.push('This change is on the branch only. Propose it to merge it into main.');
  return reply;
}

export function receipt({ path, size, hash }: Entry): z.input<z.ZodObject<typeof written>> {
  return { path, size, sha256: hash ?? undefined };
}

export const fileOperations = {
  'files/list': operation({
    summary: 'List a folder',
    input: { path: path.prefault('/'), branch, commit, ...field.paging },
    output: {
      entries: z.array(
        entry.extend({ labels: z.array(z.string()), review_status: z.enum(['unreviewed', 'auto_merged', 'approved']) }),
      ),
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
        ...describe(call, item.entry),
        labels: item.labels,
        review_status: item.reviewStatus,
      }));
      return { entries, next_cursor };
    },
  }),

  'files/stat': operation({
    summary: 'Describe several paths; null stands for one that is not there',
    input: { paths: z.array(z.string()).min(1).max(LIMITS.pageEntries), branch },
    output: { entries: z.array(entry.nullable()) },
    async run(call, input) {
      const reader = await call.reader(input.branch);
      const found = input.paths.map((each) => reader.stat(parsePath(each, 'paths')));
      return { entries: found.map((each) => (each ? describe(call, each) : null)) };
    },
  }),

  'files/read': operation({
    summary: 'Read a file, a page at a time',
    input: {
      path,
      view: z.enum(['full']).default('full'),
      range: z
        .strictObject({ start_line: line, end_line: line })
        .refine(({ start_line = 1, end_line = Infinity }) => start_line <= end_line, 'start_line is past end_line')
        .optional()
        .describe('Lines count from 1; both ends are included'),
      budget_tokens: z.number().int().min(1).optional(),
      cursor: field.paging.cursor,
      encoding: field.encoding,
      commit,
      branch,
    },
    output: {
      view: z.string(),
      tokens: count,
      generated: z.boolean(),
      truncated: z.boolean(),
      content: z.string(),
      evidence: z.array(z.object({ pointer: z.string() })),
      ...field.nextCursor,
    },
    async run(call, input) {
      const position = field.decodeCursor(
        input.cursor,
        z.object({ hash: z.string(), offset: count, line: count, lastLine: count.optional() }),
      );
      const { content, tokens, pointer, next } = await readPage(await call.reader(input.branch), input.path, {
        ...{ commit: input.commit, range: input.range, budget: input.budget_tokens, position },
        base64: input.encoding === 'base64',
      });
      const rest = { truncated: next !== undefined, next_cursor: next && field.encodeCursor(next) };
      return { view: input.view, tokens, generated: false, content, evidence: [{ pointer }], ...rest };
    },
  }),

  'files/write': operation({
    summary: 'Write a whole file to the branch, making missing folders',
    writes: true,
    input: { path, content: z.string(), encoding: field.encoding, mode, intent, branch },
    output: written,
    async run(call, input) {
      const bytes = field.bytesOf(input.content, input.encoding);
      const item = { type: 'file', path: input.path, mode: input.mode, bytes: [bytes], size: bytes.length } as const;
      const [result] = await (await call.writer(input.branch)).put([item], input.intent);
      return unmerged(call, receipt(present(result, 'written entry')));
    },
  }),

  'files/edit': operation({
    summary: 'Replace text that occurs exactly once in a file',
    writes: true,
    input: { path, old_text: z.string().min(1), new_text: z.string(), intent, branch },
    output: written,
    async run(call, input) {
      const writer = await call.writer(input.branch);
      return unmerged(call, receipt(await writer.edit(input.path, input.old_text, input.new_text, input.intent)));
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
