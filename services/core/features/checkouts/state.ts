/** How a person's share stands: in step, with files on their way, or stuck on what. */
import { each } from '../../../storage/slices.ts';
import { LIMITS, MINUTE } from '../../base/limits.ts';
import { storedName } from '../../base/share-names.ts';
import type { Parts } from './site.ts';
import type { Synchroniser } from './synchroniser.ts';

export const CAUSES = {
  conflict: 'main has changed it too. Choose a version in the control room',
  gate: 'it waits at a gate',
  outside: "it is outside this person's folders. Move it into one",
  name: 'its name is reserved, too long, or the same as another. Rename it',
  full: 'the box is full',
  failed: "the box could not read or write it. The box's log has the cause",
  blocked: 'another change must go first',
  missing: "the share's folder is missing. Put it back, or rebuild the share",
} as const;

export interface Stuck {
  path: string;
  cause: keyof typeof CAUSES;
  since_age: number;
  proposal_id?: string;
  gate_id?: string;
}

export interface ShareState {
  state: 'filling' | 'in_step' | 'on_its_way' | 'stuck';
  to_main: number;
  to_share: number;
  /** Of those, the files that wait to be closed. */
  open: number;
  stuck_count: number;
  /** The first few. */
  stuck: Stuck[];
  isAttacked: boolean;
}

/** A path that has waited this long for anything but a close raises an alert. */
export const PATIENCE = 10 * MINUTE;
const MOST_NAMED = 20;

export async function stateOf(parts: Parts, synchroniser: Synchroniser): Promise<ShareState> {
  const { clock, catalog, mainline, leases, proposals } = parts;
  const { checkout, inventory, owed, opens, fault } = synchroniser;
  const lease = leases.get(checkout.lease_id);
  const main = catalog.stateAt(mainline.head(lease.tree));
  const found = { to_main: 0, to_share: 0, open: 0, stuck_count: 0, stuck: [] as Stuck[] };
  const stick = (describe: () => Stuck): void => {
    if (found.stuck_count++ < MOST_NAMED) found.stuck.push(describe());
  };
  const pathOf = (node: string | null, row = inventory.byNode(node ?? '')): string => {
    const entry = main.byNode(node ?? '');
    const own = row && inventory.pathOf(row)?.split('/').map(storedName).join('/');
    return own ?? (entry && lease.scope.sees(entry) ? entry.path : (row?.base_name ?? ''));
  };
  if (fault) stick(() => ({ path: '/', cause: fault.cause, since_age: fault.since }));

  let scrambled = 0;
  await each(fault?.cause === 'missing' ? [] : inventory.changed(), (row) => {
    const { node, branch, trouble, harm, inode } = row;
    const since_age = row.changed_age ?? 0;
    if (harm === 'scrambles') scrambled += row.gated ? LIMITS.shareScrambles : 1;
    const proposal = branch && found.stuck_count < MOST_NAMED ? proposals.latestOn(branch) : undefined;
    const isHeld = branch && (row.gated || proposal?.status === 'conflicted' || clock.age() - since_age > MINUTE);
    const isOpen = row.parent !== null && opens.isBeingWritten(inode);
    const isBlocked = !isOpen && clock.age() - since_age > PATIENCE;
    const cause = isHeld ? (proposal?.gate_id ? 'gate' : 'conflict') : (trouble ?? (isBlocked && 'blocked'));
    const ids = { proposal_id: proposal?.id, gate_id: proposal?.gate_id ?? undefined };
    if (cause) return stick(() => ({ path: pathOf(node, row), cause, since_age, ...ids }));
    found.to_main++;
    found.open += Number(isOpen);
  });
  if (!checkout.filled) found.to_share = owed.count();
  await each(checkout.filled ? owed.list() : [], ({ node, trouble, since_age }) => {
    if (inventory.byNode(node)?.changed_age) return;
    const cause = trouble === 'open' ? undefined : (trouble ?? (clock.age() - since_age > PATIENCE && 'blocked'));
    if (cause) return stick(() => ({ path: pathOf(node), cause, since_age }));
    found.to_share++;
    found.open += Number(trouble === 'open');
  });

  const isMoving = found.to_main + found.to_share > 0 || main.seq !== checkout.seq;
  const state = found.stuck_count ? 'stuck' : !checkout.filled ? 'filling' : isMoving ? 'on_its_way' : 'in_step';
  return { ...found, state, isAttacked: scrambled >= LIMITS.shareScrambles };
}
