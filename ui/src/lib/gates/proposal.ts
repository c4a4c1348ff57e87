import { ApiError, call, pages, type Reply } from '../api.ts';
import type { Sides } from '../changes/tree.ts';
import { ask, type Question } from '../dialogs.svelte.ts';
import { Kept } from '../kept.svelte.ts';

export type Proposal = Reply<'proposals/show'> & { sides: Sides };
export type Hunk = NonNullable<NonNullable<Proposal['conflicts']>[number]['hunks']>[number];
export type Side = 'main' | 'branch' | 'both';

/** With all of its changes but `except`, and none of their diffs, which are fetched as each is opened. */
export async function loadProposal(proposal_id: string, except?: string[]): Promise<Proposal> {
  const request = { proposal_id, except };
  const all = await pages('proposals/show', { ...request, limit: 10_000 });
  const first = all[0] as Reply<'proposals/show'>;
  // Pages that straddle a change of main do not fit together.
  if (all.some(({ preview }) => preview !== first.preview)) return loadProposal(proposal_id, except);
  const sides = {
    before: { branch: 'main', commit: first.before_commit },
    after: { branch: 'main', commit: first.commit },
    diffAt: async (at: string) => (await call('proposals/show', { ...request, at, patch: true })).changes,
  };
  // While there are conflicts, the box gives all that the agent proposed.
  const left = new Set(first.conflicts?.length ? except : []);
  return { ...first, sides, changes: all.flatMap(({ changes }) => changes).filter(({ path }) => !left.has(path)) };
}

/** Whether an answer came too late, so that the page must show how things stand now. */
export function isOvertaken(error: unknown): boolean {
  if (!(error instanceof ApiError)) return false;
  const { code, details } = error.body;
  const isOver = code === 'invalid_request' && ['gate_id', 'proposal_id', 'path'].includes(details.field as string);
  return isOver || code === 'stale_read' || code === 'merge_conflict';
}

/** Asks for words to the agent, and keeps them until they are sent. */
export async function withReason(
  id: string,
  question: Question & { label: string },
  send: (reason?: string) => Promise<unknown>,
): Promise<void> {
  const kept = new Kept<string>(`reason ${id}`);
  const oninput = (text: string): void => void (kept.value = text);
  const reason = await ask({
    ...question,
    input: { label: question.label, type: 'long', optional: true, value: kept.value, oninput },
  });
  await send(reason.trim() || undefined);
  kept.value = undefined;
}
