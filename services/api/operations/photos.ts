import { z } from 'zod';
import { sha256 } from '../../core/base/ids.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const day = z.iso.date().describe('YYYY-MM-DD');
const position = z.object({ day, skip: field.count });

export const photoOperations = {
  'operator/photos/days': operation({
    summary: "Count main's photos and videos by the day taken, newest first",
    members: true,
    input: { unless: field.id.optional().describe('A version that the caller has, for which days is left out') },
    output: {
      version: z.string(),
      days: z
        .array(z.object({ day, count: field.count, mark: field.count.describe("Changes with the day's photos") }))
        .optional(),
      undated: field.count.describe('How many more are yet to get their day'),
    },
    async run({ box, lease }, { unless }) {
      const { days, undated } = await box.photos.timeline.days(lease);
      if (undated > 0) void box.photos.date();
      const version = sha256(JSON.stringify(days)).slice(0, 16);
      return { version, days: version === unless ? undefined : days, undated };
    },
  }),

  'operator/photos/list': operation({
    summary: "List main's photos and videos by the time taken, newest first",
    members: true,
    input: {
      day: day.optional().describe('Start at this day, YYYY-MM-DD, and go back'),
      skip: field.count.optional().describe("How many of that day's to leave out"),
      cursor: field.paging.cursor,
      limit: z.number().int().min(1).max(1000).default(200),
    },
    output: {
      photos: z.array(
        z.object({
          path: z.string(),
          sha256: z.string(),
          size: field.count,
          kind: z.enum(['photo', 'video']),
          taken: z.string().describe("YYYY-MM-DDTHH:MM:SS by the camera's own clock, or else when modified, in UTC"),
          duration: z.number().optional().describe("A video's, in seconds"),
        }),
      ),
      ...field.nextCursor,
    },
    async run({ box, lease }, { cursor, limit, ...start }) {
      const from = field.decodeCursor(cursor, position) ?? start;
      const { photos, next } = await box.photos.timeline.list(lease, from, limit);
      return {
        photos: photos.map(({ path, hash, size, kind, taken, seconds }) => ({
          path,
          sha256: hash,
          size,
          kind: kind === 'video' ? kind : ('photo' as const),
          taken: taken ?? '',
          duration: seconds ?? undefined,
        })),
        next_cursor: next && field.encodeCursor(next),
      };
    },
  }),
};
