/** /media/TREE/PATH: what the control room's pictures and players load. */
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import * as field from '../../api/fields.ts';
import { parseInput } from '../../api/operation.ts';
import { requireOperator } from '../../core/trust/trust.ts';
import { admit, NEVER_A_PAGE, sendFile } from './data.ts';

const whole = z.coerce.number().int();
const query = z.object({
  branch: field.branch,
  commit: field.commit,
  page: whole.min(1).optional(),
  width: whole.min(100).max(3200).default(1600),
});

export function mediaRoutes(app: FastifyInstance): void {
  app.get('/media/:tree/*', async (request, reply) => {
    const { call } = request;
    requireOperator(call.caller);
    const path = admit(request);
    const { branch, ...wanted } = parseInput(query, request.query);
    const gone = new AbortController();
    reply.raw.once('close', () => gone.abort());
    const reader = await call.reader(branch);
    const rendition = await call.box.previewer.rendition(reader, path, { ...wanted, signal: gone.signal });
    if ('mediaType' in rendition) return sendFile(request, reply, reader, path, wanted.commit, rendition.mediaType);
    return reply.headers(NEVER_A_PAGE).type('image/jpeg').send(Buffer.from(rendition.jpeg));
  });
}
