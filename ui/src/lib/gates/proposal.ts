import { call, pages, type Reply } from '../api.ts';
import type { Sides } from '../changes/tree.ts';

export type Proposal = Reply<'proposals/show'> & { sides: Sides };

/** With all of its changes, and none of their diffs, which are fetched as each is opened. */
export async function loadProposal(proposal_id: string): Promise<Proposal> {
  const all = await pages('proposals/show', { proposal_id, limit: 10_000 });
  const first = all[0] as Reply<'proposals/show'>;
  const sides = {
    before: { branch: 'main' },
    after: { branch: 'main', commit: first.commit },
    diffAt: async (at: string) => (await call('proposals/show', { proposal_id, at, patch: true })).changes,
  };
  return { ...first, sides, changes: all.flatMap(({ changes }) => changes) };
}
