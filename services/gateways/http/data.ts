/** /data/TREE/PATH: bytes as streams. */
import { Readable } from 'node:stream';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { parse as parseRange } from 'range-parser';
import { z } from 'zod';
import * as field from '../../api/fields.ts';
import { parseInput } from '../../api/operation.ts';
import { receipt } from '../../api/operations/files.ts';
import { invalid, NasError, present } from '../../core/base/errors.ts';
import { parsePath, type TreePath } from '../../core/base/paths.ts';
import type { Reader } from '../../core/view/reader.ts';
import { archiveItems } from './archive.ts';
import { entryItems } from './entries.ts';
import { memoryFor } from './lent-memory.ts';
import { applySteps } from './steps.ts';

const UNSATISFIABLE = 2;

/** The control room's cookie opens these addresses, and a stored HTML or SVG file must not run in its origin. */
export const NEVER_A_PAGE = {
  'content-disposition': 'attachment',
  'content-security-policy': "sandbox; default-src 'none'",
  'cross-origin-resource-policy': 'same-origin',
};

const readQuery = z.object({ branch: field.branch, commit: field.id.optional() });
const writeQuery = z.object({
  branch: field.branch,
  intent: field.intent,
  format: z.enum(['tar', 'entries']).optional(),
  mount: field.id.optional(),
  mode: z
    .string()
    .regex(/^0?[0-7]{3,4}$/, 'expected octal, such as 644')
    .transform((octal) => parseInt(octal, 8))
    .optional(),
  mtime: z.iso.datetime({ offset: true }).transform(Date.parse).optional(),
});

export function admit(request: FastifyRequest): TreePath {
  const { tree, '*': path = '' } = request.params as { tree: string; '*'?: string };
  request.call.admit();
  request.call.tree = tree;
  return parsePath(`/${path}`);
}

export async function sendFile(
  request: FastifyRequest,
  reply: FastifyReply,
  reader: Reader,
  path: TreePath,
  commit?: string,
  mediaType = 'application/octet-stream',
): Promise<FastifyReply> {
  let range: { start: number; end: number } | undefined;
  const { entry, streams } = await reader.open(path, {
    commit,
    ranges({ size, hash }) {
      if (![undefined, '*', `"${hash}"`].includes(request.headers['if-match']))
        throw new NasError('stale_read', `${path} is no longer the version that If-Match names. Read it afresh.`, {
          problem: 'path_changed',
          path,
        });
      const { range: header = '', 'if-range': version = `"${hash}"` } = request.headers;
      const asked = parseRange(size, version === `"${hash}"` ? header : '');
      if (asked.code === UNSATISFIABLE && asked.ranges.length === 0) {
        void reply.code(416).header('content-range', `bytes */${size}`);
        throw invalid('Range', `the file has ${size} bytes.`);
      }
      range = asked.type === 'bytes' && asked.ranges.length === 1 ? asked.ranges[0] : undefined;
      if (request.method === 'HEAD') return [];
      return [range ? { ...range, into: memoryFor(reply.raw, range.end - range.start + 1) } : { start: 0 }];
    },
  });
  const [stream] = streams;
  const length = range ? range.end - range.start + 1 : entry.size;
  reply.raw.once('close', () => stream?.destroy());
  if (stream) reader.account(entry, length);
  if (range) void reply.code(206).header('content-range', `bytes ${range.start}-${range.end}/${entry.size}`);
  return reply
    .headers({ 'content-type': mediaType, 'content-length': length, 'accept-ranges': 'bytes' })
    .headers(NEVER_A_PAGE)
    .headers({ etag: `"${entry.hash}"`, 'last-modified': new Date(entry.mtime).toUTCString() })
    .send(Readable.from(stream ? reader.whileValid(stream) : [], { objectMode: false }));
}

export function dataRoutes(app: FastifyInstance): void {
  app.route({
    method: ['GET', 'HEAD'],
    url: '/data/:tree/*',
    async handler(request, reply) {
      const path = admit(request);
      const { branch, commit } = parseInput(readQuery, request.query);
      return sendFile(request, reply, await request.call.reader(branch), path, commit);
    },
  });

  app.put('/data/:tree/*', async (request) => {
    const path = admit(request);
    const { branch, intent, format, mount, mode, mtime } = parseInput(writeQuery, request.query);
    // Giving up on the body must leave the socket open for the error.
    const chunks = (): AsyncIterable<Buffer> => request.raw.iterator({ destroyOnReturn: false });
    if (mount) return applySteps(request.call, mount, chunks());
    const writer = await request.call.writer(branch);
    const items = format === 'tar' ? archiveItems(request.raw, path) : format && entryItems(chunks(), path);
    if (items) return { entries: (await writer.put(items, intent)).map(receipt) };
    const size = Number(request.headers['content-length'] ?? 0);
    const [entry] = await writer.put([{ type: 'file', path, bytes: chunks(), size, mode, mtime }], intent);
    return receipt(present(entry, 'written entry'));
  });
}
