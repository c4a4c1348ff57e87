import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { budgetOf } from '../../core/view/budget.ts';
import { resolveEvidence } from '../../core/view/evidence.ts';
import { parsePointer } from '../../core/view/pointers.ts';
import { VIEWS } from '../../core/view/read-request.ts';
import { read, type Reading } from '../../core/view/readings.ts';
import { MOST_PATHS, readShared, type Outcome, type SharedRequest } from '../../core/view/shared-readings.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const { count, branch, commit } = field;
const positive = z.number().int().min(1).optional();
const cursor = z.object({
  hash: z.string(),
  offset: count,
  line: count,
  lastLine: count.optional(),
  view: z.enum(VIEWS).optional(),
  base64: z.literal(true).optional(),
  charset: z.string().optional(),
  lines: positive,
  part: z.string().optional(),
  page: count.optional(),
  length: count.optional(),
});
/** With `paths`, the cursor leads to the files that the reply had no room for. */
const laterFiles = z.object({ file: count, of: count });

const paged = {
  budget_tokens: field.budgetTokens,
  max_characters: z.number().int().min(4000).optional().describe('Of the whole reply, as JSON'),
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
  charset: z.string().optional().describe('Of text that is not UTF-8'),
  recognised: z.boolean().optional().describe('Text was recognised in a scan or photo, and may have errors'),
  images: z.array(z.object({ media_type: z.string(), data: z.string(), width: count, height: count })).optional(),
  evidence: z.array(z.object({ pointer: z.string() })),
  ...field.nextCursor,
};

type Described = z.input<z.ZodObject<typeof reading>>;

const item = z
  .object(reading)
  .omit({ images: true })
  .partial()
  .extend({
    path: z.string(),
    notice: z.string().optional(),
    error: z.object({ code: z.string(), message: z.string() }).optional(),
  });

function describe(found: Reading): Described {
  const { view, tokens, generated, truncated, content, mediaType, charset, recognised, picture, pointer, next } = found;
  return {
    view,
    tokens,
    generated,
    truncated,
    content,
    media_type: mediaType === 'text/plain' ? undefined : mediaType,
    charset,
    recognised,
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

function itemOf(outcome: Outcome): z.input<typeof item> {
  const { path } = outcome;
  if ('error' in outcome) return { path, error: { code: outcome.error.code, message: outcome.error.message } };
  return { path, ...describe(outcome.reading), notice: outcome.reading.notices.join(' ') || undefined };
}

async function readFiles(
  call: Call,
  request: Omit<SharedRequest, 'itemOf' | 'isLater'>,
  input: { branch?: string; cursor?: string; images?: boolean },
): Promise<Described & { files: z.input<typeof item>[] }> {
  const { paths } = request;
  const position = field.decodeCursor(input.cursor, z.union([laterFiles, cursor])) ?? { file: 0, of: paths.length };
  if (!('file' in position))
    throw invalid('cursor', 'it goes on with one file. Give that file as path, in place of paths.');
  if (position.of !== paths.length || position.file >= paths.length)
    throw invalid('cursor', 'it goes on with other paths. Give the same paths again, or leave it out.');
  const reader = await call.reader(input.branch);
  const outcomes = await readShared(call.box.documents, reader, {
    ...request,
    paths: paths.slice(position.file),
    isLater: position.file > 0,
    itemOf,
  });
  for (const outcome of outcomes) {
    if (!('error' in outcome) || outcome.error.code !== 'forbidden') continue;
    call.box.audit.record(call.caller.id, 'refusal', {
      operation: 'files/read',
      code: 'forbidden',
      ...outcome.error.details,
    });
  }
  const files = outcomes.map(itemOf);
  const file = position.file + files.length;
  if (file < paths.length)
    call.notices.push(`${paths.length - file} more files follow. Give the same paths with next_cursor.`);
  if (input.images && files.some(({ media_type = '' }) => /^image\/|\/pdf$/.test(media_type)))
    call.notices.push('Images come only with path, one file at a time.');
  return {
    view: request.view ?? files.find(({ view }) => view === 'head')?.view ?? 'full',
    tokens: files.reduce((sum, { tokens = 0 }) => sum + tokens, 0),
    generated: false,
    truncated: file < paths.length || files.some(({ truncated }) => truncated),
    content: '',
    evidence: [],
    files,
    next_cursor: file < paths.length ? field.encodeCursor({ file, of: paths.length }) : undefined,
  };
}

export const readingOperations = {
  'files/read': operation({
    summary: 'Read a file, a page at a time',
    input: {
      path: field.path.optional(),
      paths: z.array(z.string().max(4096)).min(1).max(MOST_PATHS).optional().describe('Several, under one budget'),
      view: z.enum(VIEWS).optional(),
      range: z
        .strictObject({ start_line: positive, end_line: positive })
        .refine(({ start_line = 1, end_line = Infinity }) => start_line <= end_line, 'start_line is past end_line')
        .optional()
        .describe('Lines count from 1; both ends are included'),
      lines: positive.describe('How many'),
      page: positive.describe('Of a PDF'),
      encoding: field.encoding,
      charset: z.string().max(100).optional().describe('Overrules the guess'),
      recognise: z
        .boolean()
        .optional()
        .describe('False gives scans and photos as they look, without waiting for their text'),
      commit,
      ...paged,
    },
    output: { ...reading, files: z.array(item).optional().describe('With paths, in place of content and evidence') },
    async run(call, input) {
      const { path, paths, view, range, lines, page, encoding, charset, recognise } = input;
      const request = {
        view,
        range,
        lines,
        page,
        encoding,
        charset,
        recognise,
        budget: budgetOf(input.budget_tokens, input.max_characters),
      };
      if (path && paths) throw invalid('paths', 'give either it or path.');
      if (paths) return readFiles(call, { ...request, paths, commit: input.commit }, input);
      if (!path) throw invalid('path', 'it is required, or else paths.');
      const position = field.decodeCursor(input.cursor, cursor);
      const reader = await call.reader(input.branch);
      const file = await reader.locate(path, input.commit);
      const found = await read(call.box.documents, reader, file, {
        ...request,
        pictures: input.images,
        cursor: position,
      });
      call.notices.push(...found.notices);
      return describe(found);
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
        budget: budgetOf(input.budget_tokens, input.max_characters),
        cursor: field.decodeCursor(input.cursor, cursor),
        pictures: input.images,
      };
      const found = await resolveEvidence(call.box.documents, await call.reader(input.branch), pointer, request);
      call.notices.push(...found.notices);
      return {
        verified: found.verified,
        sha256: found.sha256,
        changed_since: found.changedSince,
        ...describe(found),
      };
    },
  }),
};
