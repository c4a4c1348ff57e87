import { setTimeout } from 'node:timers/promises';
import { ApiError, Client } from '../api/client.ts';
import { newToken, sha256 } from '../core/base/ids.ts';
import { LIMITS, MINUTE } from '../core/base/limits.ts';
import { LEASE_TOKEN } from '../core/trust/leases.ts';
import { briefly, callWithin } from './reach.ts';
import { plain } from './render.ts';

const POLL_MS = 1000;

/** Asks the owner for a lease, and returns its token once approved. Only the token's hash is sent. */
export async function pair(url: string, asker: { name: string; role: string; person?: string }): Promise<string> {
  const stranger = new Client(url);
  const token = newToken(LEASE_TOKEN);
  const { pairing_id, code } = await callWithin(stranger, 'pairing/request', { ...asker, token_sha256: sha256(token) });
  console.error(`Asked ${plain(url)} to pair, as "${plain(asker.name)}". The code is ${plain(code)}

In the control room, under Gates, ${plain(asker.person ?? 'the owner')} checks that the request shows this code, and chooses folders and a
duration. ${asker.person ? 'Or' : 'A member of the household types the code under Agents, "Add an agent". Or'}, signed in on another computer:

  nas gate list
  nas gate approve ${plain(pairing_id)} --grant /docs:write,propose --ttl 90d

Waiting for up to ${LIMITS.pairingWait / MINUTE} minutes.`);

  // The box says when the request expires, as this computer's clock may be wrong. Only its silence is timed here.
  for (let heard = performance.now(); ;) {
    await setTimeout(POLL_MS);
    const answer = await callWithin(stranger, 'pairing/status', { pairing_id }).catch((cause: unknown) => {
      if (cause instanceof ApiError && !cause.body.retryable) throw cause;
      if (performance.now() - heard < LIMITS.pairingWait) return undefined;
      throw new Error(`The box stopped answering (${briefly(cause)}). Run nas connect again when it is back.`);
    });
    if (answer) heard = performance.now();
    if (answer?.status === 'approved') return token;
    if (answer?.status === 'denied')
      throw new Error(`The owner denied the request${answer.reason ? `: ${answer.reason}` : '.'}`);
    if (answer?.status === 'expired')
      throw new Error('The request expired before the owner answered. Run nas connect again.');
  }
}
