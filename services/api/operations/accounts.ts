/** Passwords, and the sessions that they buy. */
import { z } from 'zod';
import { invalid, NasError, toNasError } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { csrfTokenOf } from '../../core/access/sessions.ts';
import { OWNER, unknownToken } from '../../core/trust/trust.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import type { Host } from '../host.ts';

const { password } = field;
export const session = { token: z.string(), expires_at: field.time };
export const recoveryCode = z.string().describe('Shown once. It resets a forgotten password');

export const ownPassword = password.describe('Your password');
export const oneTimeCode = z.string().max(100).describe('From the authenticator app, if there is a second factor');

export function logIn({ host, origin }: Call): z.input<z.ZodObject<typeof session>> {
  const { token, expiresAt } = host.sessions.open('login', OWNER, { origin });
  return { token, expires_at: rfc3339(expiresAt) };
}

/** The part of a sign-in link after the box's address. A fragment is never sent to a server, or logged. */
export function signInLink({ sessions }: Host, parent?: string): string {
  return `/#/link/${sessions.open('link', OWNER, { parent }).token}`;
}

const situation = {
  name: z.string(),
  version: z.string(),
  engine: z.enum(['embedded', 'zfs']),
  appliance: z.boolean(),
  card_only: z.boolean().optional().describe('Set if the board starts only from its memory card'),
  has_password: z.boolean(),
  has_storage: z.boolean(),
  migration: field.migration,
  suspension: z
    .object({ since: field.time, absent: z.array(z.string()).optional().describe('The disks, for the owner alone') })
    .optional()
    .describe('While the box has lost contact with its disks'),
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
  const suspension = host.system?.suspension();
  const folders = person === OWNER ? ['/'] : (box?.people.find(person ?? '')?.folders ?? []);
  return {
    name,
    version,
    engine: host.system ? 'zfs' : 'embedded',
    appliance: host.system?.status().appliance ?? false,
    card_only: host.system?.status().cardOnly || undefined,
    // The embedded engine keeps the password in the ledger, and no set-up is offered until that can say.
    has_password: (!box && !host.system) || call.accountOf(OWNER).claimed,
    has_storage: box !== undefined,
    migration,
    suspension: suspension && {
      since: rfc3339(suspension.since),
      absent: person === OWNER ? suspension.absent : undefined,
    },
    person:
      person && cookie
        ? { name: person, is_owner: person === OWNER, folders, csrf_token: csrfTokenOf(cookie) }
        : undefined,
    agents_paused: person ? box?.trust.paused : undefined,
  };
}

/** Every way in by a password comes through here. A name that nobody has is refused as a wrong password is. */
export async function signInAs(call: Call, name: string, password: string, code?: string): Promise<void> {
  const from = call.guesser(name);
  const attempt = (): Promise<void> => call.accountOf(name).signIn(password, code, from);
  try {
    await (name === OWNER || from.isKnown ? attempt() : call.box.people.strangers.turns.runExclusive(attempt));
  } catch (error) {
    if (name === OWNER || toNasError(error).details.problem !== 'wrong_password') throw error;
    const details = { problem: 'wrong_name_or_password', field: 'password' };
    throw new NasError('forbidden', 'That name or password is wrong.', details);
  }
}

function nameOf(typed = ''): string {
  const name = typed.trim() ? field.personName.safeParse(typed).data : OWNER;
  if (name) return name;
  throw invalid('name', 'nobody can have that name. The owner gives none.', { problem: 'not_a_sign_in_name' });
}

const credentials = z.object({
  name: z.string().max(200).optional().describe("A member's; the owner gives none"),
  password: ownPassword.optional(),
  one_time_code: oneTimeCode.optional(),
  link_code: field.id.optional(),
});

async function identify(call: Call, given: z.output<typeof credentials>): Promise<string> {
  const { sessions } = call.host;
  const { password, link_code } = given;
  if (link_code !== undefined) {
    const link = sessions.find(link_code);
    if (link?.kind === 'link') return (sessions.end([link]), link.principal);
    const message = 'That sign-in link has been used, or has expired. Get another with: nas session link';
    throw new NasError('forbidden', message, { problem: 'link_spent' });
  }
  if (password === undefined) throw invalid('password', 'it is required.', { problem: 'required' });
  const name = nameOf(given.name);
  await signInAs(call, name, password, given.one_time_code);
  return name;
}

/** From now on, strangers' guesses do not keep this browser waiting. */
function rememberBrowser({ host, browser }: Call, person: string): void {
  browser?.keepMark(host.sessions.remember(browser.mark, person));
}

/** Runs a change of the caller's password. Of their sign-ins, only `spared` outlasts it. */
async function changing<Result>(
  call: Call,
  spared: string | undefined,
  change: () => Promise<Result>,
): Promise<Result> {
  const { id } = call.caller;
  const result = await call.host.sessions.outlasting(id, spared, change);
  if (call.signIn?.kind === 'browser') rememberBrowser(call, id);
  return result;
}

function changePassword(call: Call, spared: string | undefined, password: string, next: string): Promise<void> {
  return changing(call, spared, () =>
    call.accountOf(call.caller.id).change(password, next, call.guesser(call.caller.id)),
  );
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
    input: credentials.shape,
    output: situation,
    async run(call, input) {
      const { host, browser, origin } = call;
      const person = await identify(call, input);
      // The new cookie takes its place, so nobody could use or sign out of it again.
      const replaced = host.sessions.find(browser?.cookie);
      if (replaced?.kind === 'browser') host.sessions.end([replaced]);
      const { token } = host.sessions.open('browser', person, { origin });
      browser?.keep(token);
      rememberBrowser(call, person);
      host.box()?.audit.record(person, 'login', { browser: true, address: origin?.address });
      return situationOf(call, token);
    },
  }),

  'operator/session/link': operation({
    summary: 'Make a link that signs one browser in as the owner',
    writes: true,
    input: { password: password.optional() },
    output: { link: z.string().describe("Goes after the box's address") },
    async run(call, input) {
      const parent = call.signIn?.id;
      await call.confirmPerson(input.password);
      if (parent && !call.signIn) throw unknownToken();
      return { link: signInLink(call.host, parent) };
    },
  }),

  'operator/session/check_password': operation({
    summary: "Check the owner's password, before something that will need it",
    members: true,
    input: { password },
    output: {},
    run: (call, input) => call.requirePassword(input.password).then(() => ({})),
  }),

  'system/login': operation({
    summary: "Trade the owner's password for an operator token that lasts an hour",
    public: true,
    input: { password, one_time_code: oneTimeCode.optional() },
    output: session,
    async run(call, input) {
      await signInAs(call, OWNER, input.password, input.one_time_code);
      call.host.box()?.audit.record(OWNER, 'login', { address: call.origin?.address });
      return logIn(call);
    },
  }),

  'system/recover': operation({
    summary: 'Set a new password with the recovery code, which also takes the second factor away',
    public: true,
    input: { recovery_code: z.string().max(100), new_password: password },
    output: { ...session, recovery_code: recoveryCode },
    async run(call, input) {
      const { host, origin } = call;
      const from = call.guesser(OWNER);
      const recovery_code = await call.accountOf(OWNER).recover(input.recovery_code, input.new_password, from);
      host.sessions.endAll(OWNER);
      host.box()?.audit.record(OWNER, 'login', { recovered: true, address: origin?.address });
      return { ...logIn(call), recovery_code };
    },
  }),

  'operator/system/recovery_code': operation({
    summary: 'Get a new recovery code, in place of the one before',
    writes: true,
    input: { password },
    output: { recovery_code: recoveryCode },
    run: async (call, input) => ({
      recovery_code: await call.accountOf(OWNER).renewRecoveryCode(input.password, call.guesser()),
    }),
  }),

  'operator/system/first_password': operation({
    summary:
      "On the embedded engine, set the owner's password. With the token file it also replaces a lost one, and takes the second factor away",
    writes: true,
    input: { new_password: password },
    output: { recovery_code: recoveryCode },
    async run(call, input) {
      const { host, box, caller } = call;
      if (host.system)
        throw new NasError('invalid_request', 'On ZFS, claiming the box sets its password.', {
          problem: 'box_unclaimed',
        });
      const account = box.people.account(OWNER);
      if (account.claimed && caller.kind === 'operator' && caller.via !== 'token')
        throw new NasError('already_exists', 'This box has a password. Change it instead.', {
          problem: 'box_claimed',
        });
      const recovery_code = await changing(call, caller.token, () => account.reset(input.new_password));
      account.dropFactor();
      return { recovery_code };
    },
  }),

  'operator/system/password': operation({
    summary: "Change the owner's password, which ends every other login",
    writes: true,
    input: { password, new_password: password },
    output: session,
    async run(call, input) {
      const spared = call.signIn?.kind === 'browser' ? call.caller.token : undefined;
      await changePassword(call, spared, input.password, input.new_password);
      return logIn(call);
    },
  }),

  'operator/people/password': operation({
    summary: 'Change your own password, which ends your other sign-ins',
    writes: true,
    members: true,
    input: { password: ownPassword, new_password: password.describe('The new one') },
    output: {},
    run: (call, input) => changePassword(call, call.caller.token, input.password, input.new_password).then(() => ({})),
  }),
};
