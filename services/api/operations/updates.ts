import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import { webAddress } from '../../protocol/verbs.ts';
import * as field from '../fields.ts';
import type { Call } from '../call.ts';
import { operation } from '../operation.ts';
import { jobOf, started } from './jobs.ts';

const { password } = field;
const shown = {
  version: z.string(),
  board: z.string(),
  slot: z.string(),
  url: z.string().optional(),
  last: z.object({ version: z.string(), kept: z.boolean(), time: field.time }).optional().describe('The latest update'),
};

async function describe({ system, host }: Call): Promise<z.input<z.ZodObject<typeof shown>>> {
  const { last, ...rest } = await system.keeper.ask('updates', {});
  return {
    version: host.status().version,
    ...rest,
    last: last && { version: last.version, kept: last.kept, time: rfc3339(last.at) },
  };
}

export const updateOperations = {
  'operator/updates/show': operation({
    summary: 'Show the running version, and how the latest update went',
    input: {},
    output: shown,
    run: describe,
  }),

  'operator/updates/source': operation({
    summary: 'Set the address that update bundles are fetched from; with none, forget it',
    writes: true,
    input: { endpoint: z.string().trim().pipe(webAddress).optional(), password },
    output: shown,
    run: (call, { endpoint: url, password }) =>
      call.system.keeper.ask('setUpdateUrl', { url, password }).then(() => describe(call)),
  }),

  'operator/updates/install': operation({
    summary: 'Install a signed bundle to the idle slot, and restart',
    writes: true,
    input: {
      from: z.enum(['upload', 'url']).default('url').describe('An upload is a PUT to /update'),
      endpoint: z.string().trim().pipe(webAddress).optional().describe('Fetch from here, and keep it as the source'),
      password,
    },
    output: started,
    run: ({ system }, { from, endpoint: url, password }) =>
      system.keeper.ask('installUpdate', { from, url, password }).then(() => jobOf(system, 'update')),
  }),
};
