/** A person's own sign-ins. */
import { z } from 'zod';
import type { Session } from '../../core/access/sessions.ts';
import { invalid, NasError } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const LISTED: Session['kind'][] = ['browser', 'login', 'pass', 'basic'];

const signIn = z.object({
  sign_in_id: z.string(),
  kind: z.enum(['browser', 'cli', 'import', 'export', 'webdav']),
  program: z.string().optional().describe('As it names itself, such as Firefox'),
  system: z.string().optional(),
  address: z.string().optional().describe('From which it was last used'),
  begun_at: field.time,
  used_at: field.time,
  expires_at: field.time,
  current: z.boolean().describe('The one that is asking'),
});

async function programOf(userAgent: string): Promise<{ program?: string; system?: string }> {
  if (!userAgent.startsWith('Mozilla/')) {
    const [, program, system] = /^([\w.-]{1,40})\S*(?: \(([\w .-]{1,40})\))?/.exec(userAgent) ?? [];
    return { program, system };
  }
  const { browser, os } = (await import('bowser')).default.parse(userAgent);
  return { program: browser.name?.slice(0, 40) || undefined, system: os.name };
}

async function describe(session: Session, current: Session | undefined): Promise<z.input<typeof signIn>> {
  const { id, kind, pass, userAgent, address, begunAt, usedAt, expiresAt } = session;
  return {
    sign_in_id: id,
    kind: pass?.purpose ?? (kind === 'browser' ? kind : kind === 'basic' ? 'webdav' : 'cli'),
    ...(await programOf(userAgent)),
    address: address || undefined,
    begun_at: rfc3339(begunAt),
    used_at: rfc3339(usedAt),
    expires_at: rfc3339(expiresAt),
    current: session === current,
  };
}

/** Links that nobody has opened go too. An import that the keeper is running does not. */
export function endOthers({ host: { sessions }, caller, signIn: current }: Call): number {
  const others = sessions.of(caller.id, [...LISTED, 'link']).filter((session) => session !== current);
  sessions.end(others);
  return others.filter(({ kind }) => LISTED.includes(kind)).length;
}

export const signInOperations = {
  'operator/session/list': operation({
    summary: 'List your sign-ins, the last used first',
    members: true,
    input: {},
    output: { sign_ins: z.array(signIn) },
    run: async ({ host, caller, signIn: current }) => ({
      sign_ins: await Promise.all(host.sessions.of(caller.id, LISTED).map((session) => describe(session, current))),
    }),
  }),

  'operator/session/end': operation({
    summary: 'End one of your sign-ins, or all the others, with what they have open',
    writes: true,
    members: true,
    input: { sign_in_id: field.id.optional(), others: z.boolean().optional().describe('All but this one') },
    output: { ended: field.count },
    run(call, { sign_in_id, others = false }) {
      if (others === (sign_in_id !== undefined))
        throw invalid('sign_in_id', 'give either this or "others".', { problem: 'required' });
      if (others) return { ended: endOthers(call) };
      const { sessions } = call.host;
      const found = sessions.of(call.caller.id, LISTED).filter(({ id }) => id === sign_in_id);
      if (found.length === 0)
        throw new NasError('not_found', 'You have no such sign-in. List them.', { problem: 'no_such_sign_in' });
      sessions.end(found);
      return { ended: found.length };
    },
  }),

  'operator/session/close': operation({
    summary: 'Sign out',
    members: true,
    input: {},
    output: {},
    run({ host, browser, signIn: current }) {
      if (current) host.sessions.end([current]);
      if (current?.kind === 'browser') browser?.keep(undefined);
      return {};
    },
  }),

  'operator/session/pass': operation({
    summary: 'Get a token for one import or export, which outlasts this login',
    writes: true,
    input: {
      purpose: z.enum(['import', 'export']),
      branch: field.id.describe('For an import, its own branch'),
      commit: field.id.optional().describe('For an export from main'),
    },
    output: { token: z.string().optional().describe("Absent if the caller's own token will last") },
    async run(call, { purpose, branch, commit }) {
      const { signIn: parent, origin, host } = call;
      if (parent?.kind !== 'login') return {};
      if (purpose === 'import' && (await call.branch(branch)).kind !== 'import')
        throw invalid('branch', 'it must be of the kind "import".', { problem: 'bad_value' });
      if (purpose === 'export' && branch === 'main' && commit === undefined)
        throw invalid('commit', 'an export from main needs one.', { problem: 'required' });
      // It may have been ended while the branch was opened.
      if (!call.signIn) return {};
      const pass = { purpose, tree: call.lease.tree, branch, commit };
      return { token: host.sessions.open('pass', parent.principal, { origin, parent: parent.id, pass }).token };
    },
  }),
};
