import { z } from 'zod';
import { AREAS } from '../../core/features/fsck/fsck.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const position = z.tuple([field.count, z.string(), z.string(), z.string(), field.count]);
const place = z.union([
  z.object({ version: position }),
  z.object({ row: field.count }),
  z.object({ folder: z.tuple([field.count, z.string()]) }),
]);

export const fsckOperations = {
  'operator/storage/check': operation({
    summary: 'Check ledger, storage, shares, index and audit chain against each other, a page at a time',
    input: {
      quick: z.boolean().optional().describe('Without reading the files'),
      cursor: z.string().max(50_000).optional().describe('The next_cursor of the previous page'),
    },
    output: {
      versions: field.count.describe('How many this page covers'),
      problems: z.array(z.object({ area: z.enum(AREAS), problem: z.string() })),
      ...field.nextCursor,
    },
    async run({ box }, { quick, cursor }) {
      const { next, ...page } = await box.fsck.check(field.decodeCursor(cursor, place), !quick);
      return { ...page, next_cursor: next && field.encodeCursor(next) };
    },
  }),
};
