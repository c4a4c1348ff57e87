import { goto } from '$app/navigation';
import { get } from 'svelte/store';
import { t } from 'svelte-i18n';
import { ApiError, call, type Reply } from './api.ts';
import { ask, Cancelled, tell, type Question } from './dialogs.svelte.ts';
import { edits } from './edits.svelte.ts';

type Work = (branch: string) => Promise<unknown>;

/** Proposes a branch. If that stops at a gate or on a conflict, its page opens, and the caller's work ends there. */
async function propose(branch: string, intent?: string): Promise<Reply<'proposals/create'>> {
  try {
    const outcome = await call('proposals/create', { branch, intent });
    edits.count++;
    return outcome;
  } catch (error) {
    const { gate_id, proposal_id } = (error instanceof ApiError ? error.body.details : {}) as Record<string, string>;
    if (!proposal_id) throw error;
    await goto(gate_id ? `#/gates/${gate_id}` : `#/proposals/${proposal_id}`);
    throw new HeldUp();
  }
}

/** The proposal waits, so its branch must stay. */
export class HeldUp extends Cancelled {}

/** Not even the owner writes to main: a person's change is a short-lived branch, and a merge of their own. */
async function onOwnBranch(intent: string, work: Work): Promise<Reply<'proposals/create'>> {
  const name = `personal/${crypto.getRandomValues(new Uint32Array(2)).join('-')}`;
  const { branch } = await call('branches/create', { name, kind: 'personal' });
  const discard = (): Promise<unknown> => call('branches/discard', { branch }).catch(() => undefined);
  try {
    await work(branch);
    const outcome = await propose(branch, intent);
    await discard();
    return outcome;
  } catch (error) {
    if (!(error instanceof HeldUp)) await discard();
    throw error;
  }
}

/** Gives the commit. */
export async function merge(branch: string, intent?: string): Promise<string> {
  return (await propose(branch, intent)).commit;
}

/** Gives main's commit after it. */
export async function ownMerge(intent: string, work: Work): Promise<string> {
  return (await onOwnBranch(intent, work)).commit;
}

/** Gives the commit to undo. Work that changed nothing has none: main's newest is then somebody else's. */
export async function undoableMerge(intent: string, work: Work): Promise<string | undefined> {
  const { commit, unchanged } = await onOwnBranch(intent, work);
  return unchanged ? undefined : commit;
}

/** Asks, and merges with the question on show. It closes if the merge is held up, since that page then opens behind it. */
export async function askAndMerge({ work, ...question }: Question): Promise<void> {
  let heldUp: HeldUp | undefined;
  await ask({
    ...question,
    work: async (answer) =>
      work?.(answer).catch((error: unknown) => {
        if (!(error instanceof HeldUp)) throw error;
        heldUp = error;
      }),
  });
  if (heldUp) throw heldUp;
}

/** Says what was done, and offers to undo that merge. */
export function tellUndoable(text: string, commit: string | undefined, onundone?: () => unknown): void {
  async function undo(made: string): Promise<void> {
    await call('operator/commits/revert', { commit: made });
    await onundone?.();
    edits.count++;
    tell(get(t)('files.undone'));
  }
  tell(text, commit === undefined ? undefined : () => undo(commit));
}
