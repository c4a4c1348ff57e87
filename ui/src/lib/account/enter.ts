import { Client } from '../../../../services/api/client.ts';
import { session } from '../session.svelte.ts';

/** After a claim or a recovery. Each also gives a token for the command line, which would only stand in the list of sign-ins. */
export function enter(given: { token: string; recovery_code: string }, password: string): Promise<void> {
  return session.showRecovery({ code: given.recovery_code }, async () => {
    await Promise.allSettled([new Client('', given.token).call('operator/session/close')]);
    await session.open({ password }).catch(() => session.refresh());
  });
}
