/** A code from an authenticator app, asked for after the password. */
import { z } from 'zod';
import { OWNER } from '../../core/trust/trust.ts';
import { factorUri } from '../../protocol/second-factor.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { oneTimeCode, ownPassword as password } from './accounts.ts';
import { endOthers } from './sign-ins.ts';

const state = { enabled: z.boolean() };

export const secondFactorOperations = {
  'operator/second_factor/show': operation({
    summary: 'Show whether you have a second factor',
    members: true,
    input: {},
    output: { ...state, members: z.array(z.string()).optional().describe('For the owner: the members who have one') },
    run(call) {
      const people = call.caller.id === OWNER ? call.host.box()?.people : undefined;
      const members = people?.list().flatMap(({ name }) => (people.account(name).hasFactor ? name : []));
      return { enabled: call.accountOf(call.caller.id).hasFactor, members };
    },
  }),

  // Not marked as a write: nothing changes yet, and no record of an idempotency key may hold the reply.
  'operator/second_factor/begin': operation({
    summary: 'Get a key for an authenticator app. It counts once it is confirmed with a code',
    members: true,
    input: { password },
    output: { key: z.string().describe('Shown once'), uri: z.string().describe('The same, for a QR code') },
    async run(call, input) {
      const { id } = call.caller;
      const key = await call.accountOf(id).offerFactor(input.password, call.guesser(id));
      return { key, uri: factorUri(key, call.host.status().name, id) };
    },
  }),

  'operator/second_factor/confirm': operation({
    summary: 'Turn the second factor on with a first code, which ends your other sign-ins',
    writes: true,
    members: true,
    input: { one_time_code: oneTimeCode },
    output: state,
    async run(call, input) {
      await call.accountOf(call.caller.id).confirmFactor(input.one_time_code, call.guesser(call.caller.id));
      endOthers(call);
      return { enabled: true };
    },
  }),

  'operator/second_factor/remove': operation({
    summary: 'Turn your second factor off',
    writes: true,
    members: true,
    input: { password },
    output: state,
    async run(call, input) {
      await call.accountOf(call.caller.id).removeFactor(input.password, call.guesser(call.caller.id));
      return { enabled: false };
    },
  }),

  'operator/second_factor/reset': operation({
    summary: "Take away a member's second factor, and end their sign-ins; their password stays",
    writes: true,
    input: { name: field.personName, password: field.password.optional() },
    output: state,
    async run(call, input) {
      const { people } = call.box;
      const { name } = people.named(input.name);
      await call.requirePassword(input.password);
      people.account(name).dropFactor();
      call.host.sessions.endAll(name);
      return { enabled: false };
    },
  }),
};
