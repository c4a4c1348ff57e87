import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { failureOf } from '../../protocol/webhook.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const address = z
  .string()
  .trim()
  .pipe(z.url({ protocol: /^https?$/, error: 'give a whole address, with http:// or https://' }));
const format = z.enum(['ntfy', 'webhook']);
const password = field.password.optional();
const shown = {
  channel: z.object({ endpoint: z.string(), format, link: z.string() }).optional(),
  failure: z.string().optional().describe('Why the last message was not delivered'),
  failure_status: z.number().optional().describe('What the service answered, if it did'),
};

function describe({ box: { notifier } }: Call, failure = notifier.failure): z.input<z.ZodObject<typeof shown>> {
  return { channel: notifier.channel, failure: failure?.cause, failure_status: failure?.status };
}

export const notificationOperations = {
  'operator/notifications/show': operation({
    summary: 'Show where word of new gates and alerts is sent',
    input: {},
    output: shown,
    async run(call) {
      const { system } = call.host;
      const ofKeeper = call.box.notifier.channel && system?.status().appliance;
      return describe(call, ofKeeper ? (await system.keeper.ask('channels', {})).endpointFailure : undefined);
    },
  }),

  'operator/notifications/set': operation({
    summary: 'Send word of new gates and alerts to an ntfy topic or a webhook, starting with a trial message',
    writes: true,
    input: {
      endpoint: address,
      link: address.describe("The control room's address"),
      format: format.default('ntfy'),
      password,
    },
    output: shown,
    async run(call, { endpoint, format, link, password }) {
      await call.confirmPerson(password);
      const channel = { endpoint, format, link };
      await call.box.notifier.send(channel, { event: 'trial', text: 'Notifications work.' }).catch((error: unknown) => {
        const { cause, status } = failureOf(error);
        const details = status ? { problem: 'trial_refused', status } : { problem: 'trial_unanswered' };
        throw invalid('endpoint', `a trial message failed (${cause}). Check the address.`, details);
      });
      call.box.notifier.channel = channel;
      return describe(call);
    },
  }),

  'operator/notifications/off': operation({
    summary: 'Stop sending notifications',
    writes: true,
    input: { password },
    output: shown,
    async run(call, input) {
      await call.confirmPerson(input.password);
      call.box.notifier.channel = undefined;
      return describe(call);
    },
  }),
};
