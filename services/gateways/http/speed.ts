/** Bytes that come from nowhere and go nowhere, by which the owner's computer measures the network. */
import { Readable } from 'node:stream';
import type { FastifyInstance } from 'fastify';
import type { Call } from '../../api/call.ts';
import { MOST_SPEED_BYTES, noise } from '../../api/hardware/speed.ts';
import { invalid, NasError } from '../../core/base/errors.ts';
import { OWNER, requireOperator } from '../../core/trust/trust.ts';

function admitted({ caller }: Call, size: unknown): number {
  requireOperator(caller);
  if (caller.id !== OWNER)
    throw new NasError('forbidden', "Only the box's owner may do this.", { problem: 'owner_only' });
  const bytes = Number(size);
  if (Number.isInteger(bytes) && bytes > 0 && bytes <= MOST_SPEED_BYTES) return bytes;
  throw invalid('bytes', `give a size from 1 to ${MOST_SPEED_BYTES}.`, { problem: 'bad_value' });
}

export function speedRoutes(app: FastifyInstance): void {
  app.get<{ Querystring: { bytes?: string } }>('/speed', ({ call, query }, reply) => {
    const [bytes, block] = [admitted(call, query.bytes), noise()];
    function* blocks(): Generator<Uint8Array> {
      for (let left = bytes; left > 0; left -= block.length) yield block.subarray(0, left);
    }
    return reply.type('application/octet-stream').header('content-length', bytes).send(Readable.from(blocks()));
  });

  app.put('/speed', async ({ call, headers, raw }) => {
    admitted(call, headers['content-length']);
    let size = 0;
    for await (const chunk of raw.iterator({ destroyOnReturn: false })) size += (chunk as Buffer).length;
    return { size };
  });
}
