import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { keyOf, nameOf, parsePath } from '../../core/base/paths.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { subjectOf } from '../../core/catalog/changes.ts';
import type { Entry } from '../../core/catalog/entry.ts';
import type { Scope } from '../../core/trust/scope.ts';
import { mergesOf } from '../../core/view/history.ts';
import { isDeep, pick, SORTS, type FactsOf, type Picked } from '../../core/view/listing.ts';
import type { Browsing } from '../../core/view/reader.ts';
import { fitItems, tooSmall } from '../../core/view/tokens.ts';
import { gather } from '../../storage/slices.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const { path, branch, count } = field;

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
export const wholeEntry = entry.extend({ labels: z.array(z.string()), review_status: field.reviewStatus });
const facts = z.object({
  mime: z.string(),
  taken_at: z.string().describe("The camera's own clock, with its offset if that is known"),
  width: count,
  height: count,
  camera: z.string(),
  location: z.object({ latitude: z.number(), longitude: z.number() }),
});
const anyEntry = wholeEntry.extend({ ...facts.shape, group: count.describe('Duplicates have the same') }).partial();
const FIELDS = [...wholeEntry.keyof().options, ...facts.keyof().options];
const PATHS_OF_A_MERGE = 10;

type Field = (typeof FIELDS)[number];
type Row = z.input<typeof anyEntry>;

/** A hash or a link's target tells of the contents, so both need `read`. */
function describe(scope: Scope, { path, key, type, size, mtime, mode, hash, target }: Entry): z.input<typeof entry> {
  const contents = scope.allows('read', key) && { sha256: hash ?? undefined, target: target ?? undefined };
  return { name: nameOf(path), path, type, size, mtime: rfc3339(mtime), mode, ...contents };
}

export function describeListed(browsing: Browsing, each: Entry): z.input<typeof wholeEntry> {
  const { labels, reviewStatus } = browsing.describe(each);
  return { ...describe(browsing.scope, each), labels, review_status: reviewStatus };
}

function compactRow({ entry: { path, type }, group }: Picked['items'][number], isFlat: boolean): Row {
  return { ...(isFlat ? { name: nameOf(path) } : { path }), type: type === 'file' ? undefined : type, group };
}

async function rowsOf(
  { items }: Picked,
  browsing: Browsing,
  fields: Field[] | undefined,
  factsOf: FactsOf,
): Promise<Row[]> {
  const { scope } = browsing;
  const readable = items.flatMap(({ entry }) =>
    entry.type === 'file' && scope.allows('read', entry.key) ? entry : [],
  );
  const known = fields?.some((name) => name in facts.shape) ? await factsOf(readable) : undefined;
  const needsStatus = !fields || fields.includes('labels') || fields.includes('review_status');
  return gather(items, ({ entry, group }): Row => {
    const all: Row = {
      ...(needsStatus ? describeListed(browsing, entry) : describe(scope, entry)),
      ...known?.get(entry.path),
    };
    return fields
      ? { path: entry.path, ...Object.fromEntries(fields.map((name) => [name, all[name]])) }
      : { ...all, group };
  });
}

export const listingOperations = {
  'files/list': operation({
    summary: 'List a folder',
    input: {
      path: path.prefault('/'),
      recursive: z.boolean().optional(),
      glob: field.glob,
      fields: z.array(z.enum(FIELDS)).max(50).optional().describe('Besides path'),
      compact: z.boolean().optional().describe('Names alone, unless fields asks for more'),
      sort: z.enum(SORTS).optional().describe('Largest or newest first'),
      order: z.enum(['asc', 'desc']).optional(),
      modified_after: field.moment.optional(),
      duplicates: z.boolean().optional().describe('Groups of identical files, the original first'),
      branch,
      commit: field.commit,
      budget_tokens: field.budgetTokens,
      ...field.paging,
      cursor: z
        .string()
        .max(2 * LIMITS.pathBytes)
        .optional()
        .describe('The next_cursor of the previous page'),
    },
    output: {
      // The typed client asks for whole entries.
      entries: z.array(anyEntry) as unknown as z.ZodArray<typeof wholeEntry>,
      count: count.optional().describe('Of all pages, on the first page of a listing that filters or sorts'),
      wasted_bytes: count.optional().describe('What the duplicates take, beyond one of each'),
      tokens: count.optional().describe('Of the entries as JSON, when a budget was given'),
      truncated: z.boolean().optional(),
      ...field.nextCursor,
    },
    async run(call, input) {
      const { fields, duplicates, sort, glob } = input;
      if (duplicates && (sort ?? input.order))
        throw invalid('sort', 'duplicates come by the space that they waste. Leave it out.');
      const reader = await call.reader(input.branch);
      const browsing = reader.browse(input.path, input.commit);
      const factsOf: FactsOf = (entries) => call.box.search.facts(reader, entries);
      const after = field.decodeCursor(input.cursor, z.union([z.string(), count]));
      const modifiedAfter = input.modified_after?.(call.box.clock.now());
      const picked = await pick(browsing, { ...input, modifiedAfter, after }, factsOf);
      const rows =
        input.compact && !fields
          ? picked.items.map((item) => compactRow(item, !isDeep(input)))
          : await rowsOf(picked, browsing, fields, factsOf);
      if (picked.deeper) call.notices.push(`${picked.deeper} more in its folders would match **/${glob}.`);

      const fit = input.budget_tokens ? await fitItems(rows, input.budget_tokens) : undefined;
      const shown = fit?.count ?? rows.length;
      const last = picked.items[shown - 1];
      if (!last && rows.length) throw tooSmall();
      const more = picked.more || shown < rows.length;
      return {
        entries: rows.slice(0, shown) as z.input<typeof wholeEntry>[],
        count: picked.count,
        wasted_bytes: picked.waste,
        tokens: input.compact ? undefined : fit?.tokens,
        truncated: fit && (more || !input.compact) ? more : undefined,
        next_cursor: more && last ? field.encodeCursor(last.place) : undefined,
      };
    },
  }),

  'files/stat': operation({
    summary: 'Describe several paths; null stands for one that is not there',
    input: { paths: z.array(z.string()).min(1).max(LIMITS.pageEntries), branch },
    output: { entries: z.array(entry.nullable()) },
    async run(call, input) {
      const reader = await call.reader(input.branch);
      const found = await reader.statAll(input.paths.map((each) => parsePath(each, 'paths')));
      return { entries: found.map((each) => (each ? describe(reader.lease.scope, each) : null)) };
    },
  }),

  'files/history': operation({
    summary: "List main's merges that touched a path, newest first",
    input: {
      path: path.prefault('/'),
      since: z.string().trim().max(100).optional().describe('A commit, a time, or as long ago as 7d'),
      ...field.paging,
      limit: z.number().int().min(1).max(1000).default(20),
    },
    output: {
      commits: z.array(
        z.object({
          commit: z.string(),
          time: field.time,
          role: z.string().optional(),
          intent: z.string().optional().describe('Told only to a lease that may read all that the merge changed'),
          paths: z.array(z.string()).describe('The first ten'),
          count,
        }),
      ),
      ...field.nextCursor,
    },
    async run({ box, lease }, input) {
      const isCommit = input.since === undefined || /^[\da-f]{12,}$/i.test(input.since);
      const since = isCommit ? input.since?.toLowerCase() : field.momentOf(input.since ?? '', 'since')(box.clock.now());
      const looking = { key: keyOf(input.path), since, before: field.decodeCursor(input.cursor, z.string()) };
      const commits = [];
      for await (const { commit, changes, intent } of mergesOf(box, box.views.reader(lease, undefined), looking)) {
        if (commits.length === input.limit) return { commits, next_cursor: field.encodeCursor(commits.at(-1)?.commit) };
        commits.push({
          commit: commit.id,
          time: rfc3339(commit.time),
          role: commit.lease_id ? box.leases.get(commit.lease_id).role : undefined,
          intent,
          paths: changes.slice(0, PATHS_OF_A_MERGE).map((change) => subjectOf(change).path),
          count: changes.length,
        });
      }
      return { commits };
    },
  }),
};
