import { z } from 'zod';
import { resolveEvidence } from '../../core/view/evidence.ts';
import { parsePointer } from '../../core/view/pointers.ts';
import { read, VIEWS, type Reading } from '../../core/view/readings.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { commit } from './files.ts';

const { count, branch } = field;
const positive = z.number().int().min(1).optional();
const cursor = z.object({
  hash: z.string(),
  offset: count,
  line: count,
  lastLine: count.optional(),
  view: z.enum(VIEWS).optional(),
  page: count.optional(),
});

const paged = {
  budget_tokens: field.budgetTokens,
  cursor: field.paging.cursor,
  images: z.boolean().optional().describe("Also give an image, or a PDF's page, as a picture"),
  branch,
};

const reading = {
  view: z.string(),
  tokens: count,
  generated: z.boolean().describe("Whether the content is the box's description, rather than the file's own words"),
  truncated: z.boolean(),
  content: z.string(),
  media_type: z.string().optional().describe('Of a file that is not plain text'),
  images: z.array(z.object({ media_type: z.string(), data: z.string(), width: count, height: count })).optional(),
  evidence: z.array(z.object({ pointer: z.string() })),
  ...field.nextCursor,
};

function describe(call: Call, found: Reading): z.input<z.ZodObject<typeof reading>> {
  const { view, tokens, generated, truncated, content, mediaType, picture, pointer, next, notice } = found;
  if (notice) call.notices.push(notice);
  return {
    view,
    tokens,
    generated,
    truncated,
    content,
    media_type: mediaType === 'text/plain' ? undefined : mediaType,
    images: picture && [
      {
        media_type: picture.mediaType,
        width: picture.width,
        height: picture.height,
        data: Buffer.from(picture.bytes).toString('base64'),
      },
    ],
    evidence: [{ pointer }],
    next_cursor: next && field.encodeCursor(next),
  };
}

export const readingOperations = {
  'files/read': operation({
    summary: 'Read a file, a page at a time',
    input: {
      path: field.path,
      view: z.enum(VIEWS).default('full'),
      range: z
        .strictObject({ start_line: positive, end_line: positive })
        .refine(({ start_line = 1, end_line = Infinity }) => start_line <= end_line, 'start_line is past end_line')
        .optional()
        .describe('Lines count from 1; both ends are included'),
      lines: positive.describe('For head and tail'),
      page: positive.describe('Of a PDF'),
      encoding: field.encoding,
      commit,
      ...paged,
    },
    output: reading,
    async run(call, input) {
      const { view, range, lines, page, budget_tokens: budget, images: pictures } = input;
      const request = { view, range, lines, page, budget, pictures, base64: input.encoding === 'base64' };
      const position = field.decodeCursor(input.cursor, cursor);
      const reader = await call.reader(input.branch);
      const file = await reader.locate(input.path, input.commit);
      return describe(call, await read(call.box.documents, reader, file, { ...request, cursor: position }));
    },
  }),

  'evidence/resolve': operation({
    summary: 'Verify a nas:// pointer, and give what it names',
    input: { pointer: z.string().max(16_000), ...paged },
    output: {
      verified: z.boolean().describe('Whether the stored bytes still have this hash'),
      sha256: z.string().describe('Of the whole file'),
      changed_since: z.boolean().describe('Whether the path holds anything else now'),
      ...reading,
    },
    async run(call, input) {
      const pointer = parsePointer(input.pointer);
      const request = {
        budget: input.budget_tokens,
        cursor: field.decodeCursor(input.cursor, cursor),
        pictures: input.images,
      };
      const found = await resolveEvidence(call.box.documents, await call.reader(input.branch), pointer, request);
      return {
        verified: found.verified,
        sha256: found.sha256,
        changed_since: found.changedSince,
        ...describe(call, found),
      };
    },
  }),
};
