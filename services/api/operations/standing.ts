/** Where a lease stands: its gates, what people kept out of main, and what its earlier runs left. */
import { z } from 'zod';
import { leftGates } from '../../core/access/succession.ts';
import type { Box } from '../../core/box.ts';
import { leftWork } from '../../core/features/briefing/briefing.ts';
import { leftOutOf } from '../../core/review/feedback.ts';
import type { Lease } from '../../core/trust/leases.ts';
import { count, pageOf } from '../fields.ts';
import { notLanded } from './proposal-details.ts';

const MOST_ANSWERS = 20;

export const standing = {
  gates: z.array(
    z.object({
      gate_id: z.string(),
      kind: z.string(),
      status: z.string(),
      reason: z.string().optional(),
      proposal_id: z.string().optional(),
      in_part: z.boolean().optional().describe('Only some of it was approved'),
      earlier_run: z.boolean().optional().describe("Showing its proposal passes on that run's taint and reads"),
    }),
  ),
  not_landed: z
    .array(notLanded.element.extend({ proposal_id: z.string() }))
    .describe('What people kept out of its latest proposals'),
  left_work: z
    .array(
      z.object({
        branch: z.string(),
        unmerged: count,
        unproposed: count.describe('Those of them that are at no gate'),
        checkpoints: count.describe('Denied changes are kept as one'),
        tainted: z.boolean(),
      }),
    )
    .optional()
    .describe('The branches of earlier runs, which branches/switch takes up'),
};

export async function standingOf(box: Box, lease: Lease): Promise<Required<z.input<z.ZodObject<typeof standing>>>> {
  const { gates, proposals } = box;
  const earlier = leftGates(box, lease);
  const own = proposals
    .answered(lease.id, MOST_ANSWERS)
    .flatMap((proposal) => leftOutOf(proposal).map((part) => ({ proposal_id: proposal.id, ...part })));
  // Its paths are that run's words, which proposals/show gives.
  const inherited = earlier.flatMap(({ proposal_id }) => {
    const [part] = proposal_id ? leftOutOf(proposals.get(proposal_id)) : [];
    if (!proposal_id || !part) return [];
    const why = part.path ? 'A person kept some of it out. See proposals/show.' : part.why;
    return { proposal_id, why, reason: part.reason };
  });
  return {
    gates: [...gates.ofLease(lease.id), ...earlier].map(({ id, kind, status, reason, proposal_id, lease_id }) => ({
      gate_id: id,
      kind,
      status,
      reason: reason ?? undefined,
      proposal_id: proposal_id ?? undefined,
      in_part:
        (status === 'approved' && !!proposal_id && leftOutOf(proposals.get(proposal_id)).length > 0) || undefined,
      earlier_run: lease_id !== lease.id || undefined,
    })),
    not_landed: [...own, ...inherited].slice(0, MOST_ANSWERS),
    left_work: (await leftWork(box, lease)).map(({ name, unmerged, unproposed, checkpoints, isTainted }) => ({
      branch: name,
      unmerged,
      unproposed,
      checkpoints,
      tainted: isTainted,
    })),
  };
}

/** Several lists on one page. They take turns, so that a long one crowds out no other. */
export function sharePage<Lists extends Record<string, unknown[]>>(
  request: { cursor?: string; limit: number },
  lists: Lists,
): Lists & { next_cursor?: string } {
  const turns = Object.entries(lists)
    .flatMap(([list, items]) => items.map((item, place) => ({ list, item, place })))
    .sort((a, b) => a.place - b.place);
  const { items, next_cursor } = pageOf(request, turns);
  const page = Object.keys(lists).map((name) => [
    name,
    items.filter(({ list }) => list === name).map(({ item }) => item),
  ]);
  return { ...(Object.fromEntries(page) as Lists), next_cursor };
}
