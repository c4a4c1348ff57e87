import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { keyOf } from '../../core/base/paths.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { KINDS, type Bound } from '../../core/features/search/filters.ts';
import { findTyped } from '../../core/features/search/finder.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { query } from './ranked.ts';

const { count } = field;
const MOST = { page: 1000, results: 100_000 };
const marks = z.array(z.tuple([count, count]));
const OFFSET = /(?<=:\d\d(\.\d+)?) ?(Z|[+-]\d\d:?\d\d)\s*$/i;

function bound(name: string, description: string): z.ZodOptional<z.ZodType<(now: number) => Bound, string>> {
  const parse = (text: string): ((now: number) => Bound) => {
    const [time, wall] = [field.momentOf(text, name), field.momentOf(text.replace(OFFSET, ''), name)];
    return (now) => ({ time: time(now), wall: wall(now) });
  };
  return z.string().max(100).transform(parse).optional().describe(description);
}

/** What a person narrows a list by. */
export const dates = {
  since: bound('since', 'From this date or time, or as long ago as 7d'),
  before: bound('before', 'Up to this date or time, which is left out'),
};

export function boundsOf(given: z.output<z.ZodObject<typeof dates>>, now: number): { since?: Bound; before?: Bound } {
  const [since, before] = [given.since?.(now), given.before?.(now)];
  if (since && before && before.time <= since.time)
    throw invalid('before', 'it must be later than since.', { problem: 'dates_reversed' });
  return { since, before };
}

export const findingOperations = {
  'operator/files/find': operation({
    summary: 'Find files and folders by a part of their names, their words, their kind and their date',
    members: true,
    input: {
      query: query.default('').describe('Its last word may be unfinished. Without it, the newest come first'),
      path: field.path.prefault('/'),
      kind: z.enum(KINDS).optional(),
      ...dates,
      branch: field.branch,
      commit: field.commit,
      cursor: field.paging.cursor,
      limit: z.number().int().min(1).max(MOST.page).default(50),
    },
    output: {
      hits: z.array(
        z.object({
          path: z.string(),
          type: z.string(),
          size: count,
          mtime: field.time,
          sha256: z.string().optional(),
          taken_at: z.string().optional().describe("By the camera's own clock"),
          snippet: z.string().optional(),
          partial: z.boolean().optional().describe('It has only some of the words'),
          marks: z
            .object({ name: marks, folder: marks, snippet: marks })
            .describe('Where the query is in each: from and up to, in UTF-16 units'),
        }),
      ),
      indexing: z.boolean().describe('The index is still being built, so files may be missing by their words'),
      unsearched: z
        .object({ count, waiting: count })
        .optional()
        .describe('With no hits: the files whose words could not be searched, and those that wait for recognition'),
      ...field.nextCursor,
    },
    async run(call, input) {
      const { clock, mainline, catalog, search, trust } = call.box;
      const filters = { kind: input.kind, ...boundsOf(input, clock.now()) };
      const start = field.decodeCursor(input.cursor, count.max(MOST.results)) ?? 0;
      const reader = await call.reader(input.branch);
      // Searching where nothing is gives the error that listing there would.
      reader.browse(input.path, input.commit);
      const past = input.commit === undefined ? undefined : mainline.commit(call.lease.tree, input.commit);
      const state = past && catalog.stateAt(past);
      const lookUp = state ? state.get.bind(state) : reader.lookUp();
      const typed = { text: input.query, under: keyOf(input.path), lookUp, past, filters };
      const { hits, more, isBehind, unsearched } = await findTyped(search, reader, typed, start, input.limit);
      trust.reconfirm(call.lease);
      const end = start + input.limit;
      return {
        hits: hits.map(({ entry: { path, type, size, mtime, hash }, takenAt, snippet, partial, marks }) => ({
          path,
          type,
          size,
          mtime: rfc3339(mtime),
          sha256: hash ?? undefined,
          taken_at: takenAt,
          snippet,
          partial: partial || undefined,
          marks,
        })),
        indexing: isBehind,
        unsearched,
        next_cursor: more && end <= MOST.results ? field.encodeCursor(end) : undefined,
      };
    },
  }),
};
