/** /thumbnails/TREE/PATH: a photo, or a PDF's first page, as a WebP. */
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import * as field from '../../api/fields.ts';
import { parseInput } from '../../api/operation.ts';
import { parsePath } from '../../core/base/paths.ts';

const query = z.object({
  size: z.enum(['small', 'large']).default('small'),
  branch: field.branch,
  commit: field.id.optional(),
  hash: z.string().optional(),
});

const PICTURE = {
  'content-type': 'image/webp',
  'content-security-policy': "sandbox; default-src 'none'",
  'cross-origin-resource-policy': 'same-origin',
};
/** The next person to sign in at this browser has another cookie, and gets none of them. */
const FOR_GOOD = { 'cache-control': 'private, max-age=31536000, immutable', vary: 'cookie, authorization' };

export function thumbnailRoutes(app: FastifyInstance): void {
  app.get<{ Params: { tree: string; '*'?: string } }>('/thumbnails/:tree/*', async (request, reply) => {
    const { call, params } = request;
    const left = new AbortController();
    reply.raw.once('close', () => left.abort());
    call.admit();
    call.tree = params.tree;
    const path = parsePath(`/${params['*'] ?? ''}`);
    const { size, branch, commit, hash } = parseInput(query, request.query);
    const reader = await call.reader(branch);
    const { entry, webp } = await call.box.photos.thumbnails.of(reader, path, { size, commit, signal: left.signal });
    if (!webp) return reply.code(204).send();
    return reply.headers({ ...PICTURE, ...(hash === entry.hash && FOR_GOOD) }).send(webp);
  });
}
