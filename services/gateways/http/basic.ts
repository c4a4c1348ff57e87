/** HTTP Basic, for clients that know nothing else. The password is a token, with any name, or a person's own. */
import { createHmac, randomBytes } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { Call } from '../../api/call.ts';
import { personName } from '../../api/fields.ts';
import { signInAs } from '../../api/operations/accounts.ts';
import { NasError, toNasError } from '../../core/base/errors.ts';
import { originOf } from './sign-ins.ts';
import type { Host } from '../../api/host.ts';

const KEY = randomBytes(32);

async function openWithPassword(call: Call, user: string, password: string, token: string): Promise<void> {
  const name = personName.safeParse(user).data ?? '';
  await signInAs(call, name, password).catch((cause: unknown) => {
    const { code, message, details } = toNasError(cause);
    if (code !== 'forbidden') throw cause;
    const instead = "This account has a second factor, which WebDAV cannot ask for. Give a lease's token instead.";
    throw new NasError('unauthenticated', details.secret_required ? instead : message);
  });
  call.host.sessions.open('basic', name, { token, origin: call.origin });
}

export async function basicCall(host: Host, request: FastifyRequest, takesPassword: boolean): Promise<Call> {
  const callWith = (token?: string): Call => Object.assign(new Call(host, token), { origin: originOf(request) });
  const [, scheme = '', given = ''] = /^(basic|bearer) +(\S+) *$/i.exec(request.headers.authorization ?? '') ?? [];
  if (!given) throw new NasError('unauthenticated', "Log in with any user name, and a lease's token as the password.");
  if (scheme.toLowerCase() === 'bearer') return callWith(given);
  const [user = '', secret = ''] = Buffer.from(given, 'base64').toString().split(/:(.*)/s);
  if (!takesPassword || /^nas_[a-z]+_\S{43}$/.test(secret.trim())) return callWith(secret.trim() || user);
  // The password comes with every request, and is slow to check on purpose.
  const token = createHmac('sha256', KEY).update(given).digest('hex');
  if (!host.sessions.holder('basic', token)) await openWithPassword(callWith(), user, secret, token);
  return callWith(token);
}
