/** Passwords, and the sessions that they buy. */
import { z } from 'zod';
import { invalid, NasError } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { csrfTokenOf } from '../../core/access/sessions.ts';
import { OWNER } from '../../core/trust/trust.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import type { Host } from '../host.ts';

const { password } = field;
export const session = { token: z.string(), expires_at: field.time };
export const recoveryCode = z.string().describe('Shown once. It resets a forgotten password');

export function logIn({ sessions }: Host): z.input<z.ZodObject<typeof session>> {
  const { token, expiresAt } = sessions.open('login', OWNER);
  return { token, expires_at: rfc3339(expiresAt) };
}

/** The part of a sign-in link after the box's address. A fragment is never sent to a server, or logged. */
export function signInLink({ sessions }: Host): string {
  return `/#/link/${sessions.open('link', OWNER).token}`;
}

const situation = {
  name: z.string(),
  version: z.string(),
  engine: z.enum(['embedded', 'zfs']),
  appliance: z.boolean(),
  has_password: z.boolean(),
  has_storage: z.boolean(),
  migration: field.migration,
  person: z
    .object({ name: z.string(), is_owner: z.boolean(), folders: z.array(z.string()), csrf_token: z.string() })
    .optional()
    .describe('Who is signed in'),
  agents_paused: z.boolean().optional(),
};

function situationOf(call: Call, cookie = call.browser?.cookie): z.input<z.ZodObject<typeof situation>> {
  const { host } = call;
  const { name, version, migration } = host.status();
  const box = host.box();
  const person = host.sessions.holder('browser', cookie);
  const folders = person === OWNER ? ['/'] : (box?.people.find(person ?? '')?.folders ?? []);
  return {
    name,
    version,
    engine: host.system ? 'zfs' : 'embedded',
    appliance: host.system?.status().appliance ?? false,
    // The embedded engine keeps the password in the ledger, and no set-up is offered until that can say.
    has_password: (!box && !host.system) || call.ownerAccount.exists,
    has_storage: box !== undefined,
    migration,
    person:
      person && cookie
        ? { name: person, is_owner: person === OWNER, folders, csrf_token: csrfTokenOf(cookie) }
        : undefined,
    agents_paused: person ? box?.trust.paused : undefined,
  };
}

export async function checkPassword(call: Call, name: string, password: string): Promise<void> {
  if (name === OWNER) await call.ownerAccount.check(password);
  else if (call.box.people.find(name)) await call.box.people.account(name).check(password);
  else throw new NasError('forbidden', 'That password is wrong.', { problem: 'wrong_password' });
}

async function identify(call: Call, given: { name?: string; password?: string; link_code?: string }): Promise<string> {
  const { sessions } = call.host;
  const { name = OWNER, password, link_code } = given;
  if (link_code !== undefined) {
    const holder = sessions.holder('link', link_code);
    sessions.end(link_code);
    if (holder) return holder;
    throw new NasError(
      'forbidden',
      'That sign-in link has been used, or has expired. Get another with: nas session link',
      { problem: 'link_spent' },
    );
  }
  if (password === undefined) throw invalid('password', 'it is required.', { problem: 'required' });
  await checkPassword(call, name, password);
  return name;
}

export const accountOperations = {
  'session/show': operation({
    summary: 'Show what the control room needs first: the kind of box, and who is signed in',
    public: true,
    input: {},
    output: situation,
    run: (call) => situationOf(call),
  }),

  'session/open': operation({
    summary: 'Sign a browser in, with a password or a one-time link',
    public: true,
    input: { name: field.personName.optional(), password: password.optional(), link_code: field.id.optional() },
    output: situation,
    async run(call, input) {
      const person = await identify(call, input);
      const { token } = call.host.sessions.open('browser', person);
      call.browser?.keep(token);
      call.host.box()?.audit.record(person, 'login', { browser: true });
      return situationOf(call, token);
    },
  }),

  'operator/session/close': operation({
    summary: 'Sign out',
    members: true,
    input: {},
    output: {},
    run({ host, caller, browser }) {
      host.sessions.end(caller.token);
      browser?.keep(undefined);
      return {};
    },
  }),

  'operator/session/link': operation({
    summary: 'Make a link that signs one browser in as the owner',
    writes: true,
    input: { password: password.optional() },
    output: { link: z.string().describe("Goes after the box's address") },
    run: (call, input) => call.confirmPerson(input.password).then(() => ({ link: signInLink(call.host) })),
  }),

  'system/login': operation({
    summary: "Trade the owner's password for an operator token that lasts an hour",
    public: true,
    input: { password },
    output: session,
    async run({ host, ownerAccount }, input) {
      await ownerAccount.check(input.password);
      host.box()?.audit.record(OWNER, 'login', {});
      return logIn(host);
    },
  }),

  'system/recover': operation({
    summary: 'Set a new password with the recovery code',
    public: true,
    input: { recovery_code: z.string().max(100), new_password: password },
    output: { ...session, recovery_code: recoveryCode },
    async run({ host, ownerAccount }, input) {
      const recovery_code = await ownerAccount.recover(input.recovery_code, input.new_password);
      host.sessions.endAll(OWNER);
      return { ...logIn(host), recovery_code };
    },
  }),

  'operator/system/first_password': operation({
    summary: "On the embedded engine, set the owner's password. With the token file it also replaces a lost one",
    writes: true,
    input: { new_password: password },
    output: { recovery_code: recoveryCode },
    async run({ host, box, caller, ownerAccount }, input) {
      if (host.system)
        throw new NasError('invalid_request', 'On ZFS, claiming the box sets its password.', {
          problem: 'box_unclaimed',
        });
      if (ownerAccount.exists && caller.kind === 'operator' && caller.via !== 'token')
        throw new NasError('already_exists', 'This box has a password. Change it instead.', { problem: 'box_claimed' });
      const recovery_code = await box.people.account(OWNER).reset(input.new_password);
      host.sessions.endAll(OWNER, caller.token);
      return { recovery_code };
    },
  }),

  'operator/system/password': operation({
    summary: "Change the owner's password, which ends every other login",
    writes: true,
    input: { password, new_password: password },
    output: session,
    async run({ host, ownerAccount, browser }, input) {
      await ownerAccount.change(input.password, input.new_password);
      host.sessions.endAll(OWNER, browser?.cookie);
      return logIn(host);
    },
  }),
};
