/** What an owner's tools send or fetch that is not JSON. */
import type { FastifyInstance } from 'fastify';
import { receiveBundle } from '../../api/bundle.ts';
import { speedRoutes } from './speed.ts';

export function upkeepRoutes(app: FastifyInstance): void {
  speedRoutes(app);

  app.put('/update', ({ call, headers, raw }) =>
    receiveBundle(call, Number(headers['content-length'] ?? 0), raw.iterator({ destroyOnReturn: false })),
  );

  app.get('/metrics', { config: { public: true } }, async ({ call, headers }, reply) => {
    const { metricsFor } = await import('../../api/metrics.ts');
    const { type, text } = await metricsFor(call, /^bearer +(\S+)/i.exec(headers.authorization ?? '')?.[1]);
    return reply.type(type).send(text);
  });
}
