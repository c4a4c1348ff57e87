import { goto } from '$app/navigation';
import { ApiError, call } from './api.ts';
import { Cancelled } from './dialogs.svelte.ts';
import { edits } from './edits.svelte.ts';

/** Proposes a branch, and gives the commit. If that stops at a gate or on a conflict, its page opens, and the caller's work ends there. */
export async function merge(branch: string, intent?: string): Promise<string> {
  try {
    const { commit } = await call('proposals/create', { branch, intent });
    edits.count++;
    return commit;
  } catch (error) {
    const { gate_id, proposal_id } = (error instanceof ApiError ? error.body.details : {}) as Record<string, string>;
    if (!proposal_id) throw error;
    await goto(gate_id ? `#/gates/${gate_id}` : `#/proposals/${proposal_id}`);
    throw new Cancelled();
  }
}

/** Not even the owner writes to main: a person's change is a short-lived branch, and a merge of their own. */
export async function ownMerge(intent: string, work: (branch: string) => Promise<unknown>): Promise<string> {
  const name = `personal/${crypto.getRandomValues(new Uint32Array(2)).join('-')}`;
  const { branch } = await call('branches/create', { name, kind: 'personal' });
  const discard = (): Promise<unknown> => call('branches/discard', { branch }).catch(() => undefined);
  await work(branch).catch(async (error: unknown) => {
    await discard();
    throw error;
  });
  const commit = await merge(branch, intent);
  await discard();
  return commit;
}
