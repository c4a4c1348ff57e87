/** Up to ledger format 5, a person's share was the branch `personal/NAME/share`. This brings what it still holds to main. */
import { filter } from '../../../storage/slices.ts';
import type { Branch } from '../../branches/branches.ts';
import type { Unmerged } from '../../branches/unmerged.ts';
import { keysOf, type Change } from '../../catalog/changes.ts';
import type { Lease } from '../../trust/leases.ts';
import { INTENT } from './courier.ts';
import type { Parts } from './site.ts';

type Needs = Pick<Parts, 'clock' | 'leases' | 'branches' | 'runs' | 'proposals' | 'review' | 'report'> & {
  unmerged: Unmerged;
};

/** A branch stays for as long as a conflict or a gate of its own waits. Idempotent. */
export async function deliverStoredSaves(parts: Needs): Promise<void> {
  const { branches, leases, report } = parts;
  for (const branch of branches.inState('active').filter(({ kind }) => kind === 'personal')) {
    const person = leases.get(branch.lease_id);
    if (branch.name === `personal/${person.principal}/share`) await deliver(parts, person, branch).catch(report);
  }
}

async function deliver(parts: Needs, person: Lease, { id, ttl }: Branch): Promise<void> {
  const { clock, branches, runs, proposals, review, unmerged } = parts;
  const submit = (changes: Change[]): ReturnType<typeof review.submitOwn> =>
    branches.queue(id, (branch) => review.submitOwn(person, branch, changes, INTENT));
  branches.update(id, clock.after(ttl));
  const proposed = new Set<string>();
  for (const proposal of proposals.openOn(id))
    for (const change of await proposals.changes(proposal)) for (const key of keysOf(change)) proposed.add(key);
  let rest = await filter(
    await unmerged.changes(branches.get(id)),
    (change) => !keysOf(change).some((key) => proposed.has(key)),
  );
  const contested: Change[] = [];
  while (rest.length) {
    const proposal = await submit(rest);
    const keys = new Set<string>(proposal.status === 'conflicted' ? proposal.conflicts.map(({ key }) => key) : []);
    const { true: clashing = [], false: others = [] } = Object.groupBy(rest, (change) =>
      String(keysOf(change).some((key) => keys.has(key))),
    );
    if (clashing.length === 0 || others.length === 0) break;
    await review.withdraw(proposal, { by: person.id, reason: 'Its conflicts wait apart.' });
    contested.push(...clashing);
    rest = others;
  }
  if (contested.length) await submit(contested);
  if (proposals.openOn(id).length === 0) await branches.queue(id, (branch) => runs.end(branch, 'discarded'));
}
