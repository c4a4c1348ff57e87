/** HTTP Basic, for clients that know nothing else. The password is a token, with any name, or a person's own. */
import { createHmac, randomBytes } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { Call } from '../../api/call.ts';
import { personName } from '../../api/fields.ts';
import { checkPassword } from '../../api/operations/accounts.ts';
import { NasError } from '../../core/base/errors.ts';
import type { Host } from '../../api/host.ts';

const KEY = randomBytes(32);

export async function basicCall(host: Host, { headers }: FastifyRequest, takesPassword: boolean): Promise<Call> {
  const [, scheme = '', given = ''] = /^(basic|bearer) +(\S+) *$/i.exec(headers.authorization ?? '') ?? [];
  if (!given) throw new NasError('unauthenticated', "Log in with any user name, and a lease's token as the password.");
  if (scheme.toLowerCase() === 'bearer') return new Call(host, given);
  const [user = '', secret = ''] = Buffer.from(given, 'base64').toString().split(/:(.*)/s);
  if (!takesPassword || /^nas_[a-z]+_\S{43}$/.test(secret.trim())) return new Call(host, secret.trim() || user);
  // The password comes with every request, and is slow to check on purpose.
  const token = createHmac('sha256', KEY).update(given).digest('hex');
  if (!host.sessions.holder('basic', token)) {
    const name = personName.safeParse(user).data ?? '';
    await checkPassword(new Call(host, undefined), name, secret).catch((error: unknown) => {
      throw error instanceof NasError && error.code === 'forbidden'
        ? new NasError('unauthenticated', error.message)
        : error;
    });
    host.sessions.open('basic', name, token);
  }
  return new Call(host, token);
}
